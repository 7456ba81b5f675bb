"""Whether texts are unlike those that a model was trained on. Either of two signs shows it: the
model is less sure of them than usual (Rabanser et al., 2019), or it knows fewer of their words."""

from array import array
from collections.abc import Sequence
from itertools import compress

import numpy as np

from hidec.evaluation.calibration import FEWEST_ROWS
from hidec.models.trained import TrainedModel

LEAST_FALL = 0.15
"""The least fall of a mean that counts, as a share of it. Real files always differ a little."""
STANDARD_ERRORS = 3


class Drift:
    def __init__(self, model: TrainedModel) -> None:
        self.model, self.confidences, self.familiarities = model, array("d"), array("d")

    def add(self, texts: Sequence[str], confidences: Sequence[float]) -> None:
        has_text = [bool(text.strip()) for text in texts]
        self.confidences.extend(compress(confidences, has_text))
        if (index := self.model.near_duplicates) and index.usual_familiarity:
            self.familiarities.extend(index.familiarity(compress(texts, has_text)))

    @property
    def signs(self) -> list[str]:
        known, index, signs = self.model.calibration, self.model.near_duplicates, list[str]()
        if not known or min(known.rows, len(self.confidences)) < FEWEST_ROWS:
            return signs
        # On the held-out rows, the mean confidence was the share of right answers.
        if _has_fallen(self.confidences, usual := known.exact_match, known.rows):
            mean = np.mean(self.confidences)
            signs.append(f"their mean confidence is {mean:.2f}, where {usual:.2f} is usual")
        usual = index.usual_familiarity if index else 0
        if usual and _has_fallen(self.familiarities, usual, known.rows):
            mean = np.mean(self.familiarities)
            signs.append(f"{mean:.0%} of their words are familiar, where {usual:.0%} is usual")
        return signs

    @property
    def warning(self) -> str | None:
        if not (signs := self.signs):
            return None
        return (
            f"these rows look unlike the training rows: {'; '.join(signs)}. Neither the confidence"
            " nor --precision holds for them. Label some with `hidec suggest`, and train again"
        )


def _has_fallen(shares: Sequence[float], usual: float, usual_rows: int) -> bool:
    """`usual` is a mean of at least so many values between 0 and 1, which bounds its variance."""
    variance = usual * (1 - usual) / usual_rows + np.var(shares) / len(shares)
    return bool(usual - np.mean(shares) > max(LEAST_FALL * usual, STANDARD_ERRORS * variance**0.5))
