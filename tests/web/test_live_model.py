import errno
import json
import shutil
from pathlib import Path

import pytest
from serving import LINEAR, copy_over, live_model, save_model

from hidec.core.errors import DataError
from hidec.web.live_model import LATER_TRIES


def train_again(new, path):
    save_model(path, saw="new")


def rename(new, path):
    path.rename(path.with_name("old"))
    new.rename(path)


def remove_and_copy(new, path):
    shutil.rmtree(path)
    shutil.copytree(new, path)


def cut_short(file):
    file.write_bytes(file.read_bytes()[:100])


def settled(*workers):
    """What each calls the saw, after time enough to take up a change."""
    for worker in workers * 3:
        worker.poll()
    return [x.current.predictor.predict(["toolssaw"])[0][0].split(" > ")[1] for x in workers]


def copies_in(tmp_path):
    return [entry for entry in (tmp_path / "scratch").iterdir() if entry.is_dir()]


@pytest.fixture
def source(tmp_path):
    return save_model(tmp_path / "model")


@pytest.fixture
def new(tmp_path):
    return save_model(tmp_path / "new", saw="new")


@pytest.mark.parametrize("replace", [train_again, rename, remove_and_copy, copy_over])
def test_workers_take_up_a_new_model_from_one_copy(source, new, tmp_path, messages, replace):
    workers = live_model(source, tmp_path), live_model(source, tmp_path)
    replace(new, source)
    assert settled(*workers) == ["new", "new"]
    [copy] = copies_in(tmp_path)
    assert messages() == f"now serving the model {copy.name}\n"


def test_a_link_may_be_swapped_and_swapped_back(source, new, tmp_path):
    (link := tmp_path / "link").symlink_to(source)
    live = live_model(link, tmp_path)
    for target, saw in ((new, "new"), (source, "saw")):
        link.unlink()
        link.symlink_to(target)
        assert settled(live) == [saw]


@pytest.mark.parametrize(
    "damage",
    [
        shutil.rmtree,
        lambda path: cut_short(path / "weights.safetensors"),
        lambda path: cut_short(path / "model.json"),
        lambda path: (path / "model.json").write_text("[]"),
        lambda path: (path / "taxonomy.json").unlink(),
        lambda path: shutil.copy(path.with_name("new") / "taxonomy.json", path),
    ],
    ids=["gone", "short weights", "short manifest", "other manifest", "no taxonomy", "mixed"],
)
def test_damage_leaves_the_old_model_and_one_warning(source, new, tmp_path, messages, damage):
    workers = [live_model(source, tmp_path), live_model(source, tmp_path)]
    damage(source)
    assert settled(*workers) == ["saw", "saw"]
    workers.append(live_model(source, tmp_path))  # as when one has died
    assert settled(*workers) == ["saw"] * 3
    [warning] = messages().splitlines()
    assert str(source) in warning and "scratch" not in warning
    assert all(x.is_stale for x in workers) and len(copies_in(tmp_path)) == 1
    copy_over(new, source)
    assert settled(*workers) == ["new"] * 3
    assert not any(x.is_stale for x in workers)


@pytest.mark.parametrize("polls", [3, 200])
def test_after_a_full_disk_it_tries_again(source, new, tmp_path, messages, monkeypatch, polls):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    live = live_model(source, tmp_path)
    copy_over(new, source)
    with monkeypatch.context() as disk:
        disk.setattr(shutil, "copyfile", full)
        disk.setattr(Path, "write_text", full)
        for _ in range(polls):
            live.poll()
    [warning] = messages().splitlines()
    assert live.is_stale and "No space left" in warning
    for _ in range(min(polls, LATER_TRIES)):
        live.poll()
    assert not live.is_stale and settled(live) == ["new"]


def test_a_copy_under_way_is_waited_for(source, new, tmp_path, messages):
    live = live_model(source, tmp_path)
    for file in new.iterdir():
        shutil.copy(file, source)
        live.poll()
    assert settled(live) == ["new"]
    assert "warning" not in messages()


def test_the_users_files_are_neither_copied_nor_watched(source, tmp_path):
    (source / "notes.txt").write_text("first")
    loaded = (live := live_model(source, tmp_path)).current
    (source / "notes.txt").write_text("second")
    settled(live)
    assert live.current is loaded
    assert not (copies_in(tmp_path)[0] / "notes.txt").exists()


def test_a_manifest_cannot_name_files_outside_its_folder(tmp_path):
    source = shutil.copytree(LINEAR, tmp_path / "model")
    (outside := tmp_path / "outside").write_text("private")
    manifest = json.loads((source / "model.json").read_text())
    manifest["files"] += ["../../model/../outside", "../outside", str(outside)]
    (source / "model.json").write_text(json.dumps(manifest))
    assert settled(live_model(source, tmp_path)) == ["saw"]
    assert list(tmp_path.rglob("outside")) == [outside]


def test_the_first_model_must_load(tmp_path):
    with pytest.raises(DataError, match="absent is not a model folder"):
        live_model(tmp_path / "absent", tmp_path)
