"""The rows whose labels are most likely wrong, by confident learning (Northcutt et al., 2021).

A model repeats the labels that it was trained on, wrong ones included. So each row is judged by a
light model that has seen neither that row nor its near copies.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold

from hidec.core.errors import DataError
from hidec.core.groups import holds_a_whole_label, splittable
from hidec.core.progress import Report, silent
from hidec.core.taxonomy import Floats, NodeSets, Taxonomy, rows_of
from hidec.core.texts import Texts
from hidec.ingest.groups import groups_of
from hidec.ingest.plain import Row, corpus_of
from hidec.models.trained import TrainedModel
from hidec.train.fit import Training
from hidec.web.review.guesses import Guess, guesses_of, label_paths

FOLDS = 5
FEWEST_GROUPS = 4 * FOLDS
JUDGE = Training("auto", seed=1, changes={"stack.base_scorers": ["svm"], "stack.folds": 2})


class Suspect(NamedTuple):
    row: int
    doubt: float
    present: list[str]
    guesses: list[Guess]


def suspects(rows: Sequence[Row], tree: Taxonomy, report: Report = silent) -> list[Suspect]:
    """Those of these usable rows whose out-of-fold answer differs, the most doubtful first."""
    corpus, groups = corpus_of(rows, tree), groups_of(rows)
    groups = splittable(groups, corpus.texts, holds_a_whole_label(groups, corpus.labels))
    if (count := len(np.unique(groups))) < FEWEST_GROUPS:
        raise DataError(
            f"finding mislabelled rows takes at least {FEWEST_GROUPS} labelled rows that are not"
            f" near copies of each other, and there are {count}"
        )
    ends = rows_of(tree.endings(corpus.labels))
    found = []
    for fold, (rest, held) in enumerate(GroupKFold(FOLDS).split(groups, groups=groups)):
        report(fold / FOLDS, f"fold {fold + 1}/{FOLDS}")
        judge = JUDGE.fit([Row(rows[n].place, rows[n].text, rows[n].paths) for n in rest], tree)
        doubts = _doubts(judge, corpus.texts.take(held), corpus.labels[held])
        answers = guesses_of(judge, [rows[n].text for n in held])
        for row, doubt, guesses in zip(held.tolist(), doubts.tolist(), answers, strict=True):
            present = label_paths(tree, [tree.labels[label].id for label in ends[row]])
            if set(present) != set(guesses[0].paths):
                found.append(Suspect(row, doubt, present, guesses))
    report(1, "")
    return sorted(found, key=lambda suspect: -suspect.doubt)


def _doubts(judge: TrainedModel, texts: Texts, labels: NodeSets) -> Floats:
    """The normalised margin, for sets of nodes: the probability of the likeliest node that a row
    lacks, less that of the least likely one that it has."""
    doubts = np.empty(len(texts))
    for rows, scores in judge.batches(texts):
        p, has = scores.probabilities()[:, 1:], labels[rows].toarray()[:, 1:]  # less the root
        doubts[rows] = np.where(has, 0, p).max(axis=1) - np.where(has, p, 1).min(axis=1)
    return doubts
