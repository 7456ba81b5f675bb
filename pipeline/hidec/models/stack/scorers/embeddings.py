"""Scorers that compare a text's sentence embedding with those of the labels and of their rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from hidec.core.groups import ranks_within
from hidec.core.taxonomy import Floats, Ints, incidence
from hidec.models.stack.inputs import Inputs
from hidec.models.stack.scorers.base import BaseScorer, TrainingSet, scaled_rows
from hidec.models.stack.vectors import log_softmax, soft_assignment, unit

ROUNDS = 2
"""The rounds of the soft k-means that moves each label towards its nearest unlabelled texts."""
UNLABELLED_ROWS = 2
"""All of a label's unlabelled texts together count for at most so many labelled ones."""
VOTE_TEMPERATURE = 0.05
MOST_ROWS = 30_000
"""The rows kept for the neighbour search. It bounds the folder's size and prediction time."""


@dataclass(frozen=True)
class LabelEmbedding(BaseScorer):
    """The cosine with what the taxonomy says of a label, averaged along the label's path."""

    needs_vectors, prior_weights = True, (6.0,)
    vectors: Floats

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        path = scaled_rows(data.ancestry, 1 / data.ancestry.sum(axis=1))
        return cls(path @ data.vectors.labels)

    def score(self, inputs: Inputs) -> list[Floats]:
        return [inputs.vectors @ self.vectors.T]


@dataclass(frozen=True)
class Centroid(BaseScorer):
    """The cosine with the mean of a label's rows, among which the label itself counts as one."""

    needs_vectors, prior_weights = True, (9.0,)
    vectors: Floats

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        sums = data.vectors.labels + data.endings.T @ data.vectors.rows
        centroids, pool = unit(sums), data.vectors.centred(data.vectors.unlabelled)
        for _ in range(ROUNDS if len(pool) else 0):
            counts, pull = soft_assignment(pool, centroids)
            centroids = unit(sums + pull * UNLABELLED_ROWS / (counts[:, None] + UNLABELLED_ROWS))
        return cls(centroids)

    def score(self, inputs: Inputs) -> list[Floats]:
        return [inputs.vectors @ self.vectors.T]


@dataclass(frozen=True)
class NearestRows(BaseScorer):
    """Two scores: the cosine with the nearest row that ends at a label, or with the label itself,
    and the label's share in a vote of the nearest rows."""

    needs_vectors, prior_weights = True, (3.0, 0.0)
    vectors: Ints
    """The labels' own and then the rows', in 8 bits."""
    members: Ints
    """Of each label in turn, the vectors that end there."""
    starts: Ints
    """Where each label's members start."""
    voters: Ints
    """Two rows: a vector, and a label that applies to it."""
    temperature: Floats

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        rows, labels = _of_every_label(data.endings, MOST_ROWS, data.seed), data.vectors.labels
        vectors = np.r_[labels, data.vectors.rows[rows]]
        scale = 127 / abs(vectors).max(axis=1, keepdims=True).clip(min=1e-9)
        endings = vstack([eye_array(len(labels), dtype=bool), data.endings[rows]], format="csr")
        by_label = csr_array(endings.T)
        return cls(
            vectors=(vectors * scale).round().astype(np.int8),
            members=by_label.indices.astype(np.int32),
            starts=by_label.indptr[:-1].astype(np.int32),
            voters=np.array((endings @ data.ancestry).nonzero(), np.int32),
            temperature=np.array([VOTE_TEMPERATURE], np.float32),
        )

    @cached_property
    def _units(self) -> Floats:
        return unit(self.vectors.astype(np.float32))

    @cached_property
    def _ballots(self) -> csr_array:
        """Labels by vectors."""
        shape = len(self.starts), len(self.vectors)
        return incidence(self.voters[1], self.voters[0], shape).astype(np.float32)

    def score(self, inputs: Inputs) -> list[Floats]:
        cosines = inputs.vectors @ self._units.T
        nearest = np.maximum.reduceat(cosines.take(self.members, axis=1), self.starts, axis=1)
        votes = np.exp(log_softmax(cosines / self.temperature))
        return [nearest, (self._ballots @ votes.T).T]


def _of_every_label(endings: csr_array, most: int, seed: int) -> Ints:
    """At most `most` rows. Those of common labels are dropped first."""
    rows, labels = endings.nonzero()
    shuffled = np.random.default_rng(seed).permutation(len(rows))
    in_turn = rows[shuffled][np.argsort(ranks_within(labels[shuffled]), kind="stable")]
    return in_turn[np.sort(np.unique(in_turn, return_index=True)[1])[:most]]
