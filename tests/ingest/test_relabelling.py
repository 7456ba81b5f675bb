"""Old labels in a changed taxonomy."""

import json

import pytest

from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.core.taxonomy import Label, Taxonomy
from hidec.ingest.notation import written
from hidec.ingest.relabelling.mapping import read_relabelling
from hidec.ingest.sources import Tables
from samples import file, workbook

OLD_IDS = "id,name,parent\n1,Home,\n2,Mugs,1\n3,Saws,1\n4,Fax,1\n5,Pots,1\n6,Big,2\n"
NEW_IDS = Taxonomy(
    [
        *(Label("1", "Home"), Label("2", "Cups", ["1"]), Label("6", "Big", ["2"])),
        *(Label("7", "Tools"), Label("3", "Saws", ["7"])),
        *(Label("9", "Pots", ["1"]), Label("10", "Clay", ["9"])),
    ]
)


def steps(path):
    return tuple(path.split(" > "))


def tree(*paths):
    return Taxonomy.from_paths(map(steps, paths))


@pytest.fixture
def mapping(tmp_path):
    def read(*rows, known=None):
        return read_relabelling(file(tmp_path, "map.csv", "\n".join(["old,new", *rows])), known)

    return read


@pytest.fixture
def gather(tmp_path):
    def read(relabelling, *tables):
        paths = [file(tmp_path, f"{n}.csv", f"text,labels\n{x}") for n, x in enumerate(tables)]
        return Tables(paths).read(Layout(), relabelling.known, relabelling)

    return read


def labels(gathered):
    return {row.text: written(row.paths) for row in gathered.rows}


@pytest.mark.parametrize(
    ("rules", "path", "new"),
    [
        (["A,X"], "A > b > c", "X > b > c"),
        (["A,X"], "Ab", "Ab"),
        (["A,X", "A > b,Y"], "A > b > c", "Y > c"),
        (["A,", "A > b,A > b"], "A > b", "A > b"),
        (["A,"], "A > b", ""),
        (["A,B", "B,A"], "A > c", "B > c"),
        (["A,B", "B,C"], "A", "B"),
        (["A | B,C"], "B", "C"),
        (["A,B", "A,C", "A,B"], "A", "B | C"),
        (["A,B | C"], "A > d", "B > d | C > d"),
        (["A,A > B"], "A > c", "A > B > c"),
        (["A,A > B"], "A > B > c", "A > B > c"),
        (["A > B,A"], "A > B > c", "A > c"),
        (["HIV/AIDS,HIV/Aids"], "HIV/AIDS", "HIV/Aids"),
    ],
)
def test_the_most_specific_rule_moves_a_subtree(mapping, rules, path, new):
    assert written(mapping(*rules).paths(steps(path))) == new


def test_the_new_taxonomy_settles_what_it_can(mapping):
    known = tree("A > fresh", "B > d", "C > e")
    assert mapping("A,B", known=known).paths(steps("A > fresh")) == [("A", "fresh")]
    split = mapping("Z,B", "Z,C", known=known)
    assert written(split.paths(steps("Z > d"))) == "B > d"
    assert written(split.paths(steps("Z > f"))) == "B | C"


def test_ids_may_stand_on_either_side(mapping):
    relabelling = mapping("Home > Mugs,2", "4,3", known=NEW_IDS)
    assert written(relabelling.paths(steps("Home > Mugs > Big"))) == "Home > Cups > Big"
    assert written(relabelling.paths(("4",))) == "Tools > Saws"


