"""The rows that the base scorers leave out in turn, so that the ranker can learn from them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hidec.core.groups import some_of_each
from hidec.core.split import duplicates
from hidec.core.taxonomy import Ints
from hidec.models.task import Task

ENOUGH_HELD_OUT = 7_500
"""Once the ranker has so many texts to learn from, the other folds are skipped."""


class Fold(NamedTuple):
    rows: Ints
    """Whole groups, which stand for new texts."""
    copies: Ints
    """Rows whose near copies are trained on. Without these, a ranker that finds new texts to be
    guesswork would not learn to trust the base scorers where they are sure."""


def folds_of(task: Task, count: int, seed: int) -> Iterator[Fold]:
    """The groups with a validation row come first."""
    groups = duplicates(task.texts) if task.groups is None else task.groups
    rng = np.random.default_rng(seed)
    # One group would leave nothing to train on.
    units = groups if np.ptp(groups) else np.arange(len(groups))
    shuffled = rng.permutation(units.max() + 1)[units]
    has_val = np.isin(units, units[: len(task.val)])
    order = np.lexsort((shuffled, ~has_val))
    starts = np.flatnonzero(np.diff(shuffled[order], prepend=-1))
    cuts = [part[0] for part in np.array_split(starts, min(count, len(starts)))]
    copies = some_of_each(groups, rng)
    for number, (start, rows) in enumerate(zip(cuts, np.split(order, cuts[1:]), strict=True)):
        if start < max(ENOUGH_HELD_OUT, has_val.sum()):
            own = copies[number :: len(cuts)]
            yield Fold(rows, own[~np.isin(units[own], units[rows])])
