"""Networks: encoders, heads, their training, and the kinds of model that are made of them.

The names in `__all__` are those that an encoder or a head from outside the package needs, and
`hidec.neural.contract` has the checks that it should pass.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hidec.core.decoding import FlatScores, TopDownScores
    from hidec.core.settings import Settings
    from hidec.core.taxonomy import NodeSets, Taxonomy
    from hidec.neural.encoders.base import Batch, Context, Encoder, Reader
    from hidec.neural.heads.base import Head, HeadOptions
    from hidec.neural.heads.flat import GlobalHead

__all__ = [
    "Batch",
    "Context",
    "Encoder",
    "FlatScores",
    "GlobalHead",
    "Head",
    "HeadOptions",
    "NodeSets",
    "Reader",
    "Settings",
    "Taxonomy",
    "TopDownScores",
]
_MODULES = (
    *("hidec.core.decoding", "hidec.core.settings", "hidec.core.taxonomy"),
    *("hidec.neural.encoders.base", "hidec.neural.heads.base", "hidec.neural.heads.flat"),
)


def __getattr__(name: str) -> Any:
    # Lazy, because a stack's training imports a module of this package, and must not need torch.
    if name not in __all__:
        raise AttributeError(f"module 'hidec.neural' has no attribute {name!r}")
    modules = map(importlib.import_module, _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
