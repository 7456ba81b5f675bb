"""Tables in which a person has decided on labels: those of `hidec suggest` and `hidec review`."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hidec.core.errors import DataError, counted
from hidec.io.cells import flattened
from hidec.io.columns import cells_of
from hidec.io.table import Table, header_key

PREDICTED = "predicted"
CORRECTION = "correction"
"""The column that the person fills in."""
ACCEPT = "ok"
"""In that column, it says that the prediction is right."""
LABELS, REVIEWED_AT = "labels", "reviewed_at"
"""The columns that a review adds."""
FORMER, CHOICES = "old labels", "choices"
"""Those of the rows whose node was split."""


def decided_column(table: Table) -> str | None:
    """Each command adds its columns on the right, so the last one has the latest decisions."""
    found = [_last(table, LABELS)] * table.has(REVIEWED_AT) + [_corrections(table)]
    filled = [x for x in found if x and any(flattened(y).strip() for y in table.columns(x)[-1])]
    return max(filled, key=table.header.index, default=None)


def label_cells(table: Table, name: str) -> list[list[Any]]:
    """The cells of each column with this name, in which `ok` stands for the row's prediction."""
    if not _is_corrections(table, name):
        return cells_of(table, name)
    pairs = zip(table.column(name), table.column(_last(table, PREDICTED)), strict=True)
    return [[guess if _word(typed) == ACCEPT else typed for typed, guess in pairs]]


def tally(table: Table, names: list[str]) -> str | None:
    """What the person decided, if these label columns are their corrections."""
    if not any(_is_corrections(table, name) for name in names):
        return None
    words = list(map(_word, table.column(name := _corrections(table))))
    accepted, empty = words.count(ACCEPT), words.count("")
    return (
        f"{counted(accepted, 'prediction')} accepted, {len(words) - accepted - empty:,} corrected,"
        f" and {empty:,} left out as {name!r} is empty"
    )


def _word(typed: Any) -> str:
    """`OK.` is `ok`, and so are the wide letters of an East Asian keyboard."""
    word = unicodedata.normalize("NFKC", flattened(typed)).strip().casefold()
    return ACCEPT if word.rstrip(".!") == ACCEPT else word


def answer_columns(table: Table) -> list[str]:
    return [x for x in table.header if _is_named(x, PREDICTED) or _is_named(x, CORRECTION)]


def unchecked_columns(table: Table) -> list[str]:
    """A model's guesses that wait for a person must never be taken for the labels."""
    return answer_columns(table) if _corrections(table) else []


@contextmanager
def explaining_empty_corrections(table: Table) -> Iterator[None]:
    """Around the search for another column of labels."""
    try:
        yield
    except DataError:
        if not (name := _corrections(table)):
            raise
        raise DataError(
            f"{table.path}: the column {name!r} is empty; fill in the right path, or {ACCEPT!r}"
            " where the prediction is right"
        ) from None


def still_open(table: Table) -> tuple[Table, int]:
    """A table of `hidec suggest` without the column `correction`, and without the rows in which
    that is filled in; and the number of those."""
    if not (name := _corrections(table)):
        return table, 0
    rows = zip(table.numbers, table.rows, table.column(name), strict=True)
    records = [(number, row) for number, row, typed in rows if not flattened(typed).strip()]
    return table.holding(records).without([name]), len(table.rows) - len(records)


def _corrections(table: Table) -> str:
    return _last(table, PREDICTED) and _last(table, CORRECTION)


def _is_corrections(table: Table, name: str) -> bool:
    return bool(own := _corrections(table)) and header_key(own) == header_key(name)


def _last(table: Table, name: str) -> str:
    return next((header for header in reversed(table.header) if _is_named(header, name)), "")


def _is_named(header: str, name: str) -> bool:
    """A new column whose header is taken gets a number."""
    return bool(re.fullmatch(rf"{name}( \(\d+\))?", header_key(header)))
