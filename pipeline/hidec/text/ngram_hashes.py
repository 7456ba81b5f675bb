"""Character n-grams as a stack's folder stores them. NumPy finds them in many words at once, where
`hashing` takes a call for each n-gram, which would be a quarter of a prediction.

The hash is multilinear (Lemire and Kaser, 2014): the sum of an n-gram's code points, each times a
random factor, modulo 2⁶⁴. Folders store the hashes, so the factors must never change.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hidec.core.search import matches
from hidec.core.taxonomy import Ints


@dataclass(frozen=True)
class NgramHashes:
    hashes: NDArray[np.uint64]
    sizes: Sequence[int]

    @classmethod
    def of(cls, ngrams: Sequence[str], sizes: Sequence[int]) -> Self:
        longest = max(sizes)
        padded = _code_points("".join(ngram.ljust(longest, "\0") for ngram in ngrams))
        return cls(padded.reshape(-1, longest) @ _factors(longest), sizes)

    def __len__(self) -> int:
        return len(self.hashes)

    def find(self, text: str) -> tuple[Ints, Ints]:
        """The known n-grams in a text without NULs: where each starts, and its place among these.
        They come in the order of their starts."""
        (factors, offsets), (hashes, places) = self._windows, self._sorted
        codes = _code_points(text + "\1" * len(offsets))
        keys = codes[np.arange(len(text))[:, None] + offsets] @ factors
        hits, found = matches(hashes, keys.ravel())
        return hits // len(self.sizes), places[found]

    @cached_property
    def _windows(self) -> tuple[NDArray[np.uint64], Ints]:
        """The factors by a window's characters and the sizes, and those characters' offsets."""
        offsets = np.arange(max(self.sizes))
        return _factors(len(offsets))[:, None] * (offsets[:, None] < self.sizes), offsets

    @cached_property
    def _sorted(self) -> tuple[NDArray[np.uint64], Ints]:
        order = self.hashes.argsort()
        return self.hashes[order], order


def _code_points(text: str) -> NDArray[np.uint64]:
    return np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.uint64)


def _factors(count: int) -> NDArray[np.uint64]:
    return np.frombuffer(hashlib.shake_128(b"n-grams").digest(8 * count), "<u8") | 1
