"""Users' tables and taxonomy files."""

import json
import lzma

import pytest

from hidec.corpora.plain import Row, corpus_of, read_corpus, read_taxonomy
from hidec.corpora.table import read_table, spreadsheet_cell, write_table
from hidec.errors import DataError

CSV = 'text,labels\n"café, 5"" cup",Home > NA | 007\nplain,Home | Home > HIV/AIDS\n'
EXPECTED = [('café, 5" cup', ["007", "Home > NA"]), ("plain", ["Home > HIV/AIDS"])]
JSONL = "".join(json.dumps({"text": text, "labels": paths}) + "\n" for text, paths in EXPECTED)


def file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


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
        "header.csv": CSV.replace("text,labels", " Text ,LABELS"),
        "tight.csv": CSV.replace(" > ", ">"),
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
    corpus = corpus_of([Row("1", "x", "Age > >65"), Row("2", "y", "Weight >5kg")])
    assert set(corpus.taxonomy.paths) == {(), ("Age",), ("Age", ">65"), ("Weight >5kg",)}


def test_rows_without_text_or_label_are_named(tmp_path, capsys):
    corpus = read_corpus(file(tmp_path, "a.csv", 'text,labels\n"two\nlines",A\n,A\nno label,\n'))
    assert len(corpus) == 1
    assert "left out 2 rows without text or label: line 4, line 5" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "text,labels\n", "no row with both"),
        ("a.csv", "title,labels\nx,A\n", "needs a column named 'text'.*title,labels"),
        ("a.csv", "text,category\nx,A\n", "'labels'; its columns are: text, category"),
        ("a.csv", "text,labels\nx,y,A\n", "line 2: 3 cells under 2 columns"),
        ("a.csv", 'text,labels\nok,A\n"x,A\ny,B\n', "line 3: a quote is not closed"),
        ("a.csv", "text,labels\nx,A >  > B\n", "line 2: .* has an empty name"),
        ("a.csv", "text,labels,split\nx,A,holdout\n", "line 2: the split 'holdout'"),
        ("a.jsonl", '{"text": "x", "labels": "A"}\n{oops\n', "line 2: not JSON"),
        ("a.jsonl", '{"text": "x", "labels": [["A", "B"]]}\n', "line 1: labels must be a path"),
        ("a.jsonl.xz", "plain", "cannot be decompressed"),
        ("a.docx", "x", "must end in one of"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(DataError, match=message):
        read_corpus(file(tmp_path, name, content))


def test_a_taxonomy_of_paths_may_have_labels_without_rows(tmp_path):
    tree = read_taxonomy(file(tmp_path, "tree.txt", "# version 2\nA > B\n\nA > C\n"))
    assert tree.paths == [(), ("A",), ("A", "B"), ("A", "C")]
    with pytest.raises(DataError, match="row 1: the label 'A > D' is not in the taxonomy"):
        corpus_of([Row("row 1", "x", "A > D")], tree)


def test_a_taxonomy_of_edges_may_be_a_dag(tmp_path):
    tree = read_taxonomy(file(tmp_path, "t.csv", "id,parent,name\n1,,A\n2,,B\n03,1,C\n03,2,C\n"))
    corpus = corpus_of([Row("", "by id", "03"), Row("", "by path", "A > C")], tree)
    assert tree.paths_of(corpus.labels) == [["A > C", "B > C"]] * 2


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.jsonl", "out.jsonl.gz"])
def test_cells_come_back_as_typed(tmp_path, name):
    table = read_table(file(tmp_path, "a.csv", 'id,text\n007,"é\n""x"""\nNA,-1.5\n1e5, \n'))
    write_table([table], tmp_path / name)
    assert read_table(tmp_path / name).rows == [["007", 'é\n"x"'], ["NA", "-1.5"], ["1e5", " "]]


@pytest.mark.parametrize("text", ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=A1"])
def test_no_cell_becomes_a_formula(text):
    assert spreadsheet_cell(text) == spreadsheet_cell([text]) == f"'{text}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("last", ["crème brûlée", "€5", "Mug for €5"])
def test_an_accent_far_down_a_file_is_read_right(encoding, last, tmp_path, monkeypatch):
    monkeypatch.setattr("hidec.files._BLOCK", 101)
    texts = [*["plain mug"] * 100, last]
    (tmp_path / "a.csv").write_bytes("\r\n".join(["text", *texts]).encode(encoding))
    assert read_table(tmp_path / "a.csv").strings("text") == texts
