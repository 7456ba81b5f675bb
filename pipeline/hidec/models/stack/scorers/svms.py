"""Linear SVMs that differ in how they weigh a text's terms."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hidec.core.corpus import Texts
from hidec.core.taxonomy import Floats
from hidec.models.stack.scorers.base import (
    BaseScorer,
    TrainingSet,
    with_values,
)
from hidec.models.stack.sparse_product import product
from hidec.models.stack.svm import one_against_rest
from hidec.models.stack.terms import PIECE, Bags

MOST_WEIGHTS = 10_000_000
"""Of one SVM. This bounds the model folder and the time of a prediction."""


@dataclass(frozen=True)
class SVM(BaseScorer):
    """On TF-IDF."""

    gives_margins = True
    scale: Floats
    """Each term's weight in a text."""
    table: csr_array
    bias: Floats

    @staticmethod
    def counts(bags: Bags) -> csr_array:
        return bags.plain

    @staticmethod
    def term_weights(data: TrainingSet) -> Floats:
        return data.idf

    @classmethod
    def features(cls, bags: Bags, scale: Floats) -> csr_array:
        """Pieces would outnumber the words and pairs, so each of the two gets a length of 1."""
        bag = cls.counts(bags)
        values = bag.data * scale[bag.indices]
        parts = np.repeat(2 * np.arange(bag.shape[0], dtype=np.int32), np.diff(bag.indptr))
        parts += (bags.kinds == PIECE)[bag.indices]
        lengths = np.sqrt(np.bincount(parts, values**2)).clip(min=1e-9).astype(np.float32)
        return with_values(bag, values / lengths[parts])

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        rows = cls.features(data.bags, scale := cls.term_weights(data))
        svms = one_against_rest(
            rows, data.targets, data.c, MOST_WEIGHTS, data.seed, data.only_names
        )
        return cls(scale, *svms)

    def score(self, texts: Texts, bags: Bags) -> list[Floats]:
        return [product(self.features(bags, self.scale), self.table) + self.bias]


class PositionWeightedSVM(SVM):
    @staticmethod
    def counts(bags: Bags) -> csr_array:
        return bags.position_weighted


class SupervisedTermWeights(SVM):
    @staticmethod
    def term_weights(data: TrainingSet) -> Floats:
        """In place of IDF: how far the labels that a term favours exceed their priors."""
        shares, priors = data.label_shares, data.labels.mean(axis=0)
        gains = shares.data * np.log(shares.data / priors[shares.indices]).clip(min=0)
        return with_values(shares, gains).sum(axis=1) ** 0.5
