"""Data-parallel training under `torchrun`.

Every process holds the whole corpus and draws the same batches. Each computes the gradient of its
shard of a batch, and the gradients are summed, so all processes always hold the same weights.

Outside `process_group`, every function here acts for a single process. `hidec train` imports this
file for every kind of model, so torch is imported only under `torchrun`.
"""

import functools
import itertools
import operator
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar

from hidec.core.devices import accelerators
from hidec.core.errors import TrainingError
from hidec.core.taxonomy import Ints

if TYPE_CHECKING:
    from torch import Tensor

Value = TypeVar("Value")
TIMEOUT = timedelta(hours=2)
"""When a hybrid resumes, only the first process has its stack's checkpoint. It then has to wait
while the others train their stacks again."""
_TORCHRUN_VARIABLES = {"WORLD_SIZE", "RANK", "MASTER_ADDR", "MASTER_PORT"}
_group: Any = None
"""`torch.distributed`, inside `process_group`. A program that uses hidec as a library may have a
group of its own, whose processes need not be training the same model."""


@contextmanager
def process_group() -> Iterator[bool]:
    """Join the processes that `torchrun` started, if any. Yield whether this is the first one."""
    global _group
    if not os.environ.keys() >= _TORCHRUN_VARIABLES:
        yield True
        return
    import torch
    from torch import distributed

    if gpus := [name for name in accelerators() if name.startswith("cuda")]:
        torch.cuda.set_device(gpus[int(os.environ.get("LOCAL_RANK", 0)) % len(gpus)])
    distributed.init_process_group("nccl" if gpus else "gloo", timeout=TIMEOUT)
    _group = distributed
    try:
        yield rank() == 0
    finally:
        _group = None
        distributed.destroy_process_group()


def world_size() -> int:
    return _group.get_world_size() if _group else 1


def rank() -> int:
    return _group.get_rank() if _group else 0


def shard(rows: Ints) -> Ints:
    """This process's rows, which may be none."""
    return rows[rank() :: world_size()]


def all_gather(value: Value) -> list[Value]:
    """Every process's value, in order of rank."""
    values = [value] * world_size()
    if world_size() > 1:
        with _reporting_a_lost_peer():
            _group.all_gather_object(values, value)
    return values


def all_reduce(tensors: Sequence["Tensor"]) -> None:
    """Replace each tensor by its sum over the processes, in one message."""
    if world_size() == 1:
        return
    import torch

    flat = torch.cat([tensor.flatten() for tensor in tensors])
    with _reporting_a_lost_peer():
        _group.all_reduce(flat)
    for tensor, total in zip(tensors, flat.split([x.numel() for x in tensors]), strict=True):
        tensor.copy_(total.view_as(tensor))


def sum_gradients(loss: "Tensor", dense: Sequence["Tensor"], sparse: Sequence["Tensor"]) -> None:
    """Sum the loss, and the gradients of these parameters, over the processes. A process whose
    shard was empty has no gradients yet."""
    if world_size() == 1:
        return
    gradients = [x.new_zeros(x.shape) if x.grad is None else x.grad for x in dense]
    all_reduce([loss, *gradients])
    for weights, gradient in zip(dense, gradients, strict=True):
        weights.grad = gradient
    for table in sparse:
        gathered = all_gather([] if table.grad is None else [table.grad.coalesce()])
        table.grad = functools.reduce(operator.add, itertools.chain(*gathered))


@contextmanager
def _reporting_a_lost_peer() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise TrainingError(
            "another training process has died or cannot be reached; the same command resumes"
            f" from the last checkpoint ({str(error).splitlines()[0]})"
        ) from None
