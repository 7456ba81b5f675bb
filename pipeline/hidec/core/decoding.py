"""From a model's scores to paths. Every model answers a batch of documents with `Scores`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from hidec.core.taxonomy import MAX_DEPTH, ROOT, Floats, Ints, NodeSets, Taxonomy


@dataclass(frozen=True)
class Prediction:
    sets: NodeSets
    confidence: Floats
    """The probability of an exact match: the model's own, until `TrainedModel` calibrates it."""
    end_tokens: Ints
    """How many times each document's decoding chose [END] under an inner node."""
    node_probabilities: Any = None
    """From `Scores.decode_with_probabilities`: `sets`, with each node's probability."""
    has_duplicate: Any = None
    """From `TrainedModel.calibrated`: which documents have a near-duplicate in training."""
    familiarities: Any = None
    """From a stack, documents by three: how much each is like the training rows of its answer, of
    the answer's parent, and of its top-level label, as standard scores."""

    @property
    def familiarity(self) -> Floats | None:
        return None if self.familiarities is None else self.familiarities[:, 0]

    @classmethod
    def empty(cls, taxonomy: Taxonomy) -> Self:
        return cls(taxonomy.close([], [], 0), np.empty(0), np.empty(0, np.int64))

    @classmethod
    def joined(cls, parts: Sequence[tuple[Ints, Self]]) -> Self:
        """From batches, each with the rows that it covers."""
        order = np.argsort(np.concatenate([rows for rows, _ in parts]))

        def join(batches: Sequence[Any]) -> Any:
            if sparse.issparse(batches[0]):
                return sparse.vstack(batches, format="csr")[order]
            return None if batches[0] is None else np.concatenate(batches)[order]

        return cls(*map(join, zip(*(vars(part).values() for _, part in parts), strict=True)))

    def backed_off(
        self, taxonomy: Taxonomy, threshold: float | Floats, deepest: int | Ints = MAX_DEPTH
    ) -> NodeSets:
        """Without the nodes that are less probable, or below the `deepest` level. Each document
        may have its own limits."""
        nodes = self.node_probabilities.tocoo()
        least, levels = (
            np.broadcast_to(x, nodes.shape[0])[nodes.row] for x in (threshold, deepest)
        )
        kept = (nodes.data >= least) & (taxonomy.level[nodes.col] <= levels)
        return taxonomy.close(nodes.row[kept], nodes.col[kept], nodes.shape[0])


@dataclass
class Scores(ABC):
    """What a model makes of `size` documents."""

    taxonomy: Taxonomy
    size: int
    threshold: float | None
    """The probability above which a node is taken; None where a document has one path."""

    @abstractmethod
    def children(self, documents: Ints, parents: Ints) -> Floats:
        """The probabilities of `taxonomy.candidates(parents)`, each given its parent."""

    @abstractmethod
    def decode(self) -> Prediction:
        """At least one path for each document."""

    @abstractmethod
    def probabilities(self) -> Floats:
        """Documents by nodes. No node is more probable than its parent."""

    @abstractmethod
    def flat(self, min_probability: float) -> Floats:
        """As `FlatScores.labels`. What lies below a less probable node may be left at 0."""

    @abstractmethod
    def averaged(self, others: Sequence[Self]) -> Self:
        """The mean of these scores and others' for the same documents."""

    @abstractmethod
    def under(self, node: int) -> Self:
        """Given that every document belongs at or below this node, and nowhere else."""

    def given_parent(self, documents: Ints, nodes: Ints) -> Floats:
        """`children`, for just these nodes."""
        tree, parents = self.taxonomy, self.taxonomy.parent[nodes]
        asked, owner = np.unique(documents * len(tree) + parents, return_inverse=True)
        starts = tree.candidates(asked % len(tree)).starts
        steps = self.children(*divmod(asked, len(tree)))
        return steps[starts[owner] + nodes - tree.first_child[parents]]

    def decode_with_probabilities(self) -> Prediction:
        """`decode`, with the probabilities of just the nodes that it takes."""
        tree, prediction = self.taxonomy, self.decode()
        documents, nodes = (x.astype(np.int64) for x in prediction.sets.nonzero())
        path_p, offsets = self.given_parent(documents, nodes).astype(float), documents * len(tree)
        above = np.searchsorted(offsets + nodes, offsets + tree.parent[nodes])
        for level in range(2, tree.depth + 1):
            at_level = tree.level[nodes] == level
            path_p[at_level] *= path_p[above[at_level]]
        entries = path_p.clip(min=1e-30), (documents, nodes)
        return replace(prediction, node_probabilities=csr_array(entries, prediction.sets.shape))


