"""A taxonomy file as columns, and what each one's cells look like."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hidec.core.errors import DataError, listing
from hidec.core.taxonomy import SEPARATOR, Steps, Taxonomy
from hidec.ingest.guess.label_columns import label_columns
from hidec.ingest.guess.marks import suggest_separator
from hidec.ingest.guess.survey import survey
from hidec.ingest.notation import Notation, tidy
from hidec.ingest.taxonomies.codes import are_codes
from hidec.io.cells import as_text, flattened, value_of
from hidec.io.table import Table

_FLOAT = re.compile(r"\d+\.0")
_INDENTATION = re.compile(r"(\s*)((?:[-–—*+•]+\s+)*)")


@dataclass(frozen=True, eq=False)
class Column:
    header: str
    """Empty if it has none."""
    cells: Sequence[Any]
    places: Sequence[str]
    """How to name each row to the user."""
    number: int = 1

    def __str__(self) -> str:
        return repr(self.header) if self.header else f"column {self.number}"

    def at(self, rows: Sequence[int]) -> "Column":
        cells, places = [self.cells[n] for n in rows], [self.places[n] for n in rows]
        return replace(self, cells=cells, places=places)

    @cached_property
    def texts(self) -> list[str]:
        return list(map(text_of, self.cells))

    @cached_property
    def filled(self) -> list[str]:
        return list(filter(None, self.texts))

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.filled)

    @cached_property
    def ids(self) -> list[str]:
        """Without footnote marks, or the `.0` that a spreadsheet gives to every whole number."""
        ids = [re.sub(r"(?<=\d) ?[*†‡]+$", "", text) for text in self.texts]
        if all(_FLOAT.fullmatch(key) for key in ids if key[:1].isdecimal()):
            ids = [key[:-2] if _FLOAT.fullmatch(key) else key for key in ids]
        return ids if len({*ids}) == len({*self.texts}) else self.texts

    @cached_property
    def names(self) -> list[str]:
        """Without the bullets or dashes that indent them."""
        return [_INDENTATION.sub("", text, count=1) for text in self.texts]

    @cached_property
    def depths(self) -> list[int]:
        """From indentation. A bullet counts as two spaces, and one space more or less is a slip."""
        depths, open_indents = [], list[int]()
        for found in filter(None, map(_INDENTATION.match, map(flattened, self.cells))):
            indent = len(found[1].expandtabs()) + 2 * len("".join(found[2].split()))
            open_indents = [*(x for x in open_indents if x < indent - 1), indent]
            depths.append(len(open_indents))
        return depths

    @cached_property
    def holds_codes(self) -> bool:
        return are_codes(self.filled)

    @property
    def is_key(self) -> bool:
        """Whether it tells the rows apart, allowing for a few gaps and repeats."""
        return len(self.distinct) > 0.8 * len(self.filled) and 2 * len(self.filled) > len(
            self.cells
        )

    @cached_property
    def parse(self) -> Callable[[Any], list[Steps]]:
        return path_parser(self.cells)

    @cached_property
    def holds_paths(self) -> bool:
        """Rather than names, a few of which may hold a separator, as `Motors > 75 kW` does."""
        if 4 * sum(SEPARATOR in text for text in self.filled) >= len(self.filled) > 0:
            return True
        paths = []
        for cell in self.cells:
            with suppress(DataError):  # the reader names a faulty cell, with its row
                paths += self.parse(cell)
        deep = [path for path in paths if len(path) > 1]
        return 4 * len(deep) >= len(paths) > 0 or not {*paths}.isdisjoint(x[:-1] for x in deep)


def first(columns: Iterable[Column]) -> Column | None:
    return next(iter(columns), None)


def text_of(cell: Any) -> str:
    value = cell if isinstance(cell, str) else value_of(cell)
    return tidy(flattened(value) if isinstance(value, list | dict) else as_text(value))


def sources(shape: str, **roles: Column | Sequence[Column] | None) -> str:
    """A shape and its columns, in words. A file's only column goes without saying."""
    columns = {role: [x] if isinstance(x, Column) else x for role, x in roles.items() if x}
    if [column.header for own in columns.values() for column in own] == [""]:
        return shape
    parts = (f"{role} from {listing(own)}" for role, own in columns.items())
    return f"{shape} ({'; '.join(parts)})"


def columns_of(
    header: Sequence[str], rows: Sequence[Sequence[Any]], places: Sequence[str]
) -> list[Column]:
    """Short rows are filled up. A column with neither a header nor a cell is left out."""
    columns = (
        Column(name.strip(), [row[n] if n < len(row) else "" for row in rows], places, n + 1)
        for n, name in enumerate(header)
    )
    return [column for column in columns if column.header or any(map(text_of, column.cells))]


def path_parser(
    cells: Sequence[Any], known: Taxonomy | None = None
) -> Callable[[Any], list[Steps]]:
    """From a cell to its paths, in the notation that these cells use."""
    return suggest_separator(cells, Notation(known=known)).paths


def columns_of_labels(columns: Sequence[Column]) -> tuple[list[Column], list[Column]]:
    """Those of paths, and those of levels, that a table of labelled rows would be read from."""
    named = {column.header: column for column in columns if column.header}
    rows = list(map(list, zip(*(column.cells for column in named.values()), strict=True)))
    table = Table(Path(), list(named), rows, list(range(len(rows))))
    try:
        found = label_columns(table, survey(table), of_texts=False)
    except DataError:
        return [], []
    return [named[x] for x in found.labels], [named[x] for x in found.levels]
