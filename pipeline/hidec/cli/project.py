"""A fresh DVC project, from the files that come with the package."""

import importlib
import shutil
import subprocess
import sys
from pathlib import Path

from hidec.core.errors import DataError, MissingPackage, full_install
from hidec.core.logs import log
from hidec.io.atomic import sweep
from hidec.io.outputs import Outputs
from hidec.study.plan.rows import ROWS
from hidec.study.stages import TUNING

PACKAGE = Path(__file__).parents[1]
CARRIED = "template"
"""The folder of a wheel that holds `FILES` and the stage scripts; a checkout has them on top."""
FILES = (
    *("dvc.yaml", ".dvcignore", ".dvc/config", ".gitignore", ".gitattributes"),
    *("params.yaml", "requirements.txt", "data/own/README.md"),
    # The tables' results, so that a new row can join them without training the others.
    *(f"reports/findings/{part}.json.gz" for part in ROWS),
)


def create(folder: Path) -> None:
    if (folder / "dvc.yaml").is_file() and (folder / "pipeline/hidec").is_dir():
        log.info(f"{folder} is a project already, and stays as it is")
        return
    sweep(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise DataError(f"{folder} exists and is not empty; choose another name")
    outputs = Outputs("init")
    outputs.claim(folder, as_folder=True)
    if not shutil.which("git"):
        raise MissingPackage("a DVC project needs git; install it")
    with full_install("a DVC project"):
        importlib.import_module("dvc")
    # Its parts move in one by one, as the folder may be the one that the user's shell is in.
    with outputs, outputs.entries(folder) as draft:
        is_committed = _fill(draft)
    log.info(f"made {folder}; put your tables in its data/own/, and run `dvc repro` there")
    if not is_committed:
        log.warning(
            "git could not make the first commit, which `dvc exp run` needs: run `git commit`"
        )


def _fill(folder: Path) -> bool:
    """Whether it could also make the first commit, which `dvc exp run` needs."""
    source = PACKAGE / CARRIED if (PACKAGE / CARRIED).is_dir() else PACKAGE.parents[1]
    for command in (["git", "init"], [sys.executable, "-m", "dvc", "init"]):
        if (done := _run(command, folder)).returncode:
            raise DataError(f"`{' '.join(command[-2:])}` failed: {done.stderr.strip()}")
    ignored = shutil.ignore_patterns("__pycache__", CARRIED)
    shutil.copytree(PACKAGE, folder / "pipeline/hidec", ignore=ignored)
    shutil.copytree(source / TUNING, folder / TUNING)
    for name in (*FILES, *(f"pipeline/{x.name}" for x in source.glob("pipeline/*.py"))):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, folder / name)
    _run(["git", "add", "--all"], folder)
    return not _run(["git", "commit", "--message", "Start a hidec project"], folder).returncode


def _run(command: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)
