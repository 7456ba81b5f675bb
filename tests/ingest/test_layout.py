"""A table's meaning is guessed once, from general evidence, and parsing only obeys the result."""

import json
import re
import shlex
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from hidec.cli.options import of_labelled_rows
from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.core.taxonomy import Label, Taxonomy
from hidec.ingest.notation import Notation, tidy, written
from hidec.ingest.rows import parse
from hidec.io.table import Table
from reading import read_labelled
from samples import command, file

TAGS = [["Billing"], ["Post"], ["My account"], ["Billing", "Post"], ["Post", "Billing"]]
TAGS += [["My account", "Billing"]]
SORTED_TAGS = [["a"], ["b"], ["c"], ["a", "b"], ["a", "c"], ["b", "c"]]
PATHS = [["Food", "Pears"], ["Food", "Plums"], ["Toys", "Chess"], ["Toys", "Darts"]]


def csv(folder, cells, header="labels"):
    return file(folder, "a.csv", pd.DataFrame({"text": "x", header: cells}).to_csv(index=False))


def jsonl(folder, records):
    return file(folder, "a.jsonl", "\n".join(map(json.dumps, records)))


def labels(table, known=None, **flags):
    rows = read_labelled(table, Layout(**flags), known).rows
    assert not any(row.fault for row in rows)
    return [[" > ".join(path) for path in row.paths] for row in rows]


@pytest.mark.parametrize(
    "mark", ["#", ",", ", ", ";", "|", "||", "~", "^", "##", "/", " & ", "+", "•", "、", "\n", "\t"]
)
@pytest.mark.parametrize("tags", [TAGS, SORTED_TAGS])
def test_any_mark_may_join_labels(tmp_path, mark, tags):
    assert labels(csv(tmp_path, [mark.join(row) for row in tags])) == tags


def test_spaces_may_join_labels_that_have_none(tmp_path):
    tags = [[f"cs.{name}" for name in row] for row in SORTED_TAGS]
    assert labels(csv(tmp_path, [" ".join(row) for row in tags])) == tags


@pytest.mark.parametrize("mark", ["#", "|", "~", "^^", "•"])
def test_any_mark_may_part_levels(tmp_path, mark):
    assert labels(csv(tmp_path, [mark.join(x) for x in PATHS])) == [[" > ".join(x)] for x in PATHS]


@pytest.mark.parametrize(
    "write",
    [
        lambda row: f"[{', '.join(row)}]",
        lambda row: f"[{'; '.join(row)}]",
        lambda row: "{" + ",".join(f'"{x}"' if " " in x else x for x in row) + "}",
        lambda row: "{" + ", ".join(map(repr, row)) + "}",
        lambda row: json.dumps({"choices": row}) if row[1:] else row[0],
        lambda row: json.dumps([{"id": len(x), "name": x} for x in row]),
        lambda row: str({x: x in row for x in ("Billing", "Post", "My account")}),
    ],
)
def test_lists_are_read_however_they_are_written(tmp_path, write):
    found = labels(csv(tmp_path, list(map(write, TAGS)), "topic"))
    assert list(map(sorted, found)) == list(map(sorted, TAGS))


def test_brackets_around_every_cell_are_those_of_lists(tmp_path):
    assert labels(csv(tmp_path, ["[a]", "[b, c]", "[]"])) == [["a"], ["b", "c"], []]


def test_flags_under_any_header_are_labels(tmp_path):
    records = [{"text": "x", "gold": {x: float(x in row) for x in "abc"}} for row in SORTED_TAGS]
    assert labels(jsonl(tmp_path, records)) == SORTED_TAGS


def test_text_and_labels_may_stand_deep_in_objects(tmp_path):
    def task(number, path):
        result = [{"type": "taxonomy", "value": {"taxonomy": [path]}}]
        return {
            "id": number,
            "data": {"text": f"row {number}"},
            "annotations": [{"result": result}],
        }

    dataset = read_labelled(jsonl(tmp_path, map(task, range(4), PATHS)))
    assert [(x.text, x.paths) for x in dataset.rows][-1] == ("row 3", [("Toys", "Darts")])
    assert dataset.layout.labels == ["annotations.result.value.taxonomy"]


def test_objects_with_several_likely_keys_are_asked_about(tmp_path):
    table = jsonl(tmp_path, [{"text": "x", "labels": {"en": "Mugs", "de": "Tassen"}}])
    with pytest.raises(DataError, match=r"could be labels\.de, labels\.en"):
        labels(table)
    assert labels(table, labels="labels.de") == [["Tassen"]]


