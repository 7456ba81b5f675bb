"""Reading params.yaml and changes to it, and blocks of settings that extend one another."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from hidec.core.errors import SettingsError
from hidec.core.settings import check_choice, override

STUDY_KEYS = ("corpora", "split", "splits", "tables", "tuning", "reference", "reports")
"""The keys of a profile that describe the study, not a model."""
ROW_KEYS = ("title", "table", "train_share", "tuning")
"""And those of a row."""
_START = re.compile(r"about ([-+.\deE]+)")
"""How a profile writes a value that tuning may replace."""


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


def extended(what: str, blocks: Mapping[str, Mapping[str, Any]], name: Any) -> dict[str, Any]:
    """A profile or a row, laid over the one that it `extends`."""
    check_choice(what, name, blocks)
    values = override({}, blocks[name])
    if "extends" not in values:
        return values
    others = {key: block for key, block in blocks.items() if key != name}
    return override(extended(what, others, values.pop("extends")), values)


def model_values(profile: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in profile.items() if key not in STUDY_KEYS}


def is_start(value: Any) -> bool:
    return isinstance(value, str) and bool(_START.fullmatch(value))


def without_marks(values: Any) -> Any:
    """With `0.01` for each `about 0.01`."""
    if isinstance(values, Mapping):
        return {key: without_marks(value) for key, value in values.items()}
    return yaml.safe_load(values.removeprefix("about")) if is_start(values) else values
