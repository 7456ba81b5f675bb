"""Tuning one row. Each result goes into the row's record at once, from which the work resumes and
the choice is read."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from hidec.core.errors import Diverged, TrainingError
from hidec.core.progress import Report
from hidec.core.settings import Count, Settings, Share, flatten
from hidec.models.task import Task
from hidec.study.runs.search import SEED, Range, TrialResult, next_trial, validation_score
from hidec.train.spec import Spec


class TuningSettings(Settings):
    trials: NonNegativeInt = 0
    finalists: NonNegativeInt = 0
    """The number of best trials that get a second seed, after which the best mean wins. One seed
    alone favours a rate at the edge of stability."""
    epochs: Count | None = None
    """A trial's epochs, if it is to be shorter than the row's runs."""
    reuse: bool = False
    """Whether a recorded choice still holds when the data or other settings have changed."""
    factors: dict[str, Annotated[float, Field(gt=1)] | None] = Field(default_factory=dict)
    """Each of these settings is searched from its value over the factor to its value times it."""
    ranges: dict[str, tuple[int, int] | tuple[float, float] | None] = Field(default_factory=dict)
    thresholds: list[Share] = Field(default_factory=list)
    pinned: list[str] = Field(default_factory=list)
    """Settings to leave as they are. The plan adds those that a profile gives as plain numbers."""

    @field_validator("factors", "ranges", mode="before")
    @classmethod
    def _with_dotted_keys(cls, block: Any) -> Any:
        return dict(flatten(block)) if isinstance(block, Mapping) else block

    def space(self, spec: Spec) -> dict[str, Range]:
        """The range of each setting that this model has, widened to hold the model's own value."""
        own, space = spec.flat, {}
        for key, factor in self.factors.items():
            if factor and own.get(key):
                ends = map(type(own[key]), (own[key] / factor, own[key] * factor))
                low, high = (end or 1 for end in ends)  # a whole number may round down to 0
                space[key] = Range(low, high, log=True)
        for key, span in self.ranges.items():
            if span and own.get(key) is not None:
                low, *_, high = sorted(map(type(own[key]), (*span, own[key])))
                space[key] = Range(low, high)
        return space | {key: Range(own[key], own[key]) for key in space if key in self.pinned}

    def thresholds_for(self, spec: Spec) -> list[float]:
        return [] if spec.threshold_key in self.pinned else self.thresholds


class TuningRecord(Settings):
    data: str
    """A hash of the training and validation rows."""
    start: dict[str, Any]
    """The row's settings before tuning."""
    profile: dict[str, Any]
    """The profile's settings without the row's changes. The experiment starts from these."""
    space: dict[str, Range]
    thresholds: list[float]
    trials: list[TrialResult] = Field(default_factory=list)
    choice: dict[str, int | float] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, stored: Any) -> Any:
        """Earlier releases also tried longer runs. The length that they chose is in `choice`."""
        if isinstance(stored, Mapping):
            return {key: x for key, x in stored.items() if key != "checks"}
        return stored

    def differences(self, other: Self) -> list[str]:
        """The settings, and perhaps the data, in which the two searches differ. Searched settings
        do not count, and nor do those that only one of the records has."""
        searched = {*self.space, *(key for trial in self.trials for key in trial.settings)}
        shared = self.start.keys() & other.start.keys() - searched
        changed = sorted(key for key in shared if self.start[key] != other.start[key])
        return changed if self.data == other.data else [*changed, "the data"]

    def is_search_of(self, spec: Spec, settings: TuningSettings) -> bool:
        """Whether it is for this model, and covers the space that the settings ask for."""
        own = spec.flat
        if any(own.get(key) != self.start.get(key) for key in ("model", "encoder", "head")):
            return False
        space = settings.space(spec.changed({key: self.start[key] for key in self.space}))
        unpinned = (space.keys() | self.space.keys()) - set(settings.pinned)
        if any(space.get(key) != self.space.get(key) for key in unpinned):
            return False
        return self.thresholds in (settings.thresholds, settings.thresholds_for(spec))

    def applied(self, spec: Spec, before: Mapping[str, Any], pinned: Collection[str] = ()) -> Spec:
        """Apply the choice, except to settings that the user has pinned, or has changed from their
        values `before` the search."""
        own, free = spec.flat, self.choice.keys() - pinned
        return spec.changed({key: self.choice[key] for key in free if own[key] == before[key]})

    def finalists(self, settings: TuningSettings) -> list[TrialResult]:
        """The best trials, in order. The SVM has none, as it does not vary with the seed."""
        finished = [trial for trial in self.trials if trial.score is not None]
        ranked = sorted(finished, key=lambda trial: -(trial.score or 0))
        return ranked[: settings.finalists] if self.start["model"] != "linear" else []

    def unconfirmed(self, settings: TuningSettings) -> TrialResult | None:
        return next((x for x in self.finalists(settings) if x.second_score is None), None)

    def next_step(self, settings: TuningSettings) -> str | None:
        if len(self.trials) < settings.trials:
            return f"trial {len(self.trials) + 1}/{settings.trials}"
        return "a finalist's second seed" if self.unconfirmed(settings) else None


def tune(
    record: TuningRecord,
    spec: Spec,
    settings: TuningSettings,
    task: Task,
    device: str,
    report: Report,
) -> Iterator[TuningRecord]:
    """Run what is left of the search, and yield the record after each run."""
    spec = spec.changed({key: record.start[key] for key in record.space})
    while step := record.next_step(settings):
        trials = list(record.trials)
        show = partial(_show, report, step, len(trials), settings.trials)
        if len(trials) < settings.trials:
            trial = next_trial(spec, record.space, record.thresholds, trials, task, device, show)
            trials.append(trial)
        elif finalist := record.unconfirmed(settings):
            second = _score(spec.changed(finalist.settings), task, SEED + 1, device, show)
            trials[trials.index(finalist)] = finalist.model_copy(update={"second_score": second})
        record = record.model_copy(update={"trials": trials})
        record = record.model_copy(update={"choice": _choice(record, settings)})
        yield record
    best = max(trial.score or 0 for trial in record.trials)
    report(1, f"{len(record.trials)} trials, best val Micro-F1 {best:.4f}")


def _score(spec: Spec, task: Task, seed: int, device: str, report: Report) -> float:
    try:
        return validation_score(spec.fit(task, seed, device, report), task.val)
    except Diverged:
        return 0


def _show(report: Report, step: str, done: int, steps: int, share: float, note: str) -> None:
    report(min((done + share) / steps, 0.99), f"{step} {note}")


def _choice(record: TuningRecord, settings: TuningSettings) -> dict[str, int | float]:
    finished = [trial for trial in record.trials if trial.score is not None]
    if not finished and len(record.trials) >= settings.trials:
        raise TrainingError("every trial became NaN or infinite; try a lower train.learning_rate")
    candidates = record.finalists(settings) or finished
    best = max(candidates, key=lambda x: (x.score or 0) + (x.second_score or 0), default=None)
    return best.settings if best else {}
