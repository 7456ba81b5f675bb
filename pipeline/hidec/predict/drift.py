"""Whether texts are unlike those that a model was trained on. Either of two signs shows it: the
model is less sure of them than usual (Rabanser et al., 2019), or they are less familiar to it."""

from array import array
from collections.abc import Sequence

import numpy as np

from hidec.core.decoding import Prediction
from hidec.core.texts import Texts
from hidec.evaluation.calibration import FAMILIAR, FEWEST_ROWS
from hidec.models.trained import TrainedModel

LEAST_FALL = 0.15
"""The least fall of a mean that counts, as a share of it. Real files always differ a little."""
STANDARD_ERRORS = 3


class Drift:
    """Collects the evidence from each text that is not blank."""

    def __init__(self, model: TrainedModel) -> None:
        self.model, self.confidences = model, array("d")
        self.familiarities = array("d")
        """The stack's standard scores."""
        self._known_words = array("d")
        """For a model without those, the share of each text's words that training had."""

    def add(self, prediction: Prediction, texts: Texts) -> None:
        self.confidences.extend(prediction.confidence.tolist())
        if prediction.familiarity is not None:
            self.familiarities.extend(prediction.familiarity.tolist())
        elif (index := self.model.near_duplicates) and index.usual_familiarity:
            self._known_words.extend(index.familiarity(texts).tolist())

    @property
    def signs(self) -> list[str]:
        known, index, signs = self.model.calibration, self.model.near_duplicates, list[str]()
        if not known or min(known.rows, len(self.confidences)) < FEWEST_ROWS:
            return signs
        # On the held-out rows, the mean confidence was the share of right answers.
        if _has_fallen(self.confidences, usual := known.exact_match, known.rows):
            mean = np.mean(self.confidences)
            signs.append(f"their mean confidence is {mean:.2f}, where {usual:.2f} is usual")
        if self.familiarities and _are_unfamiliar(self.familiarities):
            mean = np.mean(self.familiarities)
            signs.append(f"their mean familiarity is {-mean:.1f} standard deviations below usual")
        usual = index.usual_familiarity if index else 0
        if self._known_words and _has_fallen(self._known_words, usual, known.rows):
            mean = np.mean(self._known_words)
            signs.append(f"{mean:.0%} of their words are familiar, where {usual:.0%} is usual")
        return signs

    @property
    def warning(self) -> str | None:
        if not (signs := self.signs):
            return None
        return (
            f"these rows look unlike the training rows: {'; '.join(signs)}. Neither the confidence"
            " nor a precision holds for them. Label some with `hidec suggest`, and train again"
        )


def _are_unfamiliar(scores: Sequence[float]) -> bool:
    error = np.std(scores) / len(scores) ** 0.5
    return bool(np.mean(scores) + STANDARD_ERRORS * error < FAMILIAR)


def _has_fallen(shares: Sequence[float], usual: float, usual_rows: int) -> bool:
    """`usual` is a mean of at least so many values between 0 and 1, which bounds its variance."""
    variance = usual * (1 - usual) / usual_rows + np.var(shares) / len(shares)
    return bool(usual - np.mean(shares) > max(LEAST_FALL * usual, STANDARD_ERRORS * variance**0.5))
