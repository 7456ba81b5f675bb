"""The few labels that the base scorers find likely for each text, and the features of each."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, reduce
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csr_array

from hidec.core.taxonomy import Floats, Ints, NodeSets, Taxonomy


class Shortlist(NamedTuple):
    labels: Ints
    """[B, K]"""
    features: Floats
    """[B, K, F]. The first is the label's mean score."""
    mean_scores: Floats
    """[B, labels]: over the base scorers. The list holds the highest."""

    def spread(self, probabilities: Floats, sharpness: float) -> Floats:
        """From the ranker's [B, K + 1] to [B, labels]: the unlisted share its last answer."""
        weights = np.exp(sharpness * self.mean_scores)
        np.put_along_axis(weights, self.labels, 0, axis=1)
        result = weights * (probabilities[:, -1] / weights.sum(axis=1).clip(min=1e-30))[:, None]
        np.put_along_axis(result, self.labels, probabilities[:, :-1], axis=1)
        return result


@dataclass(frozen=True)
class LabelSpace:
    """The labels that compete. For an inner label the SVMs learn two columns: the label's own, that
    a path passes through it, and one behind all labels, that a path ends there."""

    taxonomy: Taxonomy
    multi_label: bool
    endings: Ints
    """For each label, how many training paths end there."""
    size: int
    """Of a shortlist, where there are so many labels."""
    sharpness: float = 5.0
    """About what turns an SVM's margin into a logit."""
    keyword_weight: float = 0.6
    """In the mean score, that of all scores that are not margins, against the margins' 1."""
    least_label_size: int = 5
    """The ranker cannot tell smaller labels apart. Their sizes would give a held-out text away."""

    @classmethod
    def of(cls, taxonomy: Taxonomy, multi_label: bool, sets: NodeSets, size: int) -> Self:
        """The list has room for twice the labels of nearly every text."""
        if multi_label:
            size = max(size, 2 * int(np.quantile(taxonomy.label_sets(sets).sum(axis=1), 0.99)))
        endings = taxonomy.label_sets(taxonomy.deepest(sets)).sum(axis=0)
        return cls(taxonomy, multi_label, endings, size)

    def constants(self) -> dict[str, float]:
        """The fields that are single numbers, to be saved."""
        return {field.name: getattr(self, field.name) for field in fields(self)[3:]}

    @cached_property
    def inner(self) -> Ints:
        return np.flatnonzero(self.taxonomy.child_count[self.taxonomy.node_of_label])

    @cached_property
    def ends(self) -> Ints:
        """Where a path may end: at every leaf, and wherever a training path does."""
        return np.setdiff1d(np.arange(len(self.endings)), self.inner[self.endings[self.inner] == 0])

    @property
    def answers(self) -> Ints:
        return np.arange(len(self.endings)) if self.multi_label else self.ends

    def targets(self, sets: NodeSets) -> csr_array:
        """Texts by columns."""
        tree = self.taxonomy
        endings = tree.label_sets(tree.deepest(sets))[:, self.inner]
        return sparse.hstack([tree.label_sets(sets), endings], format="csr")

    def gold(self, sets: NodeSets) -> csr_array:
        """Texts by labels: the right answers."""
        return self.taxonomy.label_sets(sets if self.multi_label else self.taxonomy.deepest(sets))

    def shortlist(self, margins: Sequence[Floats], shares: Sequence[Floats]) -> Shortlist:
        """From the SVMs' scores of all columns, and the other scorers' of all labels."""
        tree, passing = self.taxonomy, np.arange(len(self.endings))
        ending, answers = passing.copy(), self.answers
        ending[self.inner] = len(passing) + np.arange(len(self.inner))
        mean = reduce(np.add, margins).take(passing if self.multi_label else ending, axis=1)
        mean /= len(margins)
        if shares:
            mean += self.keyword_weight / len(shares) * reduce(np.add, shares)
        mean[:, np.setdiff1d(passing, answers)] = -np.inf
        labels = torch.from_numpy(mean).topk(min(self.size, len(answers))).indices.numpy()

        nodes = tree.node_of_label[labels]
        level = tree.level[nodes]
        parents, tops = (tree.label[tree.lineage[nodes, x]] for x in ((level - 1).clip(min=1), 1))
        asked = [
            (mean, labels),
            *((scores, ending[labels]) for scores in margins),
            *((scores, x) for scores in (*margins, *shares) for x in (labels, parents, tops)),
        ]
        features = [np.take_along_axis(scores, columns, axis=1) for scores, columns in asked]
        sizes = np.log(self.endings[labels].clip(min=self.least_label_size))
        features += [sizes, level, ending[labels] != labels]
        return Shortlist(labels, np.stack(features, axis=-1, dtype=np.float32), mean)
