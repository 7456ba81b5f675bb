"""A new workbook of one sheet."""

import datetime
import math
from collections.abc import Iterable
from contextlib import ExitStack
from decimal import Decimal
from typing import IO, Any

from hidec.core.errors import DataError
from hidec.io.cells import Formatted, as_text, flattened
from hidec.io.table import Table
from hidec.io.xlsx.package import EXACT_DIGITS, LONGEST_CELL, MOST_ROWS, spelt

FIRST_YEAR = 1900
"""Excel shows an earlier date as ####."""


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
                for column, width in enumerate(widths(table), 1):
                    sheet.column_dimensions[get_column_letter(column)].width = width
                sheet.append([_cell(sheet, x, "the header", Font(b=True)) for x in table.header])
            if (written := written + len(table.rows)) > MOST_ROWS:
                raise DataError(f"a sheet holds {MOST_ROWS:,} rows; write CSV or Parquet")
            for where, row in zip(table.places, table.rows, strict=True):
                sheet.append([_cell(sheet, cell, where) for cell in row])
        on_failure.pop_all()
    book.save(file)


def widths(table: Table) -> list[int]:
    """Of the columns, in characters."""
    columns = zip(table.header, *table.rows[:200], strict=True)
    return [min(max(len(flattened(cell)) for cell in column), 60) + 3 for column in columns]


def stored_text(cell: Any, where: str) -> str:
    if len(text := spelt(as_text(flattened(cell)))) > LONGEST_CELL:
        raise DataError(f"{where}: Excel cuts a cell at {LONGEST_CELL:,} characters; write CSV")
    return text


def _cell(sheet: Any, content: Any, where: str, font: Any = None) -> Any:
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
    if font:
        cell.font = font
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
