"""Later tables correct earlier ones, and some come from `hidec suggest` and `hidec review`."""

import pytest

from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.core.taxonomy import Label, Taxonomy
from hidec.ingest.notation import written
from hidec.ingest.sources import Tables
from samples import file, workbook

SHOP = "sku,title,category\n1,Red mug,Home/Mugs\n2,Big saw,Tools/Saws\n3,-10% pot,Home/Pots\n"
SHOP_ROWS = {"Red mug": "Home > Mugs", "Big saw": "Tools > Saws", "-10% pot": "Home > Pots"}


@pytest.fixture
def read(tmp_path):
    def rows(*tables, columns=None, known=None, **options):
        paths = [file(tmp_path, f"{n}.csv", x) for n, x in enumerate(tables, 1)]
        return Tables(paths, **options).read(Layout(**columns or {}), known).rows

    return rows


def labels(rows):
    return {row.text: written(row.paths) + "!" * row.is_correction for row in rows}


def test_the_later_table_wins_and_says_so(read, messages):
    later = "text,labels\nred  MUG,Home > Cups\nBig saw,Tools > Saws\n-10% pot,\nAxe,Tools"
    rows = [row for row in read(SHOP, later) if row.is_usable]
    assert labels(rows) == {
        "-10% pot": "Home > Pots",
        "red  MUG": "Home > Cups!",
        "Big saw": "Tools > Saws",
        "Axe": "Tools",
    }
    assert len(rows) == 4
    said = messages()
    assert "replaces 2 earlier rows, and changes the labels of 1" in said
    assert "2.csv line 2 over 1.csv line 2: 'red  MUG' was 'Home > Mugs', and is now" in said


def test_a_row_that_was_corrected_by_its_text_keeps_its_id(read):
    by_text, by_id = "title,category\nRed mug,Home/Cups", "sku,category\n1,Tools/Saws"
    assert labels(read(SHOP, by_text, by_id, id_column="sku"))["Red mug"] == "Tools > Saws!"


def test_an_id_that_matches_nothing_is_refused(read):
    with pytest.raises(DataError, match=r"no earlier row has the id.*'01' \(2.csv line 2\)"):
        read(SHOP, "sku,category\n01,Tools/Saws", id_column="sku")


@pytest.mark.parametrize("guess", ["Tools", "Tools > Saws"])
def test_suggestions_that_nobody_has_checked_are_refused(guess, read):
    with pytest.raises(DataError, match="the column 'correction' is empty"):
        read(SHOP, f"title,predicted,confidence,correction\nAxe,{guess},0.5,")


@pytest.mark.parametrize("word", ["OK.", "\uff4f\uff4b"])
def test_ok_may_be_typed_loosely(word, read):
    rows = read(f"title,predicted,correction\nAxe,Tools > Axes,{word}")
    assert labels(rows) == {"Axe": "Tools > Axes"}


def test_a_correction_stays_one_when_it_is_repeated(read):
    fix = "text,labels\nRed mug,Gifts"
    assert labels(read(SHOP, fix, fix)) == SHOP_ROWS | {"Red mug": "Gifts!"}


def test_an_id_and_its_path_are_the_same_label(read):
    known = Taxonomy([Label("1", "Home"), Label("2", "Mugs", ["1"])])
    rows = read("text,labels\na,Home > Mugs", "text,labels\na,1 | 2", known=known)
    assert [row.is_correction for row in rows] == [False]


def test_ids_match_whatever_the_text(read):
    retitled, bare = "sku,title,category\n1,Cup,Gifts/Cups\n,Axe,Tools", "sku,labels\n2,Garden"
    assert labels(read(SHOP, retitled, bare, id_column="sku")) == {
        "-10% pot": "Home > Pots",
        "Cup": "Gifts > Cups!",
        "Axe": "Tools",
        "Big saw": "Garden!",
    }


def test_the_winner_takes_the_split_and_group_unless_it_has_its_own(read, tmp_path):
    first = "text,labels,split,shop\na,A,test,x\na,A,train,x\nb,A,train,y"
    later = "text,labels,split,shop\na,B,,\nb,B,val,z\nc,B,,\nd,B,,"
    val = file(tmp_path, "val.csv", "text,labels\nc,A")
    rows = read(first, later, val=val, group_column="shop")
    assert [(row.text, row.split, row.group) for row in rows] == [
        *(("a", "test", "x"), ("b", "val", "z"), ("c", "val", ""), ("d", "train", ""))
    ]


def test_a_reviews_labels_win_over_the_named_column(read):
    review = "title,category,labels,reviewed_at\n'-10% pot,Home/Pots,Garden > Pots,2026-01-01"
    rows = read(SHOP, review, columns={"labels": "category", "separator": "/"})
    assert labels(rows) == SHOP_ROWS | {"-10% pot": "Garden > Pots!"}


def test_named_columns_hold_where_a_table_has_them(read):
    tables = "text,labels\nAxe,Tools > Axes", "Artikel,Gruppe\nTasse,Heim~Tassen"
    named = {"text": "Artikel", "labels": "Gruppe", "separator": "~"}
    assert labels(read(*tables, columns=named)) == {"Axe": "Tools > Axes", "Tasse": "Heim > Tassen"}
    with pytest.raises(DataError, match="has no column 'sku'"):
        read(*tables, columns=named, id_column="sku")


def test_a_sheet_and_a_code_page_hold_where_they_fit(tmp_path):
    header = ["text", "labels"]
    paths = [
        file(tmp_path, "a.xlsx", workbook(x=[header, ["no", "A"]], rows=[header, ["a", "A"]])),
        file(tmp_path, "b.xlsx", workbook(other=[header, ["b", "A"]])),
        file(tmp_path, "c.csv", "text,labels\nčaj,A".encode("cp1250")),
        file(tmp_path, "d.csv", "text,labels\nřepa,A"),
    ]
    rows = Tables(paths).read(Layout(sheet="rows", encoding="cp1250"), None).rows
    assert [row.text for row in rows] == ["a", "b", "čaj", "řepa"]


@pytest.mark.parametrize("titles", ["predicted,correction", "predicted (2),Correction (2)"])
def test_suggestions_are_accepted_corrected_or_left_out(read, messages, titles):
    rows = "a b,Old,Home > Tea cups, OK", "c d,Old,Home > Tea cups,Tools", "e f,Old,Big > Pots,"
    found = read("\n".join([f"Artikel,labels,{titles}", *rows]))
    assert labels(found) == {"a b": "Home > Tea cups", "c d": "Tools", "e f": ""}
    assert "1 prediction accepted, 1 corrected, and 1 left out" in messages()


def test_unchecked_predictions_are_never_the_labels(read):
    with pytest.raises(DataError, match="the column 'correction' is empty"):
        read("text,predicted,correction\na,Home > Mugs,")
    assert labels(read("text,labels,predicted,correction\na,A,Home > Mugs,")) == {"a": "A"}


def test_a_review_of_suggestions_wins_over_their_corrections(read):
    assert labels(read("text,predicted,correction,labels,reviewed_at\na,A,ok,B,now")) == {"a": "B"}
