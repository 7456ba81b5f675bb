"""Which device a network runs on. Torch is imported only when that is asked."""

import os
import re

from hidec.core.errors import DeviceError, counted

VARIABLE = "HIDEC_DEVICE"
"""The environment variable that says which device `auto` stands for."""


def check_name(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:[0-9]+)?", name):
        raise DeviceError(f"the device must be auto, cpu, cuda, cuda:N or mps, not {name!r}")
    return name


def usable_gpus() -> list[str]:
    """Torch also counts GPUs whose driver is too old, and those older than any it has code for."""
    import torch

    if not torch.cuda.is_available():
        return []
    built_for = re.findall(r"(?:sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    oldest = min(((int(major), int(minor)) for major, minor in built_for), default=None)
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return [gpu for gpu in gpus if not oldest or torch.cuda.get_device_capability(gpu) >= oldest]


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
    gpus = usable_gpus()
    allowed = [gpu for gpu in gpus if name in ("auto", "cuda", gpu)]
    if name != "auto" and not allowed:
        raise DeviceError(f"the device is {name}, but torch can use {counted(len(gpus), 'GPU')}")
    return allowed


def choose_device(name: str = "auto") -> str:
    """The one device to use. Of several GPUs, that is torch's current one."""
    import torch

    allowed = accelerators(name) or ["cpu"]
    current = f"cuda:{torch.cuda.current_device()}" if len(allowed) > 1 else ""
    return current if current in allowed else allowed[0]
