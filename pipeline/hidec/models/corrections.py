"""Texts whose labels the user has corrected. One row seldom outweighs its neighbours in training,
so a model looks these up. It keeps their hashes, and not the texts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hidec.core.decoding import FlatScores, Prediction, Scores
from hidec.core.split import text_key
from hidec.core.taxonomy import Bools, Floats, Ints, NodeSets, Taxonomy, rows_of
from hidec.core.texts import Texts

Corrections = dict[str, list[int]]
"""From a text's hash to the labels at which its paths end."""


def corrections_of(tree: Taxonomy, texts: Iterable[str], sets: NodeSets) -> Corrections:
    ends = rows_of(tree.endings(sets))
    return {text_key(text).hex(): labels for text, labels in zip(texts, ends, strict=True)}


def looked_up(texts: Texts, corrections: Corrections) -> list[list[int]]:
    if not corrections:
        return [[]] * len(texts)
    return [corrections.get(text_key(text).hex(), []) for text in texts]


def corrected(scores: Scores, found: list[list[int]]) -> Scores:
    """`found` is what was looked up for each document."""
    if not any(found):
        return scores
    tree, labels = scores.taxonomy, np.zeros((scores.size, len(scores.taxonomy.labels)))
    for row, own in enumerate(found):
        labels[row, own] = 1
    if scores.threshold is not None:
        labels = (labels @ tree.label_ancestry).clip(max=1)
    given = FlatScores(tree, scores.size, None if scores.threshold is None else 0.5, labels)
    return CorrectedScores(tree, scores.size, scores.threshold, scores, given, labels.sum(1) > 0)


@dataclass
class CorrectedScores(Scores):
    own: Scores
    given: FlatScores
    is_corrected: Bools
    """The documents whose scores are the given ones."""

    def _either(self, own: Floats, given: Floats) -> Floats:
        return np.where(self.is_corrected[:, None], given, own)

    def children(self, documents: Ints, parents: Ints) -> Floats:
        takes_given = self.is_corrected[documents][self.taxonomy.candidates(parents).owner]
        given, own = (x.children(documents, parents) for x in (self.given, self.own))
        return np.where(takes_given, given, own)

    def given_parent(self, documents: Ints, nodes: Ints) -> Floats:
        given, own = (x.given_parent(documents, nodes) for x in (self.given, self.own))
        return np.where(self.is_corrected[documents], given, own)

    def decode(self) -> Prediction:
        rows, own, given = np.arange(self.size), self.own.decode(), self.given.decode()
        both = Prediction.joined(
            [(rows, replace(own, familiarities=None)), (rows + self.size, given)]
        )
        taken = rows + self.size * self.is_corrected
        chosen = Prediction(both.sets[taken], both.confidence[taken], both.end_tokens[taken])
        if own.familiarities is None:
            return chosen
        # The user has seen a corrected text, so it is never less familiar than usual.
        least = np.where(self.is_corrected, 0, -np.inf)[:, None]
        return replace(chosen, familiarities=np.maximum(own.familiarities, least))

    def probabilities(self) -> Floats:
        return self._either(self.own.probabilities(), self.given.probabilities())

    def flat(self, min_probability: float) -> Floats:
        return self._either(self.own.flat(min_probability), self.given.labels)

    def averaged(self, others: Sequence[Self]) -> Self:
        return replace(self, own=self.own.averaged([each.own for each in others]))

    def under(self, node: int) -> Self:
        """A correction that lies elsewhere gives way."""
        is_inside = self.given.labels[:, self.taxonomy.labels_under(node)].any(axis=1)
        own, given = self.own.under(node), self.given.under(node)
        return replace(self, own=own, given=given, is_corrected=self.is_corrected & is_inside)
