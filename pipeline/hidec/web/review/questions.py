"""What the page asks: each distinct text once, with the rest of its row and the guesses."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.progress import Report
from hidec.core.taxonomy import Taxonomy
from hidec.ingest.corrections import CHOICES, FORMER
from hidec.ingest.plain import Labelled, check_readable, texts_of
from hidec.io.cells import flattened
from hidec.io.table import Table, title_key
from hidec.models.trained import TrainedModel
from hidec.web.review.decisions import Decisions, key_of
from hidec.web.review.guesses import Guess, choices_first, guesses_of

MOST_OPEN = 2_000
"""The page gets all its rows at once, so that it never waits. Nobody decides more at a sitting."""
LONGEST_CONTEXT = 300
_ANSWER_TITLE = re.compile(r"((predicted|confidence)(_\w+)?|best_guess|correction)( \(\d+\))?")

T = TypeVar("T")


@dataclass(frozen=True)
class Question:
    key: str
    text: str
    context: list[tuple[str, str]]
    """The titles and cells of the row's other columns."""
    guesses: list[Guess]
    present: list[str]
    """The paths that the row has now, where those are in doubt."""


def in_order(
    model: TrainedModel, table: Table, columns: Layout, decisions: Decisions
) -> list[Question]:
    texts = texts_of(table, columns)
    if not (filled := [row for row, text in enumerate(texts) if text.strip()]):
        raise DataError(f"{table.path} has no row with a text")
    rows = _for_one_sitting(((texts[row], row) for row in filled), decisions)
    guesses = guesses_of(model, [texts[row] for row in rows.values()])
    if table.has(FORMER) and table.has(CHOICES):
        cells = table.strings(CHOICES)
        pairs = zip(rows.values(), guesses, strict=True)
        guesses = [choices_first(model.taxonomy, cells[row], own) for row, own in pairs]
    return [
        Question(key, texts[row], _context(table, row, columns), own, [])
        for (key, row), own in zip(rows.items(), guesses, strict=True)
    ]


def by_doubt(
    tree: Taxonomy, labelled: Labelled, decisions: Decisions, report: Report
) -> list[Question]:
    """Test rows are left alone: correcting just those that a model disputes would flatter it."""
    from hidec.web.review.mislabelled import suspects  # it imports the training code

    table, columns, rows = labelled
    check_readable(rows)
    numbers = [n for n, row in enumerate(rows) if row.is_usable and row.split != "test"]
    if not numbers:
        raise DataError(f"{table.path} has no labelled row that is not marked test")
    judged = [rows[number] for number in numbers]
    found = ((judged[suspect.row].text, suspect) for suspect in suspects(judged, tree, report))
    return [
        Question(key, judged[row].text, _context(table, numbers[row], columns), guesses, present)
        for key, (row, _, present, guesses) in _for_one_sitting(found, decisions).items()
    ]


def _for_one_sitting(items: Iterable[tuple[str, T]], decisions: Decisions) -> dict[str, T]:
    """By key, the first item of each text. Decided ones stay, so that they can be undone."""
    chosen: dict[str, T] = {}
    undecided = 0
    for text, item in items:
        if (key := key_of(text)) not in chosen:
            if (undecided := undecided + (not decisions.paths(key))) > MOST_OPEN:
                log.info(f"the page holds the next {MOST_OPEN:,} rows; run this again for more")
                break
            chosen[key] = item
    return chosen


def _context(table: Table, row: int, columns: Layout) -> list[tuple[str, str]]:
    shown = set(map(title_key, columns.text + columns.labels + columns.levels))
    return [
        (title, value if len(value) <= LONGEST_CONTEXT else f"{value[:LONGEST_CONTEXT]}…")
        for title, value in zip(table.header, map(flattened, table.rows[row]), strict=True)
        if value.strip() and title_key(title) not in shown and not _ANSWER_TITLE.fullmatch(title)
    ]
