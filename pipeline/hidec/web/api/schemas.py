"""The bodies of requests and replies. Their docstrings are what /docs shows."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from hidec.predict.answers import MOST_ANSWERS

LONGEST_PATH, MOST_COLUMNS = 2_000, 100
LONGEST_EXPLAINED = 10_000
"""The most characters of a text to explain, which is scored once for each of its words."""


class Schema(BaseModel):
    model_config = ConfigDict(
        strict=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


class PredictRequest(Schema):
    model_config = ConfigDict(json_schema_extra={"examples": [{"texts": ["Enamel mug"]}]})

    texts: Annotated[list[str], Field(fail_fast=True)] | None = None
    """The texts to classify. A blank one gets no path."""
    records: Annotated[list[dict[str, Any]], Field(fail_fast=True)] | None = None
    """In place of texts, objects with the model's text columns, which are joined as in training.
    Each needs all of those keys, but a value may be null."""
    text_columns: Annotated[list[str], Field(max_length=MOST_COLUMNS)] | None = None
    """Read these keys of the records in place of the model's own."""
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

    @model_validator(mode="after")
    def _has_one_kind_of_rows(self) -> Self:
        if (self.texts is None) == (self.records is None):
            raise ValueError("send either texts or records")
        return self

    @property
    def rows(self) -> list[str] | list[dict[str, Any]]:
        return self.texts or self.records or []


class Answer(Schema):
    """Besides these fields, top_k adds predicted_2 and confidence_2 for the next best path, and so
    on. The option by_level adds predicted_level_1 and so on, each with that level's name."""

    model_config = ConfigDict(extra="allow")

    predicted: list[str]
    """The text's paths, each written as A > B > C."""
    confidence: float | None
    """The probability that the paths are an exact match, or null if too few rows support one."""
    review: str | None = None
    """With a precision: blank, or why a person should look at the answer. That is one of shortened,
    abstained, unfamiliar, unverified and no text."""
    best_guess: list[str] | None = None
    """With a precision: the paths before they were shortened or withheld."""
    predicted_id: list[str] | None = None
    """With ids: the id of the label at which each path ends."""


class PredictReply(Schema):
    answers: list[Answer]
    """One for each text, in order."""
    warning: str | None = None
    """Present only if there is a reason to doubt the confidence or the precision, as when the
    texts are unlike the training rows."""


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
    confidence: float | None
    """The probability that the paths are an exact match, or null if too few rows support one."""
    correction: bool
    """Whether the answer is a stored correction, and not the model's finding. If so, there
    are no steps."""
    steps: list[Step]
    """Each step down the taxonomy, depth first."""


class Health(Schema):
    status: Literal["ok"] = "ok"
    """Always ok, as a server answers only once it has a model."""
    name: str
    """The name of the model's folder."""
    model: str
    """A signature of the model's files, which changes when they are replaced."""
    text_columns: list[str]
    """The keys that a record needs, in the order in which they are joined. If the model was
    trained on strings, there are none, and a record needs the key text."""
    provenance: dict[str, Any]
    """The model's recipe and seed, the version that trained it and a hash of its data."""
    stale: bool
    """Whether the folder now holds other contents, which could not be loaded."""


class Label(Schema):
    id: str
    """As in the taxonomy file, if there was one."""
    name: str
    """As it stands in a path."""
    parents: list[str]
    """The parents' ids. A top-level label has none."""


class TaxonomyReply(Schema):
    labels: list[Label]
    """Every label, once."""
    paths: list[str]
    """Every path, level by level. A label with two parents has two."""
