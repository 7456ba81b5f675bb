"""What a model reads: many strings, and their word ids, each packed into one array."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hidec.core.taxonomy import Ints


@dataclass(frozen=True)
class Tokens:
    """Word ids of many documents, end to end."""

    ids: Ints
    offsets: Ints
    subwords: "Tokens | None" = None
    """If given, an id stands for one of its rows: the vectors that add up to that word's."""

    @classmethod
    def of(cls, rows: Iterable[Iterable[int]]) -> Self:
        ids, offsets = array("i"), [0]
        for row in rows:
            ids.extend(row)
            offsets.append(len(ids))
        return cls(np.frombuffer(ids, np.int32), np.array(offsets))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def __getitem__(self, row: int) -> Ints:
        return self.ids[self.offsets[row] : self.offsets[row + 1]]

    def positions(self, rows: Ints, lengths: Ints) -> Ints:
        """Where the first `lengths` ids of these rows stand."""
        shift = self.offsets[rows] - (np.cumsum(lengths) - lengths)
        return np.repeat(shift, lengths) + np.arange(lengths.sum())

    def take(self, rows: Ints) -> "Tokens":
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        ids = self.ids[self.positions(rows, lengths)]
        return Tokens(ids, np.r_[0, np.cumsum(lengths)], self.subwords)

    def save(self, folder: Path, name: str) -> None:
        np.save(folder / f"{name}.ids.npy", self.ids)
        np.save(folder / f"{name}.offsets.npy", self.offsets)
        if self.subwords:
            self.subwords.save(folder, f"{name}.subwords")

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        ids = np.load(folder / f"{name}.ids.npy", mmap_mode="r")
        has_subwords = (folder / f"{name}.subwords.ids.npy").exists()
        subwords = cls.load(folder, f"{name}.subwords") if has_subwords else None
        return cls(np.asarray(ids), np.load(folder / f"{name}.offsets.npy"), subwords)


@dataclass(frozen=True)
class Texts:
    """Spans of UTF-8. They hold a million articles compactly, a mapped file shares them between
    processes, and taking some copies none."""

    data: NDArray[np.uint8]
    starts: Ints
    stops: Ints
    tokens: Tokens | None = None
    """The strings in the model's own vocabulary, where a stage has looked them up already."""

    @classmethod
    def of(cls, strings: Iterable[str]) -> Self:
        data, offsets = bytearray(), array("q", [0])
        for string in strings:
            data += string.encode()
            offsets.append(len(data))
        return cls.from_buffers(offsets, data)

    @classmethod
    def from_buffers(cls, offsets: Any, data: Any) -> Self:
        """As Arrow lays out large strings."""
        bounds = np.frombuffer(offsets, np.int64)
        return cls(np.frombuffer(data, np.uint8), bounds[:-1], bounds[1:])

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[str]:
        view = self.data.data
        for start, stop in zip(self.starts.tolist(), self.stops.tolist(), strict=True):
            yield str(view[start:stop], "utf-8")

    @property
    def lengths(self) -> Ints:
        """In tokens, or else in bytes: either orders the texts by the work that they take."""
        return self.tokens.lengths if self.tokens else self.stops - self.starts

    def take(self, rows: Ints) -> "Texts":
        tokens = self.tokens.take(rows) if self.tokens else None
        return Texts(self.data, self.starts[rows], self.stops[rows], tokens)
