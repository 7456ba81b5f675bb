"""A params.yaml of an earlier release, as today's code reads it."""

from collections.abc import Mapping
from typing import Any

RETIRED = {"tuning": "convergence", "report": "much_greater"}
"""By block, a key that no longer decides anything."""


def upgrade_params(values: Any, block: str = "") -> Any:
    if not isinstance(values, Mapping):
        return values
    return {key: upgrade_params(x, key) for key, x in values.items() if key != RETIRED.get(block)}