@pytest.mark.parametrize(
    "cells",
    [
        ["A > Bed", "A > Bed, Bath", "C > Pens, Pencils"],
        ["A > Horses, live", "A > Swine, live", "C > Meat; fresh", "C > R&amp;B"],
        ["Home & Garden", "Garden", "Toys & Games", "Health & Beauty"],
        ["negative", "positive", "very negative", "very positive"],
        ["comp.sys.mac", "comp.sys.ibm", "rec.autos", "rec.sport.hockey", "sci.med"],
        ["card_arrival", "card_linking", "top_up_failed", "top_up_limits"],
        ["1", "2", "1.1", "1.2", "2.1", "2.2"],
        ["en-de", "de-en", "en-fr", "fr-en"],
        ["C#", "F#", "C++", "ASP.NET", "Sales/Marketing", "Node.js"],
    ],
)
def test_marks_in_names_stay(tmp_path, cells):
    assert labels(csv(tmp_path, cells)) == [[cell] for cell in cells]


@pytest.mark.parametrize(
    ("cells", "readings"),
    [
        (["A > B", "A > B, Sale"], [["A > B", "Sale"], ["A > B, Sale"]]),
        (["Mugs", "Mugs, Sale"], [["Mugs", "Sale"], ["Mugs > Sale"], ["Mugs, Sale"]]),
        (["A > B", "Sale, A > C"], [["Sale", "A > C"], ["Sale, A > C"]]),
        (["x#y", "a#b"], [["a", "b"], ["a > b"], ["a#b"]]),
        (["Sales", "HR", "Sales/HR"], [["Sales", "HR"], ["Sales > HR"], ["Sales/HR"]]),
        (["A > B", "A>C", "Age >65"], [["Age > 65"], ["Age >65"]]),
    ],
)
def test_a_doubt_stops_and_gives_the_flags_of_each_reading(tmp_path, cells, readings):
    with pytest.raises(DataError, match="can be read in several ways") as stop:
        labels(table := csv(tmp_path, cells))
    offered = map(shlex.split, re.findall(r"(?m)^  (--.*?)  for ", str(stop.value)))
    assert [labels(table, separator=x[1], joiner=x[3])[-1] for x in offered] == readings


def test_two_joiners_in_one_column_are_refused(tmp_path):
    with pytest.raises(DataError, match="seem to join labels"):
        labels(csv(tmp_path, ["a", "b", "c", "a;b", "b;c", "a#c"]))


def test_a_name_of_the_taxonomy_stays_whole_beside_its_mark_as_a_joiner(tmp_path):
    tree = Taxonomy.from_paths([("Bed, Bath",), ("Pens",), ("Saws",)])
    found = labels(csv(tmp_path, ["Bed, Bath", "Pens, Saws"]), tree)
    assert found == [["Bed, Bath"], ["Pens", "Saws"]]


def test_an_id_that_became_a_float_is_found(tmp_path):
    tree = Taxonomy([Label("4", "Mugs"), Label("5.0", "Saws")])
    assert labels(csv(tmp_path, ["4.0", "5.0"]), tree) == [["4"], ["5.0"]]


@pytest.mark.parametrize(
    ("last", "paths"), [("Total,2", []), ("2,Grand Total", []), ("Total,Oil", ["Oil"])]
)
def test_a_row_of_totals_has_no_label(tmp_path, last, paths):
    assert labels(file(tmp_path, "a.csv", f"text,labels\nmug,A\nsaw,B\n{last}\n"))[-1] == paths


NAMES = st.sampled_from(["A", "B", "C d", "E/F", "G, h", "4", "4.0", "N/A"])
MARKS = st.sampled_from([" > ", ">", "/", ",", "#", " | ", ";", "\n"])
JOINED = st.builds(str.join, MARKS, st.lists(NAMES, max_size=3))
CELLS = st.lists(JOINED | st.lists(JOINED, max_size=3).map(json.dumps), min_size=1, max_size=8)


def meaning(rows):
    return [(row.text, row.paths, row.fault) for row in rows]


@given(CELLS, MARKS, MARKS, st.randoms())
def test_no_row_changes_how_another_is_read(cells, separator, joiner, random):
    def read(cells):
        table = Table(Path("a"), ["text", "labels"]).holding([(0, ["x", x]) for x in cells])
        return meaning(parse(table, Layout(text="text", labels="labels", **marks)))

    marks = {"separator": separator, "joiner": joiner}
    random.shuffle(cells)
    assert read(cells) == [row for cell in cells for row in read([cell])]


def layout_from(arguments):
    fields = {"--text-column": "text", "--label-column": "labels", "--level-column": "levels"}
    pairs = zip(arguments[::2], arguments[1::2], strict=True)
    return of_labelled_rows(**{fields.get(flag, flag[2:]): value for flag, value in pairs})


