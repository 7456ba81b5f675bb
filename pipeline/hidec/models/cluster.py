"""Data-parallel training under `torchrun`. Without it, every function here acts for one process,
and only `device` needs torch.

All processes hold the whole corpus and draw the same batches. Each computes its share of a batch
and they sum their gradients, so they always hold the same weights.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from hidec.core.devices import accelerators
from hidec.core.errors import TrainingError
from hidec.core.taxonomy import Ints

if TYPE_CHECKING:
    from torch import Tensor

Value = TypeVar("Value")
_FROM_TORCHRUN = {"WORLD_SIZE", "RANK", "MASTER_ADDR", "MASTER_PORT"}
_group: Any = None
"""`torch.distributed`, once we have joined. A group of the caller's own is none of our business."""


@contextmanager
def joined() -> Iterator[None]:
    """Join the processes that `torchrun` started, if it did."""
    global _group
    if not os.environ.keys() >= _FROM_TORCHRUN:
        yield
        return
    import torch
    from torch import distributed

    if gpus := [name for name in accelerators() if name.startswith("cuda")]:
        torch.cuda.set_device(gpus[int(os.environ.get("LOCAL_RANK", 0)) % len(gpus)])
    distributed.init_process_group("nccl" if gpus else "gloo")
    _group = distributed
    try:
        yield
    finally:
        _group = None
        distributed.destroy_process_group()


def size() -> int:
    return _group.get_world_size() if _group else 1


def rank() -> int:
    return _group.get_rank() if _group else 0


def device(name: str = "auto") -> str:
    """This process's, among those that the name allows."""
    import torch

    allowed = accelerators(name) or ["cpu"]
    current = f"cuda:{torch.cuda.current_device()}" if len(allowed) > 1 else ""
    return current if current in allowed else allowed[0]


def share(rows: Ints) -> Ints:
    """This process's rows. It may get none."""
    return rows[rank() :: size()]


def add_up(tensors: Sequence["Tensor"]) -> None:
    """Replace each tensor by its sum over the processes, in one message."""
    if size() > 1:
        import torch

        flat = torch.cat([tensor.flatten() for tensor in tensors])
        with _naming_a_loss():
            _group.all_reduce(flat)
        for tensor, total in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(total.view_as(tensor))


def gather(value: Value) -> list[Value]:
    """Every process's value, by rank."""
    values = [value] * size()
    if size() > 1:
        with _naming_a_loss():
            _group.all_gather_object(values, value)
    return values


@contextmanager
def _naming_a_loss() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise TrainingError(
            "another training process has died or cannot be reached; the same command resumes"
            f" from the last checkpoint ({str(error).splitlines()[0]})"
        ) from None
