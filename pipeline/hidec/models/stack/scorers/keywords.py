"""Scorers that look a text's terms up, and need no optimisation."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hidec.core.taxonomy import Floats
from hidec.models.stack.inputs import Inputs
from hidec.models.stack.scorers.base import BaseScorer, TrainingSet, scaled_rows
from hidec.models.stack.terms import NGRAM, WORD
from hidec.models.stack.weight_table import WeightTable

WEAKEST_RULE = 0.05


@dataclass(frozen=True)
class KeywordRules(BaseScorer):
    """The largest P(label | term) among a text's words and pairs."""

    table: WeightTable

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        rules = data.label_shares(int((data.bags.kinds != NGRAM).sum()))
        return cls(WeightTable.of(csr_array(rules.multiply(rules >= WEAKEST_RULE))))

    def score(self, inputs: Inputs) -> list[Floats]:
        return [self.table.reduced(np.maximum, inputs.bags)]


@dataclass(frozen=True)
class LabelNameMatch(BaseScorer):
    """The IDF-weighted share of a label's name that is in the text, by words and by n-grams."""

    prior_weights, full_match_weights = (1.0, 2.0), (0.0, 2.0)
    words: WeightTable
    ngrams: WeightTable

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        names = data.names.matrix(data.names.ones).T

        def table(kind: int) -> WeightTable:
            parts = scaled_rows(names, data.idf * (data.bags.kinds == kind)).T
            shares = scaled_rows(parts, 1 / parts.sum(axis=1).clip(min=1))
            return WeightTable.of(csr_array(shares.T))

        return cls(table(WORD), table(NGRAM))

    def score(self, inputs: Inputs) -> list[Floats]:
        return [table.product(inputs.bags) for table in (self.words, self.ngrams)]
