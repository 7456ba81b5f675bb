"""How much a text is like the training rows of its likeliest label.

The ranker only compares the labels that there are, so a text from an unknown category can get a
high probability. Four signs give it away: a low SVM margin, low odds from the ranker, few words
that were seen under the top-level label, and a common word that was never seen under the label
itself, such as "women's" among girls' clothes. Their standard scores simply add up. Weights that
were learnt from hidden categories did no better on other hidden ones.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from hidec.core.search import matches
from hidec.core.taxonomy import Floats, Ints
from hidec.models.stack.scorers.base import BaseScorer
from hidec.models.stack.shortlist import LabelSpace
from hidec.models.stack.terms import WORD, Bags

FEWEST_ROWS = 100
"""Fewer held-out rows do not show what is usual."""
SUMS = np.array(
    [
        # for the label, its parent, and its top-level label
        [1, 0, 0],  # the label's margin
        [0, 1, 0],  # the parent's
        [0, 0, 1],  # the top-level label's
        [1, 0, 0],  # the label's log-odds
        [0, 1, 0],  # the share of the words that were seen under the parent
        [1, 1, 2],  # and under the top-level label
        [-1, 0, 0],  # the frequency of the commonest word that was not seen under the label
    ]
)
LEAST_SPREADS, LEAST_SUM_SPREAD = np.array([0.2, 0.2, 0.2, 1.5, 0.08, 0.08, 0.5]), 2
"""About the least that real corpora show. Rows made from templates hardly vary, and by their own
spreads one new word would make a text an outlier."""


class Likeliest(NamedTuple):
    """Each text's likeliest label, its parent and its top-level label."""

    labels: Ints
    """[B, 3]"""
    scores: Floats
    """[B, 4]: their margins, and the first one's log-odds."""

    @classmethod
    def of(
        cls,
        space: LabelSpace,
        scorers: Mapping[str, BaseScorer],
        labels: Ints,
        features: Floats,
        p: Floats,
    ) -> Self:
        """From shortlists and the ranker's probabilities. Among several labels that apply, it is
        the deepest."""
        p, svms = p[:, :-1], sum(scorer.gives_margins for scorer in scorers.values())
        merit = p + (p > 0.5) * features[..., -2] if space.multi_label else p
        best = np.arange(len(p)), merit.argmax(axis=1)
        # The features are the mean, each SVM's ending margin, and its three for the relatives.
        margins, chance = features[best][:, [1, svms + 2, svms + 3]], p[best].clip(1e-5, 1 - 1e-5)
        scores = np.column_stack([margins, np.log(chance / (1 - chance))])
        return cls(space.relatives[labels[best], 1:], scores)


class SeenWords(NamedTuple):
    keys: Ints
    """One sorted number for each word and label that stand together in some row."""
    frequencies: Floats
    """For each word, the logarithm of one more than its rows."""

    @classmethod
    def of(cls, bags: Bags, labels: csr_array) -> Self:
        words = bags.matrix(bags.ones)[:, : np.count_nonzero(bags.kinds == WORD)]
        together = csr_array(words.T @ labels).sorted_indices().tocoo()
        keys = together.row.astype(np.int64) * labels.shape[1] + together.col
        narrowest = np.min_scalar_type(math.prod(together.shape))
        return cls(keys.astype(narrowest), np.log1p(words.sum(axis=0), dtype=np.float32))

    def signs(self, bags: Bags, likeliest: Likeliest, label_count: int) -> Floats:
        """Texts by the rows of `SUMS`."""
        entries = (bags.terms < len(self.frequencies)).nonzero()[0]
        words, owners = bags.terms[entries], bags.owners[entries]
        keys = (words.astype(np.int64) * label_count)[:, None] + likeliest.labels[owners]
        is_seen = np.zeros(keys.shape, bool)
        is_seen.flat[matches(self.keys, keys.ravel().astype(self.keys.dtype))[0]] = True
        shares = (np.exp2(bags.counts[entries]) - 1) / bags.lengths[owners]
        seen = [np.bincount(owners, shares * is_seen[:, n], bags.size) for n in (1, 2)]
        commonest = np.zeros(bags.size, np.float32)
        np.maximum.at(commonest, owners, self.frequencies[words] * ~is_seen[:, 0])
        return np.column_stack([likeliest.scores, *seen, commonest])


@dataclass(frozen=True)
class Familiarity:
    seen: SeenWords
    weights: Floats
    """As `SUMS`, with each sign and each sum standardised."""
    bias: Floats

    @classmethod
    def of(cls, seen: SeenWords, usual: Floats) -> Self | None:
        """`usual` are the signs of held-out rows whose likeliest label was right."""
        if len(usual) < FEWEST_ROWS:
            return None
        weights = SUMS / usual.std(axis=0).clip(min=LEAST_SPREADS)[:, None]
        weights /= (usual @ weights).std(axis=0).clip(min=LEAST_SUM_SPREAD)
        return cls(seen, weights, -(usual @ weights).mean(axis=0))

    def standardised(self, found: Floats) -> Floats:
        """[B, 3] from `signs`: 0 is usual, and -2 is two standard deviations less familiar."""
        return found @ self.weights + self.bias

    def save(self) -> dict[str, np.ndarray]:
        return self.seen._asdict() | {"weights": self.weights, "bias": self.bias}

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray]) -> Self | None:
        if not arrays:
            return None
        seen = SeenWords(arrays["keys"], arrays["frequencies"])
        return cls(seen, arrays["weights"], arrays["bias"])
