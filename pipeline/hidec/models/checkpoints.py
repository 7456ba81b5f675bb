"""The one checkpoint of a run, replaced atomically."""

import os
import time
from pathlib import Path
from typing import Any

import safetensors.numpy
from safetensors import SafetensorError

from hidec.core.errors import SettingsError, TrainingError
from hidec.core.logs import log
from hidec.io.atomic import replacing

SECONDS = "HIDEC_CHECKPOINT_SECONDS"
WORK_PER_SAVE = 20
"""Unless the user sets the interval, it is at least this many times as long as a save takes."""


class Checkpoint:
    """It holds named arrays. Without a folder, it saves nothing and is never due."""

    name = "checkpoint.safetensors"
    damage: tuple[type[Exception], ...] = (OSError, SafetensorError)

    def __init__(self, folder: Path | None) -> None:
        self.path = folder / self.name if folder else None
        self.due_at = time.monotonic() + _interval(0)

    def load(self) -> dict[str, Any] | None:
        if self.path and self.path.exists():
            try:
                return self._read(self.path)
            except self.damage:
                log.warning(f"note: {self.path} is damaged, so this run starts again")
        return None

    def is_due(self) -> bool:
        return self.path is not None and time.monotonic() >= self.due_at

    def save(self, state: dict[str, Any]) -> None:
        if self.path is None:
            return
        started = time.monotonic()
        data = self._bytes(state)  # the libraries' own writers would hide why a write failed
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
