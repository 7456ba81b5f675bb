"""Scorers that look a text's terms up, and need no optimisation."""

from dataclasses import dataclass
from typing import Self

from scipy.sparse import csr_array

from hidec.core.corpus import Texts
from hidec.core.taxonomy import Floats
from hidec.models.stack.scorers.base import (
    BaseScorer,
    TrainingSet,
    binary,
    scaled_rows,
)
from hidec.models.stack.sparse_product import product
from hidec.models.stack.terms import PIECE, WORD, Bags

WEAKEST_RULE = 0.05


@dataclass(frozen=True)
class KeywordRules(BaseScorer):
    """The largest P(label | term) among a text's words and pairs."""

    table: csr_array

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        rules = scaled_rows(data.label_shares, data.bags.kinds != PIECE)
        return cls(csr_array(rules.multiply(rules >= WEAKEST_RULE)))

    def score(self, texts: Texts, bags: Bags) -> list[Floats]:
        return [product(binary(bags.plain), self.table, largest=True)]


@dataclass(frozen=True)
class LabelNameMatch(BaseScorer):
    """How much of a label's name stands in the text, by IDF: once in words, and once in pieces."""

    words: csr_array
    pieces: csr_array

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        def table(kind: int) -> csr_array:
            parts = scaled_rows(binary(data.names).T, data.idf * (data.bags.kinds == kind)).T
            return csr_array(scaled_rows(parts, 1 / parts.sum(axis=1).clip(min=1)).T)

        return cls(table(WORD), table(PIECE))

    def score(self, texts: Texts, bags: Bags) -> list[Floats]:
        return [product(binary(bags.plain), table) for table in (self.words, self.pieces)]
