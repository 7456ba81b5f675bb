"""The base scorer interface, and what the scorers learn from."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from hidec.core.taxonomy import Bools, Floats, Ints
from hidec.core.texts import Texts
from hidec.models.stack.inputs import Inputs
from hidec.models.stack.negatives import rows_of_blocks
from hidec.models.stack.terms import PAIR, WORD, Bags
from hidec.models.stack.vectors import Embedded
from hidec.models.stack.weight_table import WeightTable

Arrays = dict[str, np.ndarray]
SMOOTHING = 2
"""A label's share of a term's texts is counted as if there were so many more, without the label."""
MOST_EMPTY = 8_000
"""If more columns than this have no rows, those columns get no SVMs."""


@dataclass(frozen=True)
class TrainingSet:
    texts: Texts
    bags: Bags
    targets: csr_array
    """Texts by the columns of a `LabelSpace`, of which the first are the labels."""
    only_names: Bools
    """The texts that stand in for a label without rows."""
    names: Bags
    """The terms of each label's name."""
    c: float
    seed: int
    vectors: Embedded
    """Its rows are the first of the texts: those that do not come from the taxonomy."""
    endings: csr_array
    """Those rows by labels: where their paths end."""
    ancestry: csr_array
    """Labels by labels: each with all above it."""

    def inputs(self, rows: Ints) -> Inputs:
        return Inputs(self.texts.take(rows), self.bags.take(rows), self.vectors.rows[rows])

    def without(self, held: Ints) -> Self:
        if not len(held):
            return self  # which spares a copy of the bags
        kept = np.delete(np.arange(len(self.texts)), held)
        rows = kept[kept < len(self.vectors.rows)]
        return replace(
            self,
            texts=self.texts.take(kept),
            bags=self.bags.take(kept),
            targets=self.targets[kept],
            only_names=self.only_names[kept],
            vectors=self.vectors._replace(rows=self.vectors.rows[rows]),
            endings=self.endings[rows],
        )

    @cached_property
    def labels(self) -> csr_array:
        return self.targets[:, : self.names.size].astype(np.float32)

    @cached_property
    def _frequencies(self) -> tuple[np.ndarray, np.ndarray]:
        """How many texts have each term, and whether those are enough to use it."""
        counts = np.bincount(self.bags.terms, minlength=len(self.bags.kinds))
        return counts, counts >= np.where(self.bags.kinds == PAIR, 2, 1)

    @cached_property
    def idf(self) -> Floats:
        counts, known = self._frequencies
        return (known * (1 + np.log((1 + len(self.texts)) / (1 + counts)))).astype(np.float32)

    def label_shares(self, terms: int) -> csr_array:
        """The first so many terms by labels: P(label | term)."""
        counts, known = (x[:terms] for x in self._frequencies)
        together = self.bags.matrix(self.bags.counts)[:, :terms].astype(bool).T @ self.labels
        return scaled_rows(together, known / (counts + SMOOTHING))

    @cached_property
    def learnt(self) -> Bools:
        """Which columns of the targets get an SVM."""
        has_rows = self.targets.T @ ~self.only_names
        has_rows[0] = True  # so that there is one, even without any row
        return has_rows | ((~has_rows).sum() <= MOST_EMPTY)

    @cached_property
    def block_rows(self) -> list[Ints]:
        """The rows that each block of an SVM's labels learns from."""
        from hidec.models.stack.svm_kernels import LANES  # only training needs Numba

        words = self.bags.matrix(self.bags.counts)[:, : (self.bags.kinds == WORD).sum()]
        targets = self.targets[:, np.flatnonzero(self.learnt)]
        return list(rows_of_blocks(words, targets, self.only_names, LANES, self.seed))


@dataclass(frozen=True)
class BaseScorer(ABC):
    """Its fields are arrays, or tables of weights."""

    gives_margins: ClassVar[bool] = False
    """Margins are for every column of the targets. Other scores are shares or cosines, and are
    for the labels alone."""
    needs_vectors: ClassVar[bool] = False
    prior_weights: ClassVar[tuple[float, ...]] = (0.0,)
    """The weight in the `Prior` of each of its scores that is not a margin."""
    full_match_weights: ClassVar[tuple[float, ...]] = ()
    """Likewise for `Prior.full_match_weights`, if it has any."""
    most_rows: ClassVar[float] = np.inf
    """With so many rows or more, it is left out unless it is asked for."""

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingSet) -> Self: ...

    @abstractmethod
    def score(self, inputs: Inputs) -> list[Floats]:
        """One or more scores, each with a row for each text."""

    def parameter_count(self) -> int:
        return sum(len(x.data) for x in self._fields().values() if isinstance(x, WeightTable))

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def save(self) -> Arrays:
        arrays: Arrays = {}
        for name, value in self._fields().items():
            arrays |= named(name, value.save()) if isinstance(value, WeightTable) else {name: value}
        return arrays

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        names = (field.name for field in fields(cls))
        return cls(
            *(arrays[x] if x in arrays else WeightTable.load(part(x, arrays)) for x in names)
        )


def named(name: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """Each key under this name."""
    return {f"{name}.{key}": value for key, value in arrays.items()}


def part(name: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The inverse of `named`."""
    own = (key for key in arrays if key.startswith(f"{name}."))
    return {key.removeprefix(f"{name}."): arrays[key] for key in own}


def scaled_rows(matrix: csr_array, factors: np.ndarray) -> csr_array:
    return csr_array(sparse.diags_array(factors.astype(np.float32)) @ matrix)
