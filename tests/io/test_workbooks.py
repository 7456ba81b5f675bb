"""Workbooks: their dialects, and new columns in the user's own."""

import datetime
import re
from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH
from openpyxl.worksheet.table import Table as ListObject
from openpyxl.xml.constants import SHARED_STRINGS
from python_calamine import CalamineWorkbook

from hidec.core.errors import DataError
from hidec.io.formats import TableFile, read_table, write_back, write_table
from hidec.io.table import Hints, Table
from samples import file, workbook

SHEET = "xl/worksheets/sheet1.xml"
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


def parts_of(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def save_parts(path, parts):
    with ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return path


def rewritten(path, *changes):
    parts = parts_of(path)
    for old, new in changes:
        assert any(re.search(old, xml) for xml in parts.values()), old
        parts = {name: re.sub(old, new, xml) for name, xml in parts.items()}
    return save_parts(path, parts)


def with_shared_strings(folder, strings, cells):
    """As Excel stores texts; openpyxl writes them inline."""
    parts = parts_of(file(folder, "a.xlsx", workbook(a=[["text"], *([n] for n in cells)])))
    parts[SHEET] = parts[SHEET].replace('t="n"', 't="s"')
    items = "".join(f"<si><t>{text}</t></si>" for text in strings)
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{MAIN}">{items}</sst>'
    entry = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/>'
    return rewritten(save_parts(folder / "a.xlsx", parts), ("(?=</Types>)", entry))


def answered(path, out=None, text="=A > B"):
    out = out or path.with_name("out.xlsx")
    chunks = TableFile(path, Hints()).chunks(2)
    new = ({"predicted": [[text]] * len(x.rows), "confidence": x.numbers} for x in chunks)
    write_back(map(Table.with_columns, TableFile(path, Hints()).chunks(2), new), out)
    return out


def saved(book, folder):
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book, book.active


@pytest.fixture
def catalogue(tmp_path):
    book, sheet = book_of(
        ["Spring catalogue"], [], ["text", "price", "gross"], ["mug", 5, "=B4*2"], [], ["pan", 7]
    )
    sheet.merge_cells("A1:F1")
    sheet["C3"].font, sheet["B4"].number_format = Font(b=True), "0.00"
    sheet["A4"].hyperlink, sheet["A6"].comment = "https://example.org/mug", Comment("new", "me")
    sheet.auto_filter.ref, sheet.freeze_panes = "A3:C6", "A4"
    sheet.add_chart(chart := BarChart(), "H3")
    chart.add_data(Reference(sheet, 2, 4, 2, 6))
    book.create_sheet("sums")["A1"] = "=SUM(Sheet!B:B)"
    return rewritten(saved(book, tmp_path), (r"(B4\*2</f>)<v ?(/>|></v>)", r"\1<v>10</v>"))


@pytest.mark.parametrize("name", ["out.xlsx", "a.xlsx"])
def test_the_users_workbook_gets_the_columns_and_keeps_the_rest(catalogue, name):
    before = parts_of(catalogue)
    after = parts_of(out := answered(catalogue, catalogue.with_name(name)))
    assert list(before) == list(after)
    assert {name for name in before if before[name] != after[name]} == {SHEET, "xl/workbook.xml"}
    assert "$A$3:$E$6" in after["xl/workbook.xml"]
    assert CalamineWorkbook.from_path(out).get_sheet_by_index(0).to_python() == [
        ["Spring catalogue", "", "", "", ""],
        ["", "", "", "", ""],
        ["text", "price", "gross", "predicted", "confidence"],
        ["mug", 5, 10, "=A > B", 4],
        ["", "", "", "=A > B", 5],
        ["pan", 7, "", "=A > B", 6],
    ]
    sheet = openpyxl.load_workbook(out).active
    assert (sheet["C4"].value, sheet["D4"].data_type, sheet["E3"].font.b) == ("=B4*2", "s", True)
    assert (sheet.auto_filter.ref, sheet.freeze_panes, len(sheet._charts)) == ("A3:E6", "A4", 1)
    assert (sheet["A4"].hyperlink.target, sheet["B4"].number_format) == (
        "https://example.org/mug",
        "0.00",
    )
    assert openpyxl.load_workbook(out, read_only=True).active.max_column == 6


DIALECTS = {
    "strict": [
        (
            r"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006",
            r"purl.oclc.org/ooxml/\1",
        ),
        ("<workbook ", '<workbook conformance="strict" '),
    ],
    "prefixed": [
        ("<worksheet ", f'<worksheet xmlns:x="{MAIN}" '),
        (r"<(/?)(worksheet|sheetData|row|c|v|is)\b", r"<\1x:\2"),
    ],
    "unnumbered": [(r'<(c|row) r="[A-Z]?4"', r"<\1")],
    "indented": [("(<row |<c |</row>)", r"\n  <!-- <row> -->\1")],
    "wrongly sized": [('<dimension ref="[^"]+"', '<dimension ref="A1"')],
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_dialect_is_read_and_comes_back(catalogue, dialect):
    expected = read_table(answered(catalogue))
    out = answered(rewritten(catalogue, *DIALECTS[dialect]))
    assert (read_table(out).header, read_table(out).rows) == (expected.header, expected.rows)
    assert (MAIN in parts_of(out)[SHEET]) == (dialect != "strict")


def test_an_excel_table_grows_and_keeps_its_totals(tmp_path):
    book, sheet = book_of(["text", "n"], ["mug", 1], ["Total", "=SUM(B2:B2)"])
    sheet.add_table(ListObject(displayName="Goods", ref="A1:B3", totalsRowCount=1))
    sheet = openpyxl.load_workbook(answered(saved(book, tmp_path))).active
    table = sheet.tables["Goods"]
    assert (table.ref, table.autoFilter.ref, sheet["C3"].value) == ("A1:D3", "A1:D3", None)
    assert table.column_names == ["text", "n", "predicted", "confidence"]


@pytest.mark.parametrize(("area", "unanswered"), [("A1:B3", [3]), ("B1:B3", [])])
def test_only_the_main_tables_totals_get_no_answer(tmp_path, area, unanswered):
    book, sheet = book_of(["text", "n"], ["mug", 1, None, "stray"], ["Total", 1], ["pan"])
    sheet.add_table(ListObject(displayName="Goods", ref=area, totalsRowCount=1))
    sheet = openpyxl.load_workbook(answered(saved(book, tmp_path))).active
    assert [cell.row for cell in sheet["E"] if cell.value is None] == unanswered


def test_new_columns_avoid_merged_cells_and_are_not_hidden(tmp_path):
    book, sheet = book_of(["text"], ["mug"], ["pan"])
    sheet.merge_cells("A3:B3")
    sheet.column_dimensions.group("B", "XFD", hidden=True)
    for cell in sheet["C2:E2"][0]:
        cell.number_format, cell.font = "yyyy", Font(i=True)
    sheet = openpyxl.load_workbook(out := answered(saved(book, tmp_path))).active
    assert [cell.value for cell in sheet[2]] == ["mug", None, "=A > B", 2, None]
    assert [cell.font.i for cell in sheet[2][2:]] == [True, False, True]
    assert re.findall('<c r="(.)2"', parts_of(out)[SHEET]) == list("ACDE")
    hidden = [(x.min, x.max) for x in sheet.column_dimensions.values() if x.hidden]
    assert hidden == [(2, 2), (5, 16384)]


def test_a_full_sheet_is_refused(tmp_path):
    book, sheet = book_of(["text"], ["mug"])
    sheet["XFD2"] = "stray"
    with pytest.raises(DataError, match="no room for more columns"):
        answered(saved(book, tmp_path))


def test_a_new_sheet_has_no_more_columns_than_excel_opens(tmp_path):
    header, path = list(map(str, range(16_385))), tmp_path / "a.xlsx"
    with pytest.raises(DataError, match="holds 16,384 columns"):
        write_table([Table(tmp_path, header)], path)


@pytest.mark.parametrize("strays", [["CL1000000"], ["A200000"], ["NTP1", "B9999"]], ids=str)
def test_cells_far_from_the_table_are_named(tmp_path, strays):
    book, sheet = book_of(["sku", "text"], [1, "mug"])
    for place in strays:
        sheet[place] = "z"
    with pytest.raises(DataError, match=f"{' and '.join(strays)}; delete any stray cells"):
        read_table(saved(book, tmp_path))


def test_far_cells_with_only_a_style_do_not_count(tmp_path):
    book, sheet = book_of(["text"], ["mug"])
    for row in (*range(1, 7000), 1_000_000):
        sheet.cell(row, 16_384).number_format = "0.0"
    assert read_table(saved(book, tmp_path)).rows == [["mug"]]


def test_a_large_table_may_have_gaps(tmp_path, monkeypatch):
    monkeypatch.setattr("hidec.io.xlsx.reading.FREE_CELLS", 0)
    book, _ = book_of(["text", None, "n"], [], ["mug"], [], [None, None, 2])
    blank = [None] * 3
    assert read_table(saved(book, tmp_path)).rows == [
        blank,
        ["mug", None, None],
        blank,
        [None, None, 2],
    ]


def test_escapes_are_read_once(tmp_path):
    texts = {
        "_x0041__x00e9_": "Aé",
        "_x005F_x0041_": "_x0041_",
        "_x005F_x000D_": "_x000D_",
        "ax005F_b": "ax005F_b",
        "_xD83D__xDE42_ _xD83D_": "🙂 \N{REPLACEMENT CHARACTER}",
    }
    inline = file(tmp_path, "b.xlsx", workbook(a=[["text"], *([x] for x in texts)]))
    for path in inline, with_shared_strings(tmp_path, texts, range(len(texts))):
        assert read_table(path).strings("text") == list(texts.values())


@pytest.mark.parametrize("text", ["_x0041_", "_x0041_x0042_", "_x005F_", "_x000d\r", " <é>&\n"])
def test_a_text_that_looks_like_an_escape_comes_back(tmp_path, text):
    write_table([Table(tmp_path, ["text"], [[text]], [1])], tmp_path / "a.xlsx")
    assert read_table(answered(tmp_path / "a.xlsx", text=text)).rows == [[text, text, 2]]


def test_a_date_before_excels_first_is_written_as_text(tmp_path):
    days = [datetime.date(1899, 12, 30), datetime.datetime(1815, 6, 18, 11), datetime.date.min]
    first = datetime.datetime(1900, 1, 1)
    table = Table(tmp_path, ["day"]).holding([(1, [day]) for day in [*days, first]])
    write_table([table], tmp_path / "a.xlsx")
    texts = ["1899-12-30", "1815-06-18 11:00:00", "0001-01-01"]
    assert read_table(tmp_path / "a.xlsx").column("day") == [*texts, first]
    book, _ = book_of(["day"], *([day] for day in days))
    book.iso_dates = True
    write_table([read_table(saved(book, tmp_path))], tmp_path / "b.xlsx")
    assert read_table(tmp_path / "b.xlsx").column("day") == texts


def test_a_shared_text_counts_in_each_cell(tmp_path):
    with pytest.raises(DataError, match="unpacks to over"):
        read_table(with_shared_strings(tmp_path, ["_x0041_" + "a" * 500_000], [0] * 2000))


def test_a_title_that_is_merged_over_two_header_rows_counts(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Item", "Category"], [None, "Level 1", "Level 2"], ["mug", "Home", "Mugs"]]:
        book.active.append(row)
    book.active.merge_cells("A1:A2")
    book.active.merge_cells("B1:C1")
    book.save(path := tmp_path / "a.xlsx")
    assert read_table(path, Hints(named=["Level 1"])).header == ["Item", "Level 1", "Level 2"]


def test_a_code_with_a_point_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["text"])
    cells = [(1.1, "00.0"), (10.2, "00.00"), (1, "00.0"), (1.25, "00.0"), (2.5, "0.00")]
    for row, (value, pattern) in enumerate(cells, 2):
        book.active.cell(row, 1, value).number_format = pattern
    book.save(path := tmp_path / "a.xlsx")
    assert read_table(path).column("text") == ["01.1", "10.20", "01.0", 1.25, 2.5]


PATHS = ["=A > B", "01.10", "Category", *(f"Home > Kitchen > Shelf {n}" for n in range(2000))]


@pytest.fixture
def form(tmp_path):
    """Its sheet has the name that the lists' sheet would have."""
    choices = {"labels": PATHS, "note": [], "sure": ["yes", "no"]}
    table = Table(tmp_path, ["item", "sure", "labels", "note"], sheet="Choices", choices=choices)
    rows = [(2, ["mug", "", "01.10", ""]), (3, ["pan", "", "", ""])]
    write_table([table.holding(rows[:1]), table.holding(rows[1:])], tmp_path / "form.xlsx")
    return tmp_path / "form.xlsx"


def test_choices_become_drop_down_lists_on_a_hidden_sheet(form):
    sheet, hidden = openpyxl.load_workbook(form).worksheets
    rules, lists = sheet.data_validations.dataValidation, {}
    for rule in rules:
        cells = hidden[rule.formula1.removeprefix(f"'{hidden.title}'!")]
        assert {cell.data_type for (cell,) in cells} == {"s"}
        lists[str(rule.sqref)] = [cell.value for (cell,) in cells]
    assert lists == {"C2:C1048576": PATHS, "B2:B1048576": ["yes", "no"]}
    assert hidden.sheet_state == "hidden"
    assert {(x.type, x.showErrorMessage, x.showDropDown) for x in rules} == {("list", False, False)}
    assert sheet.column_dimensions["C"].width > len(PATHS[-1])
    assert sheet.column_dimensions["C"].number_format == sheet["C2"].number_format == "@"


def test_a_filled_form_is_read_from_its_visible_sheet(form):
    book = openpyxl.load_workbook(form)
    book.active["C3"] = "A > B | C"
    book.move_sheet(book.active, 1)
    table = read_table(saved(book, form.parent), Hints("category".__eq__))
    assert table.strings("labels") == ["01.10", "A > B | C"]


def test_formatted_runs_are_one_text_without_their_readings(tmp_path):
    path = with_shared_strings(tmp_path, ["X"], [0])
    runs = "<r><t>東</t></r><r><rPr><b/></rPr><t>京</t></r><rPh><t>トウキョウ</t></rPh>"
    assert read_table(rewritten(path, ("<t>X</t>", runs))).rows == [["東京"]]


@pytest.mark.parametrize("epoch", [MAC_EPOCH, WINDOWS_EPOCH])
def test_each_kind_of_value_is_read(tmp_path, epoch):
    times = [datetime.datetime(2024, 2, 1, 9), datetime.time(9, 30), datetime.timedelta(hours=30)]
    values = [-7, 2.5, 1e-20, True, False, "#N/A", *times]
    book, _ = book_of(["text"], *([value] for value in values))
    book.epoch = epoch
    book.create_chartsheet("chart", 0).add_chart(BarChart())
    found = read_table(saved(book, tmp_path)).column("text")
    assert [(x, type(x)) for x in found] == [(x, type(x)) for x in values]
