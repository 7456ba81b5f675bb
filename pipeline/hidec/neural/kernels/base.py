"""What the kernels share. Their innermost loops are free of branches and calls, so that LLVM
vectorises them. Numba has no bf16, so such tensors arrive as 16-bit integers."""

import functools
import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import overload
from numpy import float32, ndarray, uint16, uint32
from torch import Tensor

from hidec.core.jit import jit
from hidec.core.taxonomy import Ints

# Fast maths, but without assuming that numbers are finite: a diverged run must still give NaN.
_OPTIONS = {"fastmath": {"contract", "reassoc", "arcp", "nsz"}, "error_model": "numpy"}
kernel = jit(**_OPTIONS)
inlined = jit(inline="always", **_OPTIONS)
"""For a function that kernels share. Without inlining, it would round in one way when freshly
compiled, and in another when loaded from Numba's cache."""
_are_on = ContextVar("kernels", default=True)


def apply_to(x: Tensor) -> bool:
    """Whether the Numba kernels can take this tensor."""
    return x.is_cpu and x.dtype in (torch.float32, torch.bfloat16) and _are_on.get()


@contextmanager
def plain_torch() -> Iterator[None]:
    """Switch off the kernels that ask `apply_to`, to test them or to count operations."""
    token = _are_on.set(False)
    try:
        yield
    finally:
        _are_on.reset(token)


def arrays(*tensors: Tensor) -> list[ndarray]:
    views = (x.view(torch.uint16) if x.dtype == torch.bfloat16 else x for x in tensors)
    return [view.detach().numpy() for view in views]


def in_parallel(work: Callable[..., None], offsets: Ints, *arguments: Any) -> None:
    """Call `work(first, last, offsets, *arguments)` for spans of documents, on as many threads as
    torch has. `offsets` says where each document's rows start."""
    if (threads := torch.get_num_threads()) == 1:
        work(0, len(offsets) - 1, offsets, *arguments)
        return
    bounds = np.searchsorted(offsets, np.linspace(0, offsets[-1], threads + 1))
    ours, *others = itertools.pairwise(bounds)
    running = [_helpers(threads).submit(work, *span, offsets, *arguments) for span in others]
    work(*ours, offsets, *arguments)
    for span in running:
        span.result()


_helpers = functools.cache(ThreadPoolExecutor)


def read(value: Any) -> Any:
    """Convert an array's element to fp32. Only compiled code can call this and `stored`."""


def stored(value: Any, array: ndarray) -> Any:
    """Convert an fp32 number to the type of this array's elements."""


@overload(read)
def _compile_read(value):  # type: ignore[no-untyped-def]
    if value == numba.uint16:
        return lambda value: uint32(uint32(value) << 16).view(float32)
    return lambda value: value


@overload(stored)
def _compile_stored(value, array):  # type: ignore[no-untyped-def]
    def to_nearest_even(value, array):  # type: ignore[no-untyped-def]
        bits = float32(value).view(uint32)
        return uint16(uint32(bits + 0x7FFF + (bits >> 16 & 1)) >> 16)

    return to_nearest_even if array.dtype == numba.uint16 else lambda value, array: value
