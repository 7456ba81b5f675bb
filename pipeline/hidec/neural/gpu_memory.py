"""Fitting the work to a GPU's free memory. No formula covers every encoder, head and taxonomy, so
the limit is found by running into it, which costs one failed attempt."""

import math
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from hidec.core import batches
from hidec.core.errors import OutOfMemory
from hidec.core.taxonomy import Ints

Result = TypeVar("Result")
_SIGNS = ("out of memory", "ALLOC_FAILED", "can't allocate memory")
"""From torch on a GPU, from cuBLAS and cuDNN, and from torch on a CPU under a limit. Only the first
has a class of error for it."""


@contextmanager
def enough_memory(doing: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not any(sign in str(error) for sign in _SIGNS):
            raise
        # From Python 3.12, a cycle keeps the failed attempt's tensors, and the next would fail too.
        traceback.clear_frames(error.__traceback__)
        raise OutOfMemory(
            f"the network ran out of memory while {doing}; free some, or choose another device"
        ) from None


class MicroBatches:
    """Cuts batches into parts that fit."""

    def __init__(self, most_documents: int | None) -> None:
        self.most_documents = most_documents
        self.most_tokens = math.inf
        """With their padding. It falls whenever the memory runs out."""

    def run(self, work: Callable[[list[Ints]], Result], rows: Ints, longest: int) -> Result:
        """`work` takes all the parts, and must be able to begin again."""
        while True:
            size = max(1, int(min(len(rows), self.most_tokens / longest)))
            size = min(size, self.most_documents or size)
            try:
                with enough_memory("training"):
                    return work(batches.chunks(rows, size))
            except OutOfMemory:
                if size == 1:
                    raise
                self.most_tokens = math.ceil(size / 2) * longest
