"""Which device a network runs on. Torch is imported only when that is asked."""

import os
import re

from hidec.core.errors import DeviceError, counted

VARIABLE = "HIDEC_DEVICE"
"""It says what `auto` stands for."""


def check_name(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:[0-9]+)?", name):
        raise DeviceError(f"the device must be auto, cpu, cuda, cuda:N or mps, not {name!r}")
    return name


def gpu_count() -> int:
    """`device_count` also counts GPUs whose driver is too old to use."""
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def accelerators(name: str = "auto") -> list[str]:
    """All that a name allows, and none for the CPU. `auto` leaves out Apple's GPU, for which the
    SRU has no kernel."""
    import torch

    name = check_name(os.environ.get(VARIABLE) or name if name == "auto" else name)
    if name == "cpu":
        return []
    if name == "mps":
        if not torch.backends.mps.is_available():
            raise DeviceError("the device is mps, but torch finds no Apple GPU")
        return [name]
    gpus = [f"cuda:{index}" for index in range(gpu_count())]
    allowed = [gpu for gpu in gpus if name in ("auto", "cuda", gpu)]
    if name != "auto" and not allowed:
        raise DeviceError(f"the device is {name}, but torch can use {counted(len(gpus), 'GPU')}")
    return allowed
