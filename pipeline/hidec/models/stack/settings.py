"""The block `stack` of the settings."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from hidec.core.settings import Count, Positive, Settings, check_choice
from hidec.models.stack.scorers import BASE_SCORERS
from hidec.models.stack.scorers.base import BaseScorer


class StackSettings(Settings):
    base_scorers: list[str] | None = None
    """By default, all that are worth their time on so many rows."""
    c: Positive = 1.0
    folds: Annotated[int, Field(ge=2)] = 5
    shortlist: Count = 16
    """Labels that the ranker weighs for a text; more where texts have many."""
    macro_weight: NonNegativeFloat | None = None
    """What a point of Macro-F1 is worth, in points of Micro-F1. Without it, a text's one path is
    the most probable one, and several paths are chosen with a weight of 0.05."""
    leaves_only: bool = False
    """Whether every answer goes down to a leaf."""
    encoder: Annotated[str, Field(min_length=1)] | None = None
    """A sentence encoder in ONNX: a folder, or REPOSITORY[@REVISION] on the Hugging Face hub."""
    max_tokens: Annotated[int, Field(ge=8)] = 256
    """The most tokens of a text that the encoder reads."""

    @field_validator("base_scorers")
    @classmethod
    def _has_an_svm(cls, names: list[str] | None) -> list[str] | None:
        if names is None:
            return None
        for name in names:
            check_choice("base scorer", name, BASE_SCORERS)
        if not any(BASE_SCORERS[name].gives_margins for name in names):
            svms = (name for name, scorer in BASE_SCORERS.items() if scorer.gives_margins)
            raise ValueError(f"needs at least one of {', '.join(svms)}")
        return names

    @model_validator(mode="after")
    def _has_its_encoder(self) -> Self:
        for name in self.base_scorers or []:
            if BASE_SCORERS[name].needs_vectors and not self.encoder:
                raise ValueError(f"the base scorer {name} needs stack.encoder")
        return self

    def scorers(self, rows: int) -> dict[str, type[BaseScorer]]:
        if self.base_scorers is None:
            usable = ((name, x) for name, x in BASE_SCORERS.items() if rows < x.most_rows)
            return {name: x for name, x in usable if self.encoder or not x.needs_vectors}
        return {name: x for name, x in BASE_SCORERS.items() if name in self.base_scorers}


class StackOptions(Settings):
    stack: StackSettings = StackSettings()
