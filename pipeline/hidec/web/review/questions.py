"""What the page asks: each distinct text once, with the rest of its row and the guesses."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.progress import Report
from hidec.core.taxonomy import Steps, Taxonomy
from hidec.ingest.decisions import CHOICES, FORMER
from hidec.ingest.notation import Notation, attempt
from hidec.ingest.rows import check_readable
from hidec.ingest.sources import Dataset
from hidec.io.cells import flattened
from hidec.io.columns import texts_of
from hidec.io.table import Table, header_key
from hidec.models.trained import TrainedModel
from hidec.predict.guesses import MOST_GUESSES, Guess, guesses_of
from hidec.web.review.decisions import Decisions, key_of

MOST_UNDECIDED = 2_000
"""The page loads all its rows at once, so that it never waits. This bounds that load."""
LONGEST_CONTEXT = 300
_ANSWER_COLUMN = re.compile(r"((predicted|confidence)(_\w+)?|best_guess|correction)( \(\d+\))?")
"""The columns that `hidec predict` and `hidec suggest` add. The page shows new guesses instead."""

T = TypeVar("T")


@dataclass(frozen=True)
class Question:
    key: str
    text: str
    context: list[tuple[str, str]]
    """The name and the value of each of the row's other columns."""
    guesses: list[Guess]
    present: list[Steps]
    """The paths that the row has now, if it is suspected of being mislabelled."""


def in_order(
    model: TrainedModel, table: Table, columns: Layout, decisions: Decisions
) -> list[Question]:
    texts = texts_of(table, columns)
    if not (filled := [row for row, text in enumerate(texts) if text.strip()]):
        raise DataError(f"{table.path} has no row with a text")
    rows = _next_batch(((texts[row], row) for row in filled), decisions)
    guesses = guesses_of(model, [texts[row] for row in rows.values()])
    if table.has(FORMER) and table.has(CHOICES):
        cells = table.strings(CHOICES)
        pairs = zip(rows.values(), guesses, strict=True)
        guesses = [_choices_first(model.taxonomy, cells[row], own) for row, own in pairs]
    return [
        Question(key, texts[row], _context(table, row, columns), own, [])
        for (key, row), own in zip(rows.items(), guesses, strict=True)
    ]


def most_suspect_first(
    tree: Taxonomy, dataset: Dataset, decisions: Decisions, report: Report
) -> list[Question]:
    """Test rows are left out: correcting just those that a model disputes inflates its score. So
    are other rows with their texts, as a decision holds for every row with the same text."""
    # Imported here, because only this kind of review needs the training code.
    from hidec.train.out_of_fold import out_of_fold_suspects

    (table, columns), rows = dataset.sources[0], dataset.rows
    check_readable(rows)
    numbers = [n for n, row in enumerate(rows) if row.is_usable and row.split != "test"]
    if not numbers:
        raise DataError(f"{table.path} has no labelled row that is not marked test")
    judged = [rows[number] for number in numbers]
    tested = {key_of(row.text) for row in rows if row.split == "test"}
    suspects = ((judged[x.row].text, x) for x in out_of_fold_suspects(judged, tree, report))
    found = ((text, suspect) for text, suspect in suspects if key_of(text) not in tested)
    return [
        Question(key, judged[row].text, _context(table, numbers[row], columns), guesses, present)
        for key, (row, _, present, guesses) in _next_batch(found, decisions).items()
    ]


def _choices_first(tree: Taxonomy, cell: str, guesses: list[Guess]) -> list[Guess]:
    """For a row whose old label was split into the new ones in `cell`, offer those first.

    They have no training rows yet, so the model may not guess them. They keep the cell's order, so
    that each is on the same number key in every row.
    """
    nodes = filter(None, map(tree.find, attempt(Notation().paths, cell)))
    paths = [tree.paths[node] for node in nodes]
    chances = {tuple(guess.paths): guess.confidence for guess in guesses}
    first = [Guess([path], chances.get((path,))) for path in paths]
    return [*first, *(guess for guess in guesses if guess not in first)][:MOST_GUESSES]


def _next_batch(items: Iterable[tuple[str, T]], decisions: Decisions) -> dict[str, T]:
    """The first item of each distinct text, by key. Decided ones stay, so they can be undone."""
    first: dict[str, T] = {}
    for text, item in items:
        first.setdefault(key_of(text), item)
    if later := set([key for key in first if key not in decisions.made][MOST_UNDECIDED:]):
        log.info(f"the page holds the next {MOST_UNDECIDED:,} rows; run this again for more")
    return {key: item for key, item in first.items() if key not in later}


def _context(table: Table, row: int, columns: Layout) -> list[tuple[str, str]]:
    shown = set(map(header_key, columns.text + columns.labels + columns.levels))
    return [
        (name, value if len(value) <= LONGEST_CONTEXT else f"{value[:LONGEST_CONTEXT]}…")
        for name, value in zip(table.header, map(flattened, table.rows[row]), strict=True)
        if value.strip() and header_key(name) not in shown and not _ANSWER_COLUMN.fullmatch(name)
    ]
