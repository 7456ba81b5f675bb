"""Label cells as shops and other tools write them."""

import json

import numpy as np
import pandas as pd
import pytest

from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.core.taxonomy import Label, Taxonomy
from hidec.ingest.rows import check_not_all_test
from hidec.ingest.sources import Tables, rows_of_lists
from reading import read_labelled
from samples import command, file

PATHS = [
    ("Food", "Fruit", "Pears"),
    ("Food", "Fruit", "Plums"),
    ("Food", "Bread", "Rolls"),
    ("Toys", "Games", "Chess"),
    ("Toys", "Games", "Darts"),
]
AS_PATHS = [[path] for path in PATHS]
AS_LABELS = [[(name,) for name in path] for path in PATHS]
CROSSED = [[who, what] for who in ("Men", "Women") for what in ("Hats", "Coats", "Shoes")]


def csv(folder, cells, name="a.csv"):
    return file(folder, name, pd.DataFrame({"text": "x", "labels": cells}).to_csv(index=False))


def jsonl(folder, cells, title="labels"):
    return file(folder, "a.jsonl", "\n".join(json.dumps({"text": "x", title: x}) for x in cells))


def read(table, known=None, earlier=None, **columns):
    rows = read_labelled(table, Layout(**columns), known, earlier or Layout()).rows
    return [row.paths for row in rows]


def in_python(cells, known=None):
    return [row.paths for row in rows_of_lists(["x"] * len(cells), list(cells), known=known)]


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["All/A/B", "All/A/C,All/D", "All/A/B,All"], [("All", "A", "B"), ("All",)]),
        (["A,A##B", "C,C##D", "A,A##E"], [("A",), ("A", "E")]),
        (["C > D", "A, A > B", "A > B, C"], [("A", "B"), ("C",)]),
        (["C > D", "A > B, C > D", r"A > E\, F"], [("A", "E, F")]),
        (["Food, Drink > Tea", "Food, Drink > Rice"], [("Food, Drink", "Rice")]),
        (["['A > B']", "['A > B' 'C']"], [("A", "B"), ("C",)]),
        (["('A',)", "('A > B', 'C')"], [("A", "B"), ("C",)]),
        (["[3]", "[3, 12]"], [("3",), ("12",)]),
        (["(3, 4)", "(1, 2)"], [("(1, 2)",)]),
        (["A", "('B')"], [("('B')",)]),
        (["(3)", "[new]"], [("[new]",)]),
        (["<urn:a> <urn:b>", "<urn:a>, <urn:c>"], [("<urn:a>",), ("<urn:c>",)]),
        (["http://a/b", "http://a/b,http://a/c"], [("http://a/b",), ("http://a/c",)]),
        (["A/B", "A/C", "#N/A"], [("#N/A",)]),
        (["A/B", "A/C", "A/N/A"], [("A", "N/A")]),
        (["A--B", "A--C", "--"], [("--",)]),
    ],
)
def test_a_cell_is_parted_where_its_file_shows(tmp_path, cells, last):
    assert read(csv(tmp_path, cells))[-1] == last


def test_a_parent_beside_its_path_is_one_path(tmp_path, messages):
    read(csv(tmp_path, ["A,A##B", "A,A##C"]), separator="##")
    assert "several paths" not in messages()


@pytest.mark.parametrize("form", ["<urn:{}>", "urn:{}"])
def test_uris_are_ids_with_or_without_brackets(tmp_path, form):
    tree = Taxonomy(Label(form.format(x), x.upper()) for x in "ab")
    (paths,) = read(csv(tmp_path, ["<urn:a> <urn:b>"]), tree)
    assert tree.names(map(tree.find, paths)) == ["A", "B"]


@pytest.mark.parametrize(
    ("mark", "given"), [("\n", "\n"), ("\r\n", r"\n"), ("\t", r"\t"), (" \n ", None)]
)
def test_a_blank_may_part_levels(tmp_path, mark, given):
    trained = read_labelled(csv(tmp_path, [mark.join(x) for x in PATHS]), Layout(separator=given))
    assert [row.paths for row in trained.rows] == AS_PATHS
    assert read(csv(tmp_path, [f"New{mark}Name"]), earlier=trained.layout) == [[("New", "Name")]]