@dataclass
class TopDownScores(Scores):
    """Scores of a model that is asked about one parent at a time."""

    expand: Callable[[Ints, Ints], Floats]

    def children(self, documents: Ints, parents: Ints) -> Floats:
        return self.expand(documents, parents)

    def averaged(self, others: Sequence[Self]) -> Self:
        def expand(documents: Ints, parents: Ints) -> Floats:
            return np.mean([each.expand(documents, parents) for each in (self, *others)], axis=0)

        return replace(self, expand=expand)

    def under(self, node: int) -> Self:
        tree = self.taxonomy
        way = tree.lineage[node, : tree.level[node] + 1]

        def expand(documents: Ints, parents: Ints) -> Floats:
            options = tree.candidates(parents)
            is_forced = np.isin(parents, way[:-1])[options.owner]
            return np.where(is_forced, np.isin(options.nodes, way), self.expand(documents, parents))

        return replace(self, expand=expand)

    def decode(self) -> Prediction:
        """Algorithm 1 with Eq. 13: one step a level expands the frontier of every document."""
        tree = self.taxonomy
        documents, parents = np.arange(self.size), np.full(self.size, ROOT)
        confidence, end_tokens = np.ones(self.size), np.zeros(self.size, np.int64)
        found = []
        while len(documents):
            options = tree.candidates(parents)
            owners, is_end = documents[options.owner], options.nodes == tree.end
            p = self.children(documents, parents)
            best = options.best(p)
            if self.threshold is None:
                taken = np.zeros(len(p), bool)
                taken[best] = True
                np.multiply.at(confidence, documents, p[best])
            else:
                taken = p > self.threshold
                taken[best[parents == ROOT]] = True  # the root has no [END]
                # [END] is no label: a path stops wherever no child is taken.
                np.multiply.at(confidence, owners[~is_end], np.where(taken, p, 1 - p)[~is_end])
            end_tokens += np.bincount(owners[taken & is_end], minlength=self.size)
            documents, nodes = owners[taken & ~is_end], options.nodes[taken & ~is_end]
            found.append((documents, nodes))
            inner = tree.child_count[nodes] > 0
            documents, parents = documents[inner], nodes[inner]
        documents, nodes = np.concatenate(found, axis=1)
        return Prediction(tree.close(documents, nodes, self.size), confidence, end_tokens)

    def flat(self, min_probability: float | Floats) -> Floats:
        """`min_probability` may be one for each document."""
        tree, floors = self.taxonomy, np.broadcast_to(min_probability, self.size)
        result = np.zeros((self.size, len(tree.labels)))
        documents, parents = np.arange(self.size), np.full(self.size, ROOT)
        path_p = np.ones(self.size)
        while len(documents):
            options = tree.candidates(parents)
            path_p = path_p[options.owner] * self.children(documents, parents)
            documents, is_end = documents[options.owner], options.nodes == tree.end
            nodes = np.where(is_end, parents[options.owner], options.nodes)
            goes_on = ~is_end & (tree.child_count[nodes] > 0)
            noted = ~goes_on if self.threshold is None else ~is_end
            np.maximum.at(result, (documents[noted], tree.label[nodes[noted]]), path_p[noted])
            asked = goes_on & (path_p >= floors[documents])
            documents, parents, path_p = documents[asked], nodes[asked], path_p[asked]
        return result

    def probabilities(self) -> Floats:
        tree = self.taxonomy
        inner = np.flatnonzero(tree.child_count)
        given_parent = np.ones((self.size, len(tree) + 1))
        documents = np.repeat(np.arange(self.size), len(inner))
        p = self.children(documents, np.tile(inner, self.size))
        given_parent[:, tree.candidates(inner).nodes] = p.reshape(self.size, -1)
        result = given_parent[:, : len(tree)]
        for level in range(2, tree.depth + 1):
            nodes = np.flatnonzero(tree.level == level)
            result[:, nodes] *= result[:, tree.parent[nodes]]
        return result


