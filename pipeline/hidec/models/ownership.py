"""Which files in a model folder are hidec's, and which the user has put there."""

import shutil
from collections.abc import Collection
from pathlib import Path

from hidec.core.errors import DataError
from hidec.io.atomic import link
from hidec.io.manifest import MANIFEST, manifest_of
from hidec.models.upgrade import unlisted_files


def files_in(folder: Path) -> list[str]:
    return sorted(x.relative_to(folder).as_posix() for x in folder.rglob("*") if x.is_file())


def model_files(folder: Path) -> set[Path]:
    """The files that a new model may replace. A folder with files but no model is refused."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return set()
    if not (manifest := manifest_of(folder)):
        raise DataError(f"{folder} exists and is not a model folder; choose another name")
    if not isinstance(names := manifest.get("files"), list):
        names = unlisted_files(manifest["kind"], files_in(folder))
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
