"""The SRU's element-wise recurrence, three ways. In each direction, from c = 0:

    f = sigmoid(f' + v_f * c + b_f)      c' = f * c + (1 - f) * u
    r = sigmoid(r' + v_r * c + b_r)      h  = r * c' + (1 - r) * x

gates     [N, direction, (u, f', r'), W]
skip      [N, direction, W]               x
peephole  [direction, (f, r), W]          v
bias      [direction, (f, r), W]          b
result    [N, direction, W]               h
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hidec.encoders.base import Batch
from hidec.errors import SettingsError


def plain(gates: Tensor, skip: Tensor, peephole: Tensor, bias: Tensor, batch: Batch) -> Tensor:
    """The equations as they stand, on any device."""

    def both_forwards(packed: Tensor) -> Tensor:
        return torch.stack([packed[:, 0], batch.reverse(packed[:, 1])], dim=1)

    cell, states = skip.new_zeros(len(batch.lengths), *skip.shape[1:]), []
    steps = (batch.pad(both_forwards(packed)).unbind(1) for packed in (gates, skip))
    for step, x in zip(*steps, strict=True):
        forget, reset = torch.sigmoid(step[:, :, 1:] + peephole * cell[:, :, None] + bias).unbind(2)
        cell = forget * cell + (1 - forget) * step[:, :, 0]
        states.append(reset * cell + (1 - reset) * x)
    return both_forwards(batch.pack(torch.stack(states, dim=1)))


def fused(gates: Tensor, skip: Tensor, peephole: Tensor, bias: Tensor, batch: Batch) -> Tensor:
    """One compiled pass over the packed tokens."""
    if gates.device.type != "cpu":
        return plain(gates, skip, peephole, bias, batch)
    return _Fused.apply(gates, skip, peephole, bias, np.r_[0, np.cumsum(batch.lengths)])


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        from hidec.encoders import kernels

        *inputs, ctx.offsets = arguments
        states, cells = inputs[1].new_empty(inputs[1].shape), inputs[1].new_empty(inputs[1].shape)
        kernels.forward(ctx.offsets, *_arrays(*inputs, cells, states))
        ctx.save_for_backward(*inputs, cells)
        return states

    @staticmethod
    def backward(ctx: Any, *d_states: Tensor) -> tuple[Tensor | None, ...]:
        from hidec.encoders import kernels

        gates, skip, peephole, bias, _ = saved = ctx.saved_tensors
        per_token = gates.new_empty(gates.shape), skip.new_empty(skip.shape)
        summed = torch.zeros_like(peephole), torch.zeros_like(bias)
        kernels.backward(ctx.offsets, *_arrays(*saved, *d_states, *per_token, *summed))
        return *per_token, *summed, None


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


def package(gates: Tensor, skip: Tensor, peephole: Tensor, bias: Tensor, batch: Batch) -> Tensor:
    """The `sru` package's own recurrence, on the same weights in its layout."""
    ops, width = _package_ops(), skip.shape[-1]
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
def _package_ops() -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about its CUDA kernel and TorchScript
            from sru import ops
    except (ImportError, RuntimeError, OSError) as error:
        raise SettingsError(
            "the `sru` backend needs the sru package, ninja on PATH and a C++ compiler"
            f" ({str(error).splitlines()[0]}); the `fused` backend needs none of them"
        ) from None
    return ops


BACKENDS: dict[str, Callable[[Tensor, Tensor, Tensor, Tensor, Batch], Tensor]] = {
    "fused": fused,
    "torch": plain,
    "sru": package,
}
