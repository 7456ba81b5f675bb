"""A taxonomy: a tree or DAG of labels, unfolded into a tree of paths.

A *label* has an id and may have several parents. A *node* is one path from the root to a
label, so a label with two parents has two nodes. Decoders walk nodes; embeddings and metrics
count labels. Nodes are numbered level by level from ROOT, so parents come before children.
"""

import copy
import graphlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from hidec.core.errors import DataError, listing

Ints = NDArray[np.integer]
Floats = NDArray[np.floating]
Bools = NDArray[np.bool_]
Steps = tuple[str, ...]
"""A path of names."""
NodeSets: TypeAlias = csr_array
"""Boolean, documents by nodes, closed under ancestors. The root's column is empty."""

ROOT = 0
TOP = ""
"""The id of the root, as the parent of a top-level label."""
SEPARATOR = " > "
MAX_DEPTH = 64
MAX_NODES = 1_000_000
MAX_PATHS = 5_000
"""The most paths to one label. Every row with that label holds them all, as does its answer."""
MAX_COPIES = 250_000
"""Nodes beyond one for each label. They cost what labels cost, though the file may be tiny."""
_ID_AND_NAME = re.compile(r"([\w.-]+)(?: ?[:,;|]| [-–] | ) ?(.+)")


class Label(NamedTuple):
    id: str
    name: str
    parents: Sequence[str] = (TOP,)


class Gloss(NamedTuple):
    """What a taxonomy file says of a label, besides its name."""

    description: str = ""
    synonyms: Sequence[str] = ()


@dataclass(frozen=True)
class Candidates:
    """The choices under some parents, flat: each parent's children, then its [END]."""

    nodes: Ints
    owner: Ints
    """For each candidate, the position of its parent."""
    starts: Ints
    """For each parent, the position of its first candidate."""

    def best(self, scores: Floats) -> Ints:
        """The position of each parent's highest score."""
        return np.lexsort((-scores, self.owner))[self.starts]


