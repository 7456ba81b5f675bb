"""What differs between a CPU and a GPU: uploads, widths, kernels and 16-bit arithmetic."""

import functools
import itertools
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

Record = TypeVar("Record", bound=tuple[Any, ...])
ALIGNMENT = {"cuda": 32}
"""The multiple that widths are padded to. At the paper's 300, cuBLAS falls back to slow kernels."""


def aligned(x: Tensor, *dims: int) -> Tensor:
    """Pad these dimensions with zeros, up to a size that suits the device's tensor cores."""
    multiple, ends = ALIGNMENT.get(x.device.type, 1), [0] * (2 * x.ndim)
    for dim in dims:
        ends[-1 - 2 * (dim % x.ndim)] = -x.shape[dim] % multiple
    return functional.pad(x, ends) if any(ends) else x


def upload(array: np.ndarray, device: torch.device | str) -> Tensor:
    return upload_together((torch.as_tensor(array),), device)[0]


def upload_together(record: Record, device: torch.device | str) -> Record:
    """Move the tensors of a tuple, which may be named or nested, to a device. A GPU gets them in
    one copy from pinned memory, because a plain copy would wait for all the work queued there."""
    device, tensors = torch.device(device), list(_tensors_in(record))
    if device.type == "cuda":
        return _with_tensors(record, iter(in_one_copy(tensors, device)))
    return _with_tensors(record, (x.to(device) for x in tensors))


def in_one_copy(tensors: list[Tensor], device: torch.device) -> list[Tensor]:
    """Each tensor starts at a multiple of 16 bytes, or Triton would recompile its kernels."""
    sizes = [x.nbytes + -x.nbytes % 16 for x in tensors]
    starts = [0, *itertools.accumulate(sizes)]
    staged = torch.empty(starts[-1], dtype=torch.uint8, pin_memory=device.type == "cuda")
    for x, start in zip(tensors, starts, strict=False):
        staged.numpy()[start : start + x.nbytes] = x.numpy().ravel().view(np.uint8)
    sent = staged.to(device, non_blocking=True)
    places = zip(tensors, starts, strict=False)
    return [sent[start : start + x.nbytes].view(x.dtype).view(x.shape) for x, start in places]


def _tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, tuple):
        for part in value:
            yield from _tensors_in(part)


def _with_tensors(value: Any, tensors: Iterator[Tensor]) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)([_with_tensors(part, tensors) for part in value])
    return next(tensors) if isinstance(value, Tensor) else value


class Embedding(nn.Embedding):
    """On a GPU, `nn.Embedding` sorts the ids in its backward pass, which takes a dozen kernels."""

    def forward(self, input: Tensor) -> Tensor:
        if input.is_cuda:
            return self.weight.index_select(0, input.flatten()).unflatten(0, input.shape)
        return super().forward(input)


def without_cudnn_attention() -> AbstractContextManager[None]:
    """cuDNN makes a new plan for each shape, and an epoch has hundreds."""
    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    )


@functools.cache
def has_bf16(device: torch.device) -> bool:
    """Whether the hardware has bf16. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    flags = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(flags.get(x) for x in ("avx512_bf16", "amx_bf16"))
