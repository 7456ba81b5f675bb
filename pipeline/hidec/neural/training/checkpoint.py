"""The checkpoint of a network and its optimiser."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch

from hidec.models.checkpoints import Checkpoint


class TorchCheckpoint(Checkpoint):
    name = "checkpoint.pt"
    damage = (RuntimeError, EOFError, OSError, pickle.UnpicklingError)

    def _read(self, path: Path) -> dict[str, Any]:
        return torch.load(path, map_location="cpu", weights_only=True)

    def _bytes(self, state: dict[str, Any]) -> bytes:
        torch.save(state, data := io.BytesIO())
        return data.getvalue()
