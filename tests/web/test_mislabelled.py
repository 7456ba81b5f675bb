import shlex

import pytest
from reviewing import APPLE, LINEAR, PEAR, change, client_for, jsonl, steps

from hidec.cli.review import prepared
from hidec.core.corpus import Corpus
from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.core.texts import Texts
from hidec.predict.mislabelled import suspects
from hidec.predict.predictor import Predictor
from samples import command, shop_rows


def review_of(tmp_path, rows):
    data, out = jsonl(tmp_path, rows), tmp_path / "out.csv"
    return prepared(LINEAR, data, out, Layout(), mislabelled=True)


@pytest.mark.parametrize("multi_label", [False, True])
def test_wrong_labels_come_first_though_their_near_duplicates_agree(tmp_path, multi_label):
    variants = [f"fruitapple alpha beta gamma delta epsilon zeta {size}" for size in "SML"]
    rows = [{"text": text, "labels": paths} for text, paths in shop_rows(200, multi_label)]
    rows += [{"text": text, "labels": [PEAR], "sku": "A1"} for text in variants]
    rows += [{"text": "toolssaw", "labels": ["books"], "split": "test"}, {"text": "unlabelled"}]
    rows += [{"text": "ToolsSaw", "labels": ["books"], "split": "train"}]
    questions = review_of(tmp_path, rows).questions
    assert {question.text for question in questions[:3]} == set(variants)
    first = questions[0]
    assert [*map(list, first.present + first.guesses[0].paths)] == steps(PEAR, APPLE)
    assert first.context == [("sku", "A1")]
    assert "toolssaw" not in [question.text.lower() for question in questions]


def test_it_resumes_once_a_labels_last_row_is_corrected_and_a_kept_label_holds(tmp_path):
    rows = [{"text": text, "labels": paths} for text, paths in shop_rows(100, False)]
    rows += [{"text": "fruitapple", "labels": ["art"]}, {"text": "toolssaw", "labels": [PEAR]}]
    data, out, model = jsonl(tmp_path, rows), tmp_path / "out.csv", tmp_path / "model"
    command("train", data, "--out", model)
    review = prepared(model, data, out, Layout(), mislabelled=True)
    changes = [change("toolssaw", PEAR), change("fruitapple", APPLE)]
    client_for(review).post("/decisions", json=changes)
    assert command(*shlex.split(review.next_step.command)[1:], "--force").exit_code == 0
    predictor = Predictor.load(model)
    assert predictor.predict(["toolssaw", "fruitapple"]) == [[PEAR], [APPLE]]
    assert not predictor.model.taxonomy.find(("art",))

    resumed = client_for(prepared(model, data, out, Layout(), mislabelled=True))
    assert resumed.get("/review").json()["decided"] == [[x["key"], x["paths"]] for x in changes]


def suspects_among(rows):
    model = Predictor.load(LINEAR).model
    texts, paths = Texts.of(text for text, _ in rows), [tuple(x.split(" > ")) for _, x in rows]
    tree = model.taxonomy.extended(paths)
    labels = tree.sets_of_paths([path] for path in paths)
    corpus = Corpus.of(tree, map(str, range(len(rows))), texts, labels, [""] * len(rows))
    answers = Predictor(model).predict([text for text, _ in rows])
    predicted = tree.sets_of_paths([tuple(x.split(" > ")) for x in own] for own in answers)
    return suspects(model, corpus, predicted)


def test_a_label_is_more_suspect_the_less_likely_the_model_finds_it():
    rows = [("fruitapple", APPLE), ("fruitapple fruitapple fruitpear", PEAR), ("fruitapple", "art")]
    assert list(suspects_among(rows)) == [2, 1]  # the model has no label "art"
    assert suspects_among(rows[:1]) == {}


def test_too_few_rows_are_refused(tmp_path):
    rows = [{"text": text, "labels": paths} for text, paths in shop_rows(10, False)]
    with pytest.raises(DataError, match="at least 20 labelled rows"):
        review_of(tmp_path, rows)
