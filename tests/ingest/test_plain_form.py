"""From a user's table to a corpus: its columns and its labels."""

import json
import lzma

import pandas as pd
import pytest

from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.ingest.rows import corpus_of
from hidec.ingest.sources import read_corpus, rows_of_lists
from reading import read_labelled
from samples import file, workbook

CSV = 'text,labels\n"café, 5"" cup",Home > NA | 007\nplain,Home | Home > HIV/AIDS\n'
EXPECTED = [('café, 5" cup', ["007", "Home > NA"]), ("plain", ["Home > HIV/AIDS"])]
JSONL = "".join(json.dumps({"text": text, "labels": paths}) + "\n" for text, paths in EXPECTED)


def contents(corpus):
    return list(zip(corpus.texts, corpus.taxonomy.paths_of(corpus.labels), strict=True))


@pytest.mark.parametrize(
    ("name", "content"),
    {
        "clean.csv": CSV,
        "bom.csv": CSV.encode("utf-8-sig"),
        "utf16.csv": CSV.encode("utf-16"),
        "windows.CSV": CSV.replace("\n", "\r\n").encode("cp1252"),
        "semicolons.csv": CSV.replace(",H", ";H").replace(",l", ";l"),
        "tabs.tsv": CSV.replace(",H", "\tH").replace(",l", "\tl"),
        "title.csv": f"Export of May,\n\n{CSV}\n\n",
        "stamp.csv": f"Exported,May\n{CSV}",
        "header.csv": CSV.replace("text,labels", " Text ,LABELS"),
        "tight.csv": CSV.replace(" > ", ">"),
        "renamed.csv": f"Shop,May\n{CSV}".replace("text,labels", "Title,Category"),
        "german.csv": "Export\n" + CSV.replace("text,labels", "Titel,Gruppe"),
        "array.json": json.dumps(list(map(json.loads, JSONL.splitlines())), indent=1),
        "lists.parquet": pd.DataFrame(EXPECTED, columns=["text", "labels"]).to_parquet(),
        "lists.csv": pd.DataFrame(EXPECTED, columns=["text", "labels"]).to_csv(),
        "book.xlsx": workbook(
            notes=[["Read me"]],
            data=[["May"], [], ["TEXT ", "labels"], *([x, " | ".join(y)] for x, y in EXPECTED)],
        ),
        "clean.jsonl": JSONL,
        "packed.jsonl.xz": lzma.compress(JSONL.encode()),
    }.items(),
    ids=lambda value: value if str(value).count(".") and len(value) < 20 else "",
)
def test_every_spelling_of_a_table_gives_the_same_corpus(tmp_path, name, content):
    assert contents(read_corpus(file(tmp_path, name, content))) == EXPECTED


@pytest.mark.parametrize("label", ["Café", "™", "Ünïcödé ½ ¿", "日本語"])
def test_utf8_is_read_as_utf8_whatever_the_text_says(tmp_path, label):
    content = (
        "text,labels\n<meta charset=windows-1252>,A\n" + "plain row,A\n" * 500 + f"x,{label}\n"
    )
    assert contents(read_corpus(file(tmp_path, "a.csv", content)))[-1] == ("x", [label])


def test_a_sign_inside_a_name_is_no_separator():
    corpus = corpus_of(rows_of_lists(["x", "y"], ["Age > >65", "Weight >5kg"]))
    assert set(corpus.taxonomy.paths) == {(), ("Age",), ("Age", ">65"), ("Weight >5kg",)}


