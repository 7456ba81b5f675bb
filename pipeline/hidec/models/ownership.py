"""Which files in a model folder are hidec's, and which the user has put there."""

import re
import shutil
from collections.abc import Collection
from pathlib import Path

from hidec.core.errors import DataError
from hidec.io.atomic import link
from hidec.io.manifest import MANIFEST, manifest_of

# What each kind of model writes, for a manifest that is cut short or too old to list its files.
_COMMON = r"taxonomy\.json|near-copies\.safetensors|corrections\.json"
_TOKENIZER = r"config\.json|tokenizer(_config)?\.json|special_tokens_map\.json|vocab\.txt"
_NEURAL = rf"weights\.safetensors|vocabulary\.json|transformer/({_TOKENIZER})"
_ENCODER = r"encoder/(model\.onnx|tokenizer\.json|encoder\.json)"
_STACK = rf"weights\.safetensors|stack\.json|terms\.json|{_ENCODER}"
_UNLISTED = {
    "neural": _NEURAL,
    "linear": r"weights\.safetensors|ngrams\.json",
    "per-parent": rf"vocabulary\.json|constants\.json|parent-\d+/({_NEURAL})",
    "stack": _STACK,
    "hybrid": rf"hybrid\.json|stack/({_STACK})|network/({_NEURAL})",
}
_UNLISTED["blend"] = rf"member-\d+/({'|'.join(_UNLISTED.values())})"


def files_in(folder: Path) -> list[str]:
    return sorted(x.relative_to(folder).as_posix() for x in folder.rglob("*") if x.is_file())


def model_files(folder: Path) -> set[Path]:
    """Those that a new model may replace. A folder that has files but no model is refused."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return set()
    if not (manifest := manifest_of(folder)):
        raise DataError(f"{folder} exists and is not a model folder; choose another name")
    if not isinstance(names := manifest.get("files"), list):
        pattern = f"{_COMMON}|{_UNLISTED.get(manifest['kind'], '')}"
        names = [name for name in files_in(folder) if re.fullmatch(pattern, name)]
    paths = (Path(str(name)) for name in (MANIFEST, *names))  # an edited list may point outside
    return {folder / path for path in paths if not path.anchor and ".." not in path.parts}


def copy_others(source: Path, target: Path, replaced: Collection[Path]) -> None:
    """Keep all but the `replaced` files. One whose name the new model has taken gets `.kept`."""
    for entry in sorted(set(source.glob("*")).difference(replaced)):
        is_folder, copy = entry.is_dir() and not entry.is_symlink(), target / entry.name
        if is_folder and any(file.is_relative_to(entry) for file in replaced):
            copy_others(entry, copy, replaced)
            continue
        while copy.exists() or copy.is_symlink():
            copy = copy.with_name(f"{copy.name}.kept")
        target.mkdir(parents=True, exist_ok=True)
        if is_folder:
            shutil.copytree(entry, copy, symlinks=True, copy_function=link)
        else:
            link(entry, copy)
