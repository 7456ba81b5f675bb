"""One sheet's values, with their number formats."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hidec.core.errors import DataError, listing
from hidec.io.cells import Formatted, as_text, value_of
from hidec.io.files import check_exists
from hidec.io.table import HEADER_ROWS, Hints, Opened, Table, find_header, title_key
from hidec.io.xlsx.package import MOST_ROWS, Source, opened, unspelt

MOST_CELLS = 100_000_000
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']\s*/?>""")


def read(path: Path, hints: Hints) -> Opened:
    check_exists(path)
    content = path.read_bytes()
    with opened(path, content, cached=False) as reader:
        book = reader.wb
        title = _choose_sheet(path, book, hints)
        origin = [f"sheet {title!r}"] if len(book.worksheets) > 1 else []
        rows, formulas = _read_sheet(path, book[title])
        merged = _merged_ranges(book[title])
    if formulas:
        with opened(path, content, cached=True) as results:
            _put_results(results.wb[title], rows, formulas)
    while rows and not rows[-1]:
        rows.pop()
    if not rows:
        raise DataError(f"{path} is empty")
    place, _ = find_header([_texts(row) for row in rows[:HEADER_ROWS]], hints)
    origin += [f"header in row {place + 1}"] if place else []
    width = max(map(len, rows[place:]))
    _check_cells(path, width * len(rows))
    header, *body = (row + [None] * (width - len(row)) for row in rows[place:])
    for left, top, right, bottom in merged:  # a cell that spans rows belongs to each of them
        if (first := top - place - 2) >= 0 and left <= width:
            for row in body[first + 1 : first + 1 + bottom - top]:
                row[left - 1] = body[first][left - 1]
        elif top <= place < bottom and left == right <= min(width, len(rows[top - 1])):
            header[left - 1] = rows[top - 1][left - 1]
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
        return unspelt(cell.value)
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
