"""What differs between a CPU and a GPU: uploads, memory, kernels and 16-bit arithmetic."""

import functools
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from hidec.core.errors import DeviceError


def upload(array: np.ndarray, device: torch.device | str) -> Tensor:
    """A host array on a device. A plain copy to a GPU would wait for all the work queued there."""
    tensor = torch.as_tensor(array)
    if torch.device(device).type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


@contextmanager
def enough_memory(doing: str, remedy: str = "use the device cpu") -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # only the allocator of CUDA has a class of its own for this
        if "out of memory" not in str(error):
            raise
        raise DeviceError(
            f"the GPU ran out of memory while {doing}; free some, or {remedy}"
        ) from error


def without_cudnn_attention() -> AbstractContextManager[None]:
    """cuDNN makes a new plan for each shape, and an epoch has hundreds."""
    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    )


@functools.cache
def has_bf16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than 32 bits."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    flags = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(flags.get(x) for x in ("avx512_bf16", "amx_bf16"))
