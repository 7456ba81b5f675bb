"""The cores that there are, and work on threads."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

MOST_THREADS = 4
"""More would only wait for the interpreter's lock."""
Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    """Those that this process may use, which in a container are not all that it can see."""
    from joblib import cpu_count

    return int(cpu_count())


def prefetching_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on threads, which stay only a few results ahead of the caller."""
    rest = iter(items)
    if len(first := list(itertools.islice(rest, 2))) < 2:  # a thread would take longer to start
        yield from map(work, first)
        return
    with ThreadPoolExecutor(threads := min(cores(), MOST_THREADS)) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in itertools.chain(first, rest):
            waiting.append(pool.submit(work, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
