"""Keeping freed memory for the next batch. By default glibc returns every large tensor to the
system, which then has to map and clear its pages again. That slows training by over a tenth."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4
_KEEP = {_TRIM_THRESHOLD: -1, _MMAP_MAX: 0}
_USUAL = {_TRIM_THRESHOLD: 64 * 2**20, _MMAP_THRESHOLD: 32 * 2**20, _MMAP_MAX: 65536}
"""glibc's settings cannot be read. These are the values that it adapts to, given large tensors."""
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_users: list[None] = []
"""One entry for each call in progress. Unlike a counter, a list needs no lock."""


@contextmanager
def reusing_memory() -> Iterator[None]:
    _users.append(None)
    _configure(_KEEP)
    try:
        yield
    finally:
        _users.pop()
        if not _users:
            _configure(_USUAL)


def _configure(settings: dict[int, int]) -> None:
    if _glibc:
        for setting in settings.items():
            _glibc.mallopt(*setting)
