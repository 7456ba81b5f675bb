"""Users' tables, JSONL or CSV, read and written with every cell as it was typed."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hidec.errors import DataError, listing
from hidec.files import COMPRESSORS, read_text, replacing

FORMATS = (".jsonl", ".csv", ".tsv")
PATH_JOINER = " | "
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


def read_table(path: Path, landmark: str = "text") -> Table:
    """`landmark` is a column that the table must have: it shows the delimiter and the header."""
    kind, text = format_of(path), read_text(path)
    if not text.strip():
        raise DataError(f"{path} is empty")
    return _read_jsonl(path, text) if kind == ".jsonl" else _read_csv(path, text, landmark)


def _key(title: str) -> str:
    return title.strip().casefold()


def _read_jsonl(path: Path, text: str) -> Table:
    records = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            records[number] = json.loads(line)
        except json.JSONDecodeError as error:
            raise DataError(f"{path}, line {number}: not JSON ({error.msg})") from None
        if not isinstance(records[number], dict):
            raise DataError(f"{path}, line {number}: each line must be a JSON object")
    header = list(dict.fromkeys(key for record in records.values() for key in record))
    rows = [[record.get(key, ABSENT) for key in header] for record in records.values()]
    return Table(path, header, rows, list(records))


def _read_csv(path: Path, text: str, landmark: str) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    delimiter, skipped = _find_header(path, text, landmark)
    (_, header), *records = _records(path, text, delimiter, skipped)
    for line, row in records:
        if any(cell.strip() for cell in row[len(header) :]):
            raise DataError(
                f"{path}, line {line}: {len(row)} cells under {len(header)} columns;"
                f" put quotes around a cell that holds {delimiter!r}"
            )
    rows = [(row + [""] * len(header))[: len(header)] for _, row in records]
    return Table(path, header, rows, [line for line, _ in records], delimiter)


def _find_header(path: Path, text: str, landmark: str) -> tuple[str, int]:
    """The delimiter, and the number of lines above the header."""
    lines = list(itertools.islice(io.StringIO(text, newline=None), HEADER_ROWS))
    for number, line in enumerate(lines):
        for delimiter in "\t,;|" if format_of(path) == ".tsv" else ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if landmark in map(_key, cells):
                return delimiter, number
    first = next(filter(None, map(str.strip, lines)), "")[:200]
    raise DataError(f"{path} needs a column named {landmark!r}; its first line is: {first}")


def _records(
    path: Path, text: str, delimiter: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline="").readlines()[skipped:]
    spaced = f"{delimiter} " in lines[0]  # a header typed as `text, labels`
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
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


def write_table(table: Table, path: Path) -> None:
    kind = format_of(path)
    if kind == ".jsonl":
        if len(set(table.header)) < len(table.header):
            raise DataError(f"{table.path} repeats a column name, which JSONL cannot hold")
        pairs = (zip(table.header, row, strict=True) for row in table.rows)
        records = ({key: cell for key, cell in row if cell is not ABSENT} for row in pairs)
        text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    else:
        buffer = io.StringIO()
        delimiter = "\t" if kind == ".tsv" else table.delimiter.replace("\t", ",")
        writer = csv.writer(buffer, delimiter=delimiter)
        writer.writerows(map(spreadsheet_cell, row) for row in (table.header, *table.rows))
        text = buffer.getvalue()
        if not text.isascii():
            text = "\N{BYTE ORDER MARK}" + text  # or Excel does not take it for UTF-8
    data = text.encode(errors="backslashreplace")
    compressor = COMPRESSORS.get(path.suffix.lower())
    with replacing(path) as draft:
        draft.write_bytes(compressor.compress(data) if compressor else data)


def spreadsheet_cell(value: Any) -> str:
    """As text that a spreadsheet will not run: what could be a formula gets an apostrophe."""
    if value is None or value is ABSENT:
        return ""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = PATH_JOINER.join(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    number = re.fullmatch(r"[-+][\d.,]*([eE][-+]?\d+)?%?", text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and not number else text
