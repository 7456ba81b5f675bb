"""One sheet's values, with their number formats."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from hidec.core.errors import DataError, listing
from hidec.io.cells import Formatted, as_text, value_of
from hidec.io.files import check_exists
from hidec.io.table import FREE_CELLS, HEADER_ROWS, Hints, Opened, Table, find_header, title_key
from hidec.io.xlsx.package import Source, opened, unspelt

MOST_CELLS = 100_000_000
MOST_SPREAD = 4
"""Beyond `FREE_CELLS`, a table may span so many times its rows and columns with values."""
ROW_CELLS = 50
"""A row costs as much as so many cells, however narrow it is."""
Rows = dict[int, dict[int, Any]]
"""The values that a sheet has, by row and column. Both count from 1."""
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']\s*/?>""")


def read(path: Path, hints: Hints) -> Opened:
    check_exists(path)
    content = path.read_bytes()
    with opened(path, content, cached=False) as reader:
        book = reader.wb
        title = _choose_sheet(path, book, hints)
        origin = [f"sheet {title!r}"] if len(book.worksheets) > 1 else []
        rows, formulas = _read_sheet(book[title])
        merged = _merged_ranges(book[title])
    if formulas:
        with opened(path, content, cached=True) as results:
            _put_results(results.wb[title], rows, formulas)
    if not rows:
        raise DataError(f"{path} is empty")
    last = max(rows)
    first_rows = [rows.pop(number, {}) for number in range(1, min(last, HEADER_ROWS) + 1)]
    place, _ = find_header([_texts(_dense(x, max(x, default=0))) for x in first_rows], hints)
    origin += [f"header in row {place + 1}"] if place else []
    rows |= {number: row for number, row in enumerate(first_rows, 1) if row and number > place}
    width = _checked_width(path, rows)
    header, *body = (_dense(rows.pop(n, {}), width) for n in range(place + 1, last + 1))
    for left, top, right, bottom in merged:  # a cell that spans rows belongs to each of them
        if (first := top - place - 2) >= 0 and left <= width:
            for row in body[first + 1 : first + 1 + bottom - top]:
                row[left - 1] = body[first][left - 1]
        elif top <= place < bottom and left == right <= width and left in first_rows[top - 1]:
            header[left - 1] = first_rows[top - 1][left]
    source = Source(
        content,
        book_part=reader.parser.workbook_part_name,
        sheet_part=book[title]._worksheet_path,
        header_row=place + 1,
        width=width,
        free_column=1 + max([width, *(right for _, _, right, bottom in merged if bottom > place)]),
        plain_styles=frozenset(n for n, x in enumerate(book._cell_styles) if not x.numFmtId),
    )
    table = Table(
        path, _texts(header), unit="row", origin=", ".join(origin), sheet=title, source=source
    )
    return table, lambda: enumerate(body, place + 2)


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
        rows = sheet.iter_rows(max_row=HEADER_ROWS, values_only=True)
        top = [list(map(unspelt, _texts(row))) for row in rows]
        is_filled = any(map(any, top))
        is_likely = bool(hints.likely_sheet and re.search(hints.likely_sheet, sheet.title, re.I))
        known_titles = is_filled and find_header(top, hints)[1]
        return is_filled, sheet.sheet_state == "visible", is_likely, known_titles

    return str(max(book.worksheets, key=merit).title)


def _cells(sheet: Any) -> Iterator[Any]:
    """Those that the file holds. The sheet's own iterators would fill in every gap."""
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import WorkSheetParser

    book = sheet.parent
    dates = book.epoch, book._date_formats, book._timedelta_formats
    with sheet._get_source() as xml:
        for _, row in WorkSheetParser(xml, sheet._shared_strings, book.data_only, *dates).parse():
            yield from (ReadOnlyCell(sheet, **cell) for cell in row)


def _read_sheet(sheet: Any) -> tuple[Rows, set[tuple[int, int]]]:
    """With the places of the formulas."""
    rows: Rows = {}
    formulas = set()
    for cell in _cells(sheet):
        if (value := _value(cell)) is not None:
            rows.setdefault(cell.row, {})[cell.column] = value
        if cell.data_type == "f":
            formulas.add((cell.row, cell.column))
    return rows, formulas


def _dense(row: dict[int, Any], width: int) -> list[Any]:
    return list(map(row.get, range(1, width + 1)))


def _merged_ranges(sheet: Any) -> list[tuple[int, int, int, int]]:
    """Left, top, right and bottom, from 1. A sheet that openpyxl streams does not tell them."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as xml:
        return [range_boundaries(found.decode()) for found in _MERGED.findall(xml.read())]


def _put_results(sheet: Any, rows: Rows, formulas: set[tuple[int, int]]) -> None:
    """A formula without a result is a text that a script wrote carelessly, and stays."""
    for cell in _cells(sheet):
        if (cell.row, cell.column) in formulas and (
            cell.value is not None or cell.data_type != "n"
        ):
            rows.setdefault(cell.row, {})[cell.column] = _value(cell)


def _value(cell: Any) -> Any:
    if isinstance(cell.value, str):
        return unspelt(cell.value)
    if cell.data_type == "f":  # an array formula
        return getattr(cell.value, "text", "")
    if cell.value is None or cell.number_format == "General":
        return cell.value
    return Formatted(cell.value, cell.number_format)


def _texts(row: Iterable[Any]) -> list[str]:
    return [as_text(value_of(cell)) for cell in row]


def _checked_width(path: Path, rows: Rows) -> int:
    """Every gap takes memory in a table, so one that is nearly all gaps is refused."""
    from openpyxl.utils import get_column_letter

    columns = set[int]().union(*rows.values())
    last, width = max(rows), max(columns)
    span, in_use = last * max(width, ROW_CELLS), len(rows) * max(len(columns), ROW_CELLS)
    if span > min(max(FREE_CELLS, MOST_SPREAD * in_use), MOST_CELLS):
        widest = next(number for number, row in rows.items() if width in row)
        places = (widest, width), (last, max(rows[last]))
        names = dict.fromkeys(f"{get_column_letter(column)}{row}" for row, column in places)
        raise DataError(
            f"{path} spans {last:,} rows and {width:,} columns, out to {' and '.join(names)};"
            " delete any stray cells there, or save the table as CSV"
        )
    return width
