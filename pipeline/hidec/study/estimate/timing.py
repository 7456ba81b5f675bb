"""The seconds that one run of a row takes here, and the runs that its tuning still needs."""

import time
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from hidec.core.progress import silent
from hidec.models.registry import model_class
from hidec.models.task import Task
from hidec.neural.training.settings import MICRO_BATCH
from hidec.study.estimate.corpora import Sample
from hidec.study.runs.planned import RowPlan
from hidec.train.spec import Spec

TIMED_SECONDS, WARM_UP_UPDATES = 2, 2
WARM_UP_ROWS, WHOLE_FIT_ROWS = 100, 2_000
"""An SVM or a stack is timed on this many rows, and its time is scaled to the corpus."""
PREDICTION_SHARE = 1 / 3
"""Prediction's time over training's, which has three matrix products where it has one."""


class RunTime(NamedTuple):
    training: float
    testing: float


def run_time(spec: Spec, sample: Sample, train_share: float, device: str) -> RunTime:
    spec, own = _without_downloads(spec, sample.is_generated), spec.flat
    train = max(1, round(sample.sizes[0] * train_share))
    kinds = ("stack", "neural") if own["model"] == "hybrid" else (own["model"],)
    times = [_part_time(_as(kind, spec), sample, train, device) for kind in kinds]
    return RunTime(*np.sum(times, axis=0) * own.get("ensemble", 1))


def _as(kind: str, spec: Spec) -> Spec:
    fields = model_class(kind).Options.model_fields
    return Spec(kind=kind, options={key: spec.options[key] for key in fields})


def _part_time(spec: Spec, sample: Sample, train: int, device: str) -> RunTime:
    _, val, test = sample.sizes
    if not spec.has_network:
        spec.fit(_task(sample, WARM_UP_ROWS), 1, device, silent)
        task, started = _task(sample, min(train, WHOLE_FIT_ROWS)), time.perf_counter()
        model = spec.fit(task, 1, device, silent)
        fitted = time.perf_counter()
        model.predict(task.train.texts)
        times = np.array([(fitted - started) * train, (time.perf_counter() - fitted) * test])
        return RunTime(*times / len(task.train))
    task, own = _task(sample, train), spec.flat
    kept = len(task.train) / train
    smaller = {key: round(own[key] * kept) for key in ("rare.class_size", "train.min_updates")}
    if device == "cpu":  # there, a batch takes as long as its micro-batches together
        at_once = own["train.micro_batch"] or MICRO_BATCH
        smaller["train.batch_size"] = min(own["train.batch_size"], at_once)
    network = _as("neural", spec.changed(smaller))
    seconds = _all_updates(network, task, device, 2 if sample.is_generated else 10) / kept
    if spec.kind == "per-parent":  # a row passes through one network at each level
        seconds *= task.train.labels.nnz / len(task.train)
    one_text = seconds / own["train.epochs"] / train * PREDICTION_SHARE
    return RunTime(seconds + one_text * val * own["train.epochs"], one_text * test)


def tuning_left(row: RowPlan) -> tuple[Spec, float]:
    """The row's settings as tuned so far, and the tuning that is left if no trial is pruned. That
    is counted in runs of the row's own length."""
    if not (plan := row.tuning):
        return row.spec, 0
    settings, record = plan.settings, plan.record(data=None)[0]
    spec = plan.applied(record, row.spec)
    if not record.next_step(settings):
        return spec, 0
    finalists = settings.finalists if spec.kind != "linear" else 0
    confirmed = sum(trial.second_score is not None for trial in record.trials)
    left = max(0, settings.trials - len(record.trials)) + max(0, finalists - confirmed)
    return spec, left * plan.spec.flat.get("train.epochs", 1) / spec.flat.get("train.epochs", 1)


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


def _all_updates(spec: Spec, task: Task, device: str, fewest: int) -> float:
    """The seconds of all updates, extrapolated from the progress that the first few report."""
    marks: list[tuple[float, float]] = []

    def report(share: float, note: str) -> None:
        if share:
            marks.append((time.perf_counter(), share))
        timed = marks[WARM_UP_UPDATES:]
        if len(timed) > fewest and timed[-1][0] - timed[0][0] > TIMED_SECONDS:
            raise _Timed

    started = time.perf_counter()
    with suppress(_Timed):
        spec.fit(task, 1, device, report)
        return time.perf_counter() - started
    seconds, share = np.subtract(marks[-1], marks[WARM_UP_UPDATES])
    return seconds / share
