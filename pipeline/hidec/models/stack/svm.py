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
from numpy import float32, ndarray
from scipy import sparse
from scipy.sparse import csr_array

from hidec.core.jit import jit
from hidec.core.taxonomy import Floats, Ints
from hidec.core.threads import cores

LANES = 64
PASSES = 10
FULL_PASSES = (0, 2, 6)
"""The others visit only the rows that had a dual above SMALLEST_DUAL at their last visit."""
SMALLEST_DUAL = 0.02
SMALLEST_STEP = 0.015
"""Most rows lie just at a rare label's margin. Their many tiny steps would be most of the work."""
SMALLEST_WEIGHT = 0.005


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

    def solve(start: int) -> tuple[csr_array, Floats]:
        block, own, used = by_label[:, start : start + LANES], rows, np.arange(rows.shape[1])
        terms = rows.indices.view(f"u{rows.indices.itemsize}")  # Numba need not check for negatives
        if block_rows and len(chosen := block_rows[start // LANES]) < rows.shape[0]:
            own, block = rows[chosen], block.tocsr()[chosen]
            is_used = np.zeros(rows.shape[1], bool)
            is_used[own.indices] = True
            used, terms = np.flatnonzero(is_used), is_used.cumsum(dtype=np.uint32)[own.indices] - 1
        signs = np.full((own.shape[0], LANES), -1, np.int8)
        signs[block.nonzero()] = 1
        rng = np.random.default_rng(seed)
        orders = rng.permuted(np.tile(np.arange(len(signs)), (PASSES, 1)), axis=1)
        sums, bias = np.zeros((len(used), LANES), float32), np.zeros(LANES, float32)
        _descend(own.indptr, terms, own.data, signs, orders, float32(c), float32(l1), sums, bias)
        labels, most = slice(block.shape[1]), most_weights // len(starts)
        return _largest(sums[:, labels], l1, used, rows.shape[1], most), bias[labels]

    with ThreadPoolExecutor(cores()) as pool:
        weights, biases = zip(*pool.map(solve, starts), strict=True)
    return sparse.vstack(weights).T.tocsr(), np.concatenate(biases)


def _largest(sums: Floats, l1: float, terms: Ints, width: int, most: int) -> csr_array:
    """From the sums of these terms by labels, to the weights of labels by all terms."""
    least = l1 + max(SMALLEST_WEIGHT, l1 / 5)
    places, labels = np.divmod(np.flatnonzero((sums > least) | (sums < -least)), sums.shape[1])
    values, kept = sums[places, labels], slice(None)
    values -= np.copysign(float32(l1), values)
    if len(values) > most:
        kept = abs(values) > np.partition(abs(values), -most - 1)[-most - 1]
    entries = labels[kept].astype(np.int32), terms[places[kept]].astype(np.int32)
    return csr_array((values[kept], entries), shape=(sums.shape[1], width))


_kernel = jit(fastmath=True, error_model="numpy")


@_kernel
def _descend(
    bounds: ndarray,
    terms: ndarray,
    values: ndarray,
    signs: ndarray,
    orders: ndarray,
    c: float32,
    l1: float32,
    sums: ndarray,
    bias: ndarray,
) -> None:
    """The bias is the weight of a term that every row has once."""
    duals, active = np.zeros(signs.shape, float32), np.ones(len(signs), np.bool_)
    outputs, ridge = np.empty_like(bias), float32(0.5) / c
    for number in range(len(orders)):
        if number in FULL_PASSES:
            active[:] = True
        for row in orders[number]:
            if not active[row]:
                continue
            own = slice(bounds[row], bounds[row + 1])
            row_terms, row_values = terms[own], values[own]
            _apply(sums, l1, bias, row_terms, row_values, outputs)
            curvature, active[row] = float32(1) + ridge, False
            for value in row_values:
                curvature += value * value
            for lane in range(len(bias)):
                sign, dual = float32(signs[row, lane]), duals[row, lane]
                step = max((float32(1) - sign * outputs[lane] - ridge * dual) / curvature, -dual)
                if abs(step) >= SMALLEST_STEP:
                    duals[row, lane] += step
                    bias[lane] += sign * step
                    for at in range(len(row_terms)):
                        sums[row_terms[at], lane] += sign * step * row_values[at]
                active[row] |= duals[row, lane] > SMALLEST_DUAL


@_kernel
def _apply(
    sums: ndarray, l1: float32, bias: ndarray, terms: ndarray, values: ndarray, out: ndarray
) -> None:
    """One row's outputs. Four terms at a time, so that their waits for memory overlap."""
    lanes = len(bias)  # with a constant, LLVM would unroll the loops and not vectorise them
    for lane in range(lanes):
        out[lane] = bias[lane]
    odd = len(terms) % 4
    for at in range(odd):
        term, value = terms[at], values[at]
        for lane in range(lanes):
            out[lane] += value * _shrunk(sums[term, lane], l1)
    for at in range(odd, len(terms), 4):
        i, j, k, m = terms[at], terms[at + 1], terms[at + 2], terms[at + 3]
        a, b, c, d = values[at], values[at + 1], values[at + 2], values[at + 3]
        for lane in range(lanes):
            first = a * _shrunk(sums[i, lane], l1) + b * _shrunk(sums[j, lane], l1)
            out[lane] += first + c * _shrunk(sums[k, lane], l1) + d * _shrunk(sums[m, lane], l1)


@_kernel
def _shrunk(x: float32, by: float32) -> float32:
    return x - min(max(x, -by), by)
