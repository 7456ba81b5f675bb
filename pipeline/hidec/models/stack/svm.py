"""One-against-the-rest linear SVMs for thousands of labels.

This is liblinear's problem and method (squared hinge, dual coordinate descent; Hsieh et al., 2008).
But one pass over the rows serves LANES labels, whose weights for a term lie side by side in memory,
and the weights are kept sparse. The tests compare it with scikit-learn's `LinearSVC`.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy import float32, ndarray
from scipy import sparse
from scipy.sparse import csr_array

from hidec.core.jit import jit
from hidec.core.taxonomy import Bools, Floats, Ints
from hidec.core.threads import cores

LANES = 64
PASSES = 10
FULL_PASSES = (0, 2, 6)
"""The others visit only the rows that had a dual above SMALLEST_DUAL at their last visit."""
SMALLEST_DUAL = 0.02
SMALLEST_STEP = 0.01
"""Most rows lie just at a rare label's margin. Their many tiny steps would be most of the work."""
SMALLEST_WEIGHT = 0.005
MOST_SAMPLED = 256


def one_against_rest(
    rows: csr_array,
    targets: csr_array,
    c: float,
    most_weights: int,
    seed: int,
    sampled: Bools | None = None,
) -> tuple[csr_array, Floats]:
    """Terms by labels, and each label's bias. The smallest weights are dropped.

    Of the `sampled` rows, only MOST_SAMPLED serve as negatives for all labels. If each label brings
    such a row, the work then grows with the number of labels and not with its square."""
    rng = np.random.default_rng(seed)
    orders = rng.permuted(np.tile(np.arange(rows.shape[0]), (PASSES, 1)), axis=1)
    serves_all = np.ones(rows.shape[0], bool)
    if sampled is not None:
        serves_all[rng.permutation(np.flatnonzero(sampled))[MOST_SAMPLED:]] = False
    every_term = rows.indices.astype(np.uint32)  # so that Numba need not check for negatives
    by_label, starts = targets.tocsc(), range(0, targets.shape[1], LANES)

    def solve(start: int) -> tuple[csr_array, Floats]:
        block = by_label[:, start : start + LANES].toarray()
        own, visits, terms, used = rows, orders, every_term, np.arange(rows.shape[1])
        if not (serves := serves_all | block.any(axis=1)).all():
            own, block = rows[serves], block[serves]
            visits = (serves.cumsum() - 1)[orders[serves[orders]]].reshape(PASSES, -1)
            is_used = np.bincount(own.indices) > 0
            used, terms = np.flatnonzero(is_used), is_used.cumsum(dtype=np.uint32)[own.indices] - 1
        signs = np.full((len(block), LANES), -1, np.int8)
        signs[:, : block.shape[1]][block] = 1
        weights, bias = np.zeros((len(used), LANES), float32), np.zeros(LANES, float32)
        _descend(own.indptr, terms, own.data, signs, visits, float32(c), weights, bias)
        labels, most = slice(block.shape[1]), most_weights // len(starts)
        return _largest(weights[:, labels], used, rows.shape[1], most), bias[labels]

    with ThreadPoolExecutor(cores()) as pool:
        weights, biases = zip(*pool.map(solve, starts), strict=True)
    return sparse.vstack(weights).T.tocsr(), np.concatenate(biases)


def _largest(weights: Floats, terms: Ints, width: int, most: int) -> csr_array:
    """From these terms by labels, to labels by all terms."""
    places, labels = np.divmod(np.flatnonzero(abs(weights) > SMALLEST_WEIGHT), weights.shape[1])
    values, kept = weights[places, labels], slice(None)
    if len(values) > most:
        kept = abs(values) > np.partition(abs(values), -most - 1)[-most - 1]
    entries = labels[kept].astype(np.int32), terms[places[kept]].astype(np.int32)
    return csr_array((values[kept], entries), shape=(weights.shape[1], width))


_kernel = jit(fastmath=True, error_model="numpy")


@_kernel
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
            _apply(weights, bias, row_terms, row_values, outputs)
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
                        weights[row_terms[at], lane] += sign * step * row_values[at]
                active[row] |= duals[row, lane] > SMALLEST_DUAL


@_kernel
def _apply(weights: ndarray, bias: ndarray, terms: ndarray, values: ndarray, out: ndarray) -> None:
    """One row's outputs. Four terms at a time, so that their waits for memory overlap."""
    lanes = len(bias)  # with a constant, LLVM would unroll the loops and not vectorise them
    for lane in range(lanes):
        out[lane] = bias[lane]
    odd = len(terms) % 4
    for at in range(odd):
        term, value = terms[at], values[at]
        for lane in range(lanes):
            out[lane] += value * weights[term, lane]
    for at in range(odd, len(terms), 4):
        i, j, k, m = terms[at], terms[at + 1], terms[at + 2], terms[at + 3]
        a, b, c, d = values[at], values[at + 1], values[at + 2], values[at + 3]
        for lane in range(lanes):
            out[lane] += a * weights[i, lane] + b * weights[j, lane]
            out[lane] += c * weights[k, lane] + d * weights[m, lane]
