"""How much a text is like the training rows of its likeliest label.

The ranker only compares the labels that there are, so a text from an unknown category can get a
high probability. Three signs give it away: a low SVM margin, and few words that were seen under the
label, or even under its top-level label. Their standard scores simply add up. Weights that were
learnt from hidden categories did no better on other hidden ones.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from hidec.core.search import matches
from hidec.core.taxonomy import Floats, Ints
from hidec.models.stack.shortlist import LabelSpace
from hidec.models.stack.terms import WORD, Bags

FEWEST_ROWS = 100
"""Fewer held-out rows do not show what is usual."""
SUMS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0], [0, 1, 0], [1, 1, 2]])
"""From the six signs to the sums for a label, its parent and its top-level label."""


class Likeliest(NamedTuple):
    """Each text's likeliest label, its parent and its top-level label."""

    labels: Ints
    """[B, 3]"""
    margins: Floats
    """[B, 3]"""

    @classmethod
    def of(cls, space: LabelSpace, svms: int, labels: Ints, features: Floats, p: Floats) -> Self:
        """From shortlists and the ranker's probabilities. Among several labels that apply, it is
        the deepest."""
        merit = (
            p[:, :-1] + (p[:, :-1] > 0.5) * features[..., -2] if space.multi_label else p[:, :-1]
        )
        best = np.arange(len(p)), merit.argmax(axis=1)
        # The features are the mean, each SVM's ending margin, and its three for the relatives.
        return cls(space.relatives[labels[best], 1:], features[best][:, [1, svms + 2, svms + 3]])


def seen_words(bags: Bags, labels: csr_array) -> Ints:
    """One sorted number for each word and label that stand together in some row."""
    words = bags.matrix(bags.ones)[:, : np.count_nonzero(bags.kinds == WORD)]
    together = csr_array(words.T @ labels).sorted_indices().tocoo()
    keys = together.row.astype(np.int64) * labels.shape[1] + together.col
    return np.append(keys, words.shape[1] * labels.shape[1])  # which records the number of words


def signs(seen: Ints, label_count: int, bags: Bags, likeliest: Likeliest) -> Floats:
    """[B, 6]: the three margins, and the share of the text's words seen under each of the three."""
    words = (bags.terms < int(seen[-1]) // label_count).nonzero()[0]
    owners, uses = bags.owners[words], np.exp2(bags.counts[words]) - 1
    keys = (bags.terms[words].astype(np.int64) * label_count)[:, None] + likeliest.labels[owners]
    found, relatives = np.divmod(matches(seen, keys.ravel())[0], 3)
    totals = np.bincount(3 * owners[found] + relatives, uses[found], 3 * bags.size).reshape(-1, 3)
    return np.concatenate(
        [likeliest.margins, totals / np.maximum(bags.lengths, 1)[:, None]], axis=1
    )


@dataclass(frozen=True)
class Familiarity:
    seen: Ints
    weights: Floats
    """[6, 3]"""
    bias: Floats

    @classmethod
    def of(cls, seen: Ints, usual: Floats) -> Self | None:
        """`usual` are the signs of held-out rows whose likeliest label was right."""
        if len(usual) < FEWEST_ROWS:
            return None
        weights = SUMS / usual.std(axis=0).clip(min=0.05)[:, None]
        weights /= (usual @ weights).std(axis=0).clip(min=1)
        return cls(seen, weights, -(usual @ weights).mean(axis=0))

    def standardised(self, found: Floats) -> Floats:
        """[B, 3] from `signs`: 0 is usual, and -2 is two standard deviations less familiar."""
        return found @ self.weights + self.bias

    def save(self) -> dict[str, np.ndarray]:
        return vars(self)

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray]) -> Self | None:
        return cls(**arrays) if arrays else None
