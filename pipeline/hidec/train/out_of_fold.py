"""Looks for mislabelled rows in a training set, by cross-validation.

A model repeats the labels that it was trained on, wrong ones included. So each row is judged by a
light model that has seen neither that row nor its near-duplicates.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold

from hidec.core.errors import DataError
from hidec.core.groups import holds_a_whole_label, splittable
from hidec.core.progress import Report, silent
from hidec.core.taxonomy import Steps, Taxonomy, rows_of
from hidec.ingest.rows import Row, corpus_of, groups_of
from hidec.predict.guesses import Guess, guesses_of, label_paths
from hidec.predict.mislabelled import suspects
from hidec.train.fit import Training

FOLDS = 5
FEWEST_GROUPS = 4 * FOLDS
JUDGE = Training("auto", seed=1, changes={"stack.base_scorers": ["svm"], "stack.folds": 2})


class Suspect(NamedTuple):
    row: int
    margin: float
    present: list[Steps]
    """The paths that the row has now."""
    guesses: list[Guess]


def out_of_fold_suspects(
    rows: Sequence[Row], tree: Taxonomy, report: Report = silent
) -> list[Suspect]:
    """The rows whose labels differ from the out-of-fold prediction, the largest margin first.

    Every given row must be usable for training.
    """
    corpus, groups = corpus_of(rows, tree), groups_of(rows)
    groups = splittable(groups, corpus.texts, holds_a_whole_label(groups, corpus.labels))
    if (count := len(np.unique(groups))) < FEWEST_GROUPS:
        raise DataError(
            f"finding mislabelled rows takes at least {FEWEST_GROUPS} labelled rows that are not"
            f" near-duplicates of each other, and there are {count}"
        )
    ends = rows_of(tree.endings(corpus.labels))
    found = []
    for fold, (rest, held) in enumerate(GroupKFold(FOLDS).split(groups, groups=groups)):
        report(fold / FOLDS, f"fold {fold + 1}/{FOLDS}")
        judge = JUDGE.fit([Row(rows[n].place, rows[n].text, rows[n].paths) for n in rest], tree)
        unseen = corpus.take(held)
        margins = suspects(judge, unseen, judge.predict(unseen.texts).sets)
        numbers = held[list(margins)].tolist()
        answers = guesses_of(judge, [rows[n].text for n in numbers])
        for row, margin, guesses in zip(numbers, margins.values(), answers, strict=True):
            present = label_paths(tree, [tree.labels[label].id for label in ends[row]])
            found.append(Suspect(row, margin, present, guesses))
    report(1, "")
    return sorted(found, key=lambda suspect: -suspect.margin)
