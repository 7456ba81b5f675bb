"""The reader of other systems' answers."""

import json

import pytest

from hidec.core.errors import DataError
from hidec.core.taxonomy import Taxonomy
from hidec.ingest.predictions import Predictions
from samples import file

TREE = Taxonomy.from_paths([("A", "B"), ("A", "C"), ("D",)], {("A", "B"): "07", ("D",): "4"})


def answers(tmp_path, name, content, ids):
    return TREE.paths_of(Predictions.read(file(tmp_path, name, content)).by_id(ids).sets(TREE))


def test_labels_are_paths_or_ids_and_rows_come_in_any_order(tmp_path):
    expected = [["A > B"], ["A > C", "D"], []]
    rows = [(3, []), (2, [4, "A", "A > C"]), (1, "07")]
    lines = "\n".join(json.dumps({"id": key, "predicted": cell}) for key, cell in rows)
    assert answers(tmp_path, "a.jsonl", lines, "123") == expected
    assert answers(tmp_path, "a.csv", "id,predicted\n2,A > C | 4\n3,\n1,07\n", "123") == expected


def test_the_latest_of_several_columns_counts(tmp_path):
    content = "id,predicted,predicted (2),predicted_2\n1,A,D,A > B\n"
    assert answers(tmp_path, "a.csv", content, "1") == [["D"]]


@pytest.mark.parametrize(
    ("content", "ids", "message"),
    [
        ("id,predicted\n1,A\n", "1234567", r"lacks 6 ids \('2', '3', '4', '5', '6' and 1 more\)"),
        ("id,predicted\n1,A\n1,A\n", "1", r"repeats 1 id \('1'\)"),
        ("id,predicted\n01,A\n", "1", r"lacks 1 id \('1'\); it has 1 id \('01'\), which no row"),
        ("id,predicted\n1,A\n", "11", r"the rows to score repeat 1 id \('1'\)"),
        ("id,predicted\n2,B | 7\n1,A\n", "12", "2 unknown labels: 'B' in line 2, '7' in line 2"),
        ("id,predicted\n1,A >  > B\n", "1", "a.csv, line 2: the path .* has an empty name"),
        ("id,labels\n1,A\n", "1", "has no column 'predicted'"),
        ("key,predicted\n1,A\n", "1", "has no column 'id'"),
    ],
)
def test_a_fault_is_named_with_examples(tmp_path, content, ids, message):
    with pytest.raises(DataError, match=message):
        answers(tmp_path, "a.csv", content, ids)
