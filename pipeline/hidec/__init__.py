"""Classify text into a taxonomy. The public names are those in `__all__`."""

import importlib
from typing import TYPE_CHECKING, Any

from hidec.core.errors import HidecError

if TYPE_CHECKING:
    from hidec.classifier import Classifier
    from hidec.predict.predictor import Predictor

__all__ = ["Classifier", "HidecError", "Predictor"]
__version__ = "0.2.0"
_MODULES = {"Classifier": "hidec.classifier", "Predictor": "hidec.predict.predictor"}


def __getattr__(name: str) -> Any:
    # Lazy, so that `hidec --help` is instant and a stage depends only on what it imports.
    if name not in _MODULES:
        raise AttributeError(f"module 'hidec' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)
