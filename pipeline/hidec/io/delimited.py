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
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from hidec.core.errors import DataError, counted
from hidec.io import fasttext, headerless
from hidec.io.cells import flattened, spreadsheet_cell, unguarded
from hidec.io.dialect import QUOTED, Dialect, sniff
from hidec.io.table import FENCE, Hints, Opened, Record, Table
from hidec.io.text_file import TextFile

SAMPLE_CELLS = 3000
"""So many are enough to tell a header from a first row."""


def read_csv(file: TextFile, hints: Hints) -> Opened:
    return _read(file, hints, sniff(file, hints, prefers_tabs=False))


def read_tsv(file: TextFile, hints: Hints) -> Opened:
    if fasttext.is_fasttext(file, hints):
        return fasttext.read(file)
    return _read(file, hints, sniff(file, hints, prefers_tabs=True))


def read_txt(file: TextFile, hints: Hints) -> Opened:
    """Excel's "Unicode text" has tabs. With neither those nor a header, each line is a text."""
    if fasttext.is_fasttext(file, hints):
        return fasttext.read(file)
    if (dialect := sniff(file, hints, prefers_tabs=True)).is_plainly_a_table:
        return _read(file, hints, dialect)

    def records() -> Iterator[Record]:
        return ((n, [line.rstrip("\r\n")]) for n, line in enumerate(file.lines(), 1))

    return Table(file.path, ["text"], origin="one text a line"), records


