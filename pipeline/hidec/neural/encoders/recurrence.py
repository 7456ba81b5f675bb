"""The SRU's element-wise recurrence, three ways. In each direction, from c = 0:

    f = sigmoid(f' + v_f * c + b_f)      c' = f * c + (1 - f) * u
    r = sigmoid(r' + v_r * c + b_r)      h  = r * c' + (1 - r) * x

gates     [N, direction, (u, f', r', x), W]
peephole  [direction, (f, r), W]              v
bias      [direction, (f, r), W]              b
result    [N, direction, W]                   h

A module of kernels has two functions that fill tensors in place. `forward` writes the result, and
the cell that each token starts from. `backward` writes the gradients: those of `peephole` and
`bias` separately for each document, so that no two threads add to the same number.
"""

import functools
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hidec.core.errors import SettingsError
from hidec.neural.encoders.base import Batch
from hidec.neural.kernels.triton_check import checked, largest_difference


def plain(gates: Tensor, peephole: Tensor, bias: Tensor, batch: Batch) -> Tensor:
    """The equations as they stand, on any device."""

    def both_forwards(packed: Tensor) -> Tensor:
        return torch.stack([packed[:, 0], batch.reverse(packed[:, 1])], dim=1)

    cell, states = bias.new_zeros(len(batch.lengths), 2, gates.shape[-1]), []
    for step in batch.pad(both_forwards(gates)).unbind(1):
        u, inputs, x = step[:, :, 0], step[:, :, 1:3], step[:, :, 3]
        forget, reset = torch.sigmoid(inputs + peephole * cell[:, :, None] + bias).unbind(2)
        cell = forget * cell + (1 - forget) * u
        states.append(reset * cell + (1 - reset) * x)
    return both_forwards(batch.pack(torch.stack(states, dim=1)))


def fused(gates: Tensor, peephole: Tensor, bias: Tensor, batch: Batch) -> Tensor:
    """One compiled pass over the packed tokens."""
    if gates.is_cpu:
        from hidec.neural.kernels import cpu_recurrence

        return Fused.apply(gates, peephole, bias, batch, cpu_recurrence)
    if gates.is_cuda and (kernels := checked_gpu_kernels(gates.device, gates.dtype, bias.shape[2])):
        return Fused.apply(gates, peephole, bias, batch, kernels)
    return plain(gates, peephole, bias, batch)


class Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        *inputs, ctx.batch, ctx.kernels = arguments
        gates, peephole, bias = (tensor.contiguous() for tensor in inputs)
        cells, states = (gates.new_empty(len(gates), 2, gates.shape[-1]) for _ in range(2))
        ctx.kernels.forward(ctx.batch.offsets, gates, peephole, bias, cells, states)
        ctx.save_for_backward(gates, peephole, bias, cells)
        return states

    @staticmethod
    def backward(ctx: Any, *d_states: Tensor) -> tuple[Tensor | None, ...]:
        gates, _, bias, _ = saved = ctx.saved_tensors
        d_gates = torch.empty_like(gates)
        by_document = bias.new_zeros(2, len(ctx.batch.lengths), *bias.shape)
        results = d_gates, *by_document
        ctx.kernels.backward(ctx.batch.offsets, *saved, d_states[0].contiguous(), *results)
        return d_gates, *by_document.sum(dim=1), None, None


@functools.cache
def checked_gpu_kernels(device: torch.device, dtype: torch.dtype, width: int) -> ModuleType | None:
    error_of = functools.partial(disagreement, device=device, dtype=dtype, width=width)
    return checked("hidec.neural.kernels.gpu_recurrence", error_of, dtype)


def disagreement(
    kernels: ModuleType, device: torch.device, dtype: torch.dtype, width: int
) -> float:
    """How far these kernels are from `plain`, on three random documents."""
    rng, lengths = np.random.default_rng(0), np.array([5, 1, 9])
    batch = Batch(np.zeros(lengths.sum(), int), lengths, device)

    def draw(kind: torch.dtype, *shape: int) -> Tensor:
        values = rng.normal(size=(*shape, width))
        return torch.tensor(values, dtype=kind, device=device, requires_grad=True)

    inputs = draw(dtype, len(batch.ids), 2, 4), draw(torch.float32, 2, 2), draw(torch.float32, 2, 2)
    exact = plain(inputs[0].float(), *inputs[1:], batch)
    return largest_difference(Fused.apply(*inputs, batch, kernels), exact, inputs)


def package(gates: Tensor, peephole: Tensor, bias: Tensor, batch: Batch) -> Tensor:
    """The `sru` package's own recurrence, on the same weights in its layout."""
    if gates.is_cuda and not package_has_gpu_kernel():
        return fused(gates, peephole, bias, batch)
    ops, width, gates = _package()[0], gates.shape[-1], gates.float()
    run = ops.elementwise_recurrence_gpu if gates.is_cuda else ops.elementwise_recurrence_naive
    packed = gates.mT.flatten(1), gates[:, :, 3].flatten(1)
    u, x = (batch.pad(t).transpose(0, 1).contiguous() for t in packed)
    v, b = (t.transpose(0, 1).flatten() for t in (peephole, bias))
    cell, padding = x.new_zeros(x.shape[1:]), (~batch.mask).T.contiguous()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Running SRU on CPU")
        states, _ = run(u, x, v, b, cell, 0, width, True, True, None, None, padding)
    return batch.pack(states.transpose(0, 1)).view(-1, 2, width)


@functools.cache
def package_has_gpu_kernel() -> bool:
    """Version 2.6 does not compile with recent torch, and then loads a dummy in its place."""
    failures = [text for text in _package()[1] if "CUDA kernels" in text]
    for text in failures:
        warnings.warn(f"the `fused` backend replaces `sru` on the GPU. {text[:400]}", stacklevel=1)
    return not failures


@functools.cache
def _package() -> tuple[Any, list[str]]:
    """The `sru` package's operations, and its warnings on import, which matter only on a GPU."""
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            from sru import ops
    except (ImportError, RuntimeError, OSError) as error:
        raise SettingsError(
            "the `sru` backend needs the sru package, ninja on PATH and a C++ compiler"
            f" ({str(error).splitlines()[0]}); the `fused` backend needs none of them"
        ) from None
    return ops, [str(warning.message) for warning in caught]


BACKENDS: dict[str, Callable[[Tensor, Tensor, Tensor, Batch], Tensor]] = {
    "fused": fused,
    "torch": plain,
    "sru": package,
}
