"""Sparse by sparse into dense, which scipy would do slowly, by way of a sparse result."""

import numpy as np
from numpy import ndarray
from scipy.sparse import csr_array

from hidec.core.jit import jit
from hidec.core.taxonomy import Floats


def product(bags: csr_array, table: csr_array, largest: bool = False) -> Floats:
    """`bags @ table`, or the `largest` of each sum's terms, none of which may be negative."""
    result = np.zeros((bags.shape[0], table.shape[1]), np.float32)
    # Looked up together, so that the waits for memory overlap.
    starts, stops = table.indptr[:-1][bags.indices], table.indptr[1:][bags.indices]
    left, right = (bags.indptr, starts, stops, bags.data), (table.indices, table.data)
    _accumulate(left, right, largest, result)
    return result


@jit()
def _accumulate(
    bags: tuple[ndarray, ...], table: tuple[ndarray, ...], largest: bool, result: ndarray
) -> None:
    (bounds, starts, stops, counts), (labels, weights) = bags, table
    for row in range(len(result)):
        sums = result[row]
        for at in range(bounds[row], bounds[row + 1]):
            times = counts[at]
            for entry in range(np.uint64(starts[at]), np.uint64(stops[at])):
                label, value = np.uint32(labels[entry]), times * weights[entry]
                sums[label] = max(sums[label], value) if largest else sums[label] + value
