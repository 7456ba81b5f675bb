"""Settings as YAML: a file of them, and one change on the command line."""

from pathlib import Path
from typing import Any

import yaml

from hidec.core.errors import SettingsError


def read_params(path: Path) -> Any:
    try:
        return yaml.safe_load(path.read_text(encoding="utf-8"))
    except yaml.YAMLError as error:
        raise SettingsError(f"{path} is not valid YAML: {error}") from None


def assignment(change: str) -> tuple[str, Any]:
    key, equals, value = change.partition("=")
    try:
        if equals:
            return key.strip(), yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise SettingsError(f"a change takes KEY=VALUE, such as train.epochs=10, not {change!r}")
