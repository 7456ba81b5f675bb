"""A table in memory, and what the readers of all formats share."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from hidec.errors import DataError, listing
from hidec.tables.cells import as_text, value_of

HEADER_ROWS = 50
"""How far down a header is looked for."""
Record = tuple[int, list[Any]]
"""A row's number in its file, and its cells."""


class Hints(NamedTuple):
    """What helps to find the table in a file."""

    landmarks: Collection[str] = ("text",)
    """Titles that the header may hold."""
    sheet: str | None = None


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[list[Any]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    unit: str = "line"
    """What the rows' numbers count."""
    origin: str = ""
    """Where in the file it stands, if that was a choice."""
    delimiter: str = ","
    sheet: str | None = None
    schema: Any = None
    """Parquet's types of the columns."""

    @property
    def places(self) -> list[str]:
        """How to name each row to the user."""
        return [f"{self.unit} {number}" for number in self.numbers]

    def holding(self, records: Sequence[Record]) -> "Table":
        return replace(self, rows=[row for _, row in records], numbers=[n for n, _ in records])

    def has(self, name: str) -> bool:
        return title_key(name) in map(title_key, self.header)

    def column(self, name: str) -> list[Any]:
        """The values under this title, whatever its case, with None for an absent cell."""
        places = [n for n, title in enumerate(self.header) if title_key(title) == title_key(name)]
        if len(places) != 1:
            raise DataError(f"{self.path} needs one column named {name!r}; {self.listed_columns()}")
        return [value_of(row[places[0]]) for row in self.rows]

    def strings(self, name: str) -> list[str]:
        """A column of single values, as text."""
        cells = self.column(name)
        for number, cell in zip(self.numbers, cells, strict=True):
            if isinstance(cell, list | dict):
                raise DataError(f"{self.path}, {self.unit} {number}: {name!r} must be a string")
        return list(map(as_text, cells))

    def listed_columns(self) -> str:
        return f"its columns are: {listing((title[:60] for title in self.header if title), 40)}"

    def with_columns(self, columns: Mapping[str, Sequence[Any]]) -> "Table":
        if taken := [name for name in columns if self.has(name)]:
            raise DataError(f"{self.path} already has a column {taken[0]!r}; rename or remove it")
        rows = [[*row, *new] for row, *new in zip(self.rows, *columns.values(), strict=True)]
        return replace(self, header=[*self.header, *columns], rows=rows)


Opened = tuple[Table, Callable[[], Iterator[Record]]]
"""A table without its rows, and a way to go through them."""


def title_key(title: str) -> str:
    return " ".join(title.split()).casefold()


def find_header(rows: Sequence[Sequence[str]], hints: Hints) -> tuple[int, int]:
    """Its place among a file's first rows, and how many landmarks it holds. Without any, it is the
    first row that is about as full as the fullest, which a title above it is not."""
    landmarks = set(map(title_key, hints.landmarks))
    titles = [[key for key in map(title_key, row) if key] for row in rows]
    fullest = max(map(len, titles))
    merits = [(len(landmarks.intersection(row)), 2 * len(row) > fullest) for row in titles]
    place = merits.index(max(merits))
    return place, merits[place][0]
