"""Attention without padding, for many small sets of keys. Each group of queries sees its own set.
Torch's fused kernels work on tiles of 64 or 128 keys, where a path has a dozen.

queries  [G, Q, heads, size]
pairs    [K, (key, value), heads, size]
result   like `queries`

A module of kernels has two functions, `forward` and `backward`, which add to tensors of zeros.
"""

import functools
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hidec.core.taxonomy import Ints
from hidec.neural.devices import upload_together
from hidec.neural.kernels import cpu_attention
from hidec.neural.kernels.base import apply_to
from hidec.neural.kernels.triton_check import checked, largest_difference


class KeySets(NamedTuple):
    """Group g sees the keys in `rows[starts[g] : stops[g]]`."""

    offsets: Tensor
    """Where each document's groups start. No two documents share a key."""
    starts: Tensor
    stops: Tensor
    rows: Tensor
    largest: int
    """The size of the largest set."""

    @classmethod
    def of(cls, offsets: Ints, starts: Ints, stops: Ints, rows: Ints) -> "KeySets":
        tensors = map(torch.as_tensor, (offsets, starts, stops, rows))
        return cls._make([*tensors, int((stops - starts).max())])


def packed_attention(queries: Tensor, keys_values: Tensor, sets: KeySets, heads: int) -> Tensor:
    """[G, Q, W] from projected queries of that shape, and keys and values of [..., 2W]."""
    queries = queries.unflatten(-1, (heads, -1))
    pairs = keys_values.reshape(-1, 2, *queries.shape[2:])
    if kernels := kernels_for(queries, *queries.shape[1:]):
        return _Fused.apply(queries.float(), pairs.float(), sets, kernels).flatten(2)
    return plain(queries, pairs, sets).flatten(2)


def kernels_for(x: Tensor, *shape: int) -> ModuleType | None:
    if x.is_cuda:
        return checked_gpu_kernels(x.device, *shape)
    return cpu_attention if apply_to(x) else None


def plain(queries: Tensor, pairs: Tensor, sets: KeySets) -> Tensor:
    """The same attention in plain torch, for any device. Every set is padded to the largest."""
    places = sets.starts[:, None] + torch.arange(sets.largest, device=queries.device)
    last = sets.stops[:, None] - 1
    keys, values = pairs[sets.rows[places.minimum(last)]].unbind(2)
    scores = torch.einsum("gqhs,gkhs->gqhk", queries, keys) / queries.shape[-1] ** 0.5
    weights = scores.masked_fill((places > last)[:, None, None], -torch.inf).softmax(dim=-1)
    return torch.einsum("gqhk,gkhs->gqhs", weights, values)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        *inputs, ctx.sets, ctx.kernels = arguments
        queries, pairs = (tensor.contiguous() for tensor in inputs)
        mixed = torch.zeros_like(queries)
        ctx.kernels.forward(*ctx.sets[:4], queries, pairs, mixed)
        ctx.save_for_backward(queries, pairs, mixed)
        return mixed

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None, None]:
        queries, pairs, _ = saved = ctx.saved_tensors
        results = torch.zeros_like(queries), torch.zeros_like(pairs)
        ctx.kernels.backward(*ctx.sets[:4], *saved, gradients[0].contiguous(), *results)
        return *results, None, None


@functools.cache
def checked_gpu_kernels(device: torch.device, *shape: int) -> ModuleType | None:
    """`shape` is that of a group's queries."""
    error_of = functools.partial(disagreement, device=device, shape=shape)
    return checked("hidec.neural.kernels.gpu_attention", error_of, torch.float32)


def disagreement(kernels: ModuleType, device: torch.device, shape: tuple[int, ...]) -> float:
    """How far these kernels are from `plain`, on three groups whose sets of keys overlap."""
    given = map(np.array, ([0, 3], [0, 1, 4], [1, 4, 9], [0, 0, 1, 2, 4, 3, 2, 1, 0]))
    sets, rng = upload_together(KeySets.of(*given), device), np.random.default_rng(0)
    inputs = [
        torch.tensor(rng.normal(size=size), dtype=torch.float32, device=device, requires_grad=True)
        for size in ((3, *shape), (5, 2, *shape[1:]))
    ]
    with torch.autocast(device.type, enabled=False):
        exact = plain(inputs[0], inputs[1], sets)
        return largest_difference(_Fused.apply(*inputs, sets, kernels), exact, inputs)
