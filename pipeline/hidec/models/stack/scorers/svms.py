"""Linear SVMs that differ in how they weigh a text's terms."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from hidec.core import batches
from hidec.core.taxonomy import Floats
from hidec.models.stack.inputs import Inputs
from hidec.models.stack.negatives import normalised
from hidec.models.stack.scorers.base import BaseScorer, TrainingSet
from hidec.models.stack.terms import Bags
from hidec.models.stack.weight_table import WeightTable

MOST_WEIGHTS, WEIGHTS_A_LABEL = 2_400_000, 300
"""An SVM keeps the larger of these numbers of weights, which bounds its size and its time."""
L1, L1_FROM = 0.1, 25_000
"""The penalty that keeps an SVM small, and the rows from which it applies in full. With few rows
all weights are small, and the SVM is small anyway."""
LEAST_EFFECT, PRUNED_FROM = 0.003, 5_000
"""A weight is dropped if it moves a margin by less, in full from so many rows on. Most such weights
belong to frequent terms, so they would be most of a prediction's work."""


@dataclass(frozen=True)
class SVM(BaseScorer):
    """On TF-IDF."""

    gives_margins = True
    scale: Floats
    """Each term's weight in a text."""
    table: WeightTable
    bias: Floats

    @staticmethod
    def counts(bags: Bags) -> Floats:
        return bags.counts

    @staticmethod
    def term_weights(data: TrainingSet) -> Floats:
        return data.idf

    @classmethod
    def features(cls, bags: Bags, scale: Floats) -> Floats:
        """A value for each of the bags' terms. Character n-grams would outnumber the words and
        pairs, so the two groups are normalised apart."""
        values = cls.counts(bags) * scale.take(bags.terms)
        lengths = np.sqrt(np.bincount(bags.groups, values * values) + 1e-18)
        values /= lengths.astype(np.float32)[bags.groups]
        return values

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        from hidec.models.stack.svm import one_against_rest  # only training needs Numba

        scale, bags = cls.term_weights(data), data.bags
        chunks = batches.chunks(np.arange(bags.size), 4096)  # which bounds the memory
        rows = bags.matrix(np.concatenate([cls.features(bags.take(x), scale) for x in chunks]))
        targets = data.targets[:, np.flatnonzero(data.learnt)]
        most = max(MOST_WEIGHTS, WEIGHTS_A_LABEL * targets.shape[1])
        size = (~data.only_names).sum()
        l1 = L1 * min(1, size / L1_FROM)
        weights, bias = one_against_rest(
            rows, targets, data.c, most, data.seed, l1, data.block_rows
        )
        weights, bias = pruned(weights, bias, rows, LEAST_EFFECT * min(1, size / PRUNED_FROM))
        if not data.learnt.all():
            weights, bias = _with_centroids(weights, bias, rows, data)
        return cls(scale, WeightTable.of(weights), bias)

    def score(self, inputs: Inputs) -> list[Floats]:
        bags = inputs.bags
        margins = self.table.product(bags, self.features(bags, self.scale))
        margins += self.bias
        return [margins]


class PositionWeightedSVM(SVM):
    @staticmethod
    def counts(bags: Bags) -> Floats:
        return bags.position_counts


class SupervisedTermWeights(SVM):
    most_rows = 5_000  # it helps where examples are few, and takes a third of the time

    @staticmethod
    def term_weights(data: TrainingSet) -> Floats:
        """In place of IDF: how far the labels that a term favours exceed their priors."""
        gains, priors = data.label_shares(len(data.bags.kinds)), data.labels.mean(axis=0)
        gains.data *= np.log(gains.data / priors[gains.indices]).clip(min=0)
        return gains.sum(axis=1) ** 0.5


def pruned(
    weights: csr_array, bias: Floats, rows: csr_array, least: float
) -> tuple[csr_array, Floats]:
    """Without the weights that add less than `least` to the margin of a typical row with their
    term. The bias takes over what those added to the mean margin."""
    totals = rows.sum(axis=0)
    typical = totals / np.bincount(rows.indices, minlength=len(totals)).clip(min=1)
    kept = weights.copy()
    kept.data[abs(kept.data) * typical.repeat(np.diff(kept.indptr)) < least] = 0
    kept.eliminate_zeros()
    return kept, bias + (totals @ weights - totals @ kept) / rows.shape[0]


def _with_centroids(
    weights: csr_array, bias: Floats, rows: csr_array, data: TrainingSet
) -> tuple[csr_array, Floats]:
    """For all columns. One without an SVM gets the centroid of its texts from the taxonomy, as in
    Rocchio's classifier, and so has a weight only for the few terms in those."""
    learnt, others = np.flatnonzero(data.learnt), np.flatnonzero(~data.learnt)
    centroids = normalised(csr_array(data.targets[:, others].T) @ rows)
    order = np.argsort(np.r_[learnt, others])
    by_column = sparse.vstack([csr_array(weights.T), centroids], format="csr")[order]
    return csr_array(by_column.T), np.pad(bias, (0, len(others)), constant_values=-1)[order]
