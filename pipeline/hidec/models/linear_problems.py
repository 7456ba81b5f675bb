"""How a taxonomy is cut into the linear model's two-class problems, and how their logits become
scores. Matrices are documents by problems."""

from functools import cached_property

import numpy as np
from scipy import sparse, special

from hidec.core.decoding import FlatScores, Scores, TopDownScores
from hidec.core.taxonomy import ROOT, Bools, Candidates, Floats, Ints, NodeSets, Taxonomy


class Flat:
    """One against the rest: for every label or, where a document has one path, for whole paths."""

    def __init__(self, taxonomy: Taxonomy, multi_label: bool) -> None:
        self.taxonomy, self.multi_label = taxonomy, multi_label
        self.threshold = 0.5 if multi_label else None

    def __len__(self) -> int:
        return len(self.taxonomy.labels)

    def targets(self, gold: NodeSets) -> sparse.csr_array:
        return self.taxonomy.label_sets(gold if self.multi_label else self.taxonomy.deepest(gold))

    def posed(self, gold: NodeSets, problems: Ints) -> Bools:
        """Which documents are examples of these problems."""
        return np.ones((gold.shape[0], len(problems)), bool)

    def examples(self, gold: NodeSets) -> Ints:
        """How many each problem has."""
        return np.full(len(self), gold.shape[0])

    def log_softmax(self, logits: Floats) -> Floats:
        """Among the problems that exclude each other, where a document has one path."""
        return special.log_softmax(logits, axis=1)

    def scores(self, logits: Floats) -> Scores:
        p = special.expit(logits) if self.multi_label else special.softmax(logits, axis=1)
        return FlatScores(self.taxonomy, len(p), self.threshold, p)


class TopDown(Flat):
    """A problem for each step from an inner node, [END] too, among that node's documents."""

    @cached_property
    def _inner(self) -> Ints:
        return np.flatnonzero(self.taxonomy.child_count)

    @cached_property
    def _steps(self) -> Candidates:
        return self.taxonomy.candidates(self._inner)

    @cached_property
    def _parents(self) -> Ints:
        return self._inner[self._steps.owner]

    def __len__(self) -> int:
        return len(self._parents)

    def targets(self, gold: NodeSets) -> sparse.csr_array:
        tree, nodes = self.taxonomy, self._steps.nodes
        reached_or_stopped = sparse.hstack([gold, tree.deepest(gold)], format="csr")
        return reached_or_stopped[:, np.where(nodes == tree.end, len(tree) + self._parents, nodes)]

    def posed(self, gold: NodeSets, problems: Ints) -> Bools:
        parents = self._parents[problems]
        return gold[:, parents].toarray() | (parents == ROOT)

    def examples(self, gold: NodeSets) -> Ints:
        return np.where(self._parents == ROOT, gold.shape[0], gold.sum(axis=0)[self._parents])

    def log_softmax(self, logits: Floats) -> Floats:
        totals = np.logaddexp.reduceat(logits, self._steps.starts, axis=1)
        return logits - totals[:, self._steps.owner]

    def scores(self, logits: Floats) -> Scores:
        p = special.expit(logits) if self.multi_label else np.exp(self.log_softmax(logits))

        def children(documents: Ints, parents: Ints) -> Floats:
            options = self.taxonomy.candidates(parents)
            shift = self._steps.starts[self._inner.searchsorted(parents)] - options.starts
            return p[documents[options.owner], np.arange(len(options.owner)) + shift[options.owner]]

        return TopDownScores(self.taxonomy, len(p), self.threshold, children)
