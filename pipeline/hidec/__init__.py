"""Classify text into a taxonomy. The public names are those in `__all__`."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from hidec.core.errors import HidecError

if TYPE_CHECKING:
    from hidec.predict.predictor import Predictor
    from hidec.train.classifier import Classifier

__all__ = ["Classifier", "HidecError", "Predictor"]
__version__ = "0.2.0"
_MODULES = {"Classifier": "hidec.train.classifier", "Predictor": "hidec.predict.predictor"}

_OPT_OUTS = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",  # transformers and hf-xet obey it too
    "DISABLE_SAFETENSORS_CONVERSION": "1",  # or transformers asks a service to convert old weights
    "DVC_NO_ANALYTICS": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
}
# These libraries report home by default, and some decide that as they are imported. This file runs
# before any of hidec's imports of them, in every process. What the user has set wins.
os.environ.update({name: value for name, value in _OPT_OUTS.items() if name not in os.environ})


def __getattr__(name: str) -> Any:
    # Lazy, so that `hidec --help` is instant and a stage depends only on what it imports.
    if name not in _MODULES:
        raise AttributeError(f"module 'hidec' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)
