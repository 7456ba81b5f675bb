"""Sparse weights of terms by columns, and their product with bags of terms.

SciPy's own product would widen the 16-bit weights, and go by way of a sparse result. Here the
terms' rows are picked out, and added into a dense one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hidec.core.taxonomy import Floats, Ints
from hidec.models.stack.terms import Bags

FEW_TERMS = 500
"""With fewer, SciPy's checks take longer than its loops save."""


@dataclass(frozen=True)
class WeightTable:
    """The arrays of a CSR matrix."""

    data: np.ndarray
    """The weights, in multiples of `step`."""
    indices: Ints
    indptr: Ints
    """It may end early, as later terms have no weights."""
    columns: int
    step: float

    @classmethod
    def of(cls, matrix: csr_array) -> Self:
        step = float(abs(matrix.data).max(initial=1e-9)) / np.iinfo(np.int16).max
        indptr = matrix.indptr[: matrix.indptr.searchsorted(matrix.nnz) + 1]
        places = matrix.indices.astype(np.int32), indptr.astype(np.int32)
        return cls(np.round(matrix.data / step).astype(np.int16), *places, matrix.shape[1], step)

    def product(self, bags: Bags, values: Floats) -> Floats:
        """Texts by columns: the sum, over a text's terms, of their values times their weights."""
        if len(bags.terms) < FEW_TERMS:
            return self.reduced(np.add, bags, values)
        kept = np.flatnonzero(bags.terms < self._matrix.shape[0])
        rows = self._matrix[bags.terms.take(kept)]
        weights = (self.step * values.take(kept)).repeat(np.diff(rows.indptr))
        weights *= rows.data
        # A text's rows are read as one, whose repeated columns `toarray` adds up.
        bounds = rows.indptr[kept.searchsorted(bags.bounds)]
        return csr_array((weights, rows.indices, bounds), (bags.size, self.columns)).toarray()

    def reduced(self, operation: np.ufunc, bags: Bags, values: Floats) -> Floats:
        """As `product`, with this operation in place of the sum. It starts from 0."""
        starts = self.indptr.take(bags.terms, mode="clip")
        counts = (self.indptr.take(bags.terms + 1, mode="clip") - starts).astype(np.intp)
        entries = (starts + counts - counts.cumsum()).repeat(counts)
        entries += np.arange(len(entries))
        places = (bags.owners * self.columns).repeat(counts) + self.indices.take(entries)
        result = np.zeros((bags.size, self.columns), np.float32)
        weights = (self.step * values).repeat(counts) * self.data.take(entries)
        operation.at(result.ravel(), places, weights)
        return result

    @cached_property
    def _matrix(self) -> csr_array:
        shape = len(self.indptr) - 1, self.columns
        return csr_array((self.data, self.indices, self.indptr), shape)

    def save(self) -> dict[str, np.ndarray]:
        return {field.name: np.atleast_1d(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        numbers = arrays["columns"].item(), arrays["step"].item()
        table = cls(arrays["data"], arrays["indices"], arrays["indptr"], *numbers)
        table._matrix.check_format()  # SciPy's loops trust every index
        return table