def test_a_line_break_that_wraps_a_name_is_a_space(tmp_path):
    assert read(csv(tmp_path, ["Board\ngames", "Dolls"]))[0] == [("Board games",)]


@pytest.mark.parametrize("form", [list, tuple, np.array])
def test_lists_of_levels_are_paths(tmp_path, form):
    assert in_python([form(path) for path in PATHS]) == AS_PATHS
    assert read(csv(tmp_path, [str(form(path)) for path in PATHS])) == AS_PATHS


@pytest.mark.parametrize("gap", ["", None, float("nan")])
def test_levels_may_be_padded(gap):
    assert in_python(np.array([*PATHS, ("Toys", gap, gap)], object))[-1] == [("Toys",)]


def test_a_files_lists_of_levels_are_read_alike_later(tmp_path):
    trained = read_labelled(table := jsonl(tmp_path, PATHS))
    assert [row.paths for row in trained.rows] == AS_PATHS
    assert read(table, joiner="|") == AS_LABELS
    assert read(csv(tmp_path, ["A > B"]), earlier=trained.layout) == [[("A", "B")]]
    assert read(jsonl(tmp_path, PATHS[:1]), earlier=trained.layout, labels="labels") == AS_PATHS[:1]


def test_levels_that_share_names_need_an_array_or_a_title(tmp_path, messages):
    paths = [[tuple(row)] for row in CROSSED]
    assert in_python(np.array(CROSSED)) == read(jsonl(tmp_path, CROSSED, "path")) == paths
    assert in_python(CROSSED)[0] == [("Men",), ("Hats",)]
    assert "are read as several labels" in messages()


def test_a_taxonomy_tells_levels_from_labels():
    assert in_python(PATHS[:1], Taxonomy.from_paths(PATHS)) == AS_PATHS[:1]
    assert in_python(PATHS, Taxonomy.from_paths(x for row in AS_LABELS for x in row)) == AS_LABELS


@pytest.mark.parametrize(
    "cells",
    [
        [["a", "b"], ["b", "c"], ["a", "c"], ["c", "a"]],
        [["news", "sport"], ["news", "arts"], ["weather"]],
        [["pear", "gift"], ["plum", "gift"], ["saw", "sale"]] * 3,
        [[0, 2], [0, 3], [1, 4], [1, 5]] * 3,
        [[0], [1], [0, 1]],
        [[0], [1]],
    ],
)
def test_several_labels_or_ids_stay_several(tmp_path, cells):
    expected = [[(str(name),) for name in cell] for cell in cells]
    assert in_python(cells) == read(jsonl(tmp_path, cells)) == expected


@pytest.mark.parametrize("kind", [int, float, bool, str])
@pytest.mark.parametrize("vectors", [[[1, 0, 1], [0, 1, 0]], [[1, 0], [0, 1]]])
def test_indicator_vectors_are_refused(tmp_path, vectors, kind):
    array = np.array(vectors).astype(kind)
    lists, columns = array.tolist(), pd.DataFrame(array).add_prefix("label_").assign(text="x")
    for reading in (
        lambda: in_python(array),
        lambda: in_python(lists),
        lambda: read(jsonl(tmp_path, lists)),
        lambda: read(csv(tmp_path, list(map(str, array)))),
        lambda: read(csv(tmp_path, [",".join(map(str, row)) for row in lists])),
        lambda: read(file(tmp_path, "a.csv", columns.to_csv(index=False))),
    ):
        with pytest.raises(DataError, match="indicator vectors"):
            reading()


def test_levels_that_are_numbered_apart_are_refused():
    with pytest.raises(DataError, match=r"repeat a number, such as \[1, 1\]"):
        in_python([[0, 2], [1, 1], [2, 0]])