@given(CELLS, CELLS, st.randoms())
def test_the_printed_flags_reproduce_the_rows_whatever_is_added(cells, more, random):
    with tempfile.TemporaryDirectory() as folder:
        try:
            dataset = read_labelled(csv(Path(folder), cells))
        except DataError:
            assume(False)
        flags = layout_from(shlex.split(dataset.layout.flags))
        again = read_labelled(csv(Path(folder), cells + more), flags)
        assert meaning(again.rows[: len(cells)]) == meaning(dataset.rows)
        random.shuffle(cells)
        assert read_labelled(csv(Path(folder), cells)).layout == dataset.layout


def test_a_command_takes_the_flags_that_it_prints(tmp_path):
    table = file(
        tmp_path, "a.csv", '"Product\nname",Category\nx,"A\nB"\ny,"A\nC"\nz,"D\nE"\nw,"D\nF"'
    )
    first = command("check", table)
    flags = shlex.split(re.search("--text-column.*", first.stderr)[0])
    assert flags[:2] + flags[4:6] == ["--text-column", "Product name", "--separator", r"\n"]
    assert command("check", table, *flags).output == first.output


ANY_NAME = st.text("ab >|,\\[]{}'\"<:/", min_size=1, max_size=6).map(tidy).filter(bool)


@given(st.lists(st.lists(ANY_NAME, min_size=1, max_size=3).map(tuple), max_size=3))
def test_any_name_survives_being_written(paths):
    assert Notation().paths(written(paths)) == paths


@pytest.mark.parametrize(
    "write",
    [
        lambda row: "".join(f"[{name}]" for name in row),
        lambda row: ", ".join(map(json.dumps, row)),
        lambda row: f"c({', '.join(map(json.dumps, row))})" if row[1:] else row[0],
    ],
)
def test_each_label_may_have_its_own_brackets_or_quotes(tmp_path, write):
    assert labels(csv(tmp_path, list(map(write, TAGS)))) == TAGS


@pytest.mark.parametrize(
    "cells",
    [
        ["cs.AI cs.LG", "hep-th math.CO", "cs.CL", "q-bio.NC stat.ML cs.AI"],
        ["a", "b", "c", "a b", "b a", "a c", "c a", "b c", "c b", "d e", "f g", "h i"],
    ],
)
def test_spaces_join_labels_of_which_some_never_stand_alone(tmp_path, cells):
    assert labels(csv(tmp_path, cells)) == list(map(str.split, cells))


def test_a_label_that_its_annotator_declined_is_not_learnt(tmp_path):
    rows = [{"text": "x", "label": "Bug", "answer": x} for x in ("accept", "reject", "ignore")]
    assert labels(jsonl(tmp_path, rows)) == [["Bug"], [], []]
    assert labels(jsonl(tmp_path, rows), labels="answer") == [["accept"], ["reject"], ["ignore"]]


ROWS = [{"text": "a mug, red", "labels": "A > B"}, {"text": "Ed's saw", "labels": "A > C"}]
FRAME = pd.DataFrame(ROWS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(FRAME.to_dict("list"))),
        ("a.json", FRAME.to_json()),
        ("a.json", json.dumps({"products": ROWS})),
        ("a.json", json.dumps({"title": "Export", "data": ROWS, "errors": []}, indent=1)),
        ("a.csv", FRAME.to_csv(index=False, quotechar="'")),
        ("a.csv", FRAME.to_csv(index=False, quotechar="'", quoting=1)),
        ("a.tsv", FRAME.to_csv(sep="\t", index_label=False, quoting=1)),
    ],
)
def test_other_ways_to_write_a_table_give_the_same_rows(tmp_path, name, content):
    rows = read_labelled(file(tmp_path, name, content)).rows
    assert [{"text": row.text, "labels": written(row.paths)} for row in rows] == ROWS


def test_a_document_with_several_arrays_of_rows_is_refused(tmp_path):
    with pytest.raises(DataError, match="the rows could be train, test"):
        labels(file(tmp_path, "a.json", json.dumps({"train": ROWS, "test": ROWS})))


def test_a_lone_object_with_a_text_is_one_row(tmp_path):
    row = {"title": "a mug", "labels": [{"name": "Mugs"}, {"name": "Gifts"}]}
    assert labels(file(tmp_path, "a.json", json.dumps(row, indent=1))) == [["Mugs", "Gifts"]]


def test_the_id_0_inside_an_object_is_a_label(tmp_path):
    rows = [{"text": "x", "labels": [{"id": n} for n in ids]} for ids in ([0], [0, 7], [7, 3, 2])]
    assert labels(jsonl(tmp_path, rows)) == [["0"], ["0", "7"], ["7", "3", "2"]]


def test_a_name_of_the_taxonomy_keeps_its_quotes(tmp_path):
    assert labels(csv(tmp_path, ['"Art"']), Taxonomy.from_paths([('"Art"',)])) == [['"Art"']]
