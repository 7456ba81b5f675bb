"""The one checkpoint of a run, replaced atomically. Only the first process reads and writes it, so
several machines need no shared disk."""

import os
import time
from pathlib import Path
from typing import Any

import safetensors.numpy
from safetensors import SafetensorError

from hidec.core.errors import SettingsError, TrainingError
from hidec.core.logs import log
from hidec.io.atomic import replacing
from hidec.models import cluster

SECONDS = "HIDEC_CHECKPOINT_SECONDS"
WORK_PER_SAVE = 20
"""Unless the user sets the interval, saving takes at most one part in so many of the time."""


class Checkpoint:
    """Of named arrays."""

    name = "checkpoint.safetensors"
    damage: tuple[type[Exception], ...] = (OSError, SafetensorError)

    def __init__(self, folder: Path | None) -> None:
        self.path = folder / self.name if folder and cluster.rank() == 0 else None
        self.due_at = time.monotonic() + _interval(0)

    def load(self) -> dict[str, Any] | None:
        state = None
        if self.path and self.path.exists():
            try:
                state = self._read(self.path)
            except self.damage:
                log.warning(f"note: {self.path} is damaged, so this run starts again")
        return cluster.gather(state)[0]

    def is_due(self) -> bool:
        return self.path is not None and time.monotonic() >= self.due_at

    def save(self, state: dict[str, Any]) -> None:
        if self.path is None:
            return
        started = time.monotonic()
        data = self._bytes(state)  # through memory: the libraries' writers hide why a write failed
        try:
            with replacing(self.path) as draft:
                draft.write_bytes(data)
        except OSError as error:
            raise TrainingError(
                f"cannot write {self.path}: {error.strerror}. Any earlier checkpoint is kept;"
                " make room and run the same command again"
            ) from None
        self.due_at = time.monotonic() + _interval(time.monotonic() - started)

    def _read(self, path: Path) -> dict[str, Any]:
        return safetensors.numpy.load_file(path)

    def _bytes(self, state: dict[str, Any]) -> bytes:
        return safetensors.numpy.save(state)


def _interval(last_save: float) -> float:
    try:
        return float(os.environ.get(SECONDS) or max(30, WORK_PER_SAVE * last_save))
    except ValueError:
        raise SettingsError(f"{SECONDS} must be a number, not {os.environ[SECONDS]!r}") from None
