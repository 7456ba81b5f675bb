"""Saves decisions into the workbook that a review resumed, so that the comments, colours and sheets
that a person has added to it stay."""

import io
from pathlib import Path

import openpyxl

from hidec.core.errors import DataError
from hidec.io.table import Table
from hidec.io.xlsx.writing import cell_of, stored_text

NEW = 0
"""The number of a row that the workbook does not have yet."""


def write_over(table: Table, resumed: Table, target: Path) -> None:
    """`table` starts with the columns of `resumed`, and its rows have their numbers there."""
    assert resumed.source and resumed.sheet
    book, top = (
        openpyxl.load_workbook(io.BytesIO(resumed.source.content)),
        resumed.source.header_row,
    )
    if resumed.sheet not in book:
        raise DataError(f"{resumed.path} is a Strict Open XML workbook; save it as a plain one")
    sheet, rows = book[resumed.sheet], dict(zip(resumed.numbers, resumed.rows, strict=True))
    for column, header in enumerate(table.header[len(resumed.header) :], len(resumed.header) + 1):
        sheet.cell(top, column, stored_text(header, "the header")).data_type = "s"
    for number, row in rows.items():
        for column, value in enumerate(row, 1):
            # openpyxl unescapes a text such as _x000D_, and does not escape it again.
            if isinstance(value, str) and sheet.cell(number, column).data_type == "s":
                sheet.cell(number, column, stored_text(value, f"row {number}")).data_type = "s"
    for number in sorted(rows.keys() - set(table.numbers), reverse=True):
        sheet.delete_rows(number)
    for number, row in zip(table.numbers, table.rows, strict=True):
        if number == NEW:
            sheet.append([cell_of(sheet, value, "a new row") for value in row])
    book.save(target)