class Taxonomy:
    def __init__(self, labels: Iterable[Label], is_stored: bool = False) -> None:
        """A stored model must always open, so MAX_PATHS and MAX_COPIES do not hold for one."""
        self.labels = [Label(i, name, tuple(dict.fromkeys(up)) or (TOP,)) for i, name, up in labels]
        self.label_index = {label.id: index for index, label in enumerate(self.labels)}
        self.glosses: dict[str, Gloss] = {}
        """By id, of the labels that have one."""
        self.paths: list[Steps] = [()]
        parents, owners = [ROOT], [-1]
        below = self._checked_children()
        _check_unfolding({label.id: label.parents for label in self.labels}, is_stored)
        for node, path in enumerate(self.paths):  # grows as it is read: breadth first
            for child in below[self.labels[owners[node]].id if node else TOP]:
                self.paths.append((*path, self.labels[child].name))
                parents.append(node)
                owners.append(child)
            if len(path) > MAX_DEPTH:
                raise DataError(f"the taxonomy has more than {MAX_DEPTH} levels below {path[0]!r}")
        self.parent = np.array(parents)
        self.label = np.array(owners)
        """Each node's label; -1 for the root."""
        self.level = np.array([len(path) for path in self.paths])
        self.depth = int(self.level.max())
        self.end = len(self.paths)
        """The number that stands for [END] among candidates."""
        self.child_count = np.bincount(self.parent[1:], minlength=len(self))
        self.first_child = 1 + np.cumsum(self.child_count) - self.child_count
        self.node_index = {path: node for node, path in enumerate(self.paths)}
        if len(self.node_index) < len(self.paths):
            twins = [n for n, path in enumerate(self.paths) if self.node_index[path] != n]
            raise DataError(f"labels with different ids share a path: {listing(self.names(twins))}")

    def _checked_children(self) -> dict[str, list[int]]:
        if not self.labels:
            raise DataError("the taxonomy has no labels")
        repeated = [x.id for i, x in enumerate(self.labels) if self.label_index[x.id] != i]
        if repeated:
            raise DataError(f"the taxonomy defines an id twice: {listing(repeated)}")
        below: dict[str, list[int]] = {key: [] for key in (TOP, *self.label_index)}
        for index, label in enumerate(self.labels):
            for parent in label.parents:
                if parent not in below:
                    raise DataError(f"label {label.id!r} has an unknown parent, {parent!r}")
                below[parent].append(index)
        return below

    @classmethod
    def from_paths(
        cls, paths: Iterable[Sequence[str]], ids: Mapping[Steps, str] | None = None
    ) -> Self:
        """The tree in which a label is its path, so one name may stand under two parents."""

        def key(path: Steps) -> str:
            return (ids or {}).get(path) or SEPARATOR.join(path)

        return cls(Label(key(x), x[-1], [key(x[:-1])]) for x in sorted(with_ancestors(paths)))

    def extended(self, paths: Iterable[Steps]) -> "Taxonomy":
        """With new labels for the paths that it lacks. Those that it has keep their numbers."""
        new: dict[str, Label] = {}
        for path in sorted({path for path in paths if not self.find(path)}):
            parent = TOP
            for level, name in enumerate(path, 1):
                if node := self.node_index.get(path[:level]):
                    parent = self.labels[self.label[node]].id
                else:
                    key = f"{parent}\n{name}"  # no id has a line break
                    new[key], parent = Label(key, name, [parent]), key
        if not new:
            return self
        return Taxonomy([*self.labels, *new.values()], is_stored=True).glossed(self.glosses)

    def glossed(self, glosses: Mapping[str, Gloss]) -> Self:
        """With these, by id. Empty ones, and those of labels that it lacks, are left out."""
        tree = copy.copy(self)
        tree.glosses = {key: x for key, x in glosses.items() if any(x) and key in self.label_index}
        return tree

    @classmethod
    def from_json(cls, labels: list[dict[str, Any]]) -> Self:
        tree = cls((Label(x["id"], x["name"], x["parents"]) for x in labels), is_stored=True)
        return tree.glossed({x["id"]: Gloss(**x["gloss"]) for x in labels if "gloss" in x})

    def to_json(self) -> list[dict[str, Any]]:
        glosses = {key: {"gloss": gloss._asdict()} for key, gloss in self.glosses.items()}
        return [label._asdict() | glosses.get(label.id, {}) for label in self.labels]

    def __len__(self) -> int:
        """The number of nodes, the root included."""
        return len(self.paths)

    def names(self, nodes: Iterable[int]) -> list[str]:
        return [SEPARATOR.join(self.paths[node]) for node in nodes]

    def find(self, path: Steps) -> int | None:
        """The node at the end of a path of names, or that of a label given by its id."""
        if path in self.node_index:
            return self.node_index[path]
        label = self._label_of(SEPARATOR.join(path))
        return None if label is None else int(self.node_of_label[label])

    def _label_of(self, text: str) -> int | None:
        """From its id, which its name may follow: `01.1 Food`."""
        label = self.label_index.get(text)
        if label is None and (both := _ID_AND_NAME.fullmatch(text)):
            label = self.label_index.get(both[1])
            return label if label is not None and self.labels[label].name == both[2] else None
        return label

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.child_count[node])

    def candidates(self, parents: Ints) -> Candidates:
        """What may follow each of these inner nodes. The root has no [END]."""
        children = self.child_count[parents]
        counts = children + (parents != ROOT)
        starts = np.cumsum(counts) - counts
        owner = np.repeat(np.arange(len(parents)), counts)
        rank = np.arange(len(owner)) - starts[owner]
        nodes = np.where(rank < children[owner], self.first_child[parents][owner] + rank, self.end)
        return Candidates(nodes, owner, starts)

    @cached_property
    def lineage(self) -> Ints:
        """Nodes by levels: the node's ancestor at that level, or the node itself from its own."""
        table = np.repeat(np.arange(len(self))[:, None], self.depth + 1, axis=1)
        for level in range(1, self.depth + 1):
            nodes = np.flatnonzero(self.level == level)
            table[nodes, :level] = table[self.parent[nodes], :level]
        return table

    @cached_property
    def ancestry(self) -> csr_array:
        """Nodes by nodes: each node with its ancestors, less the root."""
        nodes = np.repeat(np.arange(1, len(self)), self.depth)
        return incidence(nodes, self.lineage[1:, 1:].ravel(), (len(self), len(self)))

    @cached_property
    def node_of_label(self) -> Ints:
        """Each label's deepest node."""
        return len(self) - 1 - np.unique(self.label[:0:-1], return_index=True)[1]

    @cached_property
    def node_of_link(self) -> Ints:
        """The deepest node for each link between a label and a parent."""
        links = self.label[self.parent] * len(self.labels) + self.label
        return len(self) - 1 - np.unique(links[:0:-1], return_index=True)[1]

    @cached_property
    def _membership(self) -> csr_array:
        return incidence(np.arange(1, len(self)), self.label[1:], (len(self), len(self.labels)))

    @cached_property
    def _nodes_of_labels(self) -> csr_array:
        return csr_array(self._membership.T)

    @cached_property
    def label_ancestry(self) -> csr_array:
        """Labels by labels: each with all above it."""
        return self.label_sets(self._nodes_of_labels @ self.ancestry)

    @cached_property
    def label_descent(self) -> csr_array:
        """Labels by labels: each with all below it."""
        return csr_array(self.label_ancestry.T)

    def labels_under(self, node: int) -> Bools:
        """Which labels are this node's, or below it."""
        below = self.lineage[:, self.level[node]] == node
        return np.isin(np.arange(len(self.labels)), self.label[below])

    def close(self, documents: ArrayLike, nodes: ArrayLike, size: int) -> NodeSets:
        """The sets of `size` documents that hold these nodes and, over every parent, all above."""
        if len(self) == len(self.labels) + 1:
            return self._close_in_tree(np.asarray(documents, int), np.asarray(nodes, int), size)
        # By way of the labels, as a table of nodes by nodes grows with the square of their paths.
        labels = incidence(documents, nodes, (size, len(self))) @ self._membership
        sets = labels @ self.label_ancestry @ self._nodes_of_labels
        sets.sort_indices()
        return sets

    def _close_in_tree(self, documents: Ints, nodes: Ints, size: int) -> NodeSets:
        """Without sparse products, whose overhead would be much of a single prediction."""
        if size == len(nodes) == 1:
            node = nodes[0]
            return self._one_set(self.lineage[node, 1 : self.level[node] + 1].copy())
        keys = np.sort((self.lineage[nodes, 1:] + len(self) * documents[:, None])[nodes > 0], None)
        keys = np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
        bounds = keys.searchsorted(len(self) * np.arange(size + 1))
        return csr_array((np.ones(len(keys), bool), keys % len(self), bounds), (size, len(self)))

    def _one_set(self, nodes: Ints) -> NodeSets:
        """An empty set's copy is filled in, as SciPy's checks would be a twentieth of an answer."""
        sets, bounds = csr_array.__new__(csr_array), np.array([0, len(nodes)])
        vars(sets).update(vars(self._empty_set))
        sets.data, sets.indices, sets.indptr = np.ones(len(nodes), bool), nodes, bounds
        return sets

    @cached_property
    def _empty_set(self) -> NodeSets:
        return csr_array((1, len(self)), dtype=bool)

    def sets_of_nodes(self, rows: Sequence[Sequence[int]]) -> NodeSets:
        documents = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        return self.close(documents, [node for row in rows for node in row], len(rows))

    def sets_of_paths(self, rows: Iterable[Iterable[Steps]]) -> NodeSets:
        """Paths that it lacks are left out."""
        return self.sets_of_nodes([list(filter(None, map(self.find, row))) for row in rows])

    def sets_of_ids(self, rows: Iterable[Iterable[str]]) -> NodeSets:
        node = dict(zip(self.label_index, self.node_of_label.tolist(), strict=True))
        return self.sets_of_nodes([[node[label] for label in row] for row in rows])

    def label_sets(self, sets: NodeSets) -> csr_array:
        """Documents by labels: a label with several nodes counts once."""
        labels = sets @ self._membership
        labels.sort_indices()
        return labels

    def deepest(self, sets: NodeSets) -> csr_array:
        """The nodes at which each document's paths stop."""
        documents, nodes = sets.nonzero()
        return csr_array(sets > incidence(documents, self.parent[nodes], sets.shape))

    def endings(self, sets: NodeSets) -> csr_array:
        """Documents by the labels at which their paths stop."""
        return self.label_sets(self.deepest(sets))

    def paths_of(self, sets: NodeSets) -> list[list[str]]:
        """Each document's paths, written as `A > B > C`."""
        return [self._paths_in(row) for row in rows_of(sets)]

    def _paths_in(self, nodes: list[int]) -> list[str]:
        if nodes and len(path := self.paths[max(nodes)]) == len(nodes):  # they are all on one path
            return [SEPARATOR.join(path)]
        return sorted(self.names({*nodes}.difference(map(self._parent_list.__getitem__, nodes))))

    @cached_property
    def _parent_list(self) -> list[int]:
        return self.parent.tolist()

    def is_multi_label(self, sets: NodeSets) -> bool:
        return bool((np.diff(self.deepest(sets).indptr) > 1).any())


