"""One-against-the-rest linear SVMs for thousands of labels.

This is liblinear's problem and method (squared hinge, dual coordinate descent; Hsieh et al., 2008).
But one pass over the rows serves a block of LANES labels, whose weights for a term lie side by side
in memory. And an L1 penalty may join the L2 one, which leaves most weights at 0: a weight is then
its sum over the duals, shrunk by that penalty (Shalev-Shwartz and Zhang, 2014). The tests compare
it with scikit-learn's `LinearSVC`, and with a general minimiser.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy import float32
from scipy import sparse
from scipy.sparse import csr_array

from hidec.core.taxonomy import Floats, Ints
from hidec.core.threads import cores
from hidec.models.stack.svm_kernels import LANES, descend, renumbered

PASSES = 10
SMALLEST_WEIGHT = 0.005
MOST_SHARES = 4
"""A block keeps at most so many times its share of the weights, which bounds the memory."""


def one_against_rest(
    rows: csr_array,
    targets: csr_array,
    c: float,
    most_weights: int,
    seed: int,
    l1: float = 0,
    block_rows: Sequence[Ints] | None = None,
) -> tuple[csr_array, Floats]:
    """Terms by labels, and each label's bias. The smallest weights are dropped. `block_rows` are
    those that each block of labels learns from; by default all."""
    by_label, starts = targets.tocsc(), range(0, targets.shape[1], LANES)
    by_label.eliminate_zeros()
    rows = rows.astype(float32, copy=False)
    every_term = rows.indices.astype(np.int32, copy=False).view(np.uint32)

    def solve(start: int) -> tuple[csr_array, Floats]:
        bounds = by_label.indptr[start : start + LANES + 1]
        width, signs = len(bounds) - 1, np.full((rows.shape[0], LANES), -1, np.int8)
        signs[
            by_label.indices[bounds[0] : bounds[-1]], np.arange(width).repeat(np.diff(bounds))
        ] = 1
        own, terms = rows, every_term
        if block_rows and len(chosen := block_rows[start // LANES]) < rows.shape[0]:
            own, signs = rows[chosen], signs[chosen]
            used, terms = renumbered(own.indices, rows.shape[1])
        else:
            used = np.arange(rows.shape[1])
        rng = np.random.default_rng(seed)
        orders = rng.permuted(np.tile(np.arange(len(signs)), (PASSES, 1)), axis=1)
        sums, bias = np.zeros((len(used), LANES), float32), np.zeros(LANES, float32)
        descend(own.indptr, terms, own.data, signs, orders, float32(c), float32(l1), sums, bias)
        weights = _shrunk(sums[:, :width], l1, used, rows.shape[1])
        return _largest(weights, MOST_SHARES * most_weights // len(starts)), bias[:width]

    with ThreadPoolExecutor(cores()) as pool:
        weights, biases = zip(*pool.map(solve, starts), strict=True)
    return _largest(sparse.vstack(weights), most_weights).T.tocsr(), np.concatenate(biases)


def _shrunk(sums: Floats, l1: float, terms: Ints, width: int) -> csr_array:
    """From the sums of these terms by labels, to the weights of labels by all terms. A label's
    terms stay unsorted, as the last transposition sorts them anyway."""
    least = l1 + max(SMALLEST_WEIGHT, l1 / 5)
    labels, places = np.divmod(np.flatnonzero(((sums > least) | (sums < -least)).T), len(sums))
    values, bounds = sums[places, labels], labels.searchsorted(np.arange(sums.shape[1] + 1))
    values -= np.copysign(float32(l1), values)
    entries = values, terms[places].astype(np.int32), bounds.astype(np.int32)
    return csr_array(entries, (sums.shape[1], width))


def _largest(weights: csr_array, most: int) -> csr_array:
    """In place."""
    if weights.nnz > most:
        sizes = abs(weights.data)
        weights.data[sizes <= np.partition(sizes, -most - 1)[-most - 1]] = 0
        weights.eliminate_zeros()
    return weights
