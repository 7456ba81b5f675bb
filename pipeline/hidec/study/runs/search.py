"""One Optuna trial: propose settings, train with them, and score them on the validation rows.

A trial needs only the earlier trials' results, and its sampler is seeded by its number. So a search
that is interrupted goes on to the same choice.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hidec.core.corpus import Corpus
from hidec.core.curve import Curve
from hidec.core.errors import Diverged
from hidec.core.progress import Report
from hidec.core.settings import Settings
from hidec.evaluation.metrics import Outcomes, f1_of_counts
from hidec.models.base import Model
from hidec.models.task import Task
from hidec.train.spec import Spec

if TYPE_CHECKING:  # every stage reads tuning's settings, and these imports take most of a second
    from optuna import Study
    from optuna.distributions import BaseDistribution

HYPERCUBE_TRIALS = 4
"""The trials after the first form a Latin hypercube, because so few random ones could all fall
together. A Gaussian process proposes the rest; TPE would need many more trials."""
KEPT_PERCENTILE, UNPRUNED_SHARE = 75, 1 / 3
"""After this share of its epochs, a trial stops if it is in the worst quarter. The median would
stop the high rates and strong dropout that only win late."""
SEED = 1


class Range(NamedTuple):
    low: int | float
    high: int | float
    log: bool = False

    @property
    def distribution(self) -> "BaseDistribution":
        from optuna.distributions import FloatDistribution, IntDistribution

        if isinstance(self.low, int) and isinstance(self.high, int):
            return IntDistribution(self.low, self.high, self.log)
        return FloatDistribution(self.low, self.high, self.log)

    def at(self, share: float) -> float:
        """The value that lies this share of the way from the low end to the high."""
        low, high, log = self
        value = low * (high / low) ** share if log else low + share * (high - low)
        return round(value) if isinstance(low, int) else float(value)


class TrialResult(Settings):
    settings: dict[str, int | float]
    curve: list[float]
    """Validation Micro-F1 by epoch."""
    score: float | None = None
    """Validation Micro-F1 at the best threshold. None if it was pruned, or diverged."""
    second_score: float | None = None
    """A finalist's score with a second seed."""


def next_trial(
    spec: Spec,
    space: Mapping[str, Range],
    thresholds: Sequence[float],
    earlier: Sequence[TrialResult],
    task: Task,
    device: str,
    report: Report,
) -> TrialResult:
    import optuna
    from scipy.stats import qmc

    distributions = {key: span.distribution for key, span in space.items()}
    study = _study(distributions, earlier)
    if not earlier:
        study.enqueue_trial({key: spec.flat[key] for key in space})
    elif len(earlier) <= HYPERCUBE_TRIALS and space:
        point = qmc.LatinHypercube(len(space), scramble=False, rng=0).random(HYPERCUBE_TRIALS)
        shares = zip(space, point[len(earlier) - 1], strict=True)
        study.enqueue_trial({key: space[key].at(share) for key, share in shares})
    trial, curve = study.ask(distributions), []
    settings = {key: _rounded(value, space[key]) for key, value in trial.params.items()}

    def prune(so_far: Curve, epochs: int) -> None:
        curve.append(round(so_far[-1]["val_micro_f1"], 4))
        trial.report(curve[-1], len(curve))
        if UNPRUNED_SHARE * epochs <= len(curve) < epochs and trial.should_prune():
            raise optuna.TrialPruned

    try:
        model = spec.changed(settings).fit(task, SEED, device, report, on_epoch=prune)
    except (optuna.TrialPruned, Diverged):
        return TrialResult(settings=settings, curve=curve)
    key = spec.threshold_key
    if not (key and model.multi_label):
        return TrialResult(settings=settings, curve=curve, score=validation_score(model, task.val))
    # A threshold needs no training, so each trial tries them all. A tie goes to the nearest.
    nearest = sorted({*thresholds, spec.flat[key]}, key=lambda x: (abs(x - spec.flat[key]), x))
    scores = _micro_f1(model, task.val, nearest)
    settings[key] = nearest[int(np.argmax(scores))]
    return TrialResult(settings=settings, curve=curve, score=max(scores))


def validation_score(model: Model, val: Corpus) -> float:
    return _micro_f1(model, val, [None])[0]


def _micro_f1(model: Model, val: Corpus, thresholds: Sequence[float | None]) -> list[float]:
    """Micro-F1 at each threshold. None stands for the model's own."""
    counts = np.zeros((len(thresholds), 2, len(model.taxonomy.labels)))
    for rows, scores in model.unseen_batches(val.texts, np.arange(len(val))):
        for total, threshold in zip(counts, thresholds, strict=True):
            predicted = replace(scores, threshold=threshold or scores.threshold).decode().sets
            total += Outcomes.of(model.taxonomy, val.labels[rows], predicted).counts()
    return [round(f1_of_counts(*total)["micro_f1"], 4) for total in counts]


def _study(distributions: dict[str, "BaseDistribution"], earlier: Sequence[TrialResult]) -> "Study":
    """The sampler sees ranks, with the pruned trials last, or one collapsed run would flatten
    the differences among the good ones. The pruner sees the finished trials' curves."""
    import optuna
    from scipy.stats import rankdata

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    trials = [
        optuna.create_trial(
            value=float(rank),
            params={key: trial.settings[key] for key in distributions},
            distributions=distributions,
            intermediate_values={} if trial.score is None else dict(enumerate(trial.curve, 1)),
        )
        for trial, rank in zip(earlier, rankdata([x.score or 0 for x in earlier]), strict=True)
    ]
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.GPSampler(n_startup_trials=HYPERCUBE_TRIALS, seed=len(trials)),
        pruner=optuna.pruners.PercentilePruner(KEPT_PERCENTILE, n_startup_trials=3),
    )
    study.add_trials(trials)
    return study


def _rounded(value: float, span: Range) -> float:
    """Round to three significant digits, so that people can read and type the value."""
    return value if isinstance(value, int) else min(max(float(f"{value:.3g}"), span.low), span.high)
