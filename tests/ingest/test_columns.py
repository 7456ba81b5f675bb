"""Which columns of a shop's export are taken for the text and the levels."""

import pytest

from hidec.core.errors import DataError
from hidec.core.taxonomy import Label, Taxonomy
from reading import read_labelled
from samples import file

NESTED = ["Food,Fruit,Pears", "Food,Fruit,Plums", "Food,Bread,Rolls", "Toys,Games,Chess"] * 2
CROSSED = [f"{x},{y},{y} {z}" for x in ("Men", "Women") for y in ("Hats", "Coats") for z in "ab"]


def columns(folder, header, rows, known=None):
    return read_labelled(file(folder, "a.csv", "\n".join([header, *rows])), known=known).layout


def with_text(rows):
    return [f"item {n},{row}" for n, row in enumerate(rows)]


@pytest.mark.parametrize(
    ("titles", "rows"),
    [
        ("Dept,Class,Subclass", NESTED),
        ("Dept,Class,Subclass", NESTED[:1]),
        ("DEPT_NAME,CLASS_NAME,SUB_CLASS_NAME", CROSSED),
        ("Division,Department,Class", NESTED),
        ("Segment,Family,Commodity", NESTED),
        ("Class,Order,Family", NESTED),
        ("Group,Division,Category", NESTED),
        ("masterCategory,Category,subCategory", NESTED),
    ],
)
def test_ranks_are_levels(tmp_path, titles, rows):
    assert columns(tmp_path, f"name,{titles}", with_text(rows)).levels == titles.split(",")


def test_a_ranks_name_goes_before_its_number(tmp_path):
    header, row = "title,Subclass,Subclass Desc,Class ID,Class Name", "x,1,Pears,7,Fruit"
    assert columns(tmp_path, header, [row]).levels == ["Class Name", "Subclass Desc"]


def test_a_rank_that_does_not_nest_is_mentioned(tmp_path, messages):
    assert columns(tmp_path, "name,Group,Class,note", with_text(CROSSED)).labels == ["Class"]
    assert "If the path includes 'Group', name each level with --level-column" in messages()


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("name,Order ID,Category", with_text(["1,A", "1,A", "2,B", "2,B", "3,B"])),
        ("name,Dept,Category", with_text(["A,A/B", "A,A/C", "D,D/E"] * 2)),
        ("Commodity,Category", with_text(["A", "A", "B", "B"])),
    ],
)
def test_other_columns_are_no_levels(tmp_path, header, rows):
    assert columns(tmp_path, header, rows).labels == ["Category"]


@pytest.mark.parametrize(
    ("titles", "rows", "taken"),
    [
        ("group,category,note", NESTED, ["category"]),
        ("group,category,subcategory", NESTED, ["category", "subcategory"]),
        ("class,order", ["spam,1000", "ham,1001", "spam,1002", "ham,1003"] * 2, ["class"]),
        ("section,chapter,label", NESTED, ["label"]),
        ("group,subgroup,label", NESTED, ["label"]),
        ("section,chapter,shelf", [f"{x} > A" for x in NESTED], ["shelf"]),
    ],
)
def test_a_usual_column_goes_before_ranks_that_may_nest_by_chance(tmp_path, titles, rows, taken):
    found = columns(tmp_path, f"text,{titles}", with_text(rows))
    assert found.labels + found.levels == taken


def test_the_lowest_rank_serves_alone_if_it_holds_the_taxonomys_ids(tmp_path):
    tree = Taxonomy(Label(x, x.upper()) for x in ("Fruit", "Bread", "Games"))
    assert columns(tmp_path, "name,Dept,Class,note", with_text(NESTED), tree).labels == ["Class"]


@pytest.mark.parametrize(
    ("header", "row", "text"),
    [
        ("Name,Short description,Description", "a,b,c", ["Name", "Description"]),
        ("Name,Short description,Description", "a,b,", ["Name", "Short description"]),
        ("title,description,long_description", "a,b,c", ["title", "long_description"]),
        ("Title,Summary,Body", "a,b,c", ["Title", "Body"]),
        ("Part No,Artikel", "AB 12,roter Becher", ["Artikel"]),
        ("Complaint (see note no. 3)", "it came late", ["Complaint (see note no. 3)"]),
        ("Why no,Part No", "too dear,AB 12", ["Why no"]),
        ("Artikel", "Becher", ["Artikel"]),
        ("title", "1984", ["title"]),
    ],
)
def test_the_fullest_text_is_taken(tmp_path, header, row, text):
    assert columns(tmp_path, f"{header},category", [f"{row},A"]).text == text


@pytest.mark.parametrize(
    ("title", "cell"),
    [("SKU", "mug"), ("ProductID", "AB 12"), ("Item", "100234"), ("Artikel", "MUG-RED-L")],
)
def test_a_lone_column_of_ids_is_no_text(tmp_path, title, cell):
    with pytest.raises(DataError, match=f"'{title}' seems to hold ids.*--text-column"):
        columns(tmp_path, f"{title},category", [f"{cell},A"])


@pytest.mark.parametrize(
    "titles", ["Main Category,Level 2,Level 3", "Category,Category 2,Category 3"]
)
def test_the_first_level_may_lack_its_number(tmp_path, titles):
    assert columns(tmp_path, f"name,{titles}", with_text(NESTED)).levels == titles.split(",")


def test_columns_that_repeat_their_ancestors_hold_paths(tmp_path):
    table = "name,lvl0,lvl1,lvl2\nx,A,A > B,A > B > C\ny,D,D > E,\n"
    rows = read_labelled(file(tmp_path, "a.csv", table)).rows
    assert [row.paths[-1] for row in rows] == [("A", "B", "C"), ("D", "E")]


def test_levels_under_one_merged_header_are_not_dropped(tmp_path):
    with pytest.raises(DataError, match=r"after 'Category' has no header.*--label-column Category"):
        columns(tmp_path, "name,Category,,", with_text(NESTED))


def test_a_repeated_header_is_no_labelled_row(tmp_path):
    part = "\ufefftitle,category,split\nmug,Home > Mugs,train\n"
    rows = read_labelled(file(tmp_path, "a.csv", part * 2)).rows
    assert [row.paths for row in rows] == [[("Home", "Mugs")], [], [("Home", "Mugs")]]
    assert not any(row.fault for row in rows)
