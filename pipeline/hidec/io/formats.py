"""A table on disk, in the format that its name asks for."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from hidec.core.errors import DataError
from hidec.io import delimited, headerless, objects, parquet
from hidec.io.atomic import replacing
from hidec.io.files import COMPRESSORS, check_unpacked
from hidec.io.table import Hints, Opened, Record, Table
from hidec.io.text_file import TextFile
from hidec.io.xlsx import reading, writing

LONGEST_CELL = 10_000_000
SPLIT_SUFFIXES = (".train", ".valid", ".val", ".dev", ".test")
"""fastText's users end a text file's name in its split."""


class Format(NamedTuple):
    read: Callable[[Any, Hints], Opened]
    """Takes a `TextFile`, or else the path."""
    write: Callable[[Iterable[Table], IO[bytes]], None]
    is_text: bool = True
    """Only text may be compressed."""


def _read_tsv(file: TextFile, hints: Hints) -> Opened:
    return headerless.read(file, hints) or delimited.read(file, hints, tabs=True)


def _read_txt(file: TextFile, hints: Hints) -> Opened:
    return headerless.read(file, hints) or delimited.read_table_or_list(file, hints)


_WRITE_TABS = partial(delimited.write, tabs=True)
FORMATS = {
    ".csv": Format(partial(delimited.read, tabs=False), partial(delimited.write, tabs=False)),
    ".tsv": Format(_read_tsv, _WRITE_TABS),
    ".txt": Format(_read_txt, _WRITE_TABS),
    ".jsonl": Format(objects.read, objects.write_lines),
    ".json": Format(objects.read, objects.write_array),
    ".parquet": Format(parquet.read, parquet.write, is_text=False),
    ".xlsx": Format(reading.read, writing.write, is_text=False),
}


def suffix_of(path: Path) -> str:
    """The one before a compressor's."""
    suffix = (path.with_suffix("") if path.suffix.lower() in COMPRESSORS else path).suffix.lower()
    return ".txt" if suffix in SPLIT_SUFFIXES else suffix


def is_table(path: Path) -> bool:
    return path.is_file() and suffix_of(path) in FORMATS


def format_of(path: Path) -> Format:
    if suffix_of(path) in (".xls", ".xlsm", ".xlsb", ".ods", ".numbers"):
        raise DataError(f"{path}: of the spreadsheets' formats, hidec knows .xlsx; save it as that")
    if not (found := FORMATS.get(suffix_of(path))):
        raise DataError(f"the name {path} must end in one of {', '.join(FORMATS)}")
    if path.suffix.lower() in COMPRESSORS and not found.is_text:
        raise DataError(f"{path}: this format is compressed already; leave {path.suffix} off")
    return found


def _open(path: Path, hints: Hints) -> Opened:
    if not (found := format_of(path)).is_text:
        return found.read(path, hints)
    head, records = found.read(file := TextFile(path, hints.encoding), hints)
    origin = "; ".join(filter(None, [f"read as {file.encoding}", head.origin]))
    return replace(head, origin=origin), records


class TableFile:
    """Opening it reads it through once, so a faulty row is named at the start."""

    def __init__(self, path: Path, hints: Hints) -> None:
        self._head, self._records = _open(path, hints)
        self.size = sum(1 for _ in _within_limits(self._head, self._records()))

    def chunks(self, size: int) -> Iterator[Table]:
        """At least one, though it may have no rows."""
        records = self._records()
        for _ in range(0, max(self.size, 1), size):
            yield self._head.holding(list(itertools.islice(records, size)))


def read_table(path: Path, hints: Hints | None = None) -> Table:
    head, records = _open(path, hints or Hints())
    return head.holding(list(_within_limits(head, records())))


def _within_limits(head: Table, records: Iterator[Record]) -> Iterator[Record]:
    total = 0
    for number, row in records:
        lengths = [len(cell) for cell in row if isinstance(cell, str)]
        check_unpacked(head.path, total := total + sum(lengths))  # cells may share a stored text
        if max(lengths, default=0) > LONGEST_CELL:
            raise DataError(
                f"{head.path}, {head.unit} {number}: a cell has over {LONGEST_CELL:,} characters"
            )
        yield number, row


def write_table(chunks: Iterable[Table], path: Path) -> None:
    write, compressor = format_of(path).write, COMPRESSORS.get(path.suffix.lower())
    with (
        replacing(path) as draft,
        compressor.open(draft, "wb") if compressor else draft.open("wb") as file,
    ):
        write(chunks, file)


def write_back(chunks: Iterator[Table], path: Path) -> None:
    """All the rows of a file, with new columns. A workbook keeps everything else that it holds."""
    first = next(chunks)
    chunks = itertools.chain([first], chunks)
    if first.source and suffix_of(path) == ".xlsx":
        from hidec.io.xlsx import extending

        with replacing(path) as draft:
            extending.write(chunks, first.source, draft)
    elif path.resolve() == first.path.resolve() and not first.is_whole_file:
        raise DataError(
            f"{path} would lose its form of lines, or whatever stands above its header;"
            " choose another name"
        )
    else:
        write_table(chunks, path)
