"""The one form that every corpus takes, in memory and on disk."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from pyarrow import feather
from scipy.sparse import csr_array

from hidec.core.errors import DataError
from hidec.core.taxonomy import Bools, Ints, NodeSets, Taxonomy
from hidec.core.texts import Texts, Tokens

SPLITS = ("train", "val", "test")
EXTRA = "extra"
"""The split of a second test set that a corpus comes with."""
UNASSIGNED = ""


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

    @classmethod
    def empty(cls, taxonomy: Taxonomy) -> Self:
        ids, labels = pa.chunked_array([], pa.string()), taxonomy.close([], [], 0)
        return cls(taxonomy, ids, Texts.of([]), labels, np.empty(0, "U5"))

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
        return replace(self, texts=replace(self.texts, tokens=tokens))

    def save(self, folder: Path, name: str) -> None:
        (folder / "taxonomy.json").write_text(json.dumps(self.taxonomy.to_json()))
        columns = {
            "id": self.ids,
            "text": pa.array(self.texts, pa.large_string(), size=len(self)),
            "nodes": sets_to_column(self.labels),
            "split": self.split,
        }
        # In one chunk, whose texts `load` can map.
        table, path = pa.table(columns), folder / f"{name}.arrow"
        feather.write_feather(table, path, "uncompressed", chunksize=max(len(self), 1))

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        taxonomy = Taxonomy.from_json(json.loads((folder / "taxonomy.json").read_bytes()))
        table = feather.read_table(folder / f"{name}.arrow", memory_map=True)
        labels = sets_from_column(table["nodes"], taxonomy)
        split = table["split"].to_numpy().astype("U5")
        texts = Texts.of([])
        if len(table):
            (strings,) = table["text"].chunks
            texts = Texts.from_buffers(*strings.buffers()[1:]).take(np.arange(len(table)))
        return cls(taxonomy, table["id"], texts, labels, split)


def sets_to_column(sets: NodeSets) -> pa.Array:
    return pa.ListArray.from_arrays(sets.indptr.astype(np.int32), sets.indices.astype(np.int32))


def sets_from_column(column: pa.ChunkedArray, taxonomy: Taxonomy) -> NodeSets:
    lists = column.combine_chunks()
    nodes, offsets = np.array(lists.values), np.array(lists.offsets)
    return csr_array((np.ones(len(nodes), bool), nodes, offsets), (len(lists), len(taxonomy)))
