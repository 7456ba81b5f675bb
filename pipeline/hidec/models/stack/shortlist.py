"""The few labels that the base scorers find likely for each text, and the features of each."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from hidec.core.errors import DataError
from hidec.core.search import largest
from hidec.core.taxonomy import Floats, Ints, NodeSets, Taxonomy
from hidec.models.stack.prior import Prior
from hidec.models.stack.vectors import log_softmax

MOST_SCORES = 250_000
MOST_LABELS = 500
"""The most labels that a text may have. The ranker's work and memory grow with them."""
ENOUGH_PATHS, LEAST_INNER = 25, 0.1
"""If there are this many training paths and less than this share ends at inner labels, an answer
may no longer end at an inner label that has no rows."""


class Shortlist(NamedTuple):
    labels: Ints
    """[B, K]"""
    features: Floats
    """[B, K, F]. The first is the label's mean score."""
    mean_scores: Floats
    """[B, labels]: over the base scorers. The list holds the highest."""

    def spread(self, probabilities: Floats, sharpness: float) -> Floats:
        """From the ranker's [B, K + 1] to [B, labels]: the unlisted share its last answer."""
        result = np.exp(sharpness * self.mean_scores)
        listed = np.arange(len(result))[:, None], self.labels
        result[listed] = 0
        result *= (probabilities[:, -1] / np.maximum(result.sum(axis=1), 1e-30))[:, None]
        result[listed] = probabilities[:, :-1]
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
    """The length of a shortlist, unless there are fewer labels."""
    sharpness: float = 5.0
    """The factor that roughly turns an SVM's margin into a logit."""
    keyword_weight: float = 0.6
    """In the mean score, the joint weight of the scores that are not margins. Margins weigh 1."""
    least_label_size: int = 5
    """Smaller labels count as this size, as their exact size would leak a held-out row's label."""
    prior: Prior | None = None
    """A stack with sentence embeddings has one."""
    stops: Literal["seen", "any", "none"] = "seen"
    """The inner labels at which a path may end: by default, where a training path does."""

    @classmethod
    def of(cls, taxonomy: Taxonomy, multi_label: bool, sets: NodeSets, size: int) -> Self:
        """The list has room for twice the labels of nearly every text."""
        if multi_label:
            usual = int(np.quantile(taxonomy.label_sets(sets).sum(axis=1), 0.99))
            if usual > MOST_LABELS:
                raise DataError(
                    f"some rows have {usual:,} labels, counting those above their own, and the"
                    f" stack's limit is {MOST_LABELS}; give their labels fewer parents, or set"
                    " model=linear"
                )
            size = max(size, 2 * usual)
        endings = taxonomy.endings(sets).sum(axis=0)
        return cls(taxonomy, multi_label, endings, size)

    def with_open_ends(self) -> Self:
        """A prior needs no rows to find a label, so a path may end anywhere until the rows show
        that paths go on to the leaves."""
        paths, inner = self.endings.sum(), self.endings[self.inner].sum()
        go_on = paths >= ENOUGH_PATHS and inner < LEAST_INNER * paths
        return replace(self, stops="seen" if go_on else "any")

    def constants(self) -> dict[str, Any]:
        """The fields after `endings`, as JSON."""
        numbers = {field.name: getattr(self, field.name) for field in fields(self)[3:]}
        return numbers | {"prior": self.prior and self.prior._asdict()}

    @classmethod
    def load(cls, taxonomy: Taxonomy, multi_label: bool, endings: Ints, saved: Any) -> Self:
        prior = saved["prior"]
        return cls(taxonomy, multi_label, endings, **saved | {"prior": prior and Prior(**prior)})

    @property
    def batch_size(self) -> int:
        """A batch is fastest while its arrays fit the processor's cache. Its scores are dense, so
        the more labels there are, the fewer texts it has."""
        return min(256, 1 + MOST_SCORES // len(self.endings))

    @property
    def coverage(self) -> float:
        """The chance that more than the name is known of a new text's label: a row, a description
        or a synonym. Good-Turing's estimate suits random rows, and the share of the leaves suits
        rows that were chosen to differ."""
        tree = self.taxonomy
        is_known = (self.endings > 0) | [label.id in tree.glosses for label in tree.labels]
        good_turing = self.endings[self.endings > 1].sum() / max(self.endings.sum(), 1)
        return float(max(good_turing, np.delete(is_known, self.inner).mean()))

    @cached_property
    def inner(self) -> Ints:
        return np.flatnonzero(self.taxonomy.child_count[self.taxonomy.node_of_label])

    @cached_property
    def ends(self) -> Ints:
        """Where a path may end."""
        unseen = self.inner[self.endings[self.inner] == 0]
        barred = {"seen": unseen, "any": unseen[:0], "none": self.inner}[self.stops]
        return np.setdiff1d(np.arange(len(self.endings)), barred)

    @cached_property
    def answers(self) -> Ints:
        return np.arange(len(self.endings)) if self.multi_label else self.ends

    @cached_property
    def _barred(self) -> Floats:
        """Added to the mean scores, this keeps all but the answers off the list."""
        barred = np.full(len(self.endings), -np.inf, np.float32)
        barred[self.answers] = 0
        return barred

    @cached_property
    def _ending(self) -> Ints:
        """For each label, the column that says that a path ends there."""
        columns = np.arange(len(self.endings))
        columns[self.inner] = len(columns) + np.arange(len(self.inner))
        return columns

    @cached_property
    def relatives(self) -> Ints:
        """Labels by four columns: the label's ending, its own, its parent's and its top label's."""
        tree, nodes = self.taxonomy, self.taxonomy.node_of_label
        above = (tree.lineage[nodes, level] for level in ((tree.level[nodes] - 1).clip(min=1), 1))
        return np.column_stack([self._ending, tree.label[nodes], *(tree.label[x] for x in above)])

    @cached_property
    def _fixed_features(self) -> Floats:
        """Labels by three: the size, the level, and whether it has children."""
        tree, nodes = self.taxonomy, self.taxonomy.node_of_label
        sizes = np.log(self.endings.clip(min=self.least_label_size))
        columns = [sizes, tree.level[nodes], tree.child_count[nodes] > 0]
        return np.stack(columns, axis=1, dtype=np.float32)

    def targets(self, sets: NodeSets) -> csr_array:
        """Texts by columns."""
        tree = self.taxonomy
        endings = tree.endings(sets)[:, self.inner]
        return sparse.hstack([tree.label_sets(sets), endings], format="csr")

    def gold(self, sets: NodeSets) -> csr_array:
        """Texts by labels: the right answers."""
        return self.taxonomy.label_sets(sets if self.multi_label else self.taxonomy.deepest(sets))

    def shortlist(self, margins: Sequence[Floats], shares: Sequence[Floats]) -> Shortlist:
        """From the SVMs' scores of all columns, and the other scorers' of all labels."""
        total, count = reduce(np.add, margins), len(self.endings)
        own = total[:, :count] if self.multi_label else total.take(self._ending, 1)
        mean: Floats = own / len(margins)
        if shares:
            mean += self.keyword_weight / len(shares) * reduce(np.add, shares)
        mean += self._barred
        if self.prior:
            mean = self._mixed(self.prior, mean, total / len(margins), shares)
        labels = largest(mean, min(self.size, len(self.answers)))

        rows, relatives = np.arange(len(mean))[:, None, None], self.relatives[labels]
        of_margins, of_shares = rows * total.shape[1] + relatives, rows * count + relatives[..., 1:]
        taken = [scores.take(of_margins) for scores in margins]
        features = [mean.take(of_shares[..., :1]), *(x[..., :1] for x in taken)]
        features += [*(x[..., 1:] for x in taken), *(scores.take(of_shares) for scores in shares)]
        features.append(self._fixed_features[labels])
        return Shortlist(labels, np.concatenate(features, axis=-1, dtype=np.float32), mean)

    def _mixed(
        self, prior: Prior, mean: Floats, margin: Floats, shares: Sequence[Floats]
    ) -> Floats:
        """Times the sharpness, the result is a log-probability or, with several paths, log-odds."""
        tree = self.taxonomy
        logits: Floats = np.full_like(mean, -np.inf)
        is_leaf = tree.child_count[tree.node_of_label] == 0
        found = prior.logits(margin.take(self._ending, 1), shares, is_leaf)
        logits[:, self.ends] = found[:, self.ends]
        if self.multi_label:
            p = (np.exp(log_softmax(logits)) @ tree.label_ancestry).clip(1e-6, 1 - 1e-6)
            logits = np.log(p / (1 - p))
        mixed = prior.share * logits
        if prior.share < 1:
            mixed += (1 - prior.share) * self.sharpness * mean
        return (mixed if self.multi_label else log_softmax(mixed)) / self.sharpness
