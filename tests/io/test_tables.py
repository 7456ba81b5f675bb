"""Reading and writing each format."""

import datetime
import gzip
import tracemalloc
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from hidec.core.errors import DataError
from hidec.io import objects
from hidec.io.cells import spreadsheet_cell
from hidec.io.formats import FORMATS, TableFile, read_table, write_table
from hidec.io.outputs import Outputs
from hidec.io.table import Hints, Table
from samples import file, workbook


@pytest.mark.parametrize("name", [*(f"out{suffix}" for suffix in FORMATS), "out.jsonl.gz"])
def test_cells_come_back_as_typed(tmp_path, name):
    table = read_table(file(tmp_path, "a.csv", 'id,text\n007,"é\n""x"""\nNA,-1.5\n1e5, \n'))
    write_table([table], tmp_path / name)
    assert read_table(tmp_path / name).rows == [["007", 'é\n"x"'], ["NA", "-1.5"], ["1e5", " "]]


@pytest.mark.parametrize("text", ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=A1"])
def test_no_cell_becomes_a_formula(text):
    assert spreadsheet_cell(text) == spreadsheet_cell([text]) == f"'{text}"


@pytest.mark.parametrize(
    "text", ["=1+1", "'=1+1", "''-x", "'tis", "-5", "'-5", "' @a", "'", '="01"']
)
def test_a_text_comes_back_from_csv_as_it_was(text, tmp_path):
    write_table([Table(tmp_path, ["text"]).holding([(1, [text])])], tmp_path / "a.csv")
    assert read_table(tmp_path / "a.csv").rows == [[text]]


@pytest.mark.parametrize("name", [*(f"out{suffix}" for suffix in FORMATS), "out.csv.gz"])
def test_the_cells_that_get_an_apostrophe_are_counted(name, tmp_path, messages):
    table = Table(tmp_path, ["=a", "b"], [["-5", "'tis"], [["@x", "y"], "+ 1"]], [1, 2])
    with Outputs("predict") as outputs:
        outputs.table(tmp_path / name, [table, table])
    if name.split(".")[1] in ("csv", "tsv", "txt"):
        assert f"{name}, 5 cells got a leading apostrophe" in (said := messages())
        assert "xlsx, Parquet, JSON and JSONL keep" in said
    else:
        assert messages() == ""


def test_a_workbook_holds_any_text_as_text(tmp_path):
    texts = ["=1+1", "#N/A", "bell\a\r\n", "12345678901234567890"]
    rows = [[text] for text in texts[:-1]] + [[int(texts[-1])]]
    write_table([Table(tmp_path, ["=A1"]).holding([*enumerate(rows)])], tmp_path / "a.xlsx")
    assert {cell.data_type for (cell,) in openpyxl.load_workbook(tmp_path / "a.xlsx").active} == {
        "s"
    }
    assert read_table(tmp_path / "a.xlsx").strings("=A1") == texts


def test_a_cell_merged_over_rows_belongs_to_each(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Catalogue"],
        [],
        ["text", "level 1", "level 2"],
        ["mug", "Home", "Kitchen"],
        ["pan", "Home"],
        ["rug", "Home"],
        ["saw", "Tools"],
        ["axe"],
    ):
        book.active.append(row)
    for cells in ("A1:C2", "C4:C5", "B7:C9", "F4:F6", "A20:A21"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx").rows == [
        ["mug", "Home", "Kitchen"],
        ["pan", "Home", "Kitchen"],
        ["rug", "Home", None],
        ["saw", "Tools", None],
        ["axe", "Tools", None],
    ]


def test_a_workbook_keeps_its_numbers_dates_and_empty_rows(tmp_path):
    book, day = openpyxl.Workbook(), datetime.datetime(2024, 2, 1)
    for row in (["id", "text", "price", "day"], [7, "=no result", 0.15, day], [], [8, 1.0, True]):
        book.active.append(row)
    book.active["A2"].number_format, book.active["C2"].number_format = "000", "0%"
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert table.places == ["row 2", "row 3", "row 4"]
    for name in ("b.csv", "b.xlsx", "b.parquet"):
        write_table([table], tmp_path / name)
    assert read_table(tmp_path / "b.csv").rows[0] == ["007", "=no result", "0.15", "2024-02-01"]
    assert read_table(tmp_path / "b.xlsx").rows == table.rows
    assert read_table(tmp_path / "b.parquet").column("id") == ["007", None, "8"]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_value_that_looks_like_a_title_is_no_header(tmp_path, name):
    rows = [["Betreff", "Art"], ["ring", "Bug"], ["footer", "text"], ["shirt", "Bug"]]
    content = workbook(a=rows) if name == "a.xlsx" else "\n".join(map(",".join, rows))
    table = read_table(file(tmp_path, name, content))
    assert [table.header, *table.rows] == rows


def test_a_list_has_one_text_a_line(tmp_path):
    texts = ["Enamel mug", "text, printed", "", '"Big" mug']
    assert read_table(file(tmp_path, "a.txt", "\r\n".join(texts))).strings("text") == texts


def test_quotes_in_an_unquoted_tsv_are_text(tmp_path):
    table = file(tmp_path, "a.tsv", 'text\tn\n"Big mug\t1\n"Big" mug\t2\n12"\t3\n"a ""b"""\t4\n')
    assert read_table(table).strings("text") == ['"Big mug', '"Big" mug', '12"', 'a "b"']


@pytest.mark.parametrize("name", ["b.jsonl", "b.parquet"])
def test_titles_that_repeat_get_numbers(tmp_path, name):
    table = read_table(file(tmp_path, "a.csv", "text,Review,review (2),,\na,b,c,d,e\n"))
    write_table([table.with_columns({"review": ["f"]})], tmp_path / name)
    written = read_table(tmp_path / name)
    assert written.header == ["text", "Review", "review (2)", "", " (2)", "review (3)"]
    assert written.rows == [list("abcdef")]


def test_a_sheet_can_be_named(tmp_path):
    path = file(tmp_path, "a.xlsx", workbook(May=[["text"], ["a"]], June=[["text"], ["b"]]))
    assert [read_table(path, Hints(sheet=x)).rows for x in (None, "june")] == [[["a"]], [["b"]]]
    with pytest.raises(DataError, match="no sheet 'July', only: May, June"):
        read_table(path, Hints(sheet="July"))


def test_parquet_keeps_its_types(tmp_path):
    columns = {
        "text": pa.array(["a", None]).dictionary_encode(),
        "small": pa.array([1, None], pa.int8()),
        "when": pa.array([1, 2], pa.timestamp("ns", "UTC")),
        "price": [Decimal("1.10"), None],
        "nested": [{"a": [1.5]}, None],
    }
    parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    table = read_table(tmp_path / "a.parquet").with_columns({"predicted": [[], ["A"]]})
    for suffix in FORMATS:
        write_table([table], tmp_path / f"b{suffix}")
        assert read_table(tmp_path / f"b{suffix}").strings("text") == ["a", ""]
    written = parquet.read_table(tmp_path / "b.parquet")
    assert written.drop_columns("predicted") == parquet.read_table(tmp_path / "a.parquet")
    assert written["predicted"].to_pylist() == [[], ["A"]]


def test_an_empty_line_in_a_single_column_is_a_row(tmp_path):
    assert read_table(file(tmp_path, "a.csv", "text\na\n\nb\n\n")).strings("text") == ["a", "", "b"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_failed_write_keeps_the_earlier_file(tmp_path, suffix):
    def chunks():
        yield Table(tmp_path, ["text"], [["a"]], [1])
        raise DataError("stop")

    earlier = file(tmp_path, f"a{suffix}", "mine")
    with pytest.raises(DataError, match="stop"), Outputs("predict") as outputs:
        outputs.table(earlier, chunks())
    assert [x.read_text() for x in tmp_path.iterdir()] == ["mine"]


def test_what_is_too_large_is_refused(tmp_path, monkeypatch):
    long = Table(tmp_path, ["text"], [["a" * 40_000]], [2])
    with pytest.raises(DataError, match="line 2: Excel cuts a cell at 32,767"):
        write_table([long], tmp_path / "a.xlsx")
    monkeypatch.setattr("hidec.io.formats.LONGEST_CELL", 3)
    with pytest.raises(DataError, match="line 3: a cell has over 3 characters"):
        read_table(file(tmp_path, "a.csv", "text\nabc\nabcd\n"))
    monkeypatch.setattr("hidec.io.files.FREE_BYTES", 1000)
    monkeypatch.setattr("hidec.io.files.MOST_GROWTH", 2)
    packed = {"a.csv.gz": gzip.compress(b"text" + b"\na" * 999), "a.xlsx": workbook(a=[["text"]])}
    for name, content in packed.items():
        with pytest.raises(DataError, match="unpacks to over"):
            read_table(file(tmp_path, name, content))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "text" + "," * 2000 + "\na" * 2000),
        ("t.jsonl", "".join(f'{{"{n}":1}}\n' for n in range(2500))),
    ],
    ids=["short rows", "a new key in each row"],
)
def test_a_table_of_nearly_nothing_but_gaps_is_refused(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr("hidec.io.formats.FREE_CELLS", 0)
    with pytest.raises(DataError, match="with next to nothing in them"):
        read_table(file(tmp_path, name, content))


def test_a_json_line_is_parsed_once_and_may_bring_a_new_key(tmp_path, monkeypatch):
    parsed, parse = [], objects.parse
    monkeypatch.setattr(objects, "parse", lambda *given: parsed.append(given) or parse(*given))
    table = read_table(file(tmp_path, "a.jsonl", '{"text": "a"}\n{"id": 1, "text": "b"}\n'))
    assert (table.header, table.column("id"), len(parsed)) == (["text", "id"], [None, 1], 2)


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [
        ("a.csv", 'sep=,\ntext\nmug\n"a, b"\n', [["text"], ["mug"], ["a, b"]]),
        ("a.csv", "\ufeffsep=;\r\nWare\r\nmug, blue\r\n", [["Ware"], ["mug, blue"]]),
        ("a.txt", '"SEP=^"\nWare^Art\na,b^c\n', [["Ware", "Art"], ["a,b", "c"]]),
        ("a.tsv", "sep=\t\ntext\nmug\n", [["text"], ["mug"]]),
        ("a.csv", "sep=,,\nStock,\ntext,n\nmug,1\n", [["text", "n"], ["mug", "1"]]),
    ],
)
def test_a_first_line_may_name_the_delimiter(tmp_path, name, content, rows):
    table = read_table(file(tmp_path, name, content))
    assert [table.header, *table.rows] == rows


