"""Attention without padding, for many small sets of keys. Each group of queries sees its own set.

queries      [G, Q, W]
keys_values  [K, 2W]
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import float32, ndarray
from torch import Tensor

from hidec.core.taxonomy import Ints
from hidec.neural.kernels.base import arrays, in_parallel, inlined, kernel


class KeySets(NamedTuple):
    """Group g sees the keys in `rows[starts[g] : stops[g]]`."""

    offsets: Ints
    """Where each document's groups start. No two documents share a key."""
    starts: Ints
    stops: Ints
    rows: Ints


def packed_attention(queries: Tensor, keys_values: Tensor, sets: KeySets, heads: int) -> Tensor:
    by_head = queries.float().unflatten(-1, (heads, -1))
    pairs = keys_values.float().view(-1, 2, *by_head.shape[2:])
    return _Attention.apply(by_head, pairs, sets).flatten(2)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, pairs: Tensor, sets: KeySets) -> Tensor:
        queries, mixed, ctx.sets = queries.contiguous(), queries.new_zeros(queries.shape), sets
        in_parallel(_forward, *sets, *arrays(queries, pairs, mixed))
        ctx.save_for_backward(queries, pairs, mixed)
        return mixed

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        queries, pairs, _ = saved = ctx.saved_tensors
        results = torch.zeros_like(queries), torch.zeros_like(pairs)
        in_parallel(_backward, *ctx.sets, *arrays(*saved, gradients[0].contiguous(), *results))
        return *results, None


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
