"""Torch's random numbers and threads, fixed for one fit."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from hidec.core.threads import cores


@contextmanager
def repeatable(seed: int, threads: int) -> Iterator[None]:
    """Fix all that the weights depend on, and leave the caller's torch as it was. BLAS serves only
    the GRU's small products, and its threads would compete with torch's."""
    before = torch.get_num_threads()
    torch.set_num_threads(min(threads, cores()))
    try:
        with torch.random.fork_rng(devices=[]), threadpool_limits(1, "blas"):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)
