"""Numba's compiler, as every kernel here uses it."""

from collections.abc import Callable
from typing import Any

import numba


def jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # no folder can hold the cache, as in a read-only container
            return numba.njit(nogil=True, **options)(function)

    return compiled
