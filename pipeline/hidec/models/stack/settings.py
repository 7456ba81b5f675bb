"""The block `stack` of the settings."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from hidec.core.settings import Count, Positive, Settings, check_choice
from hidec.models.legacy import SCORER_NAMES
from hidec.models.stack.scorers import BASE_SCORERS

_DEFAULT = list(BASE_SCORERS)


class StackSettings(Settings):
    base_scorers: list[str] = _DEFAULT
    c: Positive = 1.0
    folds: Annotated[int, Field(ge=2)] = 5
    shortlist: Count = 16
    """Labels that the ranker weighs for a text; more where texts have many."""
    macro_weight: NonNegativeFloat = 0.05
    """What a point of Macro-F1 is worth, in points of Micro-F1."""

    @model_validator(mode="before")
    @classmethod
    def _with_the_alias(cls, block: Any) -> Any:
        """`witnesses` is an alias. Where layers of settings give both keys, a list that only
        repeats the default gives way."""
        if not isinstance(block, Mapping) or "witnesses" not in block:
            return block
        block = dict(block)
        alias = block.pop("witnesses")
        is_default = alias == list(SCORER_NAMES) and "base_scorers" in block
        return block if alias is None or is_default else block | {"base_scorers": alias}

    @field_validator("base_scorers")
    @classmethod
    def _has_an_svm(cls, names: list[str]) -> list[str]:
        names = [SCORER_NAMES.get(name, name) for name in names]
        for name in names:
            check_choice("base scorer", name, BASE_SCORERS)
        if not any(BASE_SCORERS[name].gives_margins for name in names):
            svms = (name for name, scorer in BASE_SCORERS.items() if scorer.gives_margins)
            raise ValueError(f"needs at least one of {', '.join(svms)}")
        return names


class StackOptions(Settings):
    stack: StackSettings = StackSettings()
