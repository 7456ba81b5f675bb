"""The table in a workbook: which sheet, which row is the header, and what merged cells mean."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hidec.core.errors import DataError, listing
from hidec.io.cells import as_text, value_of
from hidec.io.files import check_exists
from hidec.io.table import FREE_CELLS, HEADER_ROWS, Hints, Opened, Table, find_header, header_key
from hidec.io.xlsx.package import Source

if TYPE_CHECKING:  # openpyxl is slow to import
    from hidec.io.xlsx.workbook import Workbook

MOST_CELLS = 100_000_000
MOST_SPREAD = 4
"""Beyond `FREE_CELLS`, a table may span so many times its rows and columns with values."""
ROW_CELLS = 50
"""A row costs as much memory as so many cells, however narrow it is."""
Rows = dict[int, dict[int, Any]]
"""The values that a sheet has, by row and column. Both count from 1."""


def read(path: Path, hints: Hints) -> Opened:
    check_exists(path)
    return read_content(path, path.read_bytes(), hints)


def read_content(path: Path, content: bytes, hints: Hints) -> Opened:
    """`path` names the file, or the archive, that the workbook came from."""
    from hidec.io.xlsx.workbook import opened

    with opened(path, content) as book:
        name = _choose_sheet(path, book, hints)
        merged: list[tuple[int, int, int, int]] = []
        rows = dict(book.rows(name, merged))
    if not rows:
        raise DataError(f"{path} is empty")
    last, first_rows = max(rows), _first_rows(rows)
    place, _ = find_header(_as_texts(first_rows), hints)
    rows = {number: row for number, row in rows.items() if number > place}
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
        book_part=book.part,
        sheet_part=book.sheets[name].part,
        header_row=place + 1,
        width=width,
        free_column=1 + max([width, *(right for _, _, right, bottom in merged if bottom > place)]),
        plain_styles=frozenset(n for n, x in enumerate(book.number_formats) if x is None),
    )
    origin = [f"sheet {name!r}"] if len(book.sheets) > 1 else []
    origin += [f"header in row {place + 1}"] if place else []
    table = Table(path, _texts(header), unit="row", sheet=name, source=source)
    table = replace(table, origin=", ".join(origin), caption=_as_texts(first_rows[:place]))
    return table, lambda: enumerate(body, place + 2)


def _choose_sheet(path: Path, book: "Workbook", hints: Hints) -> str:
    """The one that is asked for, or the first visible one with the most known column names."""
    if hints.sheet is not None:
        for name in book.sheets:
            if header_key(name) == header_key(hints.sheet):
                return name
        raise DataError(f"{path} has no sheet {hints.sheet!r}, only: {listing(book.sheets, 20)}")

    def merit(name: str) -> tuple[bool, bool, bool, int]:
        top = _as_texts(_first_rows(dict(itertools.islice(book.rows(name, []), HEADER_ROWS))))
        is_filled = any(map(any, top))
        is_likely = bool(hints.likely_sheet and re.search(hints.likely_sheet, name, re.I))
        known_names = is_filled and find_header(top, hints)[1]
        return is_filled, book.sheets[name].is_visible, is_likely, known_names

    return max(book.sheets, key=merit)


def _first_rows(rows: Rows) -> list[dict[int, Any]]:
    return [rows.get(number, {}) for number in range(1, min(max(rows, default=0), HEADER_ROWS) + 1)]


def _as_texts(rows: list[dict[int, Any]]) -> list[list[str]]:
    return [_texts(_dense(row, max(row, default=0))) for row in rows]


def _dense(row: dict[int, Any], width: int) -> list[Any]:
    return list(map(row.get, range(1, width + 1)))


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
