"""Torch's random numbers and threads, fixed for one fit."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from hidec.core.threads import cores


@contextmanager
def repeatable(seed: int, threads: int) -> Iterator[None]:
    """Fix the seed and the number of threads, and restore the caller's afterwards. BLAS gets one
    thread: it computes only the GRU's small products, and more would compete with torch's."""
    before = torch.get_num_threads()
    torch.set_num_threads(min(threads, cores()))
    try:
        with torch.random.fork_rng(devices=[]), threadpool_limits(1, "blas"):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)
