"""A table in memory, and what the readers of all formats share."""

import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from hidec.core.errors import DataError, listing
from hidec.io.cells import ABSENT, as_text, value_of
from hidec.io.xlsx.package import Source

HEADER_ROWS = 50
"""How far down a header is looked for."""
FREE_CELLS = 5_000_000
"""Any table may have this many cells, however small its file is."""
FENCE = re.compile(r"\s*(```|~~~)[-`~\w\s]*")
"""A line that opens or closes a Markdown code block."""
_COMMENT = re.compile(r"\s*(#+|//)\s+\S")
Record = tuple[int, list[Any]]
"""A row's number in its file, and its cells."""


class Hints(NamedTuple):
    """What helps to find the table in a file."""

    is_header: Callable[[str], object] = "text".__eq__
    """Whether a cell, as its `header_key`, is a column name that a header is likely to hold."""
    named: Collection[str] = ()
    """Column names that the user has asked for."""
    sheet: str | None = None
    likely_sheet: str | None = None
    """A pattern for the name of a sheet to prefer."""
    encoding: str | None = None
    """A text file's encoding."""
    code_page: str | None = None
    """The encoding to use if a text file is not Unicode."""
    may_lack_header: bool = True
    """Whether it is a table of texts, whose columns can be named if the first line is a row."""

    def knows(self, cell: str) -> bool:
        """Whether it is a column name that was asked for, or a usual one."""
        key = header_key(cell)
        return bool(key) and (key in map(header_key, self.named) or bool(self.is_header(key)))


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[list[Any]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    unit: str = "line"
    """What the rows' numbers count."""
    origin: str = ""
    """What was chosen in reading it, such as the encoding or the sheet."""
    lists_labels: bool = False
    """Whether its format says that the names in a label cell are several labels, and no path."""
    delimiter: str = ","
    sheet: str | None = None
    schema: Any = None
    """For Parquet, an Arrow table that has the columns' types."""
    source: Source | None = field(default=None, repr=False)
    """The workbook that it was read from."""
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)
    """By a column's name, the values of its drop-down list in a new workbook."""
    encoding: str | None = None
    """The one with which a text file was read."""
    caption: Sequence[Sequence[str]] = field(default=(), repr=False)
    """The rows above the header."""

    @property
    def places(self) -> list[str]:
        """How to name each row to the user."""
        return [f"{self.unit} {number}" for number in self.numbers]

    def holding(self, records: Sequence[Record]) -> "Table":
        """This table with those rows. A JSON row is filled up with the keys that came later."""
        rows = [row + [ABSENT] * (len(self.header) - len(row)) for _, row in records]
        return replace(self, rows=rows, numbers=[n for n, _ in records])

    def has(self, name: str) -> bool:
        return header_key(name) in map(header_key, self.header)

    def columns(self, name: str) -> list[list[Any]]:
        """The values of each column of that name, in any case, with None for an absent cell."""
        places = [
            n for n, header in enumerate(self.header) if header_key(header) == header_key(name)
        ]
        if not places:
            raise DataError(f"{self.path} has no column {name!r}; {self.listed_columns()}")
        return [[value_of(row[place]) for row in self.rows] for place in places]

    def column(self, name: str) -> list[Any]:
        if len(found := self.columns(name)) > 1:
            raise DataError(f"{self.path} has {len(found)} columns named {name!r}; rename them")
        return found[0]

    def strings(self, name: str, joins_tokens: bool = False) -> list[str]:
        """A column of single values, as text."""
        strings = []
        for place, cell in zip(self.places, self.column(name), strict=True):
            if joins_tokens and isinstance(cell, list) and all(isinstance(x, str) for x in cell):
                cell = " ".join(cell)
            if isinstance(cell, list | dict):
                kind = "a string" + ", or a list of strings" * joins_tokens
                raise DataError(f"{self.path}, {place}: {name!r} must be {kind}")
            strings.append(as_text(cell))
        return strings

    def repeats_header(self, row: Sequence[Any]) -> bool:
        """This happens where files were joined end to end, perhaps with their byte order marks."""
        return all(
            as_text(value_of(cell)).lstrip("\N{BYTE ORDER MARK}") == header
            for cell, header in zip(row, self.header, strict=True)
        )

    def listed_columns(self) -> str:
        return f"its columns are: {listing((header[:60] for header in self.header if header), 40)}"

    def without(self, headers: Collection[str]) -> "Table":
        kept = [n for n, header in enumerate(self.header) if header not in headers]
        header, *rows = ([row[n] for n in kept] for row in [self.header, *self.rows])
        return replace(self, header=header, rows=rows)

    def with_columns(self, columns: Mapping[str, Sequence[Any]]) -> "Table":
        """A new column whose name is taken gets a number."""
        rows = [[*row, *new] for row, *new in zip(self.rows, *columns.values(), strict=True)]
        new = distinct([*self.header, *columns], header_key)[len(self.header) :]
        return replace(self, header=[*self.header, *new], rows=rows)


Opened = tuple[Table, Callable[[], Iterator[Record]]]
"""A table without its rows, and a way to go through them."""


def header_key(header: str) -> str:
    return " ".join(header.split()).casefold()


def distinct(headers: Sequence[str], key: Callable[[str], str] = str) -> list[str]:
    """A name that repeats becomes `name (2)`."""
    taken, result = set(map(key, headers)), dict[str, str]()
    numbers = defaultdict[str, Iterator[int]](lambda: itertools.count(2))
    for header in headers:
        if key(header) in result:
            numbered = (f"{header} ({number})" for number in numbers[key(header)])
            header = next(x for x in numbered if key(x) not in taken and key(x) not in result)
        result[key(header)] = header
    return list(result.values())


def is_remark(row: Sequence[str]) -> bool:
    """Whether a row above the header is a comment or a Markdown fence. `#,text` is neither."""
    first = row[0] if row else ""
    is_alone = not any(row[1:])
    return bool(
        _COMMENT.match(first) or (is_alone and (first[:1] == "#" or FENCE.fullmatch(first)))
    )


def find_header(rows: Sequence[Sequence[str]], hints: Hints) -> tuple[int, int]:
    """The header's place among a file's first rows, and how many known column names it holds.
    Without any, it is the first row that is about as full as most, which a caption is not."""
    named = set(map(header_key, hints.named))
    filled = [[key for key in map(header_key, row) if key] for row in rows]
    remarks = list(map(is_remark, rows))
    sizes = [len(row) for row, remark in zip(filled, remarks, strict=True) if row and not remark]
    usual, merits, above = statistics.median_high(sizes or [0]), [], 0
    for row, remark in zip(filled, remarks, strict=True):
        found = {key for key in row if key in named or hints.is_header(key)}
        # Right below a row that is as full, a lone "Label" or "Text" is a value.
        may_head = len(row) > above or len(found) == len(row) > 1 or found & named
        is_full = 2 * len(row) > usual
        merits.append((len(found) if may_head else 0, is_full and not remark, is_full))
        if found or not remark:
            above = max(above, len(row)) if row else 0
    place = merits.index(max(merits))
    return place, merits[place][0]
