"""How DVC and Ray learn of a study's code from outside hidec.

dvc.yaml cannot list files that only params.yaml names. So the plan stage has an output with a
symbolic link to each of them. DVC hashes what the links point to, and an edit makes it run that
stage again. The new plan has the code's new hash, which carries the change to the later stages.
"""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from hidec.core.logs import log
from hidec.io.atomic import new_folder
from hidec.io.files import read_json, write_json
from hidec.models.outside import import_paths
from hidec.study.stages import DATA
from hidec.train.spec import Spec
from hidec.train.used_code import outside_files

LINKS, PACKAGES = DATA / "outside", "packages.json"


def write_links(specs: Iterable[Spec]) -> None:
    files = {module: file for spec in specs for module, file in _files(spec).items()}
    with new_folder(LINKS) as out:
        write_json(out / PACKAGES, sorted({_top_level(*item) for item in files.items()}))
        for module, file in files.items():
            try:
                (out / f"{module}.py").symlink_to(_seen_from(LINKS, file))
            except OSError as error:  # Windows allows links only in its Developer Mode
                log.warning(f"note: DVC does not notice changes to {file}: {error}")


def linked_packages() -> list[str]:
    """The paths of the packages and single modules that a Ray job must take along."""
    return read_json(LINKS / PACKAGES) if LINKS.exists() else []


def _files(spec: Spec) -> dict[str, Path]:
    """An import path may name a module that only passes the class on from another."""
    named = (path.partition(":")[0] for path in import_paths(spec.options).values())
    own = {x: Path(sys.modules[x].__file__ or "") for x in named if not x.startswith("hidec.")}
    return own | outside_files(spec.parts)


def _top_level(module: str, file: Path) -> str:
    depth = module.count(".") + (file.stem == "__init__")
    return _seen_from(Path(), [file, *file.parents][depth])


def _seen_from(folder: Path, path: Path) -> str:
    """A path within the project is relative, so that it stays right if the project is moved."""
    return os.path.relpath(path, folder.resolve()) if path.is_relative_to(Path.cwd()) else str(path)
