"""The one checkpoint of a run, replaced atomically. Only the first process reads and writes it, so
several machines need no shared disk."""

import io
import os
import pickle
import time
from pathlib import Path
from typing import Any

import torch

from hidec.core.errors import SettingsError, TrainingError
from hidec.core.logs import log
from hidec.io.atomic import replacing
from hidec.models import cluster

SECONDS = "HIDEC_CHECKPOINT_SECONDS"
WORK_PER_SAVE = 20
"""Unless the user sets the interval, saving takes at most one part in so many of the time."""


class Checkpoint:
    def __init__(self, folder: Path | None) -> None:
        self.path = folder / "checkpoint.pt" if folder and cluster.rank() == 0 else None
        self.due_at = time.monotonic() + _interval(0)

    def load(self) -> dict[str, Any] | None:
        state = None
        if self.path and self.path.exists():
            try:
                state = torch.load(self.path, map_location="cpu", weights_only=True)
            except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
                log.warning(f"note: {self.path} is damaged, so this run starts again")
        return cluster.gather(state)[0]

    def is_due(self) -> bool:
        return self.path is not None and time.monotonic() >= self.due_at

    def save(self, state: dict[str, Any]) -> None:
        if self.path is None:
            return
        started, data = time.monotonic(), io.BytesIO()
        torch.save(state, data)  # through memory: torch's own writer hides why a write failed
        try:
            with replacing(self.path) as draft:
                draft.write_bytes(data.getbuffer())
        except OSError as error:
            raise TrainingError(
                f"cannot write {self.path}: {error.strerror}. Any earlier checkpoint is kept;"
                " make room and run the same command again"
            ) from None
        self.due_at = time.monotonic() + _interval(time.monotonic() - started)


def _interval(last_save: float) -> float:
    try:
        return float(os.environ.get(SECONDS) or max(30, WORK_PER_SAVE * last_save))
    except ValueError:
        raise SettingsError(f"{SECONDS} must be a number, not {os.environ[SECONDS]!r}") from None
