"""From scores to labels: the one way in which every peer decides."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from peers.base import Floats

MOST_LABELS = 32
"""That a peer is asked for when rules are compared."""


class Rule(NamedTuple):
    threshold: float | None
    """None where a text has one path."""
    lift: float = 0
    """What is added to the score of the rarest label."""
    half_at: float = 1
    """A label with so many examples gets half the lift."""

    def decide(self, scores: Floats, counts: Floats) -> NDArray[np.bool_]:
        """The best label, and those above the threshold. `counts` has each label's examples."""
        if self.lift:
            scores = scores + self.lift * self.half_at / (self.half_at + counts)
        taken = scores > (np.inf if self.threshold is None else self.threshold)
        taken[np.arange(len(scores)), scores.argmax(axis=1)] = True
        return taken