def test_a_workbook_may_have_a_title_and_other_columns(tmp_path):
    sheet = [["Changes in spring"], [], ["Note", "New id", "OLD"], ["moved", 3.0, 4], [None] * 3]
    relabelling = read_relabelling(file(tmp_path, "m.xlsx", workbook(m=sheet)), NEW_IDS)
    assert relabelling.rules == {("4",): [("Tools", "Saws")]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("old,new\nA,Home > Cup", "line 2: the new label 'Home > Cup' is not in the taxonomy"),
        ("old,new\nA,Home\n,Tools", "line 3: 'old' is empty beside 'Tools'"),
        ("old,new\nA,Home\nA,", "line 3: 'A' is both dropped and given a new label"),
        ("old,new\nA,-", "to drop a node, leave 'new' empty"),
        ("from,to\nA,Home", "has no column 'old'; its columns are: from, to"),
        ("id,name,parent\nx,A,\ny,B,x", "has none of the new taxonomy's ids"),
    ],
)
def test_a_faulty_mapping_is_refused(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        read_relabelling(file(tmp_path, "map.csv", content), NEW_IDS)


@pytest.mark.parametrize(("known", "message"), [(None, "--taxonomy"), (tree("A > b"), "no ids")])
def test_an_old_taxonomy_needs_a_new_one_with_ids(tmp_path, known, message):
    with pytest.raises(DataError, match=message):
        read_relabelling(file(tmp_path, "old.csv", OLD_IDS), known)


def test_rows_follow_their_ids(tmp_path, gather, messages):
    relabelling = read_relabelling(file(tmp_path, "old.csv", OLD_IDS), NEW_IDS)
    said = messages()
    assert "neither the id nor the path of 1 node ('Home > Fax')" in said
    assert "now nodes below 1 former leaf node ('Home > Pots')" in said
    rows = "a,Home > Mugs > Big\nb,Home | Home > Saws\nc,3\nd,5\ne,Home > Fax\nf,4\ng,Home > Cups"
    gathered = gather(relabelling, rows)
    assert labels(gathered) == {
        "a": "Home > Cups > Big",
        "b": "Tools > Saws",
        "c": "3",
        "d": "Home > Pots",
        "g": "Home > Cups",
    }
    assert [row.text for row in gathered.undecided] == ["e", "f"]


def test_a_model_folder_gives_the_old_ids(tmp_path):
    with pytest.raises(DataError, match="is not a model folder"):
        read_relabelling(tmp_path, NEW_IDS)
    file(tmp_path, "taxonomy.json", json.dumps(Taxonomy([Label("3", "Blades")]).to_json()))
    assert read_relabelling(tmp_path, NEW_IDS).paths(("Blades",)) == [("Tools", "Saws")]


def test_rows_are_counted_and_unused_rules_named(mapping, gather, messages):
    relabelling = mapping("A,X", "B,", "C,Y | Z", "d,X")
    gathered = gather(relabelling, "a,A\nb,B\nc,C | A\nd,B | D\ne,X")
    assert labels(gathered) == {"a": "X", "d": "D", "e": "X"}
    assert [written(row.choices) for row in gathered.undecided] == ["Y | Z | X"]
    said = messages()
    assert "new labels for 2 of 5 rows; 1 left out as `new` is empty; 1 of a split node" in said
    assert "matched no row: 'd'. The rows have another spelling: 'D'" in said


def test_an_old_tables_notation_is_found_though_the_taxonomy_lacks_its_labels(mapping, gather):
    relabelling = mapping("A,X", known=tree("X > b", "X > c"))
    assert labels(gather(relabelling, "a,A/b;A/c\nb,A/b"))["a"] == "X > b | X > c"


@pytest.mark.parametrize(
    ("later", "expected", "undecided"),
    [
        ("a,Mugs", {"a": "Mugs"}, "b"),  # it only decides
        ("c,Mugs\nd,Cups", {"c": "Mugs", "d": "Cups"}, "ab"),  # it has a new label
        ("c,Mugs\nd,Cups\ne,Saws", {"d": "Cups", "e": "Tools"}, "abc"),  # and an old one
        ("c,Mugs", {}, "abc"),
    ],
)
def test_a_label_of_both_taxonomies_is_old_unless_its_table_is_new(
    mapping, gather, later, expected, undecided
):
    gathered = gather(mapping("Mugs,Mugs | Cups", "Saws,Tools"), "a,Mugs\nb,Mugs", later)
    assert labels(gathered) == expected
    assert [row.text for row in gathered.undecided] == list(undecided)


def test_a_renamed_label_is_no_correction(mapping, gather):
    gathered = gather(mapping("A,X", "B,"), "a,A\nb,A", "a,X\nb,B")
    assert [(row.text, row.is_correction) for row in gathered.rows] == [("a", False)]
