"""The command that the last screen of `hidec review` gives."""

import shlex
import shutil
from pathlib import Path

import pytest
from serving import client_of

from hidec.cli.review import prepared
from hidec.core.layout import Layout
from hidec.predict.predictor import Predictor
from samples import RELEASED, command, file, shop_rows

COLUMNS = "--text-column b --label-column c --separator / --joiner ' | '"
OPTIONS = "--seed 2 --hold-out kept.csv --id-column a --set stack.folds=2"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("next")
    lines = [
        f"{n},{text},{path.replace(' > ', '/')},a longer text that says nothing {n},decoy"
        for n, (text, (path,)) in enumerate(shop_rows(80, False))
    ]
    file(folder, "rows.csv", "\n".join(["a,b,c,text,label", *lines]))
    file(folder, "new.csv", "a,b,text\n99,toolssaw,another decoy\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        command(*shlex.split(f"train rows.csv {COLUMNS} {OPTIONS} --out model"))
    return folder


@pytest.fixture(autouse=True)
def here(template, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "here"))


def review_of(data="new.csv", out="out.csv", model="model"):
    return prepared(Path(model), Path(data), Path(out), Layout(), mislabelled=False)


def test_it_repeats_the_training_with_the_decisions_round_after_round():
    first = Predictor.load("model").model
    for _ in range(2):
        review = review_of()
        review.decisions.record({review.questions[0].key: [("books",)]})
        _, words, note = review.next_step
        assert (words, note) == (
            f"hidec train rows.csv out.csv {COLUMNS} {OPTIONS} --out model",
            "",
        )
        assert command(*shlex.split(words)[1:]).exit_code == 0
    again = Predictor.load("model").model
    assert again.layout == first.layout and again.provenance["rows"] > first.provenance["rows"] - 2


def test_it_finds_the_files_from_another_folder_and_says_which_are_gone(monkeypatch):
    monkeypatch.chdir("..")
    Path("here/kept.csv").unlink()
    _, words, note = review_of("here/new.csv", model="here/model").next_step
    assert words.startswith("hidec train here/rows.csv out.csv ")
    assert "--hold-out FILE" in words and "Each FILE" in note


def test_a_server_does_not_tell_the_files_names(tmp_path):
    assert "rows.csv" in Path("model/model.json").read_text()
    assert "rows.csv" not in client_of(Path("model"), tmp_path).get("/health").text


def test_a_released_model_does_not_know_its_files():
    words = review_of(model=RELEASED / "format-8/no-rows").next_step.command
    assert words.startswith(
        "hidec train out.csv --text-column text --recipe semantic --taxonomy FILE"
    )
    assert " train ROWS out.csv " in review_of(model=RELEASED / "format-9/auto").next_step.command


@pytest.mark.parametrize(
    ("data", "out"),
    [
        ("new.csv", "test.csv"),
        ("new.csv", "Held-out_2.xlsx"),
        ("kept.csv", "out.csv"),
        ("marked.csv", "out.csv"),
    ],
)
def test_test_rows_are_measured_on_and_never_trained_on(data, out):
    Path("marked.csv").write_text("b,split\ntoolssaw,Test\n")
    assert review_of(data, out).next_step.command == f"hidec evaluate model {out}"


@pytest.mark.parametrize("out", ["latest.csv", "testimonials.csv", "values.csv"])
def test_a_name_that_only_holds_such_a_word_is_trained_on(out):
    assert review_of(out=out).next_step.command.startswith("hidec train")
