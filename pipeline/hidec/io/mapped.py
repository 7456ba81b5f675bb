"""The arrays of a safetensors file, mapped into memory so that all processes share one copy. The
safetensors library would give each its own."""

import json
import mmap
import os
import weakref
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hidec.core.errors import DataError

_KINDS = {"F": "f", "I": "i", "U": "u"}


class MappedFile:
    """Pickled, it is an empty one: whoever holds its arrays has had them copied."""

    def __init__(self, path: Path | None = None) -> None:
        self.path, self.arrays = path, dict[str, np.ndarray]()
        self._descriptor: int | None = None
        if path is None:
            return
        if os.name == "nt":  # a folder with an open file could not be replaced
            self.arrays = _arrays(path.read_bytes())
            return
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._version = _version(self._descriptor)
        self.arrays = _arrays(mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ))

    def check(self) -> None:
        """A file that is removed or renamed stays as it was. One that is written over does not."""
        if self._descriptor is not None and _version(self._descriptor) != self._version:
            raise DataError(f"{self.path} was written over while in use; load the model again")

    def __reduce__(self) -> tuple[Callable[[], "MappedFile"], tuple[()]]:
        return MappedFile, ()


def _version(descriptor: int) -> tuple[int, int]:
    about = os.fstat(descriptor)
    return about.st_size, about.st_mtime_ns


def _arrays(content: bytes | mmap.mmap) -> dict[str, np.ndarray]:
    """The file has its header's length in 8 bytes, the header in JSON, and then the values."""
    start = 8 + int.from_bytes(content[:8], "little")
    values, arrays = np.frombuffer(content, np.uint8, offset=start), {}
    for name, about in json.loads(content[8:start]).items():
        dtype = f"<{_KINDS[about['dtype'][0]]}{int(about['dtype'][1:]) // 8}"
        arrays[name] = values[slice(*about["data_offsets"])].view(dtype).reshape(about["shape"])
    return arrays
