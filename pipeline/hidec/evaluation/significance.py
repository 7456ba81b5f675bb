"""A paired bootstrap over test documents and seeds.

Every model is scored on the same resamples of the documents, so the difference of two models'
replicates is a replicate of their difference. Seeds are drawn anew for each model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse, stats

from hidec.evaluation.metrics import Outcomes, micro_macro
from hidec.taxonomy import Floats

LEVEL = 0.95
_WEIGHTS_AT_ONCE = 2**25


def replicates(runs: Sequence[Outcomes], resamples: int, model: str) -> dict[str, Floats]:
    """For each score, its mean over seeds on each resample. `runs` has one entry a seed, and the
    model's name fixes which are drawn."""
    scores = _on_resampled_documents(runs, resamples)
    # Drawing n - 1 of n seeds undoes the bootstrap's bias towards too little variance, which
    # with three seeds would be a third.
    rng = np.random.default_rng(list(model.encode()))
    draws = rng.integers(len(runs), size=(resamples, max(len(runs) - 1, 1)))
    return {name: np.take_along_axis(x, draws, axis=1).mean(axis=1) for name, x in scores.items()}


def _on_resampled_documents(runs: Sequence[Outcomes], resamples: int) -> dict[str, Floats]:
    """Resamples by seeds."""
    size, labels = runs[0].gold.shape
    columns = []
    for run in runs:
        wrong = (run.gold != run.predicted).sum(axis=1) > 0
        totals = run.gold.astype(np.float32) + run.predicted
        columns += [run.hits.astype(np.float32) * 2, totals, sparse.csr_array(~wrong[:, None])]
    table = sparse.hstack(columns, format="csr", dtype=np.float32).T

    rng, sums, step = np.random.default_rng(0), [], max(1, _WEIGHTS_AT_ONCE // size)
    for start in range(0, resamples, step):
        draws = (rng.integers(size, size=size) for _ in range(min(step, resamples - start)))
        weights = np.array([np.bincount(d, minlength=size).astype(np.float32) for d in draws])
        sums.append((table @ weights.T).T)
    counts = np.concatenate(sums).astype(float).reshape(resamples, len(runs), -1)
    micro, macro = micro_macro(counts[..., :labels], counts[..., labels:-1])
    return {"micro_f1": micro, "macro_f1": macro, "exact_match": counts[..., -1] / size}


@dataclass(frozen=True)
class Difference:
    """One model's score minus another's, with a 95% interval and a two-sided p-value."""

    value: float
    low: float
    high: float
    p: float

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
        if not variance:
            return cls(value, value, value, float(value == 0))
        doubt = sum(part**2 / (seeds - 1) for part, seeds in from_seeds)
        noise = stats.t(variance**2 / doubt if doubt else np.inf, scale=variance**0.5)
        margin = float(noise.isf((1 - LEVEL) / 2))
        return cls(value, value - margin, value + margin, float(2 * noise.sf(abs(value))))