def with_ancestors(paths: Iterable[Sequence[str]]) -> set[Steps]:
    """Refuses too many before it has made them all."""
    nodes = set[Steps]()
    for path in map(tuple, paths):
        while path and path not in nodes:
            nodes.add(path)
            path = path[:-1]
        if len(nodes) > MAX_NODES:
            raise DataError(
                f"the taxonomy has more than {MAX_NODES:,} nodes; keep only the branches that you"
                " need"
            )
    return nodes


def _check_unfolding(parents: Mapping[str, Sequence[str]], is_stored: bool) -> None:
    """The paths are counted before any is made: a few dozen labels can have billions."""
    try:
        order = list(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        raise DataError(f"the taxonomy has a cycle: {SEPARATOR.join(error.args[1])}") from None
    paths = {TOP: 1}
    for key in filter(None, order):
        paths[key] = sum(paths[parent] for parent in parents[key])
        if paths[key] > MAX_PATHS and not is_stored:
            raise DataError(
                f"{paths[key]:,} paths lead to the label {key!r}, and the limit is {MAX_PATHS:,};"
                " give it, or the labels above it, fewer parents"
            )
    most = MAX_NODES if is_stored else min(len(parents) + MAX_COPIES, MAX_NODES)
    if (nodes := sum(paths.values()) - 1) > most:
        raise DataError(
            f"the taxonomy's {len(parents):,} labels unfold into {nodes:,} paths, and the limit is"
            f" {most:,}; keep only the branches that you need"
        )


def incidence(rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int]) -> csr_array:
    """A boolean matrix that is true at these places."""
    places = np.asarray(rows, np.int64), np.asarray(columns, np.int64)
    return csr_array((np.ones(len(places[0]), bool), places), shape=shape)


def rows_of(matrix: csr_array) -> list[list[int]]:
    """The columns that each row holds."""
    columns, bounds = matrix.indices.tolist(), matrix.indptr.tolist()
    return [columns[bounds[row] : bounds[row + 1]] for row in range(matrix.shape[0])]


def last_nodes(sets: NodeSets) -> Ints:
    """Where each document's one path stops: nodes are numbered level by level."""
    return sets.indices[sets.indptr[1:] - 1]