def _read(file: TextFile, hints: Hints, dialect: Dialect) -> Opened:
    rows = partial(_rows, file, dialect)
    top = (row for _, row in rows() if row)
    if not (first := next(top, None)):
        raise DataError(f"{file.path} is empty")
    sample = [first, *itertools.islice(top, SAMPLE_CELLS // len(first))]
    base = Table(file.path, [], delimiter=dialect.delimiter, caption=dialect.caption)
    if hints.may_lack_header and (header := headerless.made_up_header(sample, hints)):
        is_spaced = dialect.delimiter == "\t" and headerless.has_spaced_labels(header, sample)
        origin = "no header" + ", and spaces between the labels" * is_spaced
        table = replace(base, header=header, origin=origin, lists_labels=is_spaced)
        return table, lambda: _without_header(table, rows(skipped=dialect.above_rows))
    origin = f"header on line {dialect.skipped + 1}" if dialect.skipped else ""
    # R gives its column of row numbers no cell in the header.
    are_numbered = (len(x) == len(first) + 1 and x[0].isdecimal() and x[-1] for x in sample[1:])
    may_lack_cell = hints.may_lack_header and hints.knows(first[0]) and len(sample) > 2
    header = [""] * (may_lack_cell and all(are_numbered)) + [*map(unguarded, first)]
    table = replace(base, header=header, origin=origin)
    return table, lambda: _below_header(table, itertools.islice(rows(), 1, None))


def _below_header(table: Table, rows: Iterator[Record]) -> Iterator[Record]:
    width, gap = len(table.header), list[Record]()
    for line, row in rows:
        if any(cell.strip() for cell in row[width:]):
            raise DataError(
                f"{table.path}, line {line}: {len(row)} cells under {counted(width, 'column')};"
                f" put quotes around a cell that holds {table.delimiter!r}"
            )
        if row:
            yield from gap
            gap.clear()
            yield line, [*map(unguarded, row), *[""] * width][:width]
        elif width == 1:  # an empty line is then an empty cell, unless it ends the file
            gap.append((line, [""]))


def _without_header(table: Table, rows: Iterator[Record]) -> Iterator[Record]:
    """A short row is an error, as nothing tells which of its cells is missing."""
    for line, row in rows:
        if not "".join(row).strip():
            continue
        if len(row) != len(table.header):
            raise DataError(
                f"{table.path}, line {line}: {counted(len(row), 'cell')}, but the first line has"
                f" {len(table.header)} ({', '.join(table.header)}); put quotes around a cell that"
                f" holds {table.delimiter!r}"
            )
        cells = [*map(unguarded, row)]
        yield line, [*cells[:-2], cells[-2].split(), cells[-1]] if table.lists_labels else cells


def _rows(file: TextFile, dialect: Dialect, skipped: int | None = None) -> Iterator[Record]:
    """From the header on. In a Markdown code block, they end at its closing fence."""
    skipped = dialect.skipped if skipped is None else skipped
    lines = itertools.islice(file.lines(), skipped, None)
    if dialect.is_unquoted:
        rows: Iterator[Record] = enumerate(map(tabbed_cells, lines), skipped + 1)
    else:
        rows = _quoted_rows(file.path, lines, skipped + 1, dialect)
    yield from _within_fence(file.path, rows) if dialect.is_fenced else rows


def _within_fence(path: Path, rows: Iterator[Record]) -> Iterator[Record]:
    def is_fence(record: Record) -> bool:
        return bool(FENCE.fullmatch("".join(record[1])))

    yield from itertools.takewhile(lambda record: not is_fence(record), rows)
    if second := next(filter(is_fence, rows), None):
        raise DataError(f"{path}, line {second[0]}: a second code block; keep one table a file")


def tabbed_cells(line: str) -> list[str]:
    """Quotes are text, unless they enclose a whole cell."""
    cells = line.rstrip("\r\n").split("\t") if line.strip("\r\n") else []
    return [x[1:-1].replace('""', '"') if QUOTED.fullmatch(x) else x for x in cells]


def _quoted_rows(path: Path, lines: Iterator[str], line: int, dialect: Dialect) -> Iterator[Record]:
    """Where a program writes no quotes, two inch marks can pair up and enclose the rows between
    them. That is valid CSV, so it is refused only if most multi-line cells look like rows: a file
    that has ordinary ones was written with care."""
    reader = csv.reader(
        lines,
        delimiter=dialect.delimiter,
        quotechar=dialect.quote,
        skipinitialspace=dialect.is_spaced,
        strict=True,
    )
    offset, suspects, ordinary = line, list[str](), 0
    try:
        for row in reader:
            yield line, row
            start, line = line, offset + reader.line_num
            if line - start > 1 and _encloses_rows(row, dialect):
                suspects.append(f"lines {start} to {line - 1}")
            elif line - start > 1:
                ordinary += 1
    except csv.Error as error:
        raise DataError(
            f"{path}, line {line}: a quote is not closed or doubled ({error})"
        ) from None
    if len(suspects) > ordinary:
        raise DataError(
            f"{path}, {suspects[0]}: quotes make one cell of lines that look like rows; remove the"
            " stray quote, or if it is one cell, save the table as xlsx or JSONL"
        )


def _encloses_rows(row: list[str], dialect: Dialect) -> bool:
    """Whether each line of a multi-line cell would fill the columns with similar values."""
    place = next(n for n, cell in enumerate(row) if "\n" in cell or "\r" in cell)
    delimiter = dialect.delimiter + " " * dialect.is_spaced
    lines = [line.split(delimiter) for line in re.split("\r\n?|\n", row[place])]
    lines[0], lines[-1] = row[:place] + lines[0], lines[-1] + row[place + 1 :]
    if dialect.width < 2 or any(len(line) != dialect.width for line in lines):
        return False
    for column, cells in enumerate(zip(*lines, strict=True)):
        # The first line holds real cells up to the quote, and the last line after it.
        real = _start(cells[0] if column <= place else cells[-1])
        if 2 * sum(_start(cell) == real for cell in cells) <= len(cells):
            return False
    return True


def _start(cell: str) -> tuple[bool, bool, bool]:
    """After a comma in prose come a space and a small letter, which a value seldom starts with."""
    return cell[:1].isspace(), cell[:1].isdigit(), cell[:1].islower()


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