def test_rows_without_text_or_label_are_named(tmp_path, messages):
    corpus = read_corpus(file(tmp_path, "a.csv", 'text,labels\n"two\nlines",A\n,A\nno label,\n'))
    assert len(corpus) == 1
    assert "left out 2 rows without text or label: line 4, line 5" in messages()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "text,labels\n", "no row with both"),
        ("a.csv", "a,b,labels\nx y,y z,A\n", "could be a, b.*--text-column.*are: a, b, labels"),
        ("a.csv", "title,subject,labels\nx,y,A\n", "could be title, subject"),
        ("a.csv", "text,topic,class\nx,A,B\n", "could be topic, class.*--label-column"),
        ("a.csv", "text,colour\nx,A\n", "holds the labels.*its columns are: text, colour"),
        ("a.csv", "text,l1,l2\nx,,B\ny,,C\n", "line 2: level 1 is empty above 'B'.*lists all 2"),
        ("a.csv", "text,labels\nx," + "A > " * 9999 + "A", "10,000 levels, and the limit is 64"),
        ("a.xlsx", "text,labels", "not an xlsx workbook"),
        ("a.parquet", "text,labels", "is not Parquet"),
        ("a.csv", "text,labels\nx,y,A\n", "line 2: 3 cells under 2 columns"),
        ("a.csv", 'text,labels\nok,A\n"x,A\ny,B\n', "line 3: a quote is not closed"),
        ("a.csv", "text,labels\nx,A >  > B\n", "line 2: .* has an empty name"),
        ("a.csv", "text,labels,split\nx,A,holdout\n", "line 2: the split 'holdout'"),
        ("a.jsonl", '{"text": "x", "labels": "A"}\n{oops\n', "line 2: not JSON"),
        ("a.jsonl", '{"text": "x", "labels": [[1, 2]]}\n', "line 1: labels must be a path"),
        ("a.jsonl.xz", "plain", "cannot be decompressed"),
        ("a.json", '{\n"items": []}', "one object a line, or an array"),
        ("a.xls", "x", "save it as that"),
        ("a.docx", "x", "must end in one of"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_table_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(DataError, match=message):
        read_corpus(file(tmp_path, name, content))


def paths_in(tmp_path, cells, **columns):
    table = pd.DataFrame({"text": "x", "category": cells}).to_csv(index=False)
    return [
        row.paths for row in read_labelled(file(tmp_path, "a.csv", table), Layout(**columns)).rows
    ]


@pytest.mark.parametrize(
    "separator",
    [">", " > ", ">>", " >> ", "/", " / ", "--", " -- ", " -> ", "=>", "\\", "::", " » "],
)
@pytest.mark.parametrize("joiner", [" | ", "|", "; ", "\n"])
def test_separators_and_joiners_are_found(tmp_path, separator, joiner):
    rows = [[("A", "T-shirts")], [("A", "None"), ("NA", "007", "x")], [("NA",)], [("A", "b, c")]]
    cells = [joiner.join(map(separator.join, paths)) for paths in rows]
    assert paths_in(tmp_path, cells) == rows


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["A > TV/Video", "A > HIV/AIDS"], ("A", "HIV/AIDS")),
        (["A / B", "A / HIV/AIDS"], ("A", "HIV/AIDS")),
        (["Flu", "N/A", "HIV/AIDS"], ("HIV/AIDS",)),
        (["A > B", "A > Diet; Food > C"], ("A", "Diet; Food", "C")),
        (["A > B", "Men|Women > Shoes"], ("Men|Women", "Shoes")),
        (["A >> B", "A >> Age > 65"], ("A", "Age > 65")),
        (["A > B >  > ", "A > C > "], ("A", "C")),
        (["Bed > Linen", "Bath > Soap", "Home > Bed, Bath"], ("Home", "Bed, Bath")),
        (["/A/B", "/A/C/"], ("A", "C")),
    ],
)
def test_a_name_keeps_what_is_not_the_files_separator(tmp_path, cells, last):
    assert paths_in(tmp_path, cells)[-1] == [last]


def test_a_comma_between_whole_paths_joins_them(tmp_path):
    assert paths_in(tmp_path, ["C > D", "A > B, C > D"])[1] == [("A", "B"), ("C", "D")]


def test_a_list_may_hold_the_levels_and_numbered_columns_may_hold_tags(tmp_path):
    table = file(tmp_path, "a.jsonl", '{"text": "x", "labels": ["A", "B"]}')
    assert read_labelled(table, Layout(levels="labels")).rows[0].paths == [("A", "B")]
    table = file(tmp_path, "a.csv", "text,Label 1,Label 2\nx,A,B\ny,B,A\n")
    assert read_labelled(table).rows[0].paths == [("A",), ("B",)]


def test_a_given_notation_is_followed(tmp_path):
    assert paths_in(tmp_path, ["A | B"], separator="|") == [[("A", "B")]]
    assert paths_in(tmp_path, ["A/B", "A/C"], separator=">") == [[("A/B",)], [("A/C",)]]
    assert paths_in(tmp_path, ["a:b,c"], separator=":", joiner=",") == [[("a", "b"), ("c",)]]


@pytest.mark.parametrize(
    ("content", "text", "paths"),
    [
        ("SKU,Product Name,Level 2,Level 1,Level 10\n1,x,B/C,A,", "x", [("A", "B/C")]),
        ("Name,Subject,Body,Category,Sub-category\nn,x,y,A,B", "x\ny", [("A", "B")]),
        ("title,Category,Subcategory 1,Subcategory 2\nx,A,B,C", "x", [("A", "B", "C")]),
        ("title,Category,Subcategory,Subcategory 2\nx,A,B,C", "x", [("A", "B", "C")]),
        ("Summary,Labels,Labels\nx,A,B", "x", [("A",), ("B",)]),
        ("title,category_1,category_2\nx,A > B,C > D", "x", [("A", "B"), ("C", "D")]),
        ("编号,标题,类目\n1,不锈钢杯,家居 > 杯子", "不锈钢杯", [("家居", "杯子")]),
        ("title,description,text,category,labels\na,b,x,C,A", "x", [("A",)]),
    ],
)
def test_obvious_columns_are_found(tmp_path, content, text, paths):
    (row,) = read_labelled(file(tmp_path, "a.csv", content)).rows
    assert (row.text, row.paths) == (text, paths)


def test_the_choice_of_columns_is_printed(tmp_path, messages):
    table = file(tmp_path, "a.csv", "May\na,b,c,d\nx,y,A,B\n")
    (row,) = read_labelled(table, Layout(text=["b", "A"], levels=["d", "c"])).rows
    assert (row.place, row.text, row.paths) == ("line 3", "y\nx", [("B", "A")])
    printed = "header on line 2; --text-column b --text-column A --level-column d --level-column c"
    assert f"{printed}\n2 nodes on 2 levels, such as 'B' > 'A'" in messages()
