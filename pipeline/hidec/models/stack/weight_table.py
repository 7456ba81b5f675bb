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

from hidec.core.taxonomy import Bools, Floats, Ints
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

    def product(self, bags: Bags, values: Floats | None = None) -> Floats:
        """Texts by columns: the sum, over a text's terms, of their values times their weights.
        By default every value is 1."""
        if bags.size == 1:
            return self.reduced(np.add, bags, values)
        # A text's terms are read as one row, whose repeated columns `toarray` adds up.
        return csr_array(self._entries(bags, values), (bags.size, self.columns)).toarray()

    def reduced(self, operation: np.ufunc, bags: Bags, values: Floats | None = None) -> Floats:
        """As `product`, with this operation in place of the sum. It starts from 0."""
        weights, places, bounds = self._entries(bags, values)
        result = np.zeros((bags.size, self.columns), np.float32)
        if bounds is not None:
            places = places + np.arange(0, result.size, self.columns).repeat(np.diff(bounds))
        operation.at(result.ravel(), places, weights)
        return result

    def _entries(self, bags: Bags, values: Floats | None) -> tuple[Floats, Ints, Ints | None]:
        """The weights of the bags' terms times their values, their columns, and the bounds between
        the texts, which a single text does without."""
        kept = self._has_weights.take(bags.terms, mode="clip").nonzero()[0]
        terms = bags.terms[kept]
        if len(terms) < FEW_TERMS:
            starts, firsts = self.indptr.take(terms), np.zeros(len(terms) + 1, np.intp)
            counts = self.indptr[1:].take(terms) - starts
            counts.cumsum(out=firsts[1:])
            entries = (starts - firsts[:-1]).repeat(counts)
            entries += np.arange(len(entries))
            data, columns = self.data.take(entries), self.indices.take(entries)
        else:
            rows = self._matrix[terms]
            data, columns, firsts = rows.data, rows.indices, rows.indptr
            counts = np.diff(firsts)
        weights = data.astype(np.float32)
        weights *= self.step if values is None else (self.step * values[kept]).repeat(counts)
        return weights, columns, None if bags.size == 1 else firsts[kept.searchsorted(bags.bounds)]

    @cached_property
    def _has_weights(self) -> Bools:
        """For each term, and once for all the later ones."""
        return np.append(self.indptr[1:] > self.indptr[:-1], False)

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