@pytest.mark.parametrize("above", ["", '"Stock\nof May"\n\n', '"Stock of 12\n'])
@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.txt", "\t")])
@pytest.mark.parametrize("title", ["Short\ntext", "a,\r\ntext\nb; c", "x\n" * 60])
def test_a_quoted_title_may_hold_line_breaks(tmp_path, above, name, delimiter, title):
    lines = [f'n,"{title}",text'.replace(',"', f'{delimiter}"').replace('",', f'"{delimiter}')]
    lines += [delimiter.join(["1", "mug", " blue"])] * 3
    table = read_table(file(tmp_path, name, above + "\n".join(lines)))
    assert (table.header, table.rows) == (["n", title, "text"], [["1", "mug", " blue"]] * 3)
    assert table.numbers[0] == (above + title).count("\n") + 2


@pytest.mark.parametrize("name", ["b.json", "b.jsonl"])
def test_json_has_no_nan_or_infinity(tmp_path, name):
    row = '{"text": "NaN", "a": NaN, "b": 1e999, "c": [{"d": NaN}, -Infinity]}'
    table = read_table(file(tmp_path, "a.jsonl", row))
    for out in name, "b.csv":
        write_table([table], tmp_path / out)
    written = '{"text": "NaN", "a": null, "b": "Infinity", "c": [{"d": null}, "-Infinity"]}'
    assert written in (tmp_path / name).read_text()
    assert read_table(tmp_path / "b.csv").rows[0][:3] == ["NaN", "", "Infinity"]


