"""A table on disk, in the format that its name asks for."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from hidec.core.errors import DataError, counted
from hidec.core.logs import log
from hidec.io import delimited, objects, parquet
from hidec.io.files import COMPRESSORS, MOST_GROWTH, allowance, check_unpacked, size_of
from hidec.io.table import FREE_CELLS, Hints, Opened, Record, Table
from hidec.io.text_file import TextFile
from hidec.io.xlsx import reading, writing

LONGEST_CELL = 10_000_000
SPREADSHEETS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers")
"""Those that hidec does not read."""
SPLIT_SUFFIXES = (".train", ".valid", ".val", ".dev", ".test")
"""fastText's users end a text file's name in its split."""


class Format(NamedTuple):
    read: Callable[[Any, Hints], Opened]
    """Takes a `TextFile`, or else the path."""
    write: Callable[[Iterable[Table], IO[bytes]], int | None]
    """Gives the number of cells that got an apostrophe, if the format needs any."""
    is_text: bool = True
    """Only text may be compressed."""


_WRITE_TABS = partial(delimited.write, tabs=True)
FORMATS = {
    ".csv": Format(delimited.read_csv, partial(delimited.write, tabs=False)),
    ".tsv": Format(delimited.read_tsv, _WRITE_TABS),
    ".txt": Format(delimited.read_txt, _WRITE_TABS),
    ".jsonl": Format(objects.read, objects.write_lines),
    ".json": Format(objects.read, objects.write_array),
    ".parquet": Format(parquet.read, parquet.write, is_text=False),
    ".xlsx": Format(reading.read, writing.write, is_text=False),
}


def suffix_of(path: Path) -> str:
    """The one that tells the format: `.csv` for `a.csv.gz`, `.parquet` for a folder of parts."""
    if parquet.parts_in(path):
        return ".parquet"
    suffix = (path.with_suffix("") if path.suffix.lower() in COMPRESSORS else path).suffix.lower()
    return ".txt" if suffix in SPLIT_SUFFIXES else suffix


def is_table(path: Path) -> bool:
    return (path.is_file() and suffix_of(path) in FORMATS) or bool(parquet.parts_in(path))


def format_of(path: Path) -> Format:
    if suffix_of(path) in SPREADSHEETS:
        raise DataError(f"{path}: of the spreadsheets' formats, hidec knows .xlsx; save it as that")
    if not (found := FORMATS.get(suffix_of(path))):
        raise DataError(f"the name {path} must end in one of {', '.join(FORMATS)}")
    if path.suffix.lower() in COMPRESSORS and not found.is_text:
        raise DataError(f"{path}: this format is compressed already; leave {path.suffix} off")
    return found


def _open(path: Path, hints: Hints, streamed: bool, file: TextFile | None = None) -> Opened:
    if path.is_dir():
        return parquet.read(path, hints)
    if not (found := format_of(path)).is_text:
        return found.read(path, hints)
    file = file or TextFile(path, hints.encoding, hints.code_page, streamed)
    head, records = found.read(file, hints)
    origin = "; ".join(filter(None, [file.origin, head.origin]))
    return replace(head, origin=origin, encoding=file.encoding), records


class TableFile:
    """A table that is read in chunks. A first pass counts and checks the rows, so that a faulty
    one is named before any output is written."""

    def __init__(self, path: Path, hints: Hints) -> None:
        self._head, self._records = _open(path, hints, streamed=True)
        self.size = sum(1 for _ in _within_limits(self._head, self._records()))

    def chunks(self, size: int) -> Iterator[Table]:
        """There is always one, though it may have no rows."""
        records = self._records()
        for _ in range(0, max(self.size, 1), size):
            yield self._head.holding(list(itertools.islice(records, size)))


def read_table(path: Path, hints: Hints | None = None, file: TextFile | None = None) -> Table:
    """`file` is its text, if that has been read already."""
    head, records = _open(path, hints or Hints(), streamed=False, file=file)
    return head.holding(list(_within_limits(head, records())))


def _within_limits(head: Table, records: Iterator[Record]) -> Iterator[Record]:
    most_cells = max(FREE_CELLS, MOST_GROWTH * size_of(head.path))
    characters, most_characters = 0, allowance(head.path)
    for rows, (number, row) in enumerate(records, 1):
        if rows * len(row) > most_cells:  # a short row is filled up, and each gap takes memory
            raise DataError(
                f"{head.path} has at least {rows:,} rows of {len(row):,} columns, with next to"
                " nothing in them; keep only the columns that you need"
            )
        lengths = [len(cell) for cell in row if isinstance(cell, str)]
        if (characters := characters + sum(lengths)) > most_characters:
            check_unpacked(head.path, characters)  # many cells may share one stored text
        if max(lengths, default=0) > LONGEST_CELL:
            raise DataError(
                f"{head.path}, {head.unit} {number}: a cell has over {LONGEST_CELL:,} characters"
            )
        yield number, row


def write_table(chunks: Iterable[Table], path: Path) -> int:
    """Gives the number of cells that got an apostrophe. Commands write to a draft of `Outputs`."""
    write, compressor = format_of(path).write, COMPRESSORS.get(path.suffix.lower())
    with compressor.open(path, "wb") if compressor else path.open("wb") as file:
        return write(chunks, file) or 0


def write_back(chunks: Iterator[Table], path: Path) -> int:
    """All the rows of a file, with new columns. A workbook keeps everything else that it holds."""
    first = next(chunks)
    chunks = itertools.chain([first], chunks)
    if not (first.source and is_workbook(path)):
        return write_table(chunks, path)
    from hidec.io.xlsx import extending

    extending.write(chunks, first.source, path)
    return 0


def is_workbook(path: Path) -> bool:
    return suffix_of(path) == ".xlsx"


def report_escaped(cells: int, path: Path) -> None:
    if cells:
        log.warning(
            f"note: in {path}, {counted(cells, 'cell')} got a leading apostrophe, so that a"
            " spreadsheet runs none as a formula. xlsx, Parquet, JSON and JSONL keep cells as they"
            " are"
        )
