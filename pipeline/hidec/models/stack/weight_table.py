"""Sparse weights of terms by columns, and their product with bags of terms.

SciPy's own product would widen the 16-bit weights, and go by way of a sparse result. Here the
terms' rows are picked out, and added into a dense one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csc_array, csr_array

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
        if len(bags.terms) < FEW_TERMS:
            return self.reduced(np.add, bags, values)
        weights, places, bounds, factors = self._rows(bags, values)
        by_term = csc_array((weights, places, bounds), (bags.size * self.columns, len(factors)))
        return (by_term @ factors).reshape(bags.size, self.columns)

    def reduced(self, operation: np.ufunc, bags: Bags, values: Floats | None = None) -> Floats:
        """As `product`, with this operation in place of the sum. It starts from 0."""
        weights, places, bounds, factors = self._rows(bags, values)
        weights *= factors.repeat(bounds[1:] - bounds[:-1])
        result = np.zeros((bags.size, self.columns), np.float32)
        operation.at(result.ravel(), places, weights)
        return result

    def _rows(self, bags: Bags, values: Floats | None) -> tuple[Floats, Ints, Ints, Floats]:
        """For each of the bags' terms that has weights: those, their places in the flattened
        result, the bounds between the terms, and the factor for its weights."""
        terms, order = bags.by_term
        found = self._has_weights.take(terms, mode="clip").nonzero()[0]
        terms, kept = terms.take(found), order.take(found)
        if len(terms) < FEW_TERMS:
            stops, bounds = self.indptr[1:].take(terms), np.zeros(len(terms) + 1, np.intp)
            sizes = stops - self.indptr.take(terms)
            entries = (stops - sizes.cumsum(out=bounds[1:])).repeat(sizes)
            entries += np.arange(len(entries))
            data, places = self.data.take(entries), self.indices.take(entries)
        else:
            rows = self._matrix[terms]
            data, places, bounds = rows.data, rows.indices, rows.indptr
        if bags.size > 1:
            starts = (bags.owners.take(kept) * self.columns).astype(places.dtype)
            places += starts.repeat(np.diff(bounds))
        factors = (bags.ones if values is None else values).take(kept) * self.step
        return data.astype(np.float32), places, bounds, factors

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
