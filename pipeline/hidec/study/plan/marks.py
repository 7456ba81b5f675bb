"""A profile writes `about 0.01` for a value that tuning starts from and may replace."""

import re
from collections.abc import Mapping
from typing import Any

import yaml

_START = re.compile(r"about ([-+.\deE]+)")


def is_start(value: Any) -> bool:
    return isinstance(value, str) and bool(_START.fullmatch(value))


def without_marks(values: Any) -> Any:
    """With `0.01` for each `about 0.01`."""
    if isinstance(values, Mapping):
        return {key: without_marks(value) for key, value in values.items()}
    return yaml.safe_load(values.removeprefix("about")) if is_start(values) else values
