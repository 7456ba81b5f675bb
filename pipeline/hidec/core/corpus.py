"""The one form that every corpus takes, in memory and on disk."""

import json
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from pyarrow import compute, feather
from scipy.sparse import csr_array

from hidec.core.errors import DataError
from hidec.core.taxonomy import Bools, Ints, NodeSets, Taxonomy

SPLITS = ("train", "val", "test")
EXTRA = "extra"
"""The split of a second test set that a corpus comes with."""
UNASSIGNED = ""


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
    """What a model reads. Arrow holds a million articles compactly, and shares them when mapped.
    Values go in and out as buffers, because Arrow's own conversions import pandas."""

    strings: pa.ChunkedArray
    tokens: Tokens | None = None
    """The strings in the model's own vocabulary, where a stage has looked them up already."""

    @classmethod
    def of(cls, strings: Iterable[str]) -> Self:
        data, offsets = bytearray(), array("q", [0])
        for string in strings:
            data += string.encode()
            offsets.append(len(data))
        buffers = map(pa.py_buffer, (offsets, data))
        return cls(pa.chunked_array([pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)]))

    def __len__(self) -> int:
        return len(self.strings)

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), 4096):
            yield from self.strings[start : start + 4096].to_pylist()

    @property
    def lengths(self) -> Ints:
        """In tokens, or else in bytes: either orders the texts by the work that they take."""
        if self.tokens:
            return self.tokens.lengths
        return np.array(compute.binary_length(self.strings).to_pylist(), np.int64)

    def take(self, rows: Ints) -> "Texts":
        # Arrow joins all the chunks that it takes from, so it gets only the slice with the rows.
        start, stop = (rows.min(), rows.max() + 1) if len(rows) else (0, 0)
        places = pa.py_buffer((rows - start).astype(np.int64))
        strings = self.strings[start:stop].take(
            pa.Array.from_buffers(pa.int64(), len(rows), [None, places])
        )
        return Texts(strings, self.tokens.take(rows) if self.tokens else None)


@dataclass(frozen=True)
class Corpus:
    taxonomy: Taxonomy
    ids: pa.ChunkedArray
    """A stable name for each row, from its source."""
    texts: Texts
    labels: NodeSets
    split: np.ndarray
    """Each row's split, or UNASSIGNED."""

    @classmethod
    def of(
        cls,
        taxonomy: Taxonomy,
        ids: Iterable[object],
        texts: Texts,
        labels: NodeSets,
        split: Sequence[str] | np.ndarray | None = None,
    ) -> Self:
        if not len(texts):
            raise DataError("the corpus has no labelled documents")
        names = pa.chunked_array([[str(name) for name in ids]], pa.string())
        sides = np.array([UNASSIGNED] * len(texts) if split is None else split, "U5")
        return cls(taxonomy, names, texts, labels, sides)

    def __len__(self) -> int:
        return len(self.texts)

    def where(self, chosen: Bools) -> "Corpus":
        return self.take(np.flatnonzero(chosen))

    def take(self, rows: Ints) -> "Corpus":
        return Corpus(
            self.taxonomy,
            self.ids.take(rows),
            self.texts.take(rows),
            self.labels[rows],
            self.split[rows],
        )

    def part(self, split: str) -> "Corpus":
        return self.where(self.split == split)

    def with_tokens(self, tokens: Tokens) -> "Corpus":
        return replace(self, texts=Texts(self.texts.strings, tokens))

    def save(self, folder: Path, name: str) -> None:
        (folder / "taxonomy.json").write_text(json.dumps(self.taxonomy.to_json()))
        columns = {
            "id": self.ids,
            "text": self.texts.strings,
            "nodes": sets_to_column(self.labels),
            "split": self.split,
        }
        feather.write_feather(pa.table(columns), folder / f"{name}.arrow", "uncompressed")

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        taxonomy = Taxonomy.from_json(json.loads((folder / "taxonomy.json").read_bytes()))
        table = feather.read_table(folder / f"{name}.arrow", memory_map=True)
        labels = sets_from_column(table["nodes"], taxonomy)
        split = table["split"].to_numpy().astype("U5")
        return cls(taxonomy, table["id"], Texts(table["text"]), labels, split)


def sets_to_column(sets: NodeSets) -> pa.Array:
    return pa.ListArray.from_arrays(sets.indptr.astype(np.int32), sets.indices.astype(np.int32))


def sets_from_column(column: pa.ChunkedArray, taxonomy: Taxonomy) -> NodeSets:
    lists = column.combine_chunks()
    nodes, offsets = np.array(lists.values), np.array(lists.offsets)
    return csr_array((np.ones(len(nodes), bool), nodes, offsets), (len(lists), len(taxonomy)))
