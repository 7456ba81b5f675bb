"""The seconds that one run of a row takes here, and the runs that its tuning still needs."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hidec.core.progress import silent
from hidec.io.files import read_json
from hidec.models.task import Task
from hidec.runs.spec import Spec
from hidec.runs.tuning import TuningRecord
from hidec.study.estimate.corpora import Sample
from hidec.study.runs import RowPlan

TIMED_SECONDS, WARM_UP_UPDATES = 2, 3
WHOLE_FIT_ROWS = 2_000
"""A model that is no plain network is fitted to so many rows, and its time is scaled."""
PREDICTION_SHARE = 1 / 3
"""Of the time that training on the same text takes: one of its three matrix products."""


class RunTime(NamedTuple):
    training: float
    testing: float


def run_time(spec: Spec, sample: Sample, train_share: float, device: str) -> RunTime:
    train, val, test = sample.sizes
    train, spec = max(1, round(train * train_share)), _without_downloads(spec, sample.is_generated)
    if spec.kind not in ("neural", "per-parent"):
        task = _task(sample, min(train, WHOLE_FIT_ROWS))
        started = time.perf_counter()
        model = spec.fit(task, 1, device, silent)
        fitted = time.perf_counter()
        model.predict(task.train.texts)
        times = np.array([(fitted - started) * train, (time.perf_counter() - fitted) * test])
        return RunTime(*times / len(task.train))
    task, own = _task(sample, train), spec.flat
    kept = len(task.train) / train
    smaller = {key: round(own[key] * kept) for key in ("rare.class_size", "train.min_updates")}
    smaller["train.batch_size"] = min(own["train.batch_size"], own["train.micro_batch"])
    network = Spec(kind="neural", options=spec.changed(smaller).options)
    seconds = _all_updates(network, task, device) / kept
    if spec.kind == "per-parent":  # a row passes through one network at each level
        seconds *= task.train.labels.nnz / len(task.train)
    one_text = seconds / own["train.epochs"] / train * PREDICTION_SHARE
    return RunTime(seconds + one_text * val * own["train.epochs"], one_text * test)


def tuning_left(row: RowPlan) -> tuple[Spec, float]:
    """The row with what has been chosen so far, and the work that is left, in runs of its length.
    That is without pruning, and supposes that the first doubling of the epochs will be the last."""
    if not (plan := row.tuning):
        return row.spec, 0
    settings, spec, trials, seconds, checks = plan.settings, row.spec, 0, 0, 0
    if Path(plan.file).exists():
        record = TuningRecord.parse(read_json(Path(plan.file)), plan.file)
        if record.is_search_of(plan.spec, settings):
            spec = record.applied(spec, record.profile if plan.is_experiment else record.start)
            if not record.next_step(settings):
                return spec, 0
            trials, checks = len(record.trials), len(record.checks)
            seconds = sum(trial.second_score is not None for trial in record.trials)
    finalists = settings.finalists if spec.kind != "linear" else 0
    left = max(0, settings.trials - trials) + max(0, finalists - seconds)
    if settings.convergence and spec.has_network:
        left += 2 if checks else 1 + 2
    return spec, left


def _without_downloads(spec: Spec, is_generated: bool) -> Spec:
    if not (text := spec.text):
        return spec
    changes = {"vectors": "random", "lemmas": "none"}
    if "stop_words" in text.files():
        changes["stop_words"] = "sklearn"
    all_words = {"cleaning": "spaces", "min_count": 1, "min_documents": 0} if is_generated else {}
    return spec.changed({"text": changes | all_words})


def _task(sample: Sample, rows: int) -> Task:
    train = sample.rows.take(np.arange(min(rows, len(sample.rows))))
    return Task(train, train.take(np.arange(min(10, len(train)))))


class _Timed(Exception):
    """Stops a fit."""


def _all_updates(spec: Spec, task: Task, device: str) -> float:
    """Extrapolated from the first few, whose reports say what share of the whole they are."""
    marks: list[tuple[float, float]] = []

    def report(share: float, note: str) -> None:
        if share:
            marks.append((time.perf_counter(), share))
        timed = marks[WARM_UP_UPDATES:]
        if len(timed) > 5 and timed[-1][0] - timed[0][0] > TIMED_SECONDS:
            raise _Timed

    started = time.perf_counter()
    with suppress(_Timed):
        spec.fit(task, 1, device, report)
        return time.perf_counter() - started
    seconds, share = np.subtract(marks[-1], marks[WARM_UP_UPDATES])
    return seconds / share
