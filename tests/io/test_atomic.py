"""Replacing a file or folder."""

import errno
import itertools
import subprocess
import sys
from pathlib import Path

import pytest

from hidec.core.errors import DataError
from hidec.io.atomic import Batch, WriteError, check_writable, new_folder, temporary_folder
from hidec.io.files import write_text
from imports import PIPELINE
from samples import tree_of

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


def test_a_killed_writer_is_cleared_up_by_one_with_another_target(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "model", "writing"], cwd=PIPELINE)
    assert list(tmp_path.glob(".partial-*"))
    write_text(tmp_path / "out.csv", "")
    assert list(tmp_path.iterdir()) == [tmp_path / "out.csv"]


@pytest.mark.parametrize("failing", range(6))
def test_a_batch_that_fails_at_any_rename_changes_nothing(failing, tmp_path, monkeypatch):
    def flaky(rename):
        def wrapped(*paths):
            if next(calls) == failing:
                raise PermissionError(errno.EACCES, "in use")
            return rename(*paths)

        return wrapped

    fill(tmp_path / "model", "old")
    for name in ("replaced", "removed"):
        write_text(tmp_path / name, "old")
    before, calls = tree_of(tmp_path), itertools.count()
    with pytest.raises(WriteError, match="cannot be written: in use"), Batch() as batch:
        for name in ("replaced", "new/deep/file"):
            with batch.draft(tmp_path / name) as draft:
                draft.write_text("new")
        batch.remove(tmp_path / "removed")
        for name in ("model", "other"):
            with batch.draft(tmp_path / name) as draft:
                draft.mkdir()
        for name in ("rename", "replace"):
            monkeypatch.setattr(Path, name, flaky(getattr(Path, name)))
        batch.commit()
    assert tree_of(tmp_path) == before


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
    with pytest.raises(WriteError, match="model cannot be written"):
        check_writable(tmp_path / "file/model")


def test_a_temporary_folder_removes_an_abandoned_one_and_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (killed := tmp_path / "hidec-job-0123456789ab/new/corpus").mkdir(parents=True)
    (strangers := tmp_path / "hidec-job-notes/new").mkdir(parents=True)
    with temporary_folder("job") as first, temporary_folder("job") as second:
        assert [x.exists() for x in (killed, first, second)] == [False, True, True]
    assert list(tmp_path.iterdir()) == [strangers.parent]
