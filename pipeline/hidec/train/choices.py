"""Which kind of model to train, and the settings of the kinds that have no network."""

from collections.abc import Mapping
from typing import Any

from hidec.core.settings import Count, Settings
from hidec.models.linear import SVMSettings
from hidec.models.stack.settings import StackSettings

WITHOUT_NETWORK = ("stack", "linear")


class Choices(Settings):
    model: str
    ensemble: Count = 1
    """How many seeds' models are blended."""
    linear: SVMSettings
    stack: StackSettings = StackSettings()

    def in_use(self, where: str) -> dict[str, Any]:
        return self.model_dump()


def needs_network(values: Mapping[str, Any]) -> bool:
    """Whether these settings, or changes to them, name a network or a key that only one has."""
    has_others = bool(values.keys() - Choices.model_fields.keys())
    return has_others or values.get("model", "stack") not in WITHOUT_NETWORK
