"""Which rows are worth labelling, and the round trip through `hidec suggest`."""

import numpy as np
import openpyxl
import pytest

import hidec
from hidec.core.texts import Texts
from hidec.io.formats import read_table
from hidec.predict import suggestions
from samples import command, file, shop_rows

KNOWN = [text for text, _ in shop_rows(40, False, seed=5)]
NEW = [f"{x} {x}s {x}ish {x}{n}" for x in ("zither", "quince", "vellum") for n in range(10)]


@pytest.fixture(scope="module")
def classifier():
    """Some of its rows say nothing of their labels, so it has learnt to doubt."""
    rows = shop_rows(150, False)
    rows += [(f"item{n}", paths) for n, (_, paths) in enumerate(rows[:30])]
    return hidec.Classifier().fit(*zip(*rows, strict=True))


def chosen(model, texts, count):
    return [texts[row] for row in suggestions.suggested(model, Texts.of(texts), count, seed=1)]


@pytest.mark.parametrize("seed", range(3))
def test_the_lazy_choice_is_the_plain_greedy_one(seed):
    rng = np.random.default_rng(seed)
    points, worth = rng.normal(size=(40, 2)), rng.random(40)
    similarity = np.exp(-((points[:, None] - points) ** 2).sum(axis=-1))
    plain, covered = [], np.zeros(40)
    for _ in range(15):
        plain.append(np.argmax(worth**0.5 * ((similarity - covered).clip(min=0) @ worth)))
        covered = np.maximum(covered, similarity[plain[-1]])
    assert suggestions.covering(similarity, worth, 15).tolist() == plain


def test_unsure_rows_come_first_and_are_unlike_each_other(classifier):
    found = chosen(classifier.model_, KNOWN + NEW, 3)
    assert {text.split()[0] for text in found} == {"zither", "quince", "vellum"}


def test_a_row_that_may_be_of_a_label_without_rows_is_worth_more(classifier, monkeypatch):
    model, texts = classifier.model_, Texts.of(["books zither", "toolssaw zither"])
    before = suggestions._assessed(model, texts, lambda *_: None)[1]
    sizes = np.array([label.name != "books" for label in model.taxonomy.labels], int)
    monkeypatch.setattr(model.model, "label_sizes", lambda: sizes)
    after = suggestions._assessed(model, texts, lambda *_: None)[1]
    np.testing.assert_allclose(after / before, [2, 1], atol=0.1)


def test_rows_that_it_has_learnt_come_last():
    rows = [(f"{a} {b}", label) for a, b, label in zip("abcdef", "uvwxyz", "PQPQPQ", strict=True)]
    model = hidec.Classifier().fit(*zip(*rows, strict=True)).model_
    assert chosen(model, [*(text for text, _ in rows), "a w y"], 1) == ["a w y"]


def test_it_gives_every_different_text_at_most_once(classifier, monkeypatch):
    monkeypatch.setattr(suggestions, "MOST_COMPARED", 5)
    assert sorted(chosen(classifier.model_, [*NEW, "🙂", NEW[0].upper()], 99)) == sorted(
        [*NEW, "🙂"]
    )


@pytest.fixture
def folder(classifier, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    classifier.save("model")
    lines = [f"{n:03},{text}" for n, text in enumerate(["", "=zither", *NEW])]
    file(tmp_path, "new.csv", "\n".join(["sku,title", *lines]))
    return tmp_path


def test_a_filled_workbook_is_read_back_and_never_lost(folder):
    suggest = "suggest", "model", "new.csv", "--rows", 3, "--out", "round.xlsx"
    assert command(*suggest).exit_code == 0
    sheet = (book := openpyxl.load_workbook("round.xlsx")).active
    assert [x.value for x in sheet[1]] == ["sku", "title", "predicted", "confidence", "correction"]
    (choices,) = sheet.data_validations.dataValidation
    assert "E2" in choices.sqref
    assert [x.value for x in book.worksheets[1]["A"]][:2] == ["ok", "books"]
    sheet["E2"], sheet["E3"] = "ok", "music > zithers"
    book.save("round.xlsx")
    assert "kept the earlier round.xlsx as round.backup-1.xlsx" in command(*suggest).output
    assert (
        "1 prediction accepted, 1 corrected, and 1 left out"
        in command("check", "round.backup-1.xlsx").output
    )


def test_skipped_and_blank_rows_are_not_suggested(folder):
    command("suggest", "model", "new.csv", "--rows", 30, "--out", "first.csv")
    said = command("suggest", "model", "new.csv", "--skip", "first.csv", "--out", "second.csv")
    assert "1 row, as there are no more" in said.output
    titles = [
        x
        for name in ("first", "second")
        for x in read_table(folder / f"{name}.csv").column("title")
    ]
    assert sorted(titles) == sorted(["=zither", *NEW])
    skips = "--skip", "first.csv", "--skip", "second.csv"
    assert (
        "no row with a text that is not skipped"
        in command("suggest", "model", "new.csv", *skips, "--out", "x.csv").output
    )
