"""CSV and TSV."""

import codecs
import csv
import io
import itertools
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from hidec.errors import DataError
from hidec.files import read_lines
from hidec.tables.cells import spreadsheet_cell
from hidec.tables.table import HEADER_ROWS, Hints, Opened, Record, Table, find_header


def read(path: Path, hints: Hints, tabs: bool) -> Opened:
    csv.field_size_limit(2**31 - 1)
    lines = list(itertools.islice(read_lines(path), HEADER_ROWS))
    if not any(map(str.strip, lines)):
        raise DataError(f"{path} is empty")
    trials = {x: _trial(lines, x, hints) for x in ("\t,;|" if tabs else ",;\t|")}
    delimiter = max(trials, key=lambda x: trials[x][0])
    skipped = trials[delimiter][1]
    _, header = next(_rows(path, delimiter, skipped))
    width = len(header)

    def records() -> Iterator[Record]:
        gap: list[Record] = []
        for line, row in itertools.islice(_rows(path, delimiter, skipped), 1, None):
            if any(cell.strip() for cell in row[width:]):
                raise DataError(
                    f"{path}, line {line}: {len(row)} cells under {width} columns;"
                    f" put quotes around a cell that holds {delimiter!r}"
                )
            if row:
                yield from gap
                gap.clear()
                yield line, (row + [""] * width)[:width]
            elif width == 1:  # an empty line is then an empty cell, unless it ends the file
                gap.append((line, [""]))

    origin = f"header on line {skipped + 1}" if skipped else ""
    return Table(path, header, origin=origin, delimiter=delimiter), records


def _trial(lines: list[str], delimiter: str, hints: Hints) -> tuple[tuple[int, ...], int]:
    """How well a delimiter suits the first lines, and how many then stand above the header."""
    rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in lines]
    place, landmarks = find_header(rows, hints)
    width = len(rows[place])
    return (landmarks, sum(len(row) == width > 1 for row in rows[place:]), width), place


def _rows(path: Path, delimiter: str, skipped: int) -> Iterator[Record]:
    lines = itertools.islice(read_lines(path), skipped, None)
    header = next(lines)
    spaced = f"{delimiter} " in header  # typed as `text, labels`
    reader = csv.reader(
        itertools.chain([header], lines), delimiter=delimiter, skipinitialspace=spaced, strict=True
    )
    start = skipped + 1
    try:
        for row in reader:
            yield start, row
            start = skipped + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{path}, line {start}: a quote is not closed or doubled ({error})"
        ) from None


def write(stretches: Iterable[Table], file: IO[bytes], tabs: bool) -> None:
    is_ascii = True
    with tempfile.TemporaryFile() as body:
        for number, table in enumerate(stretches):
            buffer, rows = io.StringIO(), table.rows if number else [table.header, *table.rows]
            delimiter = "\t" if tabs else table.delimiter.replace("\t", ",")
            csv.writer(buffer, delimiter=delimiter).writerows(
                map(spreadsheet_cell, r) for r in rows
            )
            is_ascii &= buffer.getvalue().isascii()
            body.write(buffer.getvalue().encode(errors="backslashreplace"))
        if not is_ascii:
            file.write(codecs.BOM_UTF8)  # or Excel does not take it for UTF-8
        body.seek(0)
        shutil.copyfileobj(body, file)
