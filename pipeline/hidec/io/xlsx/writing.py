"""A new workbook, with the table on its only visible sheet."""

import datetime
import errno
import io
import math
import os
from collections.abc import Iterable
from contextlib import ExitStack, closing
from decimal import Decimal
from itertools import zip_longest
from typing import IO, Any
from zipfile import ZipFile

from hidec.core.errors import DataError
from hidec.io.cells import Formatted, as_text, flattened
from hidec.io.table import Table
from hidec.io.xlsx.package import EXACT_DIGITS, LONGEST_CELL, MOST_COLUMNS, MOST_ROWS, spelt

FIRST_YEAR = 1900
"""Excel shows an earlier date as ####."""
_AS_TYPED = "@"
"""The number format under which an entry such as `=A` or `01.10` stays text."""
_SHEET_END = b"</worksheet>"


def write(chunks: Iterable[Table], file: IO[bytes]) -> None:
    """openpyxl writes each sheet to a temporary file through lxml. On a full disk, lxml raises an
    error of its own, or none at all for the last few thousand bytes. Both become an `OSError`."""
    from lxml.etree import SerialisationError

    packed = io.BytesIO()  # openpyxl leaves an archive that fails open, to complain later
    try:
        _write_book(chunks, packed)
    except SerialisationError as error:
        code = getattr(errno, str(error).removeprefix("IO_"), errno.EIO)
        raise OSError(code, os.strerror(code)) from error
    with ZipFile(packed) as archive:
        for name in (x for x in archive.namelist() if x.startswith("xl/worksheets/sheet")):
            with archive.open(name) as sheet:
                sheet.seek(-len(_SHEET_END), os.SEEK_END)
                if sheet.read() != _SHEET_END:
                    raise OSError(errno.ENOSPC, "No space left in the temporary folder")
    file.write(packed.getbuffer())


def _write_book(chunks: Iterable[Table], file: IO[bytes]) -> None:
    import openpyxl

    book, written = openpyxl.Workbook(write_only=True), 1
    with ExitStack() as on_failure:
        for table in chunks:
            if len(table.header) > MOST_COLUMNS:
                raise DataError(f"a sheet holds {MOST_COLUMNS:,} columns; write CSV or Parquet")
            if not book.worksheets:
                sheet = book.create_sheet(table.sheet)
                on_failure.callback(sheet.close)
                _write_header(sheet, table)
                _add_drop_downs(sheet, table)
            if (written := written + len(table.rows)) > MOST_ROWS:
                raise DataError(f"a sheet holds {MOST_ROWS:,} rows; write CSV or Parquet")
            for where, row in zip(table.places, table.rows, strict=True):
                cells = zip(table.header, row, strict=True)
                sheet.append(
                    [cell_of(sheet, x, where, header in table.choices) for header, x in cells]
                )
        on_failure.pop_all()
    book.save(file)


def _write_header(sheet: Any, table: Table) -> None:
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    sheet.freeze_panes = "A2"
    for number, (header, width) in enumerate(zip(table.header, widths(table), strict=True), 1):
        column = sheet.column_dimensions[get_column_letter(number)]
        column.width = width
        if header in table.choices:
            column.number_format = _AS_TYPED
    cells = [cell_of(sheet, header, "the header") for header in table.header]
    for cell in filter(None, cells):
        cell.font = Font(b=True)
    sheet.append(cells)


def _add_drop_downs(sheet: Any, table: Table) -> None:
    """A list within the rule holds 255 characters, so the values stand on a hidden sheet."""
    from openpyxl.utils import get_column_letter, quote_sheetname
    from openpyxl.worksheet.datavalidation import DataValidation

    if not (choices := {header: values for header, values in table.choices.items() if values}):
        return
    hidden = sheet.parent.create_sheet("choices")
    hidden.sheet_state = "hidden"
    with closing(hidden):
        for row in zip_longest(*choices.values()):
            hidden.append([cell_of(hidden, value, "a drop-down list") for value in row])
    for number, (header, values) in enumerate(choices.items(), 1):
        source, target = map(get_column_letter, (number, table.header.index(header) + 1))
        rule = DataValidation(
            "list",
            formula1=f"{quote_sheetname(hidden.title)}!${source}$1:${source}${len(values)}",
            sqref=f"{target}2:{target}{MOST_ROWS}",
            allow_blank=True,
            showErrorMessage=False,  # so that other values may be typed
        )
        sheet.data_validations.append(rule)


def widths(table: Table) -> list[int]:
    """Of the columns, in characters. Excel's drop-down list is only as wide as its column."""

    def longest(cells: Iterable[Any], at_most: int) -> int:
        return min(max((len(flattened(cell)) for cell in cells), default=0), at_most)

    return [
        3 + max(longest([header, *cells], 60), longest(table.choices.get(header, ()), 150))
        for header, *cells in zip(table.header, *table.rows[:200], strict=True)
    ]


def stored_text(cell: Any, where: str) -> str:
    if len(text := spelt(as_text(flattened(cell)))) > LONGEST_CELL:
        raise DataError(f"{where}: Excel cuts a cell at {LONGEST_CELL:,} characters; write CSV")
    return text


def cell_of(sheet: Any, content: Any, where: str, has_choices: bool = False) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if isinstance(content, Formatted) and not _is_early(content.value):
        cell = WriteOnlyCell(sheet, content.value)
        cell.number_format = content.pattern
        return cell
    if _is_native(content):
        return content
    if not (text := stored_text(content, where)):
        return None
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # whatever it starts with
    if has_choices:
        cell.number_format = _AS_TYPED
    return cell


def _is_early(value: Any) -> bool:
    return isinstance(value, datetime.date) and value.year < FIRST_YEAR


def _is_native(value: Any) -> bool:
    """Whether Excel holds it without loss."""
    if isinstance(value, datetime.date | datetime.time):
        return not (getattr(value, "tzinfo", None) or _is_early(value))
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= EXACT_DIGITS
    return isinstance(value, float) and math.isfinite(value)
