"""Files of paths, of levels and of indented names."""

import json

import pytest

from hidec.core.errors import DataError
from samples import workbook


@pytest.mark.parametrize(
    "labels",
    [
        ["Billing", "Zip code, name change", "Payroll"],
        ["Code, name", "Payroll", "Billing"],
        ["Parent company", "Small business", "Large business"],
        ["Code name", "Dress code", "Job title"],
        ["Tier 1, basic", "Tier 2, full"],
    ],
)
def test_labels_that_look_like_headers_are_labels(read, labels):
    assert sorted(read("\n".join(labels), "t.txt")) == sorted(labels)


@pytest.mark.parametrize("ids", [("gid://x/C/p", "gid://x/C/p-1"), ("p", "p-q"), ("7", "12")])
@pytest.mark.parametrize("mark", ["   : ", ": ", " - ", " | ", "\t"])
def test_an_id_may_stand_before_a_path(read, ids, mark):
    content = f"# {{ID}} : {{name}} > ...\n\n{ids[0]}{mark}Pets\n{ids[1]}{mark}Pets > Cats\n"
    assert read(content, "t.txt") == {ids[0]: "Pets", ids[1]: "Pets > Cats"}


def test_a_word_before_a_dash_is_no_id(read):
    assert "Men - Shoes" in read("Men - Shoes > Boots\nWomen - Shoes > Heels\n", "t.txt")


def test_a_vocabulary_has_an_id_and_a_name(read):
    found = read("<urn:v:1>\tPets\n<urn:v:12>\tToys\t79.1\n", "t.tsv")
    assert found == {"<urn:v:1>": "Pets", "<urn:v:12>": "Toys"}
    assert read("k1\tPets\nk2\tToys\n", "t.tsv") == {"k1": "Pets", "k2": "Toys"}
    assert read("k1\tPets\nk1\tToys\n", "t.tsv")["Toys"] == "k1 > Toys"
    assert read("k1\tk2\nk3\tk4\n", "t.tsv")["k4"] == "k3 > k4"


def test_ids_that_a_table_of_paths_loses_are_named(read, caplog):
    assert read("id,path\n1,A > B\n2,A > B\n") == {"A": "A", "2": "A > B"}
    assert "whose path a later row repeats: 1" in caplog.text


@pytest.mark.parametrize(
    "header",
    [
        "Level 1 Code,Level 1 Name,Level 2 Code,Level 2 Name",
        "Segment,Segment Name,Family,Family Name",
        "DivisionCode,DivisionTitle,GroupCode,GroupTitle",
    ],
)
def test_each_level_may_have_its_codes(read, header):
    paths = read(f"{header}\n01,Food,011,Bread\n01,Food,012,Meat\n02,Drink,021,Tea\n")
    assert (paths["01"], paths["012"], len(paths)) == ("Food", "Food > Meat", 5)
    paths = read(f"{header}\n1,Food,1,Bread\n1,Food,2,Meat\n2,Drink,1,Tea\n")
    assert "Drink > Tea" in paths


def test_a_lone_column_beside_the_ids_may_hold_paths(read):
    assert read("Node ID,Node Path\n1,Home\n2,Home/Bath\n3,Home/Beds\n")["2"] == "Home > Bath"


def test_a_first_path_is_not_lost_as_a_header(read):
    with pytest.raises(DataError, match="its first line is a path"):
        read("Home > Bed, Bath\nHome > Kitchen\nTools > Saws\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.md", "# Shop\n\n- Home\n  - Bath\n    - Mats\n  - Beds\n- Toys\n"),
        ("t.txt", "Home\n-Bath\n--Mats\n-Beds\nToys\n"),
        ("t.txt", "- Home\n-- Bath\n--- Mats\n-- Beds\n- Toys\n"),
        ("t.txt", "Home\n├── Bath\n│   └── Mats\n└── Beds\nToys\n"),
        ("t.csv", "id,name\n5,Home\n3,..Bath\n9,....Mats\n4,..Beds\n7,Toys\n"),
        ("t.csv", "Category\nHome\n  Bath\n    Mats\n  Beds\nToys\n"),
        ("t.csv", "Level 1,Level 2,Level 3\nHome,,\n,Bath,\n,,Mats\n,Beds,\nToys,,\n"),
        ("t.csv", "Level 1,Level 2,Level 3\nHome,Bath,Mats\n,Beds,\nToys,,\n"),
    ],
)
def test_forms_of_an_outline(read, name, content):
    paths = {"Home", "Home > Bath", "Home > Bath > Mats", "Home > Beds", "Toys"}
    assert {*read(content, name).values()} == paths


