"""A training over a model that is in use, and `hidec restore`."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import hidec
from hidec.core.errors import DataError
from hidec.models import folder
from hidec.train import succession
from hidec.web.copies import Copies
from hidec.web.live_model import LiveModel
from samples import RELEASED, command, tree_of

LABELS = [f"Dept{n // 4} > Kind{n}" for n in range(16)]
"""With their four parents, twenty."""


def train(labels=LABELS, rows=80, *flags, out="model"):
    lines = (f"w{n % len(labels)} x{n * 7919},{labels[n % len(labels)]}" for n in range(rows))
    Path("../rows.csv").write_text("\n".join(["text,labels", *lines]))
    return command("train", "../rows.csv", "--out", out, "--set", "model=linear", *flags)


def rows_of(path="model"):
    return hidec.Predictor.load(path).model.provenance["rows"]


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    monkeypatch.chdir(tmp_path / "models")
    assert train().exit_code == 0


@pytest.mark.parametrize(
    ("labels", "rows", "why"),
    [
        (LABELS, 40, None),
        (LABELS, 39, "has 39 rows, under half of its 80"),
        (LABELS[2:], 80, None),
        (LABELS[3:], 80, "lacks 3 of its 20 labels ('Dept0 > Kind0', "),
        (LABELS[4:], 30, "under half of its 80, and lacks 5 of its 20 labels"),
        ([x.replace("Dept0", "New") for x in LABELS], 80, "lacks 5 of its 20 labels"),
    ],
)
def test_a_far_poorer_model_needs_force(labels, rows, why, monkeypatch):
    if why:
        before = tree_of(Path())
        with monkeypatch.context() as patched:
            patched.delattr("hidec.train.spec.Spec.fit")  # it is refused before the training
            result = train(labels, rows)
        assert result.exit_code == 1 and why in result.stderr and "--force" in result.stderr
        assert tree_of(Path()) == before
    assert train(labels, rows, *["--force"] * bool(why)).exit_code == 0
    assert (rows_of(), rows_of(".model.previous")) == (rows, 80)


@pytest.mark.parametrize(
    "rules",
    [
        ["Dept0,New"],
        ["Dept0,", "Dept1,", "Dept2,"],
        [f"{x}," for x in LABELS[:4]],
        [f"{x},Dept1 > Kind4" for x in LABELS[:4]],
        [f"{x},A | B" for x in LABELS[:12]],
    ],
)
def test_a_mapping_accounts_for_labels_and_rows_but_not_for_a_cut(rules):
    Path("map.csv").write_text("\n".join(["old,new", *rules]))
    cut = train([*LABELS[:12], "Other"], 80, "--relabel", "map.csv")
    assert "lacks 5 of its 20 labels ('Dept3', " in cut.stderr
    for _ in range(2):
        assert train(LABELS, 80, "--relabel", "map.csv").exit_code == 0


def test_a_taxonomy_file_does_not_hide_a_cut():
    Path("tree.txt").write_text("\n".join([*LABELS, *(f"Unused > Kind{n}" for n in range(99))]))
    for labels in (LABELS, LABELS[2:], LABELS):
        assert train(labels, 80, "--taxonomy", "tree.txt").exit_code == 0
    hidec.Classifier.load("model").save("copy")
    for out in ("model", "copy"):
        cut = train(LABELS[4:], 80, "--taxonomy", "tree.txt", out=out)
        assert "has no rows left for 5 of its 20 labels ('Dept0', " in cut.stderr
    Path("map.csv").write_text("old,new\n" + "".join(f"{x},{LABELS[4]}\n" for x in LABELS[:4]))
    assert train(LABELS, 80, "--taxonomy", "tree.txt", "--relabel", "map.csv").exit_code == 0


def test_a_model_of_columns_that_are_out_of_step_needs_force():
    assert train(LABELS, 800).exit_code == 0
    lines = Path("../rows.csv").read_text().splitlines()
    texts, labels = zip(*(line.split(",") for line in lines), strict=True)
    rows = zip([texts[0], *sorted(texts[1:])], labels, strict=True)
    Path("../sorted.csv").write_text("\n".join(map(",".join, rows)))
    before = tree_of(Path())
    garbled = "train", "../sorted.csv", "--out", "model", "--set", "model=linear"
    assert "right, under half of its 100.0%" in command(*garbled).stderr
    assert tree_of(Path()) == before
    assert command(*garbled, "--force").exit_code == 0


def test_a_label_is_known_by_its_id_too():
    def edition(name, ids):
        Path("tree.csv").write_text("id,name,parent\n" + "".join(f"{n},{name}{n},\n" for n in ids))
        return "--taxonomy", "tree.csv"

    assert train(["a", "b"], 80, *edition("Old ", "ab"), out="coded").exit_code == 0
    assert train(["a", "b"], 80, *edition("New ", "ab"), out="coded").exit_code == 0
    assert "lacks 1 of its 2" in train(["a", "c"], 80, *edition("New ", "ac"), out="coded").stderr
    Path("map.csv").write_text("old,new\nb,c\n")
    flags = "--relabel", "map.csv", *edition("New ", "ac")
    assert train(["a", "b"], 80, *flags, out="coded").exit_code == 0


def test_restore_swaps_the_two_and_leaves_the_users_files():
    first = tree_of(Path("model"))
    assert "`hidec restore model`" in train(LABELS, 60).stderr
    Path("model/notes.txt").write_text("mine")
    assert "restored model: 20 labels, from 80 rows" in command("restore", "model").stderr
    assert tree_of(Path("model")) == first | {Path("notes.txt"): b"mine"}
    assert not Path(".model.previous/notes.txt").exists()
    command("restore", "model")
    assert rows_of() == 60


def test_one_model_is_kept_and_the_same_training_again_does_not_displace_it():
    for rows in (70, 60, 60):
        train(LABELS, rows)
    assert sorted(x.name for x in Path().iterdir()) == [".model.previous", "model"]
    assert rows_of(".model.previous") == 70


def test_the_kept_model_is_as_private_as_it_was_and_stays_out_of_git():
    train(LABELS, 70)
    Path("model").chmod(0o700)
    train(LABELS, 60)
    assert Path(".model.previous").stat().st_mode & 0o777 == 0o700
    subprocess.run(["git", "init", "--quiet"], check=True)
    assert subprocess.check_output(["git", "status", "--short"], text=True) == "?? model/\n"


@pytest.mark.parametrize("harm", ["removed", "cut short"])
def test_restore_stands_in_for_a_lost_model(harm):
    train(LABELS, 60)
    if harm == "removed":
        shutil.rmtree("model")
    else:
        Path("model/model.json").write_bytes(Path("model/model.json").read_bytes()[:60])
    assert command("restore", "model").exit_code == 0
    assert rows_of() == 80


def test_restore_needs_a_whole_model():
    assert "no earlier model of model is kept" in command("restore", "model").stderr
    train(LABELS, 60)
    Path(".model.previous/weights.safetensors").write_text("")
    assert "is damaged" in command("restore", "model").stderr
    assert rows_of() == 60


@pytest.mark.parametrize(
    "stored", sorted(RELEASED.glob("*/*/model.json")), ids=lambda x: x.parts[-3]
)
def test_a_model_of_any_format_is_kept_whole(stored):
    before = tree_of(shutil.copytree(stored.parent, Path("old")))
    with pytest.raises(DataError, match=r"lacks .* add force=True"):
        succession.save(new := folder.load(Path("model")), Path("old"))
    succession.save(new, Path("old"), force=True)
    succession.restore(Path("old"))
    assert tree_of(Path("old")) == before


def test_a_list_of_files_cannot_point_outside_the_folder():
    manifest = json.loads(Path("model/model.json").read_text())
    manifest["files"] += ["../../rows.csv", str(Path("../rows.csv").resolve())]
    Path("model/model.json").write_text(json.dumps(manifest))
    assert train(LABELS, 60).exit_code == 0
    assert not list(Path().rglob("rows.csv"))


def test_a_plain_save_keeps_and_refuses_nothing():
    folder.save(folder.load(RELEASED / "format-5/linear"), Path("model"))
    assert list(Path().iterdir()) == [Path("model")]


def test_a_server_follows_a_training_and_a_restore_but_no_refusal(tmp_path):
    def served():
        for _ in range(2):
            live.poll()
        return live.current.predictor.model.provenance["rows"]

    (tmp_path / "copies").mkdir()
    live = LiveModel(Copies(Path("model").absolute(), tmp_path / "copies"))
    train(LABELS, 20)
    assert served() == 80
    train(LABELS, 20, "--force")
    assert served() == 20
    for rows in (80, 20):
        command("restore", "model")
        assert served() == rows
