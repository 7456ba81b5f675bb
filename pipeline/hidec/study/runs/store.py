"""Trained models, kept under their runs' keys, so that no run is trained twice."""

import contextlib
import shutil
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from hidec.core.curve import Curve
from hidec.core.decoding import Prediction
from hidec.core.errors import DataError
from hidec.core.progress import Report
from hidec.evaluation.metrics import all_scores
from hidec.io.files import read_json, write_json
from hidec.models import folder
from hidec.models.task import Task
from hidec.train.finish import finish
from hidec.train.identity import runs_in
from hidec.train.spec import Spec

RECORD = "run.json"
SAVE_TIME_EVERY = 10
"""The seconds between saves of a run's time, and so the most that an interruption can lose."""


@dataclass(frozen=True)
class RunStore:
    root: Path

    def model(self, key: str) -> Path:
        return self.root / key / "model"

    def record(self, key: str) -> dict[str, Any]:
        """The run's `seconds` of training, its `val` scores, and the `about` given to `train`."""
        with contextlib.suppress(OSError, DataError):
            return read_json(self.root / key / RECORD)
        return {"seconds": 0}

    def has(self, key: str) -> bool:
        """Whether the run is finished and whole. One from another machine may have come in part."""
        return "val" in self.record(key) and folder.is_whole(self.model(key))

    def train(
        self,
        spec: Spec,
        task: Task,
        seed: int,
        device: str,
        report: Report,
        on_epoch: Callable[[Curve, int], None],
        about: Mapping[str, Any],
    ) -> str:
        """Train the run, or what is left of it, and give its key."""
        key = spec.key(task, seed, device)
        (self.root / key).mkdir(parents=True, exist_ok=True)
        with FileLock(self.root / key / "lock"):  # another process may want the same run
            if self.has(key):
                report(1, "trained earlier")
                return key
            timed = self._timing(key, device, report)
            model = spec.fit(task, seed, device, timed, self.root, on_epoch)
            # Scored now, because a stack learns from these rows and saves no held-out scores.
            scored = model.unseen_batches(task.val.texts, np.arange(len(task.val)))
            predicted = Prediction.joined([(rows, scores.decode()) for rows, scores in scored])
            val = all_scores(model.taxonomy, task.val.labels, predicted.sets)
            write_json(self.root / key / RECORD, self.record(key) | {"val": val, **about})
            shutil.rmtree(self.model(key), ignore_errors=True)
            folder.save(finish(model, task, seed), self.model(key))
            self.drop_checkpoints(key)
        return key

    def drop_checkpoints(self, key: str) -> None:
        for checkpoint in (self.root / key).rglob("checkpoint.pt"):
            checkpoint.unlink(missing_ok=True)

    def prune(self, keep: Collection[str]) -> tuple[int, int]:
        """Remove the other runs, unless they are being trained. Gives their number and bytes."""
        sizes = []
        for run in [run for run in runs_in(self.root) if run.name not in keep]:
            with contextlib.suppress(Timeout), FileLock(run / "lock", timeout=0):
                sizes.append(sum(x.stat().st_size for x in run.rglob("*") if x.is_file()))
                shutil.rmtree(run, ignore_errors=True)  # Windows keeps the lock's own file
        return len(sizes), sum(sizes)

    def _timing(self, key: str, device: str, report: Report) -> Report:
        """Wrap `report` so that it also saves the run's time. On a CPU that is processor time,
        which other work on the machine does not lengthen."""
        clock = time.process_time if device == "cpu" else time.monotonic
        started, saved = clock() - self.record(key)["seconds"], clock()

        def timed(share: float, note: str) -> None:
            nonlocal saved
            if share == 1 or clock() > saved + SAVE_TIME_EVERY:
                saved = clock()
                write_json(self.root / key / RECORD, {"seconds": round(saved - started, 1)})
            report(share, note)

        return timed
