"""The bodies of requests and replies. Their docstrings are what /docs shows."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from hidec.predict.answers import MOST_ANSWERS

LONGEST_PATH = 2_000
LONGEST_EXPLAINED = 10_000
"""The most characters of a text to explain, which is scored once for each of its words."""


class Schema(BaseModel):
    model_config = ConfigDict(
        strict=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


class PredictRequest(Schema):
    model_config = ConfigDict(json_schema_extra={"examples": [{"texts": ["Enamel mug"]}]})

    texts: Annotated[list[str], Field(fail_fast=True)]
    """The texts to classify. A blank one gets no path."""
    top_k: Annotated[int, Field(ge=1, le=MOST_ANSWERS)] = 1
    """Add the next best paths, up to so many in all."""
    precision: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Shorten or withhold answers until this share, such as 0.95, has no wrong node."""
    under: Annotated[str, Field(max_length=LONGEST_PATH)] | None = None
    """Answer only with this path or those below it."""
    ids: bool = False
    """Add the ids of the taxonomy file."""
    by_level: bool = False
    """Add a column for each level."""


class Answer(Schema):
    """The options add further columns, as they do for the command."""

    model_config = ConfigDict(extra="allow")

    predicted: list[str]
    """The text's paths, each written as A > B > C."""
    confidence: float
    """The probability that the paths are an exact match."""


class PredictReply(Schema):
    answers: list[Answer]
    """One for each text, in order."""
    warning: str | None = None
    """Present only if there is a reason to doubt the confidence or the precision."""


class ExplainRequest(Schema):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "Enamel mug"}]})

    text: Annotated[str, Field(max_length=LONGEST_EXPLAINED)]
    """The text to explain."""


class Choice(Schema):
    name: str | None
    """The label's name, or null where the path stops."""
    chance: float
    """Its probability, given the level above."""


class Step(Schema):
    parent: list[str]
    """The names on the path that leads to this choice."""
    choice: Choice
    """What the answer takes."""
    runner_up: Choice | None
    """The most probable choice that was not taken."""
    words: list[tuple[str, float]]
    """Each word with how far the choice's log-odds fall without it; the largest first."""


class Explanation(Schema):
    predicted: list[str]
    """The text's paths."""
    confidence: float
    """The probability that the paths are an exact match."""
    steps: list[Step]
    """Each step down the taxonomy, depth first."""


class Health(Schema):
    status: Literal["ok"] = "ok"
    model: str
    """A signature of the model's files, which changes when they are replaced."""
    provenance: dict[str, Any]
    """The model's recipe and seed, the version that trained it and a hash of its data."""
    stale: bool
    """Whether the folder now holds other contents, which could not be loaded."""


class Label(Schema):
    id: str
    name: str
    parents: list[str]
    """The parents' ids. A top-level label has none."""


class TaxonomyReply(Schema):
    labels: list[Label]
    paths: list[str]
    """Every path, level by level. A label with two parents has two."""
