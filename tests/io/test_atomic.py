"""Replacing a file or folder."""

import subprocess
import sys

import pytest

from hidec.core.errors import DataError
from hidec.io.atomic import check_writable, new_folder
from hidec.io.files import write_text
from imports import PIPELINE

KILLED = """
import os, pathlib, sys
from hidec.io.atomic import new_folder
pathlib.Path.replace = lambda *_: os._exit(9)
with new_folder(pathlib.Path(sys.argv[1])) as draft:
    (draft / "file").write_text("new")
    if sys.argv[2] == "writing":
        os._exit(9)
"""


def fill(target, text):
    with new_folder(target) as draft:
        (draft / "file").write_text(text)


@pytest.mark.parametrize("when", ["writing", "between the renames"])
def test_the_next_writer_clears_up_after_a_killed_one(when, tmp_path):
    fill(target := tmp_path / "model", "old")
    assert (
        subprocess.run([sys.executable, "-c", KILLED, target, when], cwd=PIPELINE).returncode == 9
    )
    assert list(tmp_path.glob(".partial-*"))
    check_writable(target, as_folder=True)
    assert list(tmp_path.iterdir()) == [target]
    assert (target / "file").read_text() == "old"


def test_a_live_writers_draft_and_a_users_folder_are_left_alone(tmp_path):
    (own := tmp_path / ".partial-notes").mkdir()
    for name in ("model", "mine.txt"):
        (own / name).write_text("mine")
    with new_folder(tmp_path / "model") as draft:
        (draft / "file").write_text("slow")
        fill(tmp_path / "model", "quick")
    assert (tmp_path / "model/file").read_text() == "slow"
    assert (own / "model").read_text() == "mine"


def test_what_is_replaced_keeps_its_permissions(tmp_path):
    modes = {"out.csv": 0o600, "model": 0o750, "model/file": 0o640}
    for text in ("old", "new"):
        fill(tmp_path / "model", text)
        write_text(tmp_path / "out.csv", text)
        for name, mode in modes.items() if text == "old" else ():
            (tmp_path / name).chmod(mode)
    assert {name: (tmp_path / name).stat().st_mode & 0o777 for name in modes} == modes


def test_an_unwritable_place_is_named(tmp_path):
    (tmp_path / "file").touch()
    check_writable(tmp_path / "new/deep/model")
    assert not (tmp_path / "new").exists()
    with pytest.raises(DataError, match="it is a folder"):
        check_writable(tmp_path)
    with pytest.raises(DataError, match="model cannot be written"):
        check_writable(tmp_path / "file/model")
