"""One-against-the-rest linear SVMs for thousands of labels.

This is liblinear's problem and method (squared hinge, dual coordinate descent; Hsieh et al., 2008).
But one pass over the rows serves LANES labels, whose weights for a term lie side by side in memory,
and the weights are kept sparse. The tests compare it with scikit-learn's `LinearSVC`.
"""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from numpy import float32, ndarray
from scipy import sparse
from scipy.sparse import csr_array

from hidec.taxonomy import Floats
from hidec.training.pool import cores

LANES = 64
PASSES = 10
FULL_PASSES = (0, 2, 6)
"""The others visit only the rows that were at or near some label's margin at their last visit."""
NEAR = 1.1
SMALLEST_WEIGHT = 0.005


def one_against_rest(
    rows: csr_array, targets: csr_array, c: float, most_weights: int, seed: int
) -> tuple[csr_array, Floats]:
    """Terms by labels, and each label's bias. The smallest weights are dropped."""
    orders = np.random.default_rng(seed).permuted(
        np.tile(np.arange(rows.shape[0]), (PASSES, 1)), axis=1
    )
    by_label, starts = targets.tocsc(), range(0, targets.shape[1], LANES)

    def solve(start: int) -> tuple[csr_array, Floats]:
        block = by_label[:, start : start + LANES].toarray()
        signs = np.full((len(block), LANES), -1, np.int8)
        signs[:, : block.shape[1]][block] = 1
        weights, bias = np.zeros((rows.shape[1], LANES), float32), np.zeros(LANES, float32)
        _descend(rows.indptr, rows.indices, rows.data, signs, orders, float32(c), weights, bias)
        used = slice(block.shape[1])
        return _largest(weights[:, used], most_weights // len(starts)), bias[used]

    with ThreadPoolExecutor(cores()) as pool:
        weights, biases = zip(*pool.map(solve, starts), strict=True)
    return sparse.hstack(weights, format="csr"), np.concatenate(biases)


def _largest(weights: Floats, most: int) -> csr_array:
    terms, labels = np.nonzero(abs(weights) > SMALLEST_WEIGHT)
    values, kept = weights[terms, labels], slice(None)
    if len(values) > most:
        kept = abs(values) > np.partition(abs(values), -most - 1)[-most - 1]
    places = terms[kept].astype(np.int32), labels[kept].astype(np.int32)
    return csr_array((values[kept], places), shape=weights.shape)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _descend(
    bounds: ndarray,
    terms: ndarray,
    values: ndarray,
    signs: ndarray,
    orders: ndarray,
    c: float32,
    weights: ndarray,
    bias: ndarray,
) -> None:
    """The bias is the weight of a term that every row has once."""
    lanes = len(bias)  # with a constant, LLVM would unroll the loops and not vectorise them
    duals, active = np.zeros(signs.shape, float32), np.ones(len(signs), np.bool_)
    outputs, steps, ridge = np.empty(lanes, float32), np.empty(lanes, float32), float32(0.5) / c
    for number in range(len(orders)):
        if number in FULL_PASSES:
            active[:] = True
        for row in orders[number]:
            if not active[row]:
                continue
            curvature = float32(1) + ridge
            for lane in range(lanes):
                outputs[lane] = bias[lane]
            for at in range(bounds[row], bounds[row + 1]):
                term, value = np.uint32(terms[at]), values[at]
                curvature += value * value
                for lane in range(lanes):
                    outputs[lane] += value * weights[term, lane]
            moved = near = np.False_
            for lane in range(lanes):
                sign, dual = float32(signs[row, lane]), duals[row, lane]
                margin = sign * outputs[lane]
                better = max(dual - (margin - float32(1) + ridge * dual) / curvature, float32(0))
                duals[row, lane], steps[lane] = better, sign * (better - dual)
                bias[lane] += steps[lane]
                moved |= better != dual
                near |= (margin < NEAR) | (better > 0)
            active[row] = near
            if moved:
                for at in range(bounds[row], bounds[row + 1]):
                    term, value = np.uint32(terms[at]), values[at]
                    for lane in range(lanes):
                        weights[term, lane] += value * steps[lane]