@dataclass
class PathScores(TopDownScores):
    """Decides by the product along a path, where the paper decides one step at a time."""

    def decode(self) -> Prediction:
        # A product only falls, so nothing is missed below the threshold or the greedy answer.
        floor = super().decode().confidence if self.threshold is None else self.threshold
        return FlatScores(self.taxonomy, self.size, self.threshold, self.flat(floor)).decode()


@dataclass
class FlatScores(Scores):
    """Scores of a model that rates every label at once."""

    labels: Floats
    """Documents by labels: that the label applies or, with one path, that the path stops there."""

    def children(self, documents: Ints, parents: Ints) -> Floats:
        options = self.taxonomy.candidates(parents)
        is_end = options.nodes == self.taxonomy.end
        p = np.zeros(len(is_end))
        p[~is_end] = self.given_parent(documents[options.owner][~is_end], options.nodes[~is_end])
        if self.threshold is None:
            stop = 1 - np.add.reduceat(p, options.starts)
        else:
            stop = np.multiply.reduceat(1 - p, options.starts)
        return np.where(is_end, stop[options.owner], p).clip(0, 1)

    def given_parent(self, documents: Ints, nodes: Ints) -> Floats:
        totals, rows = self._totals()
        own, above = (totals[rows[x], documents] for x in (nodes, self.taxonomy.parent[nodes]))
        return (own / above.clip(min=np.finfo(float).tiny)).clip(0, 1)

    def flat(self, min_probability: float) -> Floats:
        return self.labels.copy()

    def averaged(self, others: Sequence[Self]) -> Self:
        return replace(self, labels=np.mean([each.labels for each in (self, *others)], axis=0))

    def under(self, node: int) -> Self:
        inside = self.taxonomy.labels_under(node)
        labels = np.where(inside, self.labels.astype(float).clip(min=1e-300), 0)
        given = (np.sum if self.threshold is None else np.max)(labels, axis=1, keepdims=True)
        labels /= given
        if self.threshold is not None:
            labels[:, self.taxonomy.label[self.taxonomy.lineage[node, 1:]]] = 1
        return replace(self, labels=labels)

    def decode(self) -> Prediction:
        """The labels above the threshold and the best one, with their ancestors."""
        best = np.arange(self.size), self.labels.argmax(axis=1)
        taken = self.labels > (np.inf if self.threshold is None else self.threshold)
        taken[best] = True
        if self.threshold is None:
            confidence = self.labels[best]
        else:
            confidence = np.where(taken, self.labels, 1 - self.labels).prod(axis=1)
        documents, labels = taken.nonzero()
        sets = self.taxonomy.close(documents, self.taxonomy.node_of_label[labels], self.size)
        return Prediction(sets, confidence, np.zeros(self.size, np.int64))

    def probabilities(self) -> Floats:
        totals, rows = self._totals()
        return totals[rows].T

    def _totals(self) -> tuple[Floats, Ints]:
        """The probabilities of what lies at or below each label, by documents, and each node's row
        among them. A label may have thousands of nodes, and these share a row."""
        tree, none = self.taxonomy, len(self.taxonomy.labels)
        # After the labels come a row of zeros, and one for the root, whose label is -1.
        totals = np.zeros((none + 2, self.size))
        totals[:none] = self.labels.T
        if self.threshold is None:  # a path runs through each label's deepest node
            nodes, rows = np.sort(tree.node_of_label), np.full(len(tree), none)
            rows[nodes], rows[ROOT] = tree.label[nodes], -1
        else:
            nodes, rows = tree.node_of_link, tree.label
        lift = np.add if self.threshold is None else np.maximum
        for level in range(tree.depth, 1, -1):
            own = nodes[tree.level[nodes] == level]
            lift.at(totals, rows[tree.parent[own]], totals[rows[own]])
        totals[-1] = 1
        return totals.clip(0, 1, out=totals), rows
