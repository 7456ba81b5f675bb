"""Work on threads."""

import numpy  # noqa: F401 (it loads BLAS)
from threadpoolctl import threadpool_info, threadpool_limits

from hidec.core import threads


def blas_threads(_=None):
    return min(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def test_blas_has_one_thread_until_the_last_of_several_maps_ends(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 2)
    with threadpool_limits(2):
        first, second = (threads.prefetching_map(blas_threads, range(9)) for _ in range(2))
        assert [next(first), next(second), *first, *second] == [1] * 18
        assert blas_threads() == 2
