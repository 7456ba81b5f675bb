"""Each form of taxonomy file, and labels that refer to one."""

import pytest

from hidec.core.errors import DataError
from hidec.ingest.rows import corpus_of
from hidec.ingest.sources import read_corpus, rows_of_lists
from hidec.ingest.taxonomies.files import read_taxonomy
from samples import DIAMOND, file, workbook

PATHS = {(), ("A",), ("A", "HIV/AIDS"), ("A", "HIV/AIDS", "007"), ("NA",)}
GOOGLE = "# Version: 2021-09-21\n1 - A\n20 - A > HIV/AIDS\n03 - A > HIV/AIDS > 007\n4 - NA\n"
FORMS = {
    "paths.txt": "# version 2\nA > HIV/AIDS > 007\n\nNA\n",
    "arrows.txt": "A >> HIV/AIDS >> 007\r\nNA\r\n".encode("utf-16"),
    "google.txt": GOOGLE,
    "hiagm.taxonomy": "Root\tA\tNA\nA\tHIV/AIDS\nHIV/AIDS\t007\n",
    "hiagm.tsv": "A\tHIV/AIDS\nHIV/AIDS\t007\nRoot\tA\tNA\n",
    "pairs.txt": "A\tHIV/AIDS\nHIV/AIDS\t007\nNA\n",
    "edges.csv": "Child;Parent\nHIV/AIDS;A\n007;HIV/AIDS\nNA;\n",
    "edges.tsv": "parent\tchild\nROOT\tA\nROOT\tNA\nA\tHIV/AIDS\nHIV/AIDS\t007\n",
    "ids.csv": "id,parent_id,name\n1,0,A\n2,1,HIV/AIDS\n3,2,007\n4,NULL,NA\n",
    "keys.csv": "Unique ID,Parent,Name\n1,,A\n2,1,HIV/AIDS\n3,2,007\n4,,NA\n",
    "numbered.csv": "id,parent,child\n1,NULL,A\n2,A,HIV/AIDS\n3,HIV/AIDS,007\n4,NULL,NA\n",
    "commas.txt": "parent,child\nA,HIV/AIDS\nHIV/AIDS,007\n,NA\n",
    "headless.csv": "A > HIV/AIDS > 007\nA > HIV/AIDS\nNA\n",
    "headless.tsv": "1\tA\n2\tA > HIV/AIDS > 007\n3\tNA\n",
    "outline.txt": "A\n  HIV/AIDS\n    007\n NA\n",
    "tabs.txt": "A\n\tHIV/AIDS\n\t\t007\nNA\n",
    "sheets.xlsx": workbook(
        Products=[["Title", "Level 1", "Level 2"], ["x", "B", "C"]],
        Taxonomy=[["path"], ["A > HIV/AIDS > 007"], ["NA"]],
    ),
    "column.csv": "path\nA > HIV/AIDS > 007\nNA\n",
    "levels.xlsx": workbook(
        a=[["Level 1", "Level 2", "Level 3"], ["A", "HIV/AIDS", "007"], ["NA"]]
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_taxonomy(tmp_path, name):
    assert set(read_taxonomy(file(tmp_path, name, FORMS[name])).paths) == PATHS


def test_labels_may_be_ids_or_paths(tmp_path):
    tree = read_taxonomy(file(tmp_path, "t.txt", GOOGLE))
    table = file(tmp_path, "a.csv", 'text,category_id\na,03\nb,"20,4"\nc,A > HIV/AIDS\n')
    expected = [["A > HIV/AIDS > 007"], ["A > HIV/AIDS", "NA"], ["A > HIV/AIDS"]]
    assert tree.paths_of(read_corpus(table, tree).labels) == expected
    table = file(tmp_path, "a.jsonl", '{"text": "a", "labels": 20.0}')
    assert tree.paths_of(read_corpus(table, tree).labels) == [["A > HIV/AIDS"]]
    with pytest.raises(DataError, match="row 0: the label 'A > D' is not in the taxonomy"):
        corpus_of(rows_of_lists(["x"], ["A > D"]), tree)


def test_names_that_look_like_headers_make_no_header(tmp_path):
    tree = read_taxonomy(file(tmp_path, "t.txt", "Root\tCode\tName\n"))
    assert tree.paths == [(), ("Code",), ("Name",)]


def test_numbered_names_are_not_googles_ids(tmp_path):
    tree = read_taxonomy(file(tmp_path, "t.txt", "1 - A\n1 - A > 2 - B\n"))
    assert tree.paths[-1] == ("1 - A", "2 - B")


@pytest.mark.parametrize(
    ("content", "label"),
    [("id,parent,name\n1,,A\n2,,B\n03,1,C\n03,2,C\n", "03"), ("parent,child\nA,C\nB,C\n", "C")],
)
def test_a_taxonomy_of_edges_may_be_a_dag(tmp_path, content, label):
    tree = read_taxonomy(file(tmp_path, "t.csv", content))
    corpus = corpus_of(rows_of_lists(["by id", "by path"], [label, "A > C"]), tree)
    assert tree.paths_of(corpus.labels) == [["A > C", "B > C"]] * 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "parent,child\nA,B\nB,A\n", "has a cycle"),
        ("t.csv", "A,B\nA,C\n", "needs the columns id and parent"),
        ("t.csv", "id,parent\n1,9\n", "unknown parent, '9'"),
        ("t.txt", "A\tB\tC\nA\tB\tD\n", "is a line a path, or a parent and its children"),
        ("t.txt", "A\nA >  > B\n", r"t\.txt: line 2: .* has an empty name"),
        ("t.csv", "id,parent,name\n1,,A\n1,,B\n", "line 3: the id '1' is both 'A' and 'B'"),
        ("t.txt", "# nothing\n", "has no labels"),
    ],
)
def test_a_bad_taxonomy_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(DataError, match=message):
        read_taxonomy(file(tmp_path, name, content))


def test_a_new_label_under_two_parents_is_one_label():
    wider = DIAMOND.extended([("A", "C", "new"), ("B", "C", "new"), ("A", "E"), ("Z", "z")])
    assert [label.name for label in wider.labels[len(DIAMOND.labels) :]] == ["new", "Z", "z"]
