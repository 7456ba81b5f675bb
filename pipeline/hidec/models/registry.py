"""The kinds of model, by import path, so that loading one kind imports no other."""

import pkgutil

from hidec.core.errors import full_install
from hidec.models.base import Model

MODELS = {
    "neural": "hidec.neural.model:NeuralModel",
    "linear": "hidec.models.linear:LinearModel",
    "per-parent": "hidec.neural.per_parent:PerParentModel",
    "stack": "hidec.models.stack.model:StackModel",
    "hybrid": "hidec.neural.hybrid:HybridModel",
    "ensemble": "hidec.models.ensemble:Ensemble",
}


def model_class(kind: str) -> type[Model]:
    with full_install(f"a {kind} model"):
        return pkgutil.resolve_name(MODELS[kind])


def kind_of(model: Model) -> str:
    path = f"{type(model).__module__}:{type(model).__name__}"
    return next(kind for kind in MODELS if MODELS[kind] == path)
