"""Tables in which a person has decided on labels: those of `hidec suggest` and `hidec review`."""

import re
import unicodedata
from dataclasses import replace

from hidec.core.errors import DataError, counted
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.ingest.clues import is_filled
from hidec.io.cells import flattened
from hidec.io.table import Table, title_key

PREDICTED = "predicted"
CORRECTION = "correction"
"""The title of the column that the person fills in."""
ACCEPT = "ok"
"""In that column, it says that the prediction is right."""
LABELS, REVIEWED_AT = "labels", "reviewed_at"
"""The columns that a review adds."""
FORMER, CHOICES = "old labels", "choices"
"""Those of the rows whose node was split."""


def decided_column(table: Table) -> str | None:
    """Each command adds its columns on the right, so the last one has the latest decisions."""
    found = [_last(table, LABELS)] if table.has(REVIEWED_AT) else []
    if _last(table, PREDICTED):
        found.append(_last(table, CORRECTION))
    filled = [title for title in found if title and is_filled(table, title)]
    return max(filled, key=table.header.index, default=None)


def as_decided(table: Table, given: Layout) -> tuple[Table, Layout]:
    """The table and columns to read the decisions from, unless the user has named others."""
    title, named = decided_column(table), given.labels + given.levels
    if not title or [*map(title_key, named)] not in ([], [title_key(title)]):
        return table, given
    given = given.model_copy(update={"labels": [title], "levels": []})
    return (_with_accepted(table, title) if title == _last(table, CORRECTION) else table), given


def check_not_unchecked(table: Table, found: Layout | None, given: Layout) -> None:
    """A model's guesses may be the only column of paths, and so be found as the labels. `found` is
    None if no column was."""
    title, guesses = _last(table, CORRECTION), _last(table, PREDICTED)
    if title and guesses and not given.labels and (not found or found.labels == [guesses]):
        raise DataError(
            f"{table.path}: the column {title!r} is empty; fill in the right path, or {ACCEPT!r}"
            " where the prediction is right"
        )


def _with_accepted(table: Table, title: str) -> Table:
    """Without the column of guesses, which could be taken for the text."""
    guess, own = (table.header.index(x) for x in (_last(table, PREDICTED), title))
    typed = [_plainly(flattened(row[own])) for row in table.rows]
    rows = [
        [*row[:own], row[guess], *row[own + 1 :]] if word == ACCEPT else row
        for row, word in zip(table.rows, typed, strict=True)
    ]
    accepted, empty = typed.count(ACCEPT), typed.count("")
    log.info(
        f"{table.path}: {counted(accepted, 'prediction')} accepted,"
        f" {len(typed) - accepted - empty:,} corrected,"
        f" and {empty:,} left out as {title!r} is empty"
    )
    header, *rows = ([*row[:guess], *row[guess + 1 :]] for row in (table.header, *rows))
    return replace(table, header=header, rows=rows)


def _plainly(typed: str) -> str:
    """`OK.` is `ok`, and so are the wide letters of an East Asian keyboard."""
    word = unicodedata.normalize("NFKC", typed).strip().casefold()
    return ACCEPT if word.rstrip(".!") == ACCEPT else word


def still_open(table: Table) -> tuple[Table, int]:
    """A table of `hidec suggest` without the column `correction`, and without the rows in which
    that is filled in; and the number of those."""
    if not (_last(table, PREDICTED) and (title := _last(table, CORRECTION))):
        return table, 0
    own = table.header.index(title)
    records = [
        (number, [*row[:own], *row[own + 1 :]])
        for number, row in zip(table.numbers, table.rows, strict=True)
        if not flattened(row[own]).strip()
    ]
    narrower = replace(table, header=[*table.header[:own], *table.header[own + 1 :]])
    return narrower.holding(records), len(table.rows) - len(records)


def is_answer_column(title: str) -> bool:
    return _is_titled(title, PREDICTED) or _is_titled(title, CORRECTION)


def _last(table: Table, name: str) -> str:
    return next((title for title in reversed(table.header) if _is_titled(title, name)), "")


def _is_titled(title: str, name: str) -> bool:
    """A new column whose title is taken gets a number."""
    return bool(re.fullmatch(rf"{name}( \(\d+\))?", title_key(title)))
