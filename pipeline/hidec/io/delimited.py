"""CSV, TSV and lists of lines."""

import codecs
import csv
import io
import itertools
import operator
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, NamedTuple

from hidec.core.errors import DataError
from hidec.io.cells import flattened, spreadsheet_cell, unguarded
from hidec.io.table import HEADER_ROWS, Hints, Opened, Record, Table, find_header
from hidec.io.text_file import TextFile

_QUOTED = re.compile('"(?:[^"]++|"")*+"')
_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t|\s]*', re.IGNORECASE)
"""Excel's way to name the delimiter, on the first line."""
_AS_COMMAS = str.maketrans(";\t|", ",,,")
_TALLEST_ROW = 2000
"""In lines, while the header is looked for."""


class Dialect(NamedTuple):
    delimiter: str
    skipped: int
    """Lines above the header."""
    known_titles: int
    is_spaced: bool
    """Whether it is typed as `text, labels`."""
    is_declared: bool


def read_table_or_list(file: TextFile, hints: Hints) -> Opened:
    """Excel's "Unicode text" has tabs. With neither those nor a header, each line is a text."""
    dialect = _dialect(file, hints, tabs=True)
    tabbed = ["\t" in "".join(row) for row in _first_rows(file)]
    has_header = dialect.is_declared or dialect.known_titles > bool(dialect.skipped)
    if has_header or 2 * sum(tabbed) > len(tabbed):
        return read(file, hints, tabs=True)

    def records() -> Iterator[Record]:
        return ((n, [line.rstrip("\r\n")]) for n, line in enumerate(file.lines(), 1))

    return Table(file.path, ["text"], origin="one text a line"), records


def read(file: TextFile, hints: Hints, tabs: bool) -> Opened:
    dialect = _dialect(file, hints, tabs)
    delimiter, skipped = dialect.delimiter, dialect.skipped
    is_bare = delimiter == "\t" and _is_one_row_a_line(file, skipped)
    rows = partial(_bare_rows, file, skipped) if is_bare else partial(_rows, file, dialect)
    _, header = next(rows())
    width = len(header)

    def records() -> Iterator[Record]:
        gap: list[Record] = []
        for line, row in itertools.islice(rows(), 1, None):
            if any(cell.strip() for cell in row[width:]):
                raise DataError(
                    f"{file.path}, line {line}: {len(row)} cells under {width} columns;"
                    f" put quotes around a cell that holds {delimiter!r}"
                )
            if row:
                yield from gap
                gap.clear()
                yield line, [*map(unguarded, row), *[""] * width][:width]
            elif width == 1:  # an empty line is then an empty cell, unless it ends the file
                gap.append((line, [""]))

    origin = f"header on line {skipped + 1}" if skipped else ""
    return Table(file.path, header, origin=origin, delimiter=delimiter), records


def first_lines(file: TextFile) -> list[str]:
    lines = list(itertools.islice(file.lines(), HEADER_ROWS))
    if not any(map(str.strip, lines)):
        raise DataError(f"{file.path} is empty")
    return lines


def _first_rows(file: TextFile) -> Iterator[list[str]]:
    """Each as its lines, for a quoted cell may hold line breaks. The delimiter is not known yet,
    so any may border such a cell. A line with a stray quote is a row of its own."""
    lines = file.lines()
    for _ in range(HEADER_ROWS):
        lines, ahead = itertools.tee(lines)
        alike = (line.translate(_AS_COMMAS) for line in itertools.islice(ahead, _TALLEST_ROW))
        reader = csv.reader(alike, skipinitialspace=True, strict=True)
        try:
            next(reader)
        except StopIteration:
            return
        except csv.Error:
            yield [next(lines)]
        else:
            yield list(itertools.islice(lines, reader.line_num))


def _dialect(file: TextFile, hints: Hints, tabs: bool) -> Dialect:
    """With the delimiter that shows the most known titles, and then the most rows of one width."""
    csv.field_size_limit(2**31 - 1)
    declared = _DECLARATION.fullmatch(first_lines(file)[0])
    top, merits = list(_first_rows(file))[bool(declared) :], {}
    if not any(row[0].strip() for row in top):
        raise DataError(f"{file.path} is empty")
    for delimiter in declared[1] if declared else "\t,;|" if tabs else ",;\t|":
        rows = [next(csv.reader(x, delimiter=delimiter, skipinitialspace=True)) for x in top]
        place, known_titles = find_header(rows, hints)
        width = len(rows[place])
        even = sum(len(row) == width > 1 for row in rows[place:])
        skipped = bool(declared) + sum(map(len, top[:place]))
        is_spaced = f"{delimiter} " in _QUOTED.sub("", "".join(top[place]))
        dialect = Dialect(delimiter, skipped, known_titles, is_spaced, bool(declared))
        merits[dialect] = known_titles, even, width
    return max(merits, key=merits.__getitem__)


def _is_one_row_a_line(file: TextFile, skipped: int) -> bool:
    """Many programs write TSV without quoting, so a cell may well start with a quote."""
    lines = itertools.islice(file.lines(), skipped, None)
    tabs = {line.count("\t") for line in lines if line.strip()}
    return len(tabs) == 1 and 0 not in tabs


def _bare_rows(file: TextFile, skipped: int) -> Iterator[Record]:
    for number, line in itertools.islice(enumerate(file.lines(), 1), skipped, None):
        yield number, tabbed_cells(line)


def tabbed_cells(line: str) -> list[str]:
    """Quotes are text, unless they enclose a whole cell."""
    cells = line.rstrip("\r\n").split("\t") if line.strip("\r\n") else []
    return [x[1:-1].replace('""', '"') if _QUOTED.fullmatch(x) else x for x in cells]


def _rows(file: TextFile, dialect: Dialect) -> Iterator[Record]:
    lines = itertools.islice(file.lines(), skipped := dialect.skipped, None)
    reader = csv.reader(
        lines, delimiter=dialect.delimiter, skipinitialspace=dialect.is_spaced, strict=True
    )
    start = skipped + 1
    try:
        for row in reader:
            yield start, row
            start = skipped + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{file.path}, line {start}: a quote is not closed or doubled ({error})"
        ) from None


def write(chunks: Iterable[Table], file: IO[bytes], tabs: bool) -> int:
    """Gives the number of cells that got an apostrophe."""
    is_ascii, escaped = True, 0
    with tempfile.TemporaryFile() as body:
        for number, table in enumerate(chunks):
            buffer, rows = io.StringIO(), table.rows if number else [table.header, *table.rows]
            delimiter = "\t" if tabs else table.delimiter if table.delimiter in ";|" else ","
            writer = csv.writer(buffer, delimiter=delimiter)
            for row in rows:
                texts = list(map(flattened, row))
                writer.writerow(cells := list(map(spreadsheet_cell, texts)))
                escaped += sum(map(operator.ne, texts, cells))
            is_ascii &= buffer.getvalue().isascii()
            body.write(buffer.getvalue().encode(errors="backslashreplace"))
        if not is_ascii:
            file.write(codecs.BOM_UTF8)  # or Excel does not take it for UTF-8
        body.seek(0)
        shutil.copyfileobj(body, file)
    return escaped
