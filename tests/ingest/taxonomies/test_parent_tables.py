"""Tables that give each row's parent."""

import json

import pytest

from hidec.core.errors import DataError
from hidec.ingest.sources import read_corpus
from hidec.ingest.taxonomies.files import TaxonomyFiles, read_taxonomy
from samples import file


def test_children_that_look_like_headers_are_children(read):
    found = read("Rules\tTitle\tDress code\nPay\tBonus\tWage\n", "t.tsv")
    assert (found["Title"], found["Wage"]) == ("Rules > Title", "Pay > Wage")


@pytest.mark.parametrize(
    ("first", "second", "path"),
    [
        ({"parent": None}, {"parent": 1}, "A > B"),
        ({"parent": None}, {"parent": None}, "B"),
        ({"path": "A"}, {"path": "A > B"}, "A > B"),
    ],
)
def test_a_list_of_other_objects_is_no_nesting(read, first, second, path):
    tags = {"tags": [{"id": 7, "name": "new"}]}
    rows = [{"id": 1, "name": "A"} | first | tags, {"id": 2, "name": "B"} | second | tags]
    assert read(json.dumps(rows), "t.json")["2"] == path


def test_siblings_that_share_a_name_are_told_apart_by_their_ids(tmp_path):
    tree = read_taxonomy(file(tmp_path, "t.csv", "id,parent,name\n1,,A\n2,1,X\n3,1,X\n4,3,X\n"))
    rows = file(tmp_path, "a.csv", "text,labels\na,2\nb,4\nc,A > X (3)\n")
    expected = [["A > X (2)"], ["A > X (3) > X"], ["A > X (3)"]]
    assert tree.paths_of(read_corpus(rows, tree).labels) == expected
    with pytest.raises(DataError, match="'A > X' is not in the taxonomy"):
        read_corpus(file(tmp_path, "a.csv", "text,labels\na,A > X\n"), tree)


def test_numbered_siblings_may_share_a_name(tmp_path):
    import torch

    torch.save({0: {1, 2}}, tmp_path / "slot.pt")
    tree = TaxonomyFiles(tmp_path / "slot.pt", file(tmp_path, "n.txt", "A\nX\nX")).read()
    assert tree.names([2, 3]) == ["A > X (1)", "A > X (2)"]


TIERS = "id,parent,name,Tier 1,Tier 2,Tier 3\n1,,A,A,,\n2,1,B,A,B,\n"


def test_levels_mend_faulty_parents(read, caplog):
    found = read(TIERS + "3,3,C,A,B,C\n4,3,D,A,B,D\n5,5,E,E,,\n")
    assert [found[key] for key in "345"] == ["A > B > C", "A > B > D", "E"]
    assert "disagree in 3 rows, and the levels are followed: line 4" in caplog.text


def test_sound_parents_count_above_levels(read, caplog):
    assert read(TIERS + "3,1,C,A,B,C\n")["3"] == "A > C"
    assert "the parents are followed: line 4" in caplog.text


def test_an_id_for_two_labels_names_neither(read, caplog):
    found = read(TIERS + "2,1,C,A,C,\n3,2,D,A,C,D\n")
    assert found == {"1": "A", "2 (B)": "A > B", "2 (C)": "A > C", "3": "A > C > D"}
    assert "ids that stand for several labels cannot be used: 2" in caplog.text


@pytest.mark.parametrize("header", ["path", "parent", "parent_path"])
@pytest.mark.parametrize("mark", ["/", " > ", "|"])
def test_a_path_beside_a_name_may_be_the_parents(read, header, mark):
    found = read(f"name,{header}\nA,\nB,A\nC,A{mark}B\nD,\nB,D\nE,D{mark}B\n")
    assert sorted(found) == ["A", "A > B", "A > B > C", "D", "D > B", "D > B > E"]


def test_a_path_that_ends_in_the_name_is_the_labels_own(read, caplog):
    assert sorted(read("name,path\nA,A\nA,A > A\nB,A > B\n")) == ["A", "A > A", "A > B"]
    assert not caplog.text
    with pytest.raises(DataError, match="If they lead to each row's parent, call that column"):
        read("name,path\nShoes,a > b\nHats,a > c\n")


def test_parents_that_became_floats_are_their_children(read):
    assert read("parent,child\n,1\n1.0,2\n") == {"1": "1", "2": "1 > 2"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.ods", "PK", r"save it as"),
        ("t.json", '[{"id": 1, "name": "A", "children": [{"id": 2}]}]', "records are nested"),
        ("t.json", '[{"id": 1, "parent": 0, "children": [{"id": 2}]}]', "records are nested"),
        ("t.csv", "code,title\n1,Guards\n1,Cooks\n", "lost their leading zeros"),
        ("t.csv", "Old code,New code,Title\n1,2,A\n", "could be 'Old code', 'New code'"),
        ("t.csv", "level,id,name\n1,5,A\n1,6,B\n2,7,C\n", "nothing tells the parent of '7'"),
        ("t.csv", "id,parent,name\n1,,A\n2,9,B\n3,9,C\n", "unknown parent, '9'"),
        ("t.csv", "id,name,parent\n1,A,\n2,B,\n3,X,A\n4,X,B\n5,Y,X\n", "several labels are named"),
        ("t.csv", "thing,parent\nA,\nB,C\n", "no column holds the values of 'parent'"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(read, name, content, message):
    with pytest.raises(DataError, match=message):
        read(content, name)


def test_a_parents_id_goes_before_its_name(read):
    rows = "1,Men,,\n2,Women,,\n3,Shoes,Men,1\n4,Shoes,Women,2\n5,Boots,Shoes,4\n"
    assert read(f"id,name,parent name,parent id\n{rows}")["5"] == "Women > Shoes > Boots"