def test_an_outline_may_not_skip_a_level(read):
    with pytest.raises(DataError, match="line 3: level 2 is empty"):
        read("Level 1,Level 2,Level 3\nHome,,\n,,Mats\n")


def test_ids_before_untitled_levels_are_no_code_list(read):
    found = read("1,Home,\n11,Home,Bath\n12,Home,Beds\n2,Toys,\n21,Toys,Dolls\n")
    assert (found["1"], found["12"], found["21"]) == ("Home", "Home > Beds", "Toys > Dolls")


def test_a_gap_among_levels_that_are_written_out_is_not_filled_from_above(read):
    with pytest.raises(DataError, match="line 5: level 1 is empty above 'Dolls'"):
        read("Level 1,Level 2\nHome,Bath\nHome,Beds\nHome,Mats\n,Dolls\nToys,Cars\n")


def test_too_many_paths_are_refused(read, monkeypatch):
    monkeypatch.setattr("hidec.core.taxonomy.MAX_NODES", 4)
    assert len(read("a > b > c\na > d\na > d", "t.txt")) == 4
    with pytest.raises(DataError, match="more than 4 nodes"):
        read("a > b > c\nd > e", "t.txt")


def test_a_list_of_names_in_a_column_of_paths_is_one_path(read):
    rows = [{"id": 1, "path": ["Home"]}, {"id": 2, "path": ["Home", "Bath"]}]
    assert read(json.dumps(rows), "t.json") == {"1": "Home", "2": "Home > Bath"}


def test_a_table_of_labelled_rows_gives_its_labels(read):
    assert sorted(read("title,category\na mug,Mugs\na pan,Pans\na cup,Mugs\n")) == ["Mugs", "Pans"]


@pytest.mark.parametrize("content", ["Billing\nLogin\n", "Home\n  Bath\nToys\n"])
def test_a_first_name_is_not_lost_as_a_header(read, content):
    with pytest.raises(DataError, match="it needs the columns"):
        read(content)


@pytest.mark.parametrize("names", [["Billing", "-ing forms", "Login", "Post"], ["-ed", "-ing"]])
def test_a_dash_that_belongs_to_a_name_indents_nothing(read, names):
    assert sorted(read("\n".join(names), "t.txt")) == sorted(names)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_short_first_rows_of_a_sheet_without_a_header_are_no_caption(read, name):
    rows = ["1,Pets,,,", "32,Pets,Birds,,", "7,Pets,Birds,Cages,"]
    rows += [f"{n},Pets,Birds,Cages,Size {size}" for n, size in enumerate("SMLX", 50)]
    cells = [row.split(",") for row in rows]
    found = read("\n".join(rows) if name == "t.csv" else workbook(a=cells), name)
    assert (found["1"], found["32"], len(found)) == ("Pets", "Pets > Birds", 7)


def test_a_column_of_paths_wins_over_one_of_names(read):
    paths = [["Home"], ["Home", "Bath"], ["Home", "Beds"]]
    rows = [{"id": n, "label": path[-1], "path": path} for n, path in enumerate(paths, 1)]
    assert read(json.dumps(rows), "t.json") == {"1": "Home", "2": "Home > Bath", "3": "Home > Beds"}


def test_rows_may_stand_under_a_key_and_have_names_in_several_languages(read):
    rows = [
        {"id": "a", "name": {"de": "Haus", "en-GB": "Home"}, "broader": []},
        {"id": "b", "name": {"de": "Bad", "en-GB": "Bath"}, "broader": ["a"]},
    ]
    assert read(json.dumps({"concepts": rows}), "t.json") == {"a": "Home", "b": "Home > Bath"}


@pytest.mark.parametrize("row", ['="{}"\t{}', '"{}"\t"{}"'])
def test_cells_between_tabs_lose_their_quotes_also_without_a_header(read, row):
    content = "\n".join(map(row.format, ["01", "011", "012"], ["Home", "Bath", "Beds"]))
    assert read(content, "t.tsv") == {"01": "Home", "011": "Home > Bath", "012": "Home > Beds"}