@pytest.mark.parametrize("name", [*(f"a{suffix}" for suffix in FORMATS if suffix != ".parquet")])
def test_a_file_is_opened_once(tmp_path, monkeypatch, name):
    write_table([Table(tmp_path, ["text", "n"], [["mug", "1"]], [1])], tmp_path / name)
    opened, real = [], Path.open
    monkeypatch.setattr(Path, "open", lambda *x, **y: opened.append(x[0]) or real(*x, **y))
    assert read_table(tmp_path / name).rows == [["mug", "1"]]
    assert opened.count(tmp_path / name) == 1


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl"])
def test_a_large_file_is_streamed(tmp_path, monkeypatch, name):
    rows = [["mug " * 250, str(n)] for n in range(10_000)]
    write_table([Table(tmp_path, ["text", "n"]).holding([*enumerate(rows)])], tmp_path / name)
    read_table(file(tmp_path, "imports.csv", "text\nmug"))
    monkeypatch.setattr("hidec.io.text_file.DETECTED_BYTES", 1000)
    tracemalloc.start()
    try:
        count = sum(len(x.rows) for x in TableFile(tmp_path / name, Hints()).chunks(100))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == len(rows) and peak < (tmp_path / name).stat().st_size / 3


def test_a_faulty_row_is_named_before_the_first_chunk(tmp_path):
    with pytest.raises(DataError, match="line 5002: 3 cells under 2 columns"):
        TableFile(file(tmp_path, "a.csv", "text,n\n" + "mug,1\n" * 5000 + "a,b,c\n"), Hints())
