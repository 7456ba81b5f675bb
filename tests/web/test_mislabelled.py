import pytest
from reviewing import APPLE, LINEAR, PEAR, jsonl

from hidec.cli.review import prepared
from hidec.core.errors import DataError
from hidec.core.layout import Layout
from samples import shop_rows


def review_of(tmp_path, rows):
    data, out = jsonl(tmp_path, rows), tmp_path / "out.csv"
    return prepared(LINEAR, data, out, Layout(), mislabelled=True)


@pytest.mark.parametrize("multi_label", [False, True])
def test_wrong_labels_come_first_though_their_near_copies_agree(tmp_path, multi_label):
    variants = [f"fruitapple alpha beta gamma delta epsilon zeta {size}" for size in "SML"]
    rows = [{"text": text, "labels": paths} for text, paths in shop_rows(200, multi_label)]
    rows += [{"text": text, "labels": [PEAR], "sku": "A1"} for text in variants]
    rows += [{"text": "toolssaw", "labels": ["books"], "split": "test"}, {"text": "unlabelled"}]
    questions = review_of(tmp_path, rows).questions
    assert {question.text for question in questions[:3]} == set(variants)
    first = questions[0]
    assert (first.present, first.guesses[0].paths) == ([PEAR], [APPLE])
    assert first.context == [("sku", "A1")]
    assert "toolssaw" not in [question.text for question in questions]


def test_too_few_rows_are_refused(tmp_path):
    rows = [{"text": text, "labels": paths} for text, paths in shop_rows(10, False)]
    with pytest.raises(DataError, match="at least 20 labelled rows"):
        review_of(tmp_path, rows)
