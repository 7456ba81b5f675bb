"""A model folder's answers to texts. It imports only what the folder's kind of model needs."""

import os
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hidec.core.devices import check_name
from hidec.core.layout import Layout
from hidec.models import folder
from hidec.models.trained import TrainedModel
from hidec.predict.answers import Answerer, Columns
from hidec.predict.drift import Drift
from hidec.predict.rows import Rows, texts_from


@dataclass(frozen=True)
class Predictor:
    """Answers texts with a trained model. Threads may share one, and it can be pickled.

    The texts may be strings, or else dicts or a pandas or Polars frame with the columns that the
    model was trained on, which are then joined as in training.

    A stack's weights are mapped from their file, so that all processes share one copy. The folder
    may be removed or replaced meanwhile, but its files must not be written over.
    """

    model: TrainedModel

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, device: str = "auto", trust: Collection[str] = ()
    ) -> Self:
        """Read a folder from `hidec train`, `Classifier.save` or the pipeline's train stage.

        device: where a network runs: auto, cpu, cuda, cuda:N or mps.
        trust: the encoders and heads, as `module:Class`, that the folder may import.
        """
        return cls(folder.load(Path(path), check_name(device), trust))

    @property
    def columns(self) -> Layout:
        """The layout of the training table, whose columns are looked for in other tables."""
        return self.model.layout

    def joined(self, texts: Rows, text_columns: Sequence[str] | None = None) -> list[str]:
        """The string that the model reads for each row."""
        return texts_from(texts, self.columns.text, text_columns or ())

    def predict(self, texts: Rows, *, text_columns: Sequence[str] | None = None) -> list[list[str]]:
        """Each text's paths. A blank text has none."""
        return Answerer(self.model).paths(self.joined(texts, text_columns))

    def answer(
        self,
        texts: Rows,
        *,
        precision: float | None = None,
        top_k: int = 1,
        under: str | None = None,
        ids: bool = False,
        by_level: bool = False,
        text_columns: Sequence[str] | None = None,
    ) -> list[dict[str, Any]]:
        """For each text, the columns of `hidec predict`: `predicted`, and the `confidence` in it.
        It warns if the confidence is in doubt, as when the texts are unlike the training rows.

        precision: shorten or withhold answers, so that this share of them holds no wrong node.
        top_k: add the next best paths, up to so many in all.
        under: answer only with this path or those below it.
        ids: add the ids of the taxonomy file.
        by_level: add a column for each level.
        text_columns: read these columns in place of the model's own.
        """
        strings = self.joined(texts, text_columns)
        return by_row(self.answer_columns(strings, precision, top_k, under, ids, by_level))

    def answer_columns(self, texts: Sequence[str], *options: Any) -> Columns:
        """`answer` by column, with its options in their order."""
        job = self.job(*options)
        columns = job.answer(texts)
        for warning in job.warnings:
            warnings.warn(warning, stacklevel=3)
        return columns

    def job(self, *options: Any, **named: Any) -> "Job":
        """It takes the options of `answer`."""
        return Job(Answerer(self.model, *options, **named))


class Job:
    """Answers one call, request or file, perhaps in parts, and keeps count of the whole."""

    def __init__(self, answerer: Answerer) -> None:
        self.answerer, self.drift = answerer, Drift(answerer.model)
        self.reviews = Counter[str]()
        """How many texts have each value of the column `review`. Without it, that is blank."""
        self.abstentions = 0
        """How many texts got no path, though they were not blank."""

    def answer(self, texts: Sequence[str]) -> Columns:
        columns = self.answerer.columns(texts, self.drift.add)
        answers = zip(texts, columns["predicted"], strict=True)
        self.abstentions += sum(not paths and bool(text.strip()) for text, paths in answers)
        self.reviews.update(columns.get("review", [""] * len(texts)))
        return columns

    @property
    def warnings(self) -> list[str]:
        return [warning for warning in (self.answerer.warning, self.drift.warning) if warning]


def by_row(columns: Columns) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
