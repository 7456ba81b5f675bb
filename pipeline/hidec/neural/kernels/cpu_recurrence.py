"""Numba kernels for the SRU's recurrence. encoders/recurrence.py has the equations and shapes.

All arithmetic is in 32 bits. The backward pass recomputes the gates, which is cheaper than storing
them.
"""

import numpy as np
from numpy import float32, ndarray
from torch import Tensor

from hidec.neural.kernels.base import arrays, in_parallel, kernel, read, stored

# Lambert's continued fraction for tanh, cut off as z * P(z²) / Q(z²). `exp` does not vectorise.
_P = tuple(map(float32, [1, 2145, 675675, 64324260, 1964187225, 13749310575]))
_Q = tuple(map(float32, [66, 45045, 7567560, 413513100, 6547290750, 13749310575]))
_LIMIT, _HALF, _ONE = float32(7.5), float32(0.5), float32(1)


def forward(*tensors: Tensor) -> None:
    in_parallel(_forward, *arrays(*tensors))


def backward(*tensors: Tensor) -> None:
    in_parallel(_backward, *arrays(*tensors))


@kernel
def sigmoid(x: float32) -> float32:
    """Within 1e-6 of the true value."""
    z = min(max(_HALF * x, -_LIMIT), _LIMIT)
    s = z * z
    p = ((((_P[0] * s + _P[1]) * s + _P[2]) * s + _P[3]) * s + _P[4]) * s + _P[5]
    q = ((((_Q[0] * s + _Q[1]) * s + _Q[2]) * s + _Q[3]) * s + _Q[4]) * s + _Q[5]
    return _HALF + _HALF * z * p / q


@kernel
def _forward(
    first: int,
    last: int,
    offsets: ndarray,
    gates: ndarray,
    peephole: ndarray,
    bias: ndarray,
    cells: ndarray,
    states: ndarray,
) -> None:
    width = gates.shape[3]
    cell = np.empty(width, float32)
    for document in range(first, last):
        start, stop = offsets[document], offsets[document + 1]
        for d in range(2):
            cell[:] = 0
            for step in range(stop - start):
                t = stop - 1 - step if d else start + step
                for i in range(width):
                    c = cell[i]
                    f = sigmoid(read(gates[t, d, 1, i]) + peephole[d, 0, i] * c + bias[d, 0, i])
                    r = sigmoid(read(gates[t, d, 2, i]) + peephole[d, 1, i] * c + bias[d, 1, i])
                    new = f * c + (_ONE - f) * read(gates[t, d, 0, i])
                    states[t, d, i] = stored(r * new + (_ONE - r) * read(gates[t, d, 3, i]), states)
                    cells[t, d, i], cell[i] = stored(c, cells), new


@kernel
def _backward(
    first: int,
    last: int,
    offsets: ndarray,
    gates: ndarray,
    peephole: ndarray,
    bias: ndarray,
    cells: ndarray,
    d_states: ndarray,
    d_gates: ndarray,
    d_peephole: ndarray,
    d_bias: ndarray,
) -> None:
    width = gates.shape[3]
    # These are separate arrays, because LLVM will not vectorise a loop whose outputs may overlap.
    d_cell, d_x = np.empty(width, float32), np.empty(width, float32)
    d_u, d_f, d_r = np.empty(width, float32), np.empty(width, float32), np.empty(width, float32)
    for document in range(first, last):
        start, stop = offsets[document], offsets[document + 1]
        for d in range(2):
            d_cell[:] = 0
            for step in range(stop - start):
                t = start + step if d else stop - 1 - step
                for i in range(width):
                    c, dh = read(cells[t, d, i]), read(d_states[t, d, i])
                    u, x = read(gates[t, d, 0, i]), read(gates[t, d, 3, i])
                    f = sigmoid(read(gates[t, d, 1, i]) + peephole[d, 0, i] * c + bias[d, 0, i])
                    r = sigmoid(read(gates[t, d, 2, i]) + peephole[d, 1, i] * c + bias[d, 1, i])
                    d_new = d_cell[i] + dh * r
                    d_x[i], d_u[i] = dh * (_ONE - r), d_new * (_ONE - f)
                    d_f[i] = d_u[i] * f * (c - u)
                    d_r[i] = d_x[i] * r * (f * c + (_ONE - f) * u - x)
                    d_cell[i] = d_new * f + d_f[i] * peephole[d, 0, i] + d_r[i] * peephole[d, 1, i]
                for i in range(width):
                    d_gates[t, d, 0, i] = stored(d_u[i], d_gates)
                for i in range(width):
                    d_gates[t, d, 3, i] = stored(d_x[i], d_gates)
                for gate in range(2):
                    d_gate = d_r if gate else d_f
                    for i in range(width):
                        d_gates[t, d, 1 + gate, i] = stored(d_gate[i], d_gates)
                        d_peephole[document, d, gate, i] += d_gate[i] * read(cells[t, d, i])
                        d_bias[document, d, gate, i] += d_gate[i]
