"""Numba kernels for the recurrence in recurrence.py, which has the equations and the shapes.

The innermost loop runs along the width and is free of branches and calls, so that LLVM
vectorises it. The backward pass recomputes the gates, which is cheaper than storing them.
"""

import numba
import numpy as np
from numpy import float32, ndarray

# Everything but "no NaN or infinity": a diverged run must still show as one.
_FAST = {"contract", "reassoc", "arcp", "nsz"}
_compile = numba.njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")

# Lambert's continued fraction for tanh, cut off as z * P(z²) / Q(z²). `exp` does not vectorise.
_P = tuple(map(float32, [1, 2145, 675675, 64324260, 1964187225, 13749310575]))
_Q = tuple(map(float32, [66, 45045, 7567560, 413513100, 6547290750, 13749310575]))
_LIMIT, _HALF, _ONE = float32(7.5), float32(0.5), float32(1)


@_compile
def sigmoid(x: float32) -> float32:
    """Within 1e-6 of the true value."""
    z = min(max(_HALF * x, -_LIMIT), _LIMIT)
    s = z * z
    p = ((((_P[0] * s + _P[1]) * s + _P[2]) * s + _P[3]) * s + _P[4]) * s + _P[5]
    q = ((((_Q[0] * s + _Q[1]) * s + _Q[2]) * s + _Q[3]) * s + _Q[4]) * s + _Q[5]
    return _HALF + _HALF * z * p / q


@_compile
def forward(
    offsets: ndarray,
    gates: ndarray,
    skip: ndarray,
    peephole: ndarray,
    bias: ndarray,
    cells: ndarray,
    states: ndarray,
) -> None:
    """Fill `states`, and `cells` with the cell that each token starts from."""
    width = skip.shape[2]
    cell = np.empty(width, skip.dtype)
    for document in range(len(offsets) - 1):
        start, stop = offsets[document], offsets[document + 1]
        for d in range(2):
            cell[:] = 0
            for step in range(stop - start):
                t = stop - 1 - step if d else start + step
                for i in range(width):
                    c = cell[i]
                    f = sigmoid(gates[t, d, 1, i] + peephole[d, 0, i] * c + bias[d, 0, i])
                    r = sigmoid(gates[t, d, 2, i] + peephole[d, 1, i] * c + bias[d, 1, i])
                    new = f * c + (_ONE - f) * gates[t, d, 0, i]
                    states[t, d, i] = r * new + (_ONE - r) * skip[t, d, i]
                    cells[t, d, i], cell[i] = c, new


@_compile
def backward(
    offsets: ndarray,
    gates: ndarray,
    skip: ndarray,
    peephole: ndarray,
    bias: ndarray,
    cells: ndarray,
    d_states: ndarray,
    d_gates: ndarray,
    d_skip: ndarray,
    d_peephole: ndarray,
    d_bias: ndarray,
) -> None:
    """Fill `d_gates` and `d_skip`, and add to `d_peephole` and `d_bias`."""
    width = skip.shape[2]
    d_cell = np.empty(width, skip.dtype)
    forget = np.empty_like(d_cell)
    for document in range(len(offsets) - 1):
        start, stop = offsets[document], offsets[document + 1]
        for d in range(2):
            d_cell[:] = 0
            for step in range(stop - start):
                t = start + step if d else stop - 1 - step
                # Each loop writes one row of d_gates: LLVM cannot tell that two do not overlap.
                for i in range(width):
                    c, dh = cells[t, d, i], d_states[t, d, i]
                    f = sigmoid(gates[t, d, 1, i] + peephole[d, 0, i] * c + bias[d, 0, i])
                    r = sigmoid(gates[t, d, 2, i] + peephole[d, 1, i] * c + bias[d, 1, i])
                    new = f * c + (_ONE - f) * gates[t, d, 0, i]
                    d_skip[t, d, i] = dh * (_ONE - r)
                    d_gates[t, d, 2, i] = dh * (new - skip[t, d, i]) * r * (_ONE - r)
                    d_cell[i] += dh * r
                    forget[i] = f
                for i in range(width):
                    d_gates[t, d, 0, i] = d_cell[i] * (_ONE - forget[i])
                for i in range(width):
                    d_cell[i] *= forget[i]
                    change = cells[t, d, i] - gates[t, d, 0, i]
                    d_gates[t, d, 1, i] = d_cell[i] * (_ONE - forget[i]) * change
                for gate in range(2):
                    for i in range(width):
                        d_gate = d_gates[t, d, 1 + gate, i]
                        d_cell[i] += d_gate * peephole[d, gate, i]
                        d_peephole[d, gate, i] += d_gate * cells[t, d, i]
                        d_bias[d, gate, i] += d_gate
