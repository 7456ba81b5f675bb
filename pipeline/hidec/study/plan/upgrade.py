"""A params.yaml of an earlier release, brought up to date as it is read. No other module knows of
its earlier keys."""

from collections.abc import Mapping
from typing import Any

from hidec.core.settings import override
from hidec.models.upgrade import upgrade_stack_settings

RETIRED = {"": "recipes", "tuning": "convergence", "report": "much_greater"}
"""By block, a key that no longer decides anything."""
TITLES = {"corpora": {"titles": "hpo-titles"}, "tables": {"titles": {}}}
"""For a profile from before the part `titles`."""


def upgrade_params(stored: Any) -> Any:
    """What is malformed is passed on, for the validation to name."""
    if not isinstance(stored, Mapping):
        return stored
    params = dict(stored)
    if isinstance(profiles := params.get("profiles"), Mapping):
        params["profiles"] = {name: _profile(profile) for name, profile in profiles.items()}
    return _block(params, "")


def _profile(profile: Any) -> Any:
    """`override` also unfolds dotted keys, so that `_block` finds them."""
    if not isinstance(profile, Mapping):
        return profile
    return override({} if "extends" in profile else TITLES, profile)


def _block(values: Any, name: str) -> Any:
    if not isinstance(values, Mapping):
        return values
    block = {key: _block(x, key) for key, x in values.items() if key != RETIRED.get(name)}
    return upgrade_stack_settings(block) if name == "stack" else block
