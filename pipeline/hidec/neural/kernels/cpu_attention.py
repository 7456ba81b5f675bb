"""Numba kernels for attention.py, which has the shapes."""

import numpy as np
from numpy import float32, ndarray
from torch import Tensor

from hidec.neural.kernels.base import arrays, in_parallel, inlined, kernel


def forward(*tensors: Tensor) -> None:
    in_parallel(_forward, *arrays(*tensors))


def backward(*tensors: Tensor) -> None:
    in_parallel(_backward, *arrays(*tensors))


@inlined
def _softmax(query: ndarray, pairs: ndarray, head: int, rows: ndarray, weights: ndarray) -> None:
    scale, peak, total = float32(len(query) ** -0.5), float32(-np.inf), float32(0)
    for k, row in enumerate(rows):
        product = float32(0)
        for i in range(len(query)):
            product += query[i] * pairs[row, 0, head, i]
        weights[k] = product * scale
        peak = max(peak, weights[k])
    for k in range(len(rows)):
        weights[k] = np.exp(weights[k] - peak)
        total += weights[k]
    for k in range(len(rows)):
        weights[k] /= total


@kernel
def _forward(
    first: int,
    last: int,
    offsets: ndarray,
    starts: ndarray,
    stops: ndarray,
    rows: ndarray,
    queries: ndarray,
    pairs: ndarray,
    mixed: ndarray,
) -> None:
    _, per_group, heads, size = queries.shape
    for g in range(offsets[first], offsets[last]):
        seen = rows[starts[g] : stops[g]]
        weights = np.empty(len(seen), float32)
        for head in range(heads):
            for q in range(per_group):
                _softmax(queries[g, q, head], pairs, head, seen, weights)
                for k, row in enumerate(seen):
                    weight = weights[k]
                    for i in range(size):
                        mixed[g, q, head, i] += weight * pairs[row, 1, head, i]


@kernel
def _backward(
    first: int,
    last: int,
    offsets: ndarray,
    starts: ndarray,
    stops: ndarray,
    rows: ndarray,
    queries: ndarray,
    pairs: ndarray,
    mixed: ndarray,
    d_mixed: ndarray,
    d_queries: ndarray,
    d_pairs: ndarray,
) -> None:
    _, per_group, heads, size = queries.shape
    scale = float32(size**-0.5)
    for g in range(offsets[first], offsets[last]):
        seen = rows[starts[g] : stops[g]]
        weights = np.empty(len(seen), float32)
        for head in range(heads):
            for q in range(per_group):
                _softmax(queries[g, q, head], pairs, head, seen, weights)
                for k, row in enumerate(seen):
                    weight, d_score = weights[k], float32(0)
                    for i in range(size):
                        gap = pairs[row, 1, head, i] - mixed[g, q, head, i]
                        d_score += d_mixed[g, q, head, i] * gap
                    d_score *= weight * scale
                    for i in range(size):
                        d_queries[g, q, head, i] += d_score * pairs[row, 0, head, i]
                    for i in range(size):
                        d_pairs[row, 0, head, i] += d_score * queries[g, q, head, i]
                    for i in range(size):
                        d_pairs[row, 1, head, i] += weight * d_mixed[g, q, head, i]
