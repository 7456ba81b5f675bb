"""From probabilities to the answer with the best expected Micro-F1 + w × Macro-F1.

Taking a label of probability p changes an F1 score by about (2p − F1) / D, where D counts the gold
and the predicted labels behind that score (Lipton et al., 2014). Micro-F1 has one D, and Macro-F1
one for each label. So each label gets a threshold and a weight, and a rare label that is seldom
found gets a low threshold and a high weight.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from hidec.core.decoding import FlatScores, Prediction
from hidec.core.taxonomy import Floats

LOWEST = 0.02
ROUNDS = 12
MACRO_WEIGHT = 0.05
UNINFORMED = 1 / 3
"""The threshold where no text was held out. It suits an F1 of two thirds."""


class LabelThresholds(NamedTuple):
    thresholds: Floats
    weights: Floats
    exact_match_bonus: float = 0.5
    """What a path that is right to its end is worth beyond its labels, in labels. Without this, an
    unsure answer would stop early even where that gains next to nothing."""

    @classmethod
    def most_probable(cls, labels: int) -> Self:
        """For one path a text. Only an exact match is worth anything, so the likeliest path wins.
        On validation rows, that is as good in F1, and no alternative can be more probable."""
        return cls(np.zeros(labels), np.zeros(labels), 1.0)

    @classmethod
    def of(cls, chances: csr_array, macro_weight: float | None) -> Self:
        """From held-out texts by labels: the probability that the label applies. The scores are
        those that the probabilities expect, as a rare label has too few texts to count its own."""
        p, labels, size = chances.data, chances.indices, chances.shape[1]
        macro_weight = MACRO_WEIGHT if macro_weight is None else macro_weight
        if not len(p):
            return cls(np.full(size, UNINFORMED), np.ones(size))
        thresholds, gold = np.full(size, LOWEST), np.bincount(labels, p, size)
        for _ in range(ROUNDS):
            taken = p > thresholds[labels]
            hits = np.bincount(labels, p * taken, size)
            totals = gold + np.bincount(labels, taken, size)
            macro = macro_weight * totals.mean() / totals.clip(min=2)
            half_f1 = hits.sum() / totals.sum() + macro * hits / totals.clip(min=1e-9)
            thresholds = (half_f1 / (1 + macro)).clip(min=LOWEST)
        return cls(thresholds, 1 + macro)


@dataclass
class ThresholdedScores(FlatScores):
    per_label: LabelThresholds
    ends: np.ndarray
    """The labels at which a path may end."""
    familiarities: Floats | None = None

    def under(self, node: int) -> Self:
        ends = self.ends[self.taxonomy.labels_under(node)[self.ends]]
        return replace(super().under(node), ends=ends)

    def decode(self) -> Prediction:
        tree, rows = self.taxonomy, np.arange(self.size)
        thresholds, weights, bonus = self.per_label
        if self.threshold is None and not weights.any():
            documents, labels = rows, self.ends[self.labels.take(self.ends, axis=1).argmax(axis=1)]
        elif self.threshold is None:
            # Labels by documents, and in place: with thousands of labels, memory sets the pace.
            p = self.labels.T.copy()
            gains = tree.label_descent @ p
            gains -= thresholds[:, None]
            gains *= weights[:, None]
            worth = (tree.label_ancestry @ gains + bonus * p).take(self.ends, axis=0)
            documents, labels = rows, self.ends[worth.argmax(axis=0)]
        else:
            # These suit the neutral overall threshold of a half, and move with any other.
            taken = self.labels > thresholds * 2 * self.threshold
            taken[rows, self.labels.argmax(axis=1)] = True
            documents, labels = taken.nonzero()
        sets = tree.close(documents, tree.node_of_label[labels], self.size)
        if self.threshold is None:
            confidence = self.labels[documents, labels]
        else:
            # `under` rules out a label's other parents, which its answer still implies.
            taken = tree.label_sets(sets).toarray() & (self.labels > 0)
            confidence = np.where(taken, self.labels, 1 - self.labels).prod(axis=1)
        end_tokens = np.zeros(self.size, np.int64)
        return Prediction(sets, confidence, end_tokens, familiarities=self.familiarities)
