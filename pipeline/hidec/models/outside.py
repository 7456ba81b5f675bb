"""Encoders and heads from outside the package: how they are named, and which of them a model folder
may load. This imports no torch.

Such a class is named by an installed entry point in the group `hidec.encoders` or `hidec.heads`, or
by its import path, `module:Class`.
"""

import os
import pkgutil
import re
import sys
from collections.abc import Collection, Mapping
from importlib import metadata, util
from typing import Any

from hidec.core.errors import SettingsError

PARTS = ("encoder", "head")
TRUST = "HIDEC_TRUST"
"""The variable that lists trusted import paths, with spaces between them."""


class UnusableClass(SettingsError):
    """An encoder or a head is not installed, not trusted, or not what its name says."""


def entry_points(part: str) -> metadata.EntryPoints:
    return metadata.entry_points(group=f"hidec.{part}s")


def import_paths(options: Mapping[str, Any]) -> dict[str, str]:
    """By part, the names in a model's options that make hidec import a module."""
    return {part: options[part] for part in PARTS if ":" in str(options.get(part))}


def block_name(name: str) -> str:
    """The key of a class's block under `encoders` or `heads`. A dot in it would nest the block."""
    return re.split("[:.]", name)[-1]


def check_trusted(options: Mapping[str, Any], trust: Collection[str]) -> None:
    """Importing a module runs it, and a model folder may come from anyone."""
    trusted = {*([trust] if isinstance(trust, str) else trust), *os.getenv(TRUST, "").split()}
    for part, path in import_paths(options).items():
        if path not in trusted | {f"{x.module}:{x.attr}" for x in entry_points(part)}:
            raise UnusableClass(
                f"its {part} is {path!r}, and importing that would run its code. If you trust it,"
                " name it with --trust, or with `trust` in Python, or install it as an entry point"
            )


def import_class(part: str, name: str) -> Any:
    """Import what an import path or an entry point names."""
    if ":" in name and not re.fullmatch(r"\w+(\.\w+)*:\w+", name):
        raise UnusableClass(f"the {part} {name!r} must be written as package.module:Class")
    try:
        if ":" not in name:
            return entry_points(part)[name].load()
        # Neither the `hidec` command nor a stage has the current folder on its path.
        package = re.split("[:.]", name)[0]
        if package not in sys.modules and not util.find_spec(package):
            sys.path.append(os.getcwd())
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise UnusableClass(f"cannot import the {part} {name}: {error}") from error
