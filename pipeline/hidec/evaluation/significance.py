"""A paired bootstrap over test documents and seeds.

Every model is scored on the same resamples of the documents, so the difference of two models'
replicates is a replicate of their difference. Seeds are drawn anew for each model.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from hidec.core.taxonomy import Floats
from hidec.evaluation.metrics import Outcomes, PathClasses, micro_macro

LEVEL = 0.95
RESAMPLED = ("micro_f1", "macro_f1", "exact_match", "weighted_path_f1")
DIGITS = 5
"""The precision with which a replicate is stored."""
_WEIGHTS_AT_ONCE = 2**24


def replicates(runs: Sequence[Outcomes], resamples: int, model: str) -> dict[str, Floats]:
    """For each score, its mean over seeds on each resample. `runs` has one entry a seed."""
    return over_seeds(_on_resampled_documents(runs, resamples), model)


def over_seeds(scores: Mapping[str, Floats], model: str) -> dict[str, Floats]:
    """From resamples by seeds, the mean of some seeds for each. The model's name fixes which."""
    resamples, seeds = next(iter(scores.values())).shape
    # Drawing n - 1 of n seeds undoes the bootstrap's bias towards too little variance, which
    # with three seeds would be a third.
    rng = np.random.default_rng(list(model.encode()))
    draws = rng.integers(seeds, size=(resamples, max(seeds - 1, 1)))
    return {name: np.take_along_axis(x, draws, axis=1).mean(axis=1) for name, x in scores.items()}


def document_weights(size: int, resamples: int) -> Iterator[Floats]:
    """How often each resample holds each document, for as many resamples at a time as fit."""
    rng, step = np.random.default_rng(0), max(1, _WEIGHTS_AT_ONCE // size)
    for start in range(0, resamples, step):
        draws = (rng.integers(size, size=size) for _ in range(min(step, resamples - start)))
        # Column-major, as a product with a sparse matrix wants it.
        yield np.array([np.bincount(d, minlength=size) for d in draws], np.float32, order="F")


def _on_resampled_documents(runs: Sequence[Outcomes], resamples: int) -> dict[str, Floats]:
    """Resamples by seeds."""
    start, answers = 0, [PathClasses(run) for run in runs]
    scores: dict[str, Floats] = {name: np.empty((resamples, len(runs))) for name in RESAMPLED}
    for weights in document_weights(runs[0].gold.shape[0], resamples):
        for seed, run in enumerate(runs):
            hits, gold, predicted = (weights @ x for x in (run.hits, run.gold, run.predicted))
            micro, macro = micro_macro(2 * hits.astype(float), gold.astype(float) + predicted)
            found = {"micro_f1": micro, "macro_f1": macro, **answers[seed].scores(weights)}
            for name in RESAMPLED:
                scores[name][start : start + len(weights), seed] = found[name]
        start += len(weights)
    return scores


@dataclass(frozen=True)
class Difference:
    """One model's score minus another's, with a 95% interval and a two-sided p-value."""

    value: float
    low: float
    high: float
    p: float

    @property
    def is_significant(self) -> bool:
        return self.p < 1 - LEVEL

    @classmethod
    def of(
        cls, first: Sequence[float], second: Sequence[float], gaps: Floats | None = None
    ) -> Self:
        """From each model's scores by seed and, if documents enter them, the differences of their
        replicates.

        The bootstrap gives the variance only. Its percentiles cannot reach beyond the best and
        the worst of a few seeds, so the tails are Student's, with Welch's degrees of freedom.
        """
        value = float(np.mean(first) - np.mean(second))
        from_seeds = [(np.var(x, ddof=1) / len(x), len(x)) for x in (first, second) if len(x) > 1]
        if gaps is None and len(from_seeds) < 2:
            return cls(value, -np.inf, np.inf, 1)
        variance = max(sum(part for part, _ in from_seeds), 0 if gaps is None else gaps.var())
        doubt = sum(part**2 / (seeds - 1) for part, seeds in from_seeds)
        return cls.normal(value, variance, variance**2 / doubt if doubt else np.inf)

    @classmethod
    def normal(cls, value: float, variance: float, freedom: float = np.inf) -> Self:
        """With normal noise whose variance is known to so many degrees of freedom."""
        if not variance:
            return cls(value, value, value, float(value == 0))
        noise = stats.t(freedom, scale=variance**0.5)
        margin = float(noise.isf((1 - LEVEL) / 2))
        return cls(value, value - margin, value + margin, float(2 * noise.sf(abs(value))))


def holm(p: Sequence[float]) -> list[float]:
    """The p-values of a family of tests, adjusted by Holm's (1979) step-down method."""
    order, adjusted = np.argsort(p, kind="stable"), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.take(p, order) * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1).tolist()
