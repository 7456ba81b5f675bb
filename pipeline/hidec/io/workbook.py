"""Excel's xlsx: one sheet's values, with their number formats. No formula is ever written."""

import datetime
import math
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

from hidec.core.errors import DataError, listing
from hidec.io.cells import Formatted, as_text, flattened, value_of
from hidec.io.files import check_exists, check_unpacked
from hidec.io.table import HEADER_ROWS, Hints, Opened, Table, find_header, title_key

MOST_ROWS, LONGEST_CELL, EXACT_DIGITS = 1_048_576, 32_767, 15
"""Excel's own limits."""
MOST_CELLS = 100_000_000
# XML cannot hold these, so a workbook spells them _xHHHH_.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_SPELT = re.compile(r"_x(00[01][0-9A-F]|FFF[EF])_")
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']\s*/?>""")


def read(path: Path, hints: Hints) -> Opened:
    with _opened(path, cached=False) as book:
        title = _choose_sheet(path, book, hints)
        origin = [f"sheet {title!r}"] if len(book.worksheets) > 1 else []
        rows, formulas = _read_sheet(path, book[title])
        merged = _merged_ranges(book[title])
    if formulas:
        with _opened(path, cached=True) as book:
            _put_results(book[title], rows, formulas)
    while rows and not rows[-1]:
        rows.pop()
    if not rows:
        raise DataError(f"{path} is empty")
    place, _ = find_header([_texts(row) for row in rows[:HEADER_ROWS]], hints)
    origin += [f"header in row {place + 1}"] if place else []
    width = max(map(len, rows[place:]))
    _check_cells(path, width * len(rows))
    header, *body = (row + [None] * (width - len(row)) for row in rows[place:])
    for left, top, _, bottom in merged:  # a cell that spans rows belongs to each of them
        if (first := top - place - 2) >= 0 and left <= width:
            for row in body[first + 1 : first + 1 + bottom - top]:
                row[left - 1] = body[first][left - 1]
    table = Table(
        path, _texts(header), unit="row", origin=", ".join(origin), is_whole_file=False, sheet=title
    )
    return table, lambda: enumerate(body, place + 2)


@contextmanager
def _opened(path: Path, cached: bool) -> Iterator[Any]:
    """With `cached`, a formula gives the result that was saved with it."""
    import openpyxl

    check_exists(path)
    try:
        with zipfile.ZipFile(path) as archive:
            check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=cached, keep_links=False)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs state a wrong size
            yield book
    except DataError:
        raise
    except Exception as error:  # openpyxl lets every kind through
        raise DataError(
            f"{path} is damaged, has a password, or is not an xlsx workbook ({error})"
        ) from None


def _choose_sheet(path: Path, book: Any, hints: Hints) -> str:
    """The one that is asked for, or the first visible one with the most known titles."""
    if hints.sheet is not None:
        for sheet in book.worksheets:
            if title_key(sheet.title) == title_key(hints.sheet):
                return str(sheet.title)
        raise DataError(
            f"{path} has no sheet {hints.sheet!r}, only: {listing(book.sheetnames, 20)}"
        )

    def merit(sheet: Any) -> tuple[bool, bool, bool, int]:
        top = [_texts(row) for row in sheet.iter_rows(max_row=HEADER_ROWS, values_only=True)]
        is_filled = any(map(any, top))
        is_likely = bool(hints.likely_sheet and re.search(hints.likely_sheet, sheet.title, re.I))
        known_titles = is_filled and find_header(top, hints)[1]
        return is_filled, sheet.sheet_state == "visible", is_likely, known_titles

    return str(max(book.worksheets, key=merit).title)


def _read_sheet(path: Path, sheet: Any) -> tuple[list[list[Any]], dict[int, list[int]]]:
    """The rows, less their empty ends, and by row the places of the formulas."""
    rows, formulas, size = [], dict[int, list[int]](), 0
    for number, cells in enumerate(sheet.iter_rows()):
        _check_cells(path, size := size + max(len(cells), MOST_CELLS // MOST_ROWS))
        row = list(map(_value, cells))
        while row and row[-1] is None:
            row.pop()
        rows.append(row)
        if places := [place for place, cell in enumerate(cells) if cell.data_type == "f"]:
            formulas[number] = places
    return rows, formulas


def _merged_ranges(sheet: Any) -> list[tuple[int, int, int, int]]:
    """Left, top, right and bottom, from 1. A sheet that openpyxl streams does not tell them."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as xml:
        return [range_boundaries(found.decode()) for found in _MERGED.findall(xml.read())]


def _put_results(sheet: Any, rows: list[list[Any]], formulas: dict[int, list[int]]) -> None:
    """A formula without a result is a text that a script wrote carelessly, and stays."""
    for number, cells in enumerate(sheet.iter_rows()):
        for place in formulas.get(number, []):
            if cells[place].value is not None or cells[place].data_type != "n":
                rows[number][place] = _value(cells[place])


def _value(cell: Any) -> Any:
    if isinstance(cell.value, str):
        return _SPELT.sub(lambda match: chr(int(match[1], 16)), cell.value)
    if cell.data_type == "f":  # an array formula
        return getattr(cell.value, "text", "")
    if cell.value is None or cell.number_format == "General":
        return cell.value
    return Formatted(cell.value, cell.number_format)


def _texts(row: Iterable[Any]) -> list[str]:
    return [as_text(value_of(cell)) for cell in row]


def _check_cells(path: Path, cells: int) -> None:
    if cells > MOST_CELLS:
        raise DataError(f"{path} spans over {MOST_CELLS:,} cells; is there a stray one far out?")


def write(chunks: Iterable[Table], file: IO[bytes]) -> None:
    import openpyxl
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book, written = openpyxl.Workbook(write_only=True), 1
    with ExitStack() as on_failure:
        for table in chunks:
            if not book.worksheets:
                sheet = book.create_sheet(table.sheet)
                on_failure.callback(sheet.close)
                sheet.freeze_panes = "A2"
                for place, column in enumerate(zip(table.header, *table.rows[:200], strict=True)):
                    width = min(max(len(flattened(cell)) for cell in column), 60) + 3
                    sheet.column_dimensions[get_column_letter(place + 1)].width = width
                sheet.append([_cell(sheet, x, "the header", Font(b=True)) for x in table.header])
            if (written := written + len(table.rows)) > MOST_ROWS:
                raise DataError(f"a sheet holds {MOST_ROWS:,} rows; write CSV or Parquet")
            for where, row in zip(table.places, table.rows, strict=True):
                sheet.append([_cell(sheet, cell, where) for cell in row])
        on_failure.pop_all()
    book.save(file)


def _cell(sheet: Any, content: Any, where: str, font: Any = None) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if isinstance(content, Formatted):
        cell = WriteOnlyCell(sheet, content.value)
        cell.number_format = content.pattern
        return cell
    if _is_native(content):
        return content
    text = _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", as_text(flattened(content)))
    if len(text) > LONGEST_CELL:
        raise DataError(f"{where}: Excel cuts a cell at {LONGEST_CELL:,} characters; write CSV")
    if not text:
        return None
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # whatever it starts with
    if font:
        cell.font = font
    return cell


def _is_native(value: Any) -> bool:
    """Whether Excel holds it without loss."""
    if isinstance(value, datetime.date | datetime.time):
        return not getattr(value, "tzinfo", None)
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= EXACT_DIGITS
    return isinstance(value, float) and math.isfinite(value)
