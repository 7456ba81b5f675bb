"""The base scorer interface, and what several scorers share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from hidec.core.corpus import Texts
from hidec.core.taxonomy import Bools, Floats
from hidec.models.stack.terms import PAIR, Bags

Arrays = dict[str, np.ndarray]
_CSR = ("data", "indices", "indptr")
SMOOTHING = 2
"""A label's share of a term's texts is counted as if there were so many more, without the label."""


@dataclass(frozen=True)
class TrainingSet:
    texts: Texts
    bags: Bags
    targets: csr_array
    """Texts by the columns of a `LabelSpace`, of which the first are the labels."""
    only_names: Bools
    """The texts that stand in for a label without rows."""
    names: csr_array
    """Labels by terms: the words of each label's name."""
    c: float
    seed: int

    @cached_property
    def labels(self) -> csr_array:
        return self.targets[:, : self.names.shape[0]].astype(np.float32)

    @cached_property
    def _frequencies(self) -> tuple[np.ndarray, np.ndarray]:
        """How many texts have each term, and whether those are enough to use it."""
        counts = np.bincount(self.bags.plain.indices, minlength=len(self.bags.kinds))
        return counts, counts >= np.where(self.bags.kinds == PAIR, 2, 1)

    @cached_property
    def idf(self) -> Floats:
        counts, known = self._frequencies
        return (known * (1 + np.log((1 + len(self.texts)) / (1 + counts)))).astype(np.float32)

    @cached_property
    def label_shares(self) -> csr_array:
        """Terms by labels: P(label | term)."""
        counts, known = self._frequencies
        return scaled_rows(binary(self.bags.plain).T @ self.labels, known / (counts + SMOOTHING))


@dataclass(frozen=True)
class BaseScorer(ABC):
    """Its fields are arrays, or sparse tables with a row for each term."""

    gives_margins: ClassVar[bool] = False
    """Margins are for every column of the targets. Other scores lie between 0 and 1, and are for
    the labels alone."""

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingSet) -> Self: ...

    @abstractmethod
    def score(self, texts: Texts, bags: Bags) -> list[Floats]:
        """One or more scores, each with a row for each text."""

    def parameter_count(self) -> int:
        return sum(x.nnz for x in vars(self).values() if sparse.issparse(x))

    def save(self) -> Arrays:
        arrays: Arrays = {}
        for name, value in vars(self).items():
            if sparse.issparse(value):
                arrays |= {f"{name}.{part}": getattr(value, part) for part in _CSR}
                arrays[f"{name}.columns"] = np.array(value.shape[1:])
            else:
                arrays[name] = value
        return arrays

    @classmethod
    def load(cls, arrays: Arrays, terms: int) -> Self:
        def table(name: str) -> csr_array:
            shape = terms, arrays[f"{name}.columns"].item()
            found = csr_array(tuple(arrays[f"{name}.{part}"] for part in _CSR), shape)
            found.check_format()  # the kernel trusts every index
            return found

        return cls(*(arrays[x.name] if x.name in arrays else table(x.name) for x in fields(cls)))


def binary(bag: csr_array) -> csr_array:
    return with_values(bag, np.ones_like(bag.data))


def with_values(matrix: csr_array, values: Floats) -> csr_array:
    values = values.astype(np.float32, copy=False)
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def scaled_rows(matrix: csr_array, factors: np.ndarray) -> csr_array:
    return csr_array(sparse.diags_array(factors.astype(np.float32)) @ matrix)