UNTIDY = ["Men's > Hats", "Men's > Hats", "MEN\u2019S > hats", "Men's > -", "N/A", "#REF! > Hats"]


def test_without_an_option_names_stay_and_are_pointed_out(tmp_path, messages):
    assert read(table := csv(tmp_path, UNTIDY)) == [[tuple(x.split(" > "))] for x in UNTIDY]
    said = messages()
    assert "of 3 rows hold '#REF!', '-', 'N/A'" in said
    assert '--drop-label="N/A"' in said
    assert "'hats' beside 'Hats'. If they are the same, join them with --merge-spellings" in said
    assert "stand for a missing value: 3" in command("check", table).stdout


def test_python_is_told_of_them_too(messages):
    in_python(UNTIDY)
    assert messages().count("warning") == 2


def test_names_that_the_taxonomy_has_are_meant(tmp_path, messages):
    tree = Taxonomy.from_paths([("NA", "IT"), ("NA", "it")])
    cells = ["NA > IT", "NA > IT", "NA > it"]
    assert read(csv(tmp_path, cells), tree, merge_spellings=True)[-1] == [("NA", "it")]
    assert "warning" not in messages()


def test_options_drop_and_merge_over_all_files(tmp_path, messages):
    tables = Tables([csv(tmp_path, UNTIDY)], val=csv(tmp_path, ["men's > HATS"], "b.csv"))
    rows = tables.read(Layout(drop_labels=["n/a", "-", "#REF!"], merge_spellings=True)).rows
    hats = [("Men's", "Hats")]
    assert [row.paths for row in rows] == [hats, hats, hats, [("Men's",)], [], [], hats]
    assert "warning" not in messages()


def test_evaluate_reads_labels_as_training_did(tmp_path):
    lines = [f"{x.lower()} n{n},{x}" for n in range(12) for x in ("Hats", "Saws")]
    table = file(tmp_path, "a.csv", "\n".join(["text,labels", *lines, "hats,hats", "what,-"]))
    flags = "--set", "model=linear", "--drop-label", "-", "--merge-spellings"
    assert "2 labels" in command("train", table, "--out", tmp_path / "model", *flags).stderr
    table = file(tmp_path, "b.csv", "text,labels\nhats,HATS\nsaws,saws\nwhat,-\n")
    scores = json.loads(command("evaluate", tmp_path / "model", table, "--json").stdout)
    assert (scores["rows"], scores["exact_match"]) == (2, 1)


def test_check_counts_the_rows_that_are_left_out(tmp_path):
    table = file(tmp_path, "a.csv", "text,labels\na,A\nb,\nc,\nd,\n,A\n")
    assert "rows that training leaves out: 4" in command("check", table).stdout


def test_test_rows_alone_are_named_as_the_cause():
    check_not_all_test(rows_of_lists(["a", "b"], ["A", "B"], ["test", ""]))
    with pytest.raises(DataError, match="every labelled row is marked test"):
        check_not_all_test(rows_of_lists(["a", "b"], ["A", None], ["test", "train"]))


def test_indicator_vectors_in_round_brackets_are_refused(tmp_path):
    with pytest.raises(DataError, match="indicator vectors"):
        read(csv(tmp_path, ["(0, 1, 0)", "(1, 0, 0)"]))


@pytest.mark.parametrize(
    ("start", "mark"), [("", " >>> "), ("", "///"), ("", "//"), ("", " // "), ("\\", "\\")]
)
def test_repeated_and_leading_separators(tmp_path, start, mark):
    assert read(csv(tmp_path, [start + mark.join(path) for path in PATHS])) == AS_PATHS


def test_lists_in_a_list_are_paths(tmp_path):
    cells = [[["Food", "Fruit/Nuts"], ["Toys", ""]], [["Food", "Bread"]]]
    paths = [[("Food", "Fruit/Nuts"), ("Toys",)], [("Food", "Bread")]]
    assert read(jsonl(tmp_path, cells)) == paths
    assert read(csv(tmp_path, list(map(str, cells)))) == paths
    assert in_python(cells) == paths
