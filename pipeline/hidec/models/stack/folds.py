"""The rows that the base scorers leave out in turn, so that the ranker can learn from them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hidec.core.groups import some_of_each
from hidec.core.split import duplicates
from hidec.core.taxonomy import Bools, Ints
from hidec.models.task import Task

ENOUGH_HELD_OUT = 7_500
"""Once the ranker has so many texts to learn from, the other folds are skipped."""


class Fold(NamedTuple):
    rows: Ints
    """Whole groups, which stand for new texts."""
    near_duplicates: Ints
    """Held-out rows whose near-duplicates stay in training. If most new texts are hard, only these
    easy rows teach the ranker to trust a base scorer that is sure."""


def folds_of(task: Task, count: int, seed: int) -> Iterator[Fold]:
    """The groups with a validation row come first."""
    if not len(task.texts):
        return
    groups = duplicates(task.texts) if task.groups is None else task.groups
    rng = np.random.default_rng(seed)
    # One group would leave nothing to train on.
    units = groups if np.ptp(groups) else np.arange(len(groups))
    shuffled = rng.permutation(units.max() + 1)[units]
    has_val = np.isin(units, units[: len(task.val)])
    order = np.lexsort((shuffled, ~has_val))
    starts = np.flatnonzero(np.diff(shuffled[order], prepend=-1))
    cuts = [part[0] for part in np.array_split(starts, min(count, len(starts)))]
    spare = some_of_each(groups, rng)
    for number, (start, rows) in enumerate(zip(cuts, np.split(order, cuts[1:]), strict=True)):
        if start < max(ENOUGH_HELD_OUT, has_val.sum()):
            own = spare[number :: len(cuts)]
            yield Fold(rows, own[~np.isin(units[own], units[rows])])


def are_typical(folds: Sequence[Fold], task: Task) -> Bools:
    """For the folds' rows and near-duplicates in turn, whether each can stand for a new text.

    A row that leaves its label without rows stands for the texts of a label that has none. So only
    as many of those count as there are such labels. With one row for every label, they would all
    teach that the right label is the one without rows.
    """
    tree = task.train.taxonomy
    endings = tree.endings(task.labels)
    totals = endings.sum(axis=0)
    held = (endings[np.concatenate(fold)] for fold in folds)
    is_last = np.concatenate([own @ (own.sum(axis=0) == totals) for own in held])
    is_leaf = tree.child_count[tree.node_of_label] == 0
    return ~is_last | (is_last.cumsum() <= (totals[is_leaf] == 0).sum())
