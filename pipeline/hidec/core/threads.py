"""The cores that there are, and work on threads."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

MOST_THREADS = 4
"""More threads would only wait for the interpreter's lock."""
Item = TypeVar("Item")
Result = TypeVar("Result")
_limits, _lock = list[Any](), Lock()


def cores() -> int:
    """The cores that this process may use. In a container, it can see more than those."""
    from joblib import cpu_count

    return int(cpu_count())


def limit_threads(threads: int) -> None:
    """For the rest of this process, in torch and in the libraries under numpy."""
    import torch
    from threadpoolctl import threadpool_limits

    threadpool_limits(threads)
    torch.set_num_threads(threads)


def prefetching_map(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map` on threads, which stay only a few results ahead of the caller."""
    threads = min(cores(), MOST_THREADS) if len(items) > 1 else 1
    if threads == 1:
        yield from map(work, items)
        return
    with _blas_on_one_thread(), ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


@contextmanager
def _blas_on_one_thread() -> Iterator[None]:
    """Its own threads would spin beside ours. The limit holds for the whole process, so whichever
    user ends last restores what the first one found."""
    with _lock:
        _limits.append(_thread_pools().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
