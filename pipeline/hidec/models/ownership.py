"""Which files in a model folder are hidec's, and which the user has put there."""

import json
import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from hidec.core.errors import DataError

MANIFEST = "model.json"

_OPENING = re.compile(rb'\s*\{\s*"format": *\d+,\s*"kind": *"([a-z-]+)"')
"""How hidec starts every manifest, which tells one that is cut short from a stranger's file."""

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
    written = (folder / MANIFEST).read_bytes() if (folder / MANIFEST).is_file() else b""
    try:
        manifest = json.loads(written)
        kind = manifest["kind"] if manifest.keys() >= {"format", "multi_label"} else None
    except (ValueError, LookupError, AttributeError):
        opening = _OPENING.match(written)
        manifest, kind = {}, opening and opening[1].decode()
    if not isinstance(kind, str):
        raise DataError(f"{folder} exists and is not a model folder; choose another name")
    if not isinstance(names := manifest.get("files"), list):
        pattern = f"{_COMMON}|{_UNLISTED.get(kind, '')}"
        names = [name for name in files_in(folder) if re.fullmatch(pattern, name)]
    return {folder / str(name) for name in (MANIFEST, *names)}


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
            shutil.copytree(entry, copy, symlinks=True, copy_function=_link)
        else:
            _link(entry, copy)


def _link(source: Path | str, target: Path | str) -> None:
    """It stays the same file, so that a program that has it open, as a log, goes on writing it."""
    try:
        os.link(source, target, follow_symlinks=False)
    except (OSError, NotImplementedError):  # the file system has no hard links
        shutil.copy2(source, target, follow_symlinks=False)
