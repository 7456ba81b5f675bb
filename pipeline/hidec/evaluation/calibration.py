"""How far a model's probabilities can be trusted, as learnt from held-out rows."""

import bisect
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeInt, model_validator
from scipy.sparse import csr_array

from hidec.core.decoding import Prediction
from hidec.core.settings import Settings
from hidec.core.taxonomy import Bools, Floats, Ints, NodeSets, Taxonomy, last_nodes

IDENTITY = np.array([1.0, 1.0, 0.0])
L2_PENALTY = 1.0
"""The penalty on a squared step from the identity, which few rows should not move far."""
THRESHOLDS = 250
ALPHA = 0.1
"""The chance that a threshold's true precision is below the bound by which it is chosen."""
FEWEST_ROWS = 25
"""With fewer, the standard error of an accuracy may exceed 0.1."""
FEWEST_SUGGESTED_ROWS = 300
"""The same for a model that starts without labels. Its first rows are those that it was unsure of,
and they do not show how often it is sure and wrong."""
UNFAMILIAR_SHARE = 0.06
"""Of the held-out answers that a precision keeps whole, this share counts as unfamiliar."""
FAMILIAR = -1.0
"""A text that is within one standard deviation of the usual is never unfamiliar."""
UNKNOWN_SHIFT = 2.0
"""The familiarity of texts from unknown categories is taken to be lower by this much."""
UNKNOWN_COST = 0.015
"""Allowing for unknown categories lowers the mean confidence in held-out rows by this much."""


class Kept(NamedTuple):
    """What is left of some answers at a precision."""

    sets: NodeSets
    is_supported: Bools
    """Whether the held-out rows show that precision for texts of this kind."""
    is_unfamiliar: Bools


class PrecisionTarget(NamedTuple):
    threshold: float
    """Nodes that are less probable are left out of an answer."""
    bound: float
    """The precision that the held-out rows show for it."""
    least_familiarity: float = -np.inf


class Calibration(Settings):
    """For texts that have no near-duplicate in training."""

    rows: NonNegativeInt
    exact_match: float
    weights: tuple[float, float, float]
    """Of log p, −log(1 − p) and 1: beta calibration (Kull et al., 2017)."""
    thresholds: list[float]
    answered: list[int]
    """For each threshold, the rows that keep a node."""
    wrong: list[int]
    """For each threshold, the rows that keep a wrong node."""
    least_familiarity: list[float] = Field(default_factory=list)
    """For each threshold, that below which a text counts as unfamiliar, if the model can tell."""
    unknown_odds: float = 0.0
    """For a text of usual familiarity, the odds of an unknown category against a right answer."""
    least_rows: NonNegativeInt = 0
    """With fewer rows, users are given no confidence."""
    with_duplicate: "Calibration | None" = None
    """The calibration of the texts that have a near-duplicate, which are easier."""

    @model_validator(mode="after")
    def _is_one_curve(self) -> Self:
        if not len(self.thresholds) == len(self.answered) == len(self.wrong) > 0:
            raise ValueError("the curve's lists differ in length")
        return self

    @classmethod
    def identity(cls) -> Self:
        """For a model without held-out rows. It leaves the model's probabilities as they are."""
        no_curve = {"thresholds": [0], "answered": [0], "wrong": [0]}
        return cls.parse({"rows": 0, "exact_match": 0, "weights": IDENTITY.tolist()} | no_curve)

    @classmethod
    def of(cls, prediction: Prediction, gold: NodeSets) -> Self:
        right, p = is_right(gold, prediction.sets), prediction.node_probabilities
        weakest = np.minimum.reduceat(p.data, p.indptr[:-1])
        marks = np.quantile(weakest, np.linspace(0, 1, THRESHOLDS)).round(6)
        thresholds = np.unique(np.r_[max(marks[0] - 1e-6, 0), marks])

        def rows_keeping(nodes: csr_array) -> list[int]:
            best = nodes.max(axis=1).toarray()
            return [int(((best >= threshold) & (best > 0)).sum()) for threshold in thresholds]

        found = cls(
            rows=len(right),
            exact_match=right.mean(),
            weights=_likeliest(_features(prediction.confidence), right),
            thresholds=thresholds.tolist(),
            answered=rows_keeping(p),
            wrong=rows_keeping(p - p.multiply(gold)),
        )
        if (familiarity := prediction.familiarity) is None:
            return found
        kept = (familiarity[weakest >= min(threshold, weakest.max())] for threshold in thresholds)
        least = [round(float(np.quantile(own, UNFAMILIAR_SHARE)), 3) for own in kept]
        odds = _unknown_odds(found.confidence(prediction.confidence), familiarity)
        return found.model_copy(update={"least_familiarity": least, "unknown_odds": odds})

    def confidence(
        self,
        probability: Floats,
        has_duplicate: Bools | None = None,
        familiarity: Floats | None = None,
    ) -> Floats:
        """The chance of an exact match, from the model's own probability of its answer and from
        whatever else is known of the text."""
        chance = np.exp(-np.logaddexp(0, -_features(probability) @ self.weights))
        if self.with_duplicate and has_duplicate is not None and has_duplicate.any():
            chance = np.where(has_duplicate, self.with_duplicate.confidence(probability), chance)
        return (
            chance if familiarity is None else _discounted(chance, familiarity, self.unknown_odds)
        )

    def kept(self, tree: Taxonomy, prediction: Prediction, precision: float) -> Kept:
        """An unfamiliar text keeps at most its answer's parent, or else its top-level label, and
        only if it is plainly familiar there."""
        thresholds, is_supported = self.targets(precision, prediction.has_duplicate)
        if prediction.familiarities is None:
            sets = prediction.backed_off(tree, thresholds)
            return Kept(sets, is_supported, np.zeros(sets.shape[0], bool))
        familiarity, of_parent, of_top = prediction.familiarities.T
        own = familiarity >= min(self.target(precision).least_familiarity, FAMILIAR)
        parent, top = of_parent >= FAMILIAR, of_top >= FAMILIAR
        above = tree.level[last_nodes(prediction.sets)] - 1
        deepest = np.select([own, parent, top], [tree.depth, above, np.minimum(above, 1)], 0)
        return Kept(prediction.backed_off(tree, thresholds, deepest), is_supported, ~own)

    def targets(self, precision: float, has_duplicate: Bools | None) -> tuple[Floats, Bools]:
        """Each text's threshold, and whether the held-out rows support the precision for it.
        A near-duplicate may use the other texts' threshold, unless its own rows refute that."""
        own, other = (x.target(precision) for x in (self, self.with_duplicate or self))
        may_borrow = not (
            self.with_duplicate and self.with_duplicate._refutes(own.threshold, precision)
        )
        is_better = own.threshold < other.threshold or other.bound < precision
        if own.bound >= precision and may_borrow and is_better:
            other = own
        is_duplicate = False if has_duplicate is None else has_duplicate
        threshold, bound, _ = (
            np.where(is_duplicate, *both) for both in zip(other, own, strict=True)
        )
        return threshold, bound >= precision

    def _refutes(self, threshold: float, precision: float) -> bool:
        place = max(bisect.bisect(self.thresholds, threshold) - 1, 0)
        wrong, answered = self.wrong[place], self.answered[place]
        return bool(wrong and _beta_quantile(answered - wrong + 1, wrong, 1 - ALPHA) < precision)

    def target(self, precision: float) -> PrecisionTarget:
        """The lowest threshold whose Clopper-Pearson bound reaches the precision. Where none does,
        the one with the best bound, but no lower than the precision itself."""
        wrong = np.array(self.wrong)
        bounds = np.nan_to_num(_beta_quantile(self.answered - wrong, wrong + 1, ALPHA))
        # The first keeps every held-out node. Far less probable ones have no evidence for them.
        thresholds = [min(self.thresholds[0], precision), *self.thresholds[1:]]
        is_reached = bounds >= precision
        place = int(is_reached.argmax() if is_reached.any() else bounds.argmax())
        threshold = thresholds[place] if is_reached.any() else max(thresholds[place], precision)
        return PrecisionTarget(threshold, bounds[place], *self.least_familiarity[place : place + 1])


