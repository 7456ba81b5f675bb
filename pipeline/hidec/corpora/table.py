"""Users' tables, JSONL or CSV, read and written with every cell as it was typed. Both work a
stretch of rows at a time, so a file need not fit in memory."""

import codecs
import csv
import io
import itertools
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hidec.errors import DataError, listing
from hidec.files import COMPRESSORS, read_lines, replacing

FORMATS = (".jsonl", ".csv", ".tsv")
PATH_JOINER = " | "
Record = tuple[int, list[Any]]
"""The line on which a row starts, and its cells."""
HEADER_ROWS = 50
"""How far down a header is looked for."""
ABSENT = object()
"""The cell of a JSONL row that lacks the key."""


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[list[Any]]
    lines: list[int]
    """Where each row starts in the file."""
    delimiter: str = ","

    def has(self, name: str) -> bool:
        return name in map(_key, self.header)

    def column(self, name: str) -> list[Any]:
        """The column of this name, whatever its case, with None for an absent cell."""
        places = [place for place, title in enumerate(self.header) if _key(title) == name]
        if len(places) != 1:
            raise DataError(
                f"{self.path} needs one column named {name!r}; its columns are:"
                f" {listing(self.header, 20)}"
            )
        return [None if row[places[0]] is ABSENT else row[places[0]] for row in self.rows]

    def strings(self, name: str) -> list[str]:
        """A column of single values, as text."""
        cells = self.column(name)
        for line, cell in zip(self.lines, cells, strict=True):
            if isinstance(cell, list | dict):
                raise DataError(f"{self.path}, line {line}: {name!r} must be a string")
        # JSON can spell half of a surrogate pair, which no encoding can hold.
        return ["" if c is None else str(c).encode(errors="replace").decode() for c in cells]

    def check_free(self, *names: str) -> None:
        if taken := [name for name in names if self.has(name)]:
            raise DataError(f"{self.path} already has a column {taken[0]!r}; rename or remove it")

    def with_columns(self, columns: Mapping[str, Sequence[Any]]) -> "Table":
        rows = [[*row, *new] for row, *new in zip(self.rows, *columns.values(), strict=True)]
        return replace(self, header=[*self.header, *columns], rows=rows)


def format_of(path: Path) -> str:
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSORS else path
    if plain.suffix.lower() not in FORMATS:
        raise DataError(f"the name {path} must end in one of {', '.join(FORMATS)}")
    return plain.suffix.lower()


class TableFile:
    """A table on disk. Opening it reads it through once, so a faulty row is named at the start."""

    def __init__(self, path: Path, landmark: str = "text") -> None:
        """`landmark` is a column that it must have, which shows the delimiter and the header."""
        self.path, self.delimiter, self._is_jsonl = path, ",", format_of(path) == ".jsonl"
        if not any(map(str.strip, read_lines(path))):
            raise DataError(f"{path} is empty")
        if self._is_jsonl:
            self.header = list({key: None for _, row in _objects(path) for key in row})
        else:
            self.delimiter, self._skipped = _find_header(path, landmark)
            _, self.header = next(_csv_rows(path, self.delimiter, self._skipped))
        self.size = sum(1 for _ in self._records())

    def stretches(self, size: int) -> Iterator[Table]:
        """At least one, though it may have no rows."""
        records = self._records()
        for _ in range(0, max(self.size, 1), size):
            stretch = list(itertools.islice(records, size))
            rows, lines = [row for _, row in stretch], [line for line, _ in stretch]
            yield Table(self.path, self.header, rows, lines, self.delimiter)

    def _records(self) -> Iterator[Record]:
        if self._is_jsonl:
            for line, record in _objects(self.path):
                yield line, [record.get(key, ABSENT) for key in self.header]
            return
        width, rows = len(self.header), _csv_rows(self.path, self.delimiter, self._skipped)
        for line, row in itertools.islice(rows, 1, None):
            if any(cell.strip() for cell in row[width:]):
                raise DataError(
                    f"{self.path}, line {line}: {len(row)} cells under {width} columns;"
                    f" put quotes around a cell that holds {self.delimiter!r}"
                )
            yield line, (row + [""] * width)[:width]


def read_table(path: Path, landmark: str = "text") -> Table:
    file = TableFile(path, landmark)
    return next(file.stretches(file.size + 1))


def _key(title: str) -> str:
    return title.strip().casefold()


def _objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except json.JSONDecodeError as error:
            raise DataError(f"{path}, line {number}: not JSON ({error.msg})") from None
        if not isinstance(record, dict):
            raise DataError(f"{path}, line {number}: each line must be a JSON object")
        yield number, record


def _find_header(path: Path, landmark: str) -> tuple[str, int]:
    """The delimiter, and the number of lines above the header."""
    csv.field_size_limit(2**31 - 1)
    lines = list(itertools.islice(read_lines(path), HEADER_ROWS))
    for number, line in enumerate(lines):
        for delimiter in "\t,;|" if format_of(path) == ".tsv" else ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if landmark in map(_key, cells):
                return delimiter, number
    first = next(filter(None, map(str.strip, lines)), "")[:200]
    raise DataError(f"{path} needs a column named {landmark!r}; its first line is: {first}")


def _csv_rows(path: Path, delimiter: str, skipped: int) -> Iterator[Record]:
    lines = itertools.islice(read_lines(path), skipped, None)
    header = next(lines)
    spaced = f"{delimiter} " in header  # typed as `text, labels`
    reader = csv.reader(
        itertools.chain([header], lines), delimiter=delimiter, skipinitialspace=spaced, strict=True
    )
    start = skipped + 1
    try:
        for row in reader:
            if row:
                yield start, row
            start = skipped + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{path}, line {start}: a quote is not closed or doubled ({error})"
        ) from None


def write_table(stretches: Iterable[Table], path: Path) -> None:
    is_jsonl, is_ascii = format_of(path) == ".jsonl", True
    compressor = COMPRESSORS.get(path.suffix.lower())
    with replacing(path) as draft, tempfile.TemporaryFile(dir=draft.parent) as body:
        for number, table in enumerate(stretches):
            text = _jsonl(table) if is_jsonl else _csv(table, format_of(path), header=not number)
            is_ascii &= text.isascii()
            body.write(text.encode(errors="backslashreplace"))
        body.seek(0)
        with compressor.open(draft, "wb") if compressor else draft.open("wb") as file:
            if not (is_jsonl or is_ascii):
                file.write(codecs.BOM_UTF8)  # or Excel does not take it for UTF-8
            shutil.copyfileobj(body, file)


def _jsonl(table: Table) -> str:
    if len(set(table.header)) < len(table.header):
        raise DataError(f"{table.path} repeats a column name, which JSONL cannot hold")
    pairs = (zip(table.header, row, strict=True) for row in table.rows)
    records = ({key: cell for key, cell in row if cell is not ABSENT} for row in pairs)
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _csv(table: Table, kind: str, header: bool) -> str:
    buffer, rows = io.StringIO(), [table.header, *table.rows] if header else table.rows
    delimiter = "\t" if kind == ".tsv" else table.delimiter.replace("\t", ",")
    csv.writer(buffer, delimiter=delimiter).writerows(map(spreadsheet_cell, row) for row in rows)
    return buffer.getvalue()


def spreadsheet_cell(value: Any) -> str:
    """As text that a spreadsheet will not run: what could be a formula gets an apostrophe."""
    if value is None or value is ABSENT:
        return ""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = PATH_JOINER.join(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    number = re.fullmatch(r"[-+][\d.,]*([eE][-+]?\d+)?%?", text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and not number else text
