"""Fitting the work to a GPU's free memory. No formula covers every encoder, head and taxonomy, so
a batch is simply tried, and halved if it does not fit."""

import math
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from hidec.core.errors import OutOfMemory

Result = TypeVar("Result")
_MESSAGES = ("out of memory", "ALLOC_FAILED", "can't allocate memory")
"""What torch says on a GPU, what cuBLAS and cuDNN say, and what torch says on a CPU. Only the first
has an exception class of its own."""


@contextmanager
def enough_memory(doing: str) -> Iterator[None]:
    """Raise `OutOfMemory` in place of the libraries' various errors."""
    try:
        yield
    except RuntimeError as error:
        if not any(message in str(error) for message in _MESSAGES):
            raise
        # From Python 3.12, a reference cycle would keep the failed attempt's tensors alive.
        traceback.clear_frames(error.__traceback__)
        raise OutOfMemory(
            f"the network ran out of memory while {doing}; free some, or choose another device"
        ) from None


def halving_to_fit(work: Callable[[int], Result], size: int) -> tuple[Result, int]:
    """Call `work(size)`, with half the size each time that it raises `OutOfMemory`. Return its
    result, and the size that fitted."""
    while True:
        try:
            return work(size), size
        except OutOfMemory:
            if size == 1:
                raise
            size = math.ceil(size / 2)
