"""From the name of an encoder or a head to its class, whether that is hidec's or from outside."""

import inspect
from collections.abc import Mapping
from typing import Any

from hidec.core.settings import Settings
from hidec.models.outside import UnusableClass, entry_points, import_class
from hidec.neural.encoders import ENCODERS
from hidec.neural.encoders.base import Encoder
from hidec.neural.heads import HEADS
from hidec.neural.heads.base import Head

_BUILT_IN: dict[str, Mapping[str, type]] = {"encoder": ENCODERS, "head": HEADS}
_BASES: dict[str, type] = {"encoder": Encoder, "head": Head}


def part_class(part: str, name: str) -> Any:
    """`part` is encoder or head. An entry point cannot take the name of a built-in class."""
    if name in _BUILT_IN[part]:
        return _BUILT_IN[part][name]
    if ":" not in name and name not in (installed := entry_points(part).names):
        raise UnusableClass(
            f"unknown {part} {name!r}; choose from: {', '.join([*_BUILT_IN[part], *installed])}."
            " Any other needs its package installed, or a name such as package.module:Class"
        )
    check_class(part, found := import_class(part, name))
    return found


def check_class(part: str, found: Any) -> None:
    """Name the mistakes that would otherwise show only once training has begun."""
    base, name = _BASES[part], getattr(found, "__name__", found)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise UnusableClass(f"the {part} {name} must be a subclass of hidec.neural.{base.__name__}")
    if inspect.isabstract(found):
        missing = ", ".join(sorted(vars(found)["__abstractmethods__"]))
        raise UnusableClass(f"the {part} {name} must define {missing}")
    options = getattr(found, "Options", None)
    if not (isinstance(options, type) and issubclass(options, Settings)):
        raise UnusableClass(f"{name}.Options must be a subclass of hidec.neural.Settings")
    if part == "head" and "threshold" not in options.model_fields:
        raise UnusableClass(f"{name}.Options needs a threshold; extend hidec.neural.HeadOptions")
