"""A log-linear model with fixed weights, for a stack that has too few rows to learn how far to
trust each base scorer. It gives way to the ranker as the rows grow."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from hidec.core.taxonomy import Floats

HALF_SHARE_ROWS = 1_500
"""With this many rows, the prior and the SVMs' mean margin weigh the same in the shortlist."""
HALF_TRUST_ROWS = 100
"""A ranker that has learnt from so many rows gets half of the weight in the answer."""


class Prior(NamedTuple):
    share: float
    """The prior's weight in a label's mean score."""
    weights: Sequence[float]
    """One for each score that is not a margin, in their order."""
    margin_weight: float = 2.0
    leaf_bonus: float = 0.5

    @classmethod
    def of(cls, rows: int, weights: Iterable[float]) -> Self:
        return cls(HALF_SHARE_ROWS / (HALF_SHARE_ROWS + rows), list(weights))

    def logits(self, margin: Floats, others: Sequence[Floats], is_leaf: np.ndarray) -> Floats:
        """Texts by labels: that the text's path ends there."""
        total = self.margin_weight * margin + np.float32(self.leaf_bonus) * is_leaf
        for weight, scores in zip(self.weights, others, strict=True):
            total += weight * scores
        return total


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