def _discounted(chance: Floats, familiarity: Floats, odds: float) -> Floats:
    """Bayes' rule, if familiarity is normally distributed in known and in unknown categories."""
    return chance / (1 + chance * odds * np.exp(-UNKNOWN_SHIFT * familiarity))


def _unknown_odds(chance: Floats, familiarity: Floats) -> float:
    """Nobody knows how many texts will be from unknown categories. These are the highest odds that
    leave the confidence in known ones calibrated."""
    tried = np.geomspace(1e-6, 1, 121)
    costs = np.array([np.mean(chance - _discounted(chance, familiarity, x)) for x in tried])
    return float(tried[costs <= UNKNOWN_COST].max(initial=0))


def _features(probability: Floats) -> Floats:
    p = probability.astype(float).clip(1e-7, 1 - 1e-7)
    return np.array([np.log(p), -np.log1p(-p), np.ones(len(p))]).T


def _beta_quantile(a: ArrayLike, b: ArrayLike, share: float) -> Floats:
    from scipy.special import betaincinv  # slow to import, and only a precision needs it

    return betaincinv(a, b, share)


def _likeliest(features: Floats, right: Bools) -> tuple[float, float, float]:
    """The slopes stay positive, so the rows keep their order."""
    from scipy import optimize, special

    signed = features * np.where(right, 1, -1)[:, None]

    def loss(weights: Floats) -> float:
        step = weights - IDENTITY
        return L2_PENALTY * step @ step - special.log_expit(signed @ weights).sum()

    bounds = [(0.01, None), (0.01, None), (None, None)]
    return tuple(optimize.minimize(loss, IDENTITY, bounds=bounds).x.round(4).tolist())


def is_right(gold: NodeSets, predicted: NodeSets) -> Bools:
    return np.diff(csr_array(gold != predicted).indptr) == 0


class Reliability(NamedTuple):
    """Rows in bins of equal width by their confidence. Empty bins are left out."""

    rows: Ints
    confidence: Floats
    accuracy: Floats

    @classmethod
    def of(cls, confidence: Floats, right: Bools, bins: int = 15) -> Self:
        place = np.minimum(confidence * bins, bins - 1).astype(int)
        rows, *sums = (np.bincount(place, weights) for weights in (None, confidence, right))
        return cls(rows[rows > 0], *(total[rows > 0] / rows[rows > 0] for total in sums))

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(abs(self.confidence - self.accuracy), weights=self.rows))
