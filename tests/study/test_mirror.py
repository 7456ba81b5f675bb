from pathlib import Path

import pytest

from hidec.core.progress import silent
from hidec.study.executors import mirror
from hidec.study.runs.store import RunStore
from samples import ONE_EPOCH, file, files_of, shop_task, tiny_spec


def mirrored(tmp_path, reads, writes, most_changes=None):
    project, changes = mirror.ProjectServer(tmp_path / "project"), []

    def ask(method, *arguments):
        if method in ("write", "remove"):
            if len(changes) == most_changes:
                raise ConnectionError
            changes.append((method, arguments[0].as_posix()))
        return getattr(project, method)(*arguments)

    paths = ([*map(Path, names)] for names in (reads, writes))
    return mirror.Mirror(ask, tmp_path / "worker", *paths), changes


def test_the_named_files_go_out_and_only_changes_come_back(tmp_path, monkeypatch):
    monkeypatch.setattr(mirror, "CHUNK", 2)
    (tmp_path / "project/run").mkdir(parents=True)
    for name in ("train.txt", "test.txt", "run/a.old", "run/same.txt"):
        file(tmp_path / "project", name, name)
    copy, changes = mirrored(tmp_path, ["train.txt"], ["run", "not-yet"])
    expected = files_of(tmp_path / "project")
    del expected[Path("test.txt")]
    assert files_of(copy.root) == expected
    file(copy.root, "train.txt", "changed")
    (copy.root / "run/a.old").rename(copy.root / "run/b.new")
    copy.send_changes()
    copy.send_changes()
    assert changes == [("write", "run/b.new"), ("remove", "run/a.old")]


def test_a_run_counts_as_finished_only_once_all_of_it_has_arrived(tmp_path):
    copy, _ = mirrored(tmp_path, [], ["."])
    spec, store = tiny_spec(**ONE_EPOCH), RunStore(tmp_path / "project")
    task = spec.with_lexicon(shop_task(True))
    key = RunStore(copy.root).train(spec, task, 1, "cpu", silent, lambda *_: None, {})
    for cut in range(len(mirror.ProjectServer(copy.root).files([Path()]))):
        broken, _ = mirrored(tmp_path / "other", [], ["."], cut)
        broken.root = copy.root
        with pytest.raises(ConnectionError):
            broken.send_changes()
        assert not RunStore(tmp_path / "other/project").has(key)
    copy.send_changes()
    assert store.has(key)
