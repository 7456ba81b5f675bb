"""A log-linear model with fixed weights, for a stack that has too few rows to learn how far to
trust each base scorer. It gives way to the ranker as the rows grow."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from hidec.core.taxonomy import Floats
from hidec.models.stack.scorers.base import BaseScorer
from hidec.models.stack.vectors import Embedded, soft_assignment

HALF_SHARE_ROWS = 1_500
"""With this many rows, the prior and the SVMs' mean margin weigh the same in the shortlist."""
HALF_TRUST_ROWS = 100
"""With this many rows to learn from, the ranker and the prior weigh the same in the answer."""
MARGIN_WEIGHT = 2.0
"""The SVMs have this weight in full from a coverage of one half."""
FREQUENCY_WEIGHT = 0.5
"""The weight of the logarithm of a label's share of the unlabelled texts."""


class Prior(NamedTuple):
    share: float
    """The prior's weight in a label's mean score."""
    weights: Sequence[float]
    """One for each score that is not a margin, in their order."""
    margin_weight: float
    full_match_weights: Sequence[float] = ()
    """The weights of the same scores to the fourth power, which only a score near 1 survives."""
    bias: Sequence[float] = (0.0,)
    """One for each label, or one for all."""
    leaf_bonus: float = 0.5

    @classmethod
    def of(cls, scorers: Iterable[type[BaseScorer]], vectors: Embedded, coverage: float) -> Self:
        """`coverage` is that of the `LabelSpace`.

        Without rows, the scorers that read terms know only the labels' names, and some word of
        some name is in almost any text. So their weights grow with the coverage. Two things stand
        in for them meanwhile: a name that is in the text in full, and how common a label seems to
        be among the unlabelled texts.
        """
        weights, full_match_weights, cosine_weight = list[float](), list[float](), 0.0
        for scorer in (x for x in scorers if not x.gives_margins):
            weights += [w * (1 if scorer.needs_vectors else coverage) for w in scorer.prior_weights]
            own = scorer.full_match_weights or [0] * len(scorer.prior_weights)
            full_match_weights += [w * (1 - coverage) for w in own]
            cosine_weight += scorer.needs_vectors * sum(scorer.prior_weights)
        return cls(
            share=HALF_SHARE_ROWS / (HALF_SHARE_ROWS + len(vectors.rows)),
            weights=weights,
            margin_weight=MARGIN_WEIGHT * min(2 * coverage, 1),
            full_match_weights=full_match_weights,
            bias=((1 - coverage) * _commonness(vectors, cosine_weight)).tolist(),
        )

    def logits(self, margin: Floats, others: Sequence[Floats], is_leaf: np.ndarray) -> Floats:
        """Texts by labels: the logit that the text's path ends at the label."""
        bias = np.array(self.bias, np.float32) + np.float32(self.leaf_bonus) * is_leaf
        total = self.margin_weight * margin + bias
        for weight, scores in zip(self.weights, others, strict=True):
            total += weight * scores
        for weight, scores in zip(self.full_match_weights, others, strict=False):
            if weight:
                total += weight * np.square(np.square(scores))
        return total


def _commonness(vectors: Embedded, cosine_weight: float) -> Floats:
    """Each label's bias. Centring takes out what the texts have in common, which is also what says
    that a shop sells shirts and no boats. The first term puts that back."""
    if not len(vectors.unlabelled):
        return np.zeros(1)
    counts, _ = soft_assignment(vectors.unlabelled, vectors.labels)
    nearness = vectors.labels @ vectors.unlabelled.mean(axis=0)
    return cosine_weight * nearness + FREQUENCY_WEIGHT * np.log1p(counts / counts.mean())
