"""Triton kernels for attention.py, which has the shapes. A program takes one head of one group,
and walks its keys with all of the group's queries in registers."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

WARPS = 2


def forward(offsets: Tensor, *tensors: Tensor) -> None:
    _launch(forward_kernel, tensors)


def backward(offsets: Tensor, *tensors: Tensor) -> None:
    _launch(backward_kernel, tensors)


def _launch(kernel: Any, tensors: tuple[Tensor, ...]) -> None:
    groups, count, heads, size = tensors[3].shape
    tile = map(triton.next_power_of_2, (count, size))
    with torch.cuda.device_of(tensors[3]):  # Triton launches on the current device
        kernel[groups, heads](*tensors, count, heads, size, *tile, num_warps=WARPS)


@triton.jit
def _places(
    count: tl.constexpr,
    heads: tl.constexpr,
    size: tl.constexpr,
    tall: tl.constexpr,
    wide: tl.constexpr,
) -> tuple[tl.tensor, ...]:
    """The offsets of this program's queries, and of its head within a key, each with a mask."""
    q, i = tl.arange(0, tall)[:, None], tl.arange(0, wide)[None, :]
    head = tl.program_id(1) * size + i
    own = (tl.program_id(0).to(tl.int64) * count + q) * heads * size + head
    return own, (q < count) & (i < size), head, i < size


@triton.jit
def forward_kernel(
    starts: tl.tensor,
    stops: tl.tensor,
    rows: tl.tensor,
    queries: tl.tensor,
    pairs: tl.tensor,
    mixed: tl.tensor,
    count: tl.constexpr,
    heads: tl.constexpr,
    size: tl.constexpr,
    tall: tl.constexpr,
    wide: tl.constexpr,
) -> None:
    own, is_own, head, in_head = _places(count, heads, size, tall, wide)
    query = tl.load(queries + own, is_own, other=0) * size**-0.5
    log_total, mix = tl.full([tall, 1], float("-inf"), tl.float32), tl.zeros_like(query)
    for k in range(tl.load(starts + tl.program_id(0)), tl.load(stops + tl.program_id(0))):
        key = pairs + tl.load(rows + k) * 2 * heads * size + head
        score = tl.sum(query * tl.load(key, in_head, other=0), 1, keep_dims=True)
        log_total = _log_add(log_total, score)
        value = tl.load(key + heads * size, in_head, other=0)
        mix += tl.exp(score - log_total) * (value - mix)  # a running mean
    tl.store(mixed + own, mix, is_own)


@triton.jit
def backward_kernel(
    starts: tl.tensor,
    stops: tl.tensor,
    rows: tl.tensor,
    queries: tl.tensor,
    pairs: tl.tensor,
    mixed: tl.tensor,
    d_mixed: tl.tensor,
    d_queries: tl.tensor,
    d_pairs: tl.tensor,
    count: tl.constexpr,
    heads: tl.constexpr,
    size: tl.constexpr,
    tall: tl.constexpr,
    wide: tl.constexpr,
) -> None:
    own, is_own, head, in_head = _places(count, heads, size, tall, wide)
    query = tl.load(queries + own, is_own, other=0) * size**-0.5
    mix, d_mix = tl.load(mixed + own, is_own, other=0), tl.load(d_mixed + own, is_own, other=0)
    start, stop = tl.load(starts + tl.program_id(0)), tl.load(stops + tl.program_id(0))
    log_total, d_query = tl.full([tall, 1], float("-inf"), tl.float32), tl.zeros_like(query)
    for k in range(start, stop):
        key = tl.load(pairs + tl.load(rows + k) * 2 * heads * size + head, in_head, other=0)
        log_total = _log_add(log_total, tl.sum(query * key, 1, keep_dims=True))
    for k in range(start, stop):
        place = tl.load(rows + k) * 2 * heads * size + head
        key = tl.load(pairs + place, in_head, other=0)
        value = tl.load(pairs + place + heads * size, in_head, other=0)
        weight = tl.exp(tl.sum(query * key, 1, keep_dims=True) - log_total)
        d_score = weight * tl.sum(d_mix * (value - mix), 1, keep_dims=True)
        d_query += d_score * key
        # Atomic, because a document's groups share keys.
        d_key = tl.sum(d_score * query, 0, keep_dims=True)
        tl.atomic_add(d_pairs + place, d_key, in_head, sem="relaxed")
        d_value = tl.sum(weight * d_mix, 0, keep_dims=True)
        tl.atomic_add(d_pairs + place + heads * size, d_value, in_head, sem="relaxed")
    tl.store(d_queries + own, d_query * size**-0.5, is_own)


@triton.jit
def _log_add(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.maximum(a, b) + tl.log(1 + tl.exp(-tl.abs(a - b)))
