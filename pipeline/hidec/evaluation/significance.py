"""A paired bootstrap over test documents and seeds.

Every model is scored on the same resamples of the documents, so the difference of two models'
replicates is a replicate of their difference.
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


def replicates(runs: Sequence[Outcomes], resamples: int) -> dict[str, Floats]:
    """For each score, its mean over seeds on each resample. `runs` has one entry a seed."""
    scores = _on_resampled_documents(runs, resamples)
    # Drawing n - 1 of n seeds undoes the bootstrap's bias towards too little variance, which
    # with three seeds would be a third.
    draws = np.random.default_rng(1).integers(len(runs), size=(resamples, max(len(runs) - 1, 1)))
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
    def bootstrapped(cls, value: float, first: Floats, second: Floats) -> Self:
        gaps = first - second
        low, high = np.quantile(gaps, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
        tail = min((gaps <= 0).sum(), (gaps >= 0).sum())
        return cls(value, float(low), float(high), min(1, 2 * (int(tail) + 1) / (len(gaps) + 1)))

    @classmethod
    def between_seeds(cls, first: Sequence[float], second: Sequence[float]) -> Self:
        """Welch's interval, for a quantity that no document enters."""
        value = float(np.mean(first) - np.mean(second))
        if min(len(first), len(second)) < 2:
            return cls(value, -np.inf, np.inf, 1)
        test = stats.ttest_ind(first, second, equal_var=False)
        low, high = test.confidence_interval(LEVEL)
        return cls(value, float(low), float(high), float(test.pvalue))
