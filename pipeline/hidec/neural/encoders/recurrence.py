"""The SRU's element-wise recurrence, three ways. In each direction, from c = 0:

    f = sigmoid(f' + v_f * c + b_f)      c' = f * c + (1 - f) * u
    r = sigmoid(r' + v_r * c + b_r)      h  = r * c' + (1 - r) * x

gates     [N, direction, (u, f', r'), W]
skip      [N, direction, W]               x
peephole  [direction, (f, r), W]          v
bias      [direction, (f, r), W]          b
result    [N, direction, W]               h

A module of kernels has two functions that fill tensors in place. `forward` writes the result, and
the cell that each token starts from. `backward` writes the gradients: those of `peephole` and
`bias` for each document apart, so that no two threads add to the same number.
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

TOLERANCE = {torch.float32: 1e-4, torch.bfloat16: 2e-2}


def plain(gates: Tensor, skip: Tensor, peephole: Tensor, bias: Tensor, batch: Batch) -> Tensor:
    """The equations as they stand, on any device."""

    def both_forwards(packed: Tensor) -> Tensor:
        return torch.stack([packed[:, 0], batch.reverse(packed[:, 1])], dim=1)

    cell, states = bias.new_zeros(len(batch.lengths), *skip.shape[1:]), []
    steps = (batch.pad(both_forwards(packed)).unbind(1) for packed in (gates, skip))
    for step, x in zip(*steps, strict=True):
        forget, reset = torch.sigmoid(step[:, :, 1:] + peephole * cell[:, :, None] + bias).unbind(2)
        cell = forget * cell + (1 - forget) * step[:, :, 0]
        states.append(reset * cell + (1 - reset) * x)
    return both_forwards(batch.pack(torch.stack(states, dim=1)))


def fused(gates: Tensor, skip: Tensor, peephole: Tensor, bias: Tensor, batch: Batch) -> Tensor:
    """One compiled pass over the packed tokens."""
    if gates.is_cpu:
        from hidec.neural.encoders import cpu_kernels

        return Fused.apply(gates, skip, peephole, bias, batch, cpu_kernels)
    if gates.is_cuda and (kernels := checked_gpu_kernels(gates.device, gates.dtype, bias.shape[2])):
        return Fused.apply(gates, skip, peephole, bias, batch, kernels)
    return plain(gates, skip, peephole, bias, batch)


class Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        *inputs, ctx.batch, ctx.kernels = arguments
        gates, skip, peephole, bias = (tensor.contiguous() for tensor in inputs)
        cells, states = bias.new_empty(skip.shape), gates.new_empty(skip.shape)
        ctx.kernels.forward(ctx.batch, gates, skip, peephole, bias, cells, states)
        ctx.save_for_backward(gates, skip, peephole, bias, cells)
        return states

    @staticmethod
    def backward(ctx: Any, *d_states: Tensor) -> tuple[Tensor | None, ...]:
        gates, skip, _, bias, _ = saved = ctx.saved_tensors
        by_token = torch.empty_like(gates), torch.empty_like(skip)
        by_document = bias.new_zeros(2, len(ctx.batch.lengths), *bias.shape)
        ctx.kernels.backward(ctx.batch, *saved, d_states[0].contiguous(), *by_token, *by_document)
        return *by_token, *by_document.sum(dim=1), None, None


@functools.cache
def checked_gpu_kernels(device: torch.device, dtype: torch.dtype, width: int) -> ModuleType | None:
    """The Triton kernels, if here they build and agree with `plain`."""
    try:
        from hidec.neural.encoders import gpu_kernels

        error = disagreement(gpu_kernels, device, dtype, width)
        if error < TOLERANCE[dtype]:
            return gpu_kernels
        problem = f"is off by {error:.1e}"
    except Exception as failure:  # Triton and its compilers fail in many ways
        problem = f"cannot run ({type(failure).__name__}: {str(failure).strip()[:200]})"
    warnings.warn(f"the SRU's Triton kernel {problem}; using plain torch, slowly", stacklevel=1)
    return None


@torch.inference_mode(False)
@torch.enable_grad()
def disagreement(
    kernels: ModuleType, device: torch.device, dtype: torch.dtype, width: int
) -> float:
    """The largest relative difference from `plain`, over the result and the gradients."""
    rng, lengths = np.random.default_rng(0), np.array([5, 1, 9])
    batch = Batch(np.zeros(lengths.sum(), int), lengths, device)

    def draw(kind: torch.dtype, *shape: int) -> Tensor:
        values = rng.normal(size=(*shape, width))
        return torch.tensor(values, dtype=kind, device=device, requires_grad=True)

    gates, skip, weights = (draw(dtype, len(batch.ids), *x) for x in ((2, 3), (2,), (2,)))
    inputs = gates, skip, draw(torch.float32, 2, 2), draw(torch.float32, 2, 2)
    exact = plain(gates.float(), skip.float(), *inputs[2:], batch)
    ours, theirs = (
        (result, *torch.autograd.grad(result, inputs, weights.to(result.dtype)))
        for result in (Fused.apply(*inputs, batch, kernels), exact)
    )
    errors = [(a - b).abs().max() / b.abs().max() for a, b in zip(ours, theirs, strict=True)]
    return torch.stack(errors).max().item()


def package(gates: Tensor, skip: Tensor, peephole: Tensor, bias: Tensor, batch: Batch) -> Tensor:
    """The `sru` package's own recurrence, on the same weights in its layout."""
    if gates.is_cuda and not package_has_gpu_kernel():
        return fused(gates, skip, peephole, bias, batch)
    ops, width, gates, skip = _package()[0], skip.shape[-1], gates.float(), skip.float()
    run = ops.elementwise_recurrence_gpu if gates.is_cuda else ops.elementwise_recurrence_naive
    interleaved = torch.cat([gates, skip[:, :, None]], dim=2).transpose(2, 3).flatten(1)
    u, x = (batch.pad(t).transpose(0, 1).contiguous() for t in (interleaved, skip.flatten(1)))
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
    """Its operations, and its warnings, none of which matters on a CPU."""
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            from sru import ops
    except (ImportError, RuntimeError, OSError) as error:
        raise SettingsError(
            "the `sru` backend needs the sru package, ninja on PATH and a C++ compiler"
            f" ({str(error).splitlines()[0]}); the `fused` backend needs none of them"
        ) from None
    return ops, [str(warning.message) for warning in caught]


BACKENDS: dict[str, Callable[[Tensor, Tensor, Tensor, Tensor, Batch], Tensor]] = {
    "fused": fused,
    "torch": plain,
    "sru": package,
}
