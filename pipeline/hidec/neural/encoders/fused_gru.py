"""Torch's GRU as one compiled loop on a CPU, where torch dispatches a dozen operations a step.

    r = sigmoid(x_r + h_r)      n  = tanh(x_n + r * h_n)
    z = sigmoid(x_z + h_z)      h' = (1 - z) * n + z * h

x and h are the projections of the input and of the last state. Nothing is padded: with the longest
document first, each step works on the first `sizes[step]` documents, which start at `firsts`.
What the backward pass needs is kept in the order of the steps.
"""

from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  Numba's `dot` uses its BLAS, whose threads are limited once loaded
import torch
from numpy import float32, ndarray
from torch import Tensor, nn
from torch.nn import functional

from hidec.neural.encoders.base import Batch
from hidec.neural.kernels.base import apply_to, arrays, kernel
from hidec.neural.kernels.cpu_recurrence import sigmoid
from hidec.neural.kernels.dropout import dropout

_ONE, _TWO = float32(1), float32(2)


def gru_states(gru: nn.GRU, x: Tensor, batch: Batch) -> Tensor:
    """[N, inputs] to the last layer's [N, width], for a one-way GRU with `batch_first`."""
    if not apply_to(x):
        return batch.pack(gru(batch.pad(x))[0])
    firsts = batch.offsets.numpy()[np.argsort(-batch.lengths, kind="stable")]
    order = firsts, batch.mask.numpy().sum(axis=0)
    layers: Any = gru.all_weights
    for depth, (w_input, w_state, b_input, b_state) in enumerate(layers):
        x = dropout(x, gru.dropout, gru.training) if depth else x
        x = _Recurrence.apply(functional.linear(x, w_input, b_input), w_state, b_state, order)
    return x


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, order: Any) -> Tensor:
        (tokens, width), ctx.order = (len(inputs), weight.shape[1]), order
        states, before = inputs.new_empty(tokens, width), inputs.new_empty(tokens, width)
        gates, by_gate = inputs.new_empty(tokens, 4, width), inputs.view(tokens, 3, width)
        given = by_gate, weight.T.contiguous(), bias.view(3, width)
        _forward(*order, *arrays(*given, before, gates, states))
        ctx.save_for_backward(weight, before, gates)
        return states

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        weight, before, _ = saved = ctx.saved_tensors
        d_inputs, d_hidden = before.new_empty(2, len(before), len(weight))
        _backward(*ctx.order, *arrays(*saved, gradients[0].contiguous(), d_inputs, d_hidden))
        return d_inputs, d_hidden.T @ before, d_hidden.sum(dim=0), None


@kernel
def _forward(
    firsts: ndarray,
    sizes: ndarray,
    x: ndarray,
    transposed: ndarray,
    bias: ndarray,
    before: ndarray,
    gates: ndarray,
    states: ndarray,
) -> None:
    """`gates` gets r, z, n and h_n. Each loop writes one output, or LLVM will not vectorise it."""
    width, start = states.shape[1], 0
    products = np.empty((len(firsts), 3 * width), float32)
    h = products.reshape(-1, 3, width)
    for step, size in enumerate(sizes):
        for row in range(size):
            for i in range(width):
                before[start + row, i] = states[firsts[row] + step - 1, i] if step else 0
        np.dot(before[start : start + size], transposed, products[:size])
        for row in range(size):
            t, k = firsts[row] + step, start + row
            for g in range(2):
                for i in range(width):
                    gates[k, g, i] = sigmoid(x[t, g, i] + h[row, g, i] + bias[g, i])
            for i in range(width):
                gates[k, 3, i] = h[row, 2, i] + bias[2, i]
            for i in range(width):
                total = x[t, 2, i] + gates[k, 0, i] * gates[k, 3, i]
                h[row, 2, i] = _TWO * sigmoid(_TWO * total) - _ONE
            for i in range(width):
                gates[k, 2, i] = h[row, 2, i]
            for i in range(width):
                states[t, i] = h[row, 2, i] + gates[k, 1, i] * (before[k, i] - h[row, 2, i])
        start += size


@kernel
def _backward(
    firsts: ndarray,
    sizes: ndarray,
    weight: ndarray,
    before: ndarray,
    gates: ndarray,
    d_states: ndarray,
    d_x: ndarray,
    d_h: ndarray,
) -> None:
    """A state's gradient comes from its output, and from the next step's gate z and products."""
    width, start = before.shape[1], len(before)
    by_gate = np.zeros((len(firsts), width), float32)
    by_products, d = np.zeros_like(by_gate), np.empty(width, float32)
    d_r, d_z, d_n = np.empty_like(d), np.empty_like(d), np.empty_like(d)
    for step in range(len(sizes) - 1, -1, -1):
        size = sizes[step]
        start -= size
        for row in range(size):
            t, k = firsts[row] + step, start + row
            for i in range(width):
                r, z, n = gates[k, 0, i], gates[k, 1, i], gates[k, 2, i]
                d[i] = d_states[t, i] + by_gate[row, i] + by_products[row, i]
                d_z[i] = d[i] * (before[k, i] - n) * z * (_ONE - z)
                d_n[i] = d[i] * (_ONE - z) * (_ONE - n * n)
                d_r[i] = d_n[i] * gates[k, 3, i] * r * (_ONE - r)
            for i in range(width):
                by_gate[row, i] = d[i] * gates[k, 1, i]
            own_x, own_h = d_x[t].reshape(3, width), d_h[k].reshape(3, width)
            for i in range(width):
                own_x[0, i], own_x[1, i], own_x[2, i] = d_r[i], d_z[i], d_n[i]
            for i in range(width):
                own_h[0, i], own_h[1, i], own_h[2, i] = d_r[i], d_z[i], d_n[i] * gates[k, 0, i]
        np.dot(d_h[start : start + size], weight, by_products[:size])
