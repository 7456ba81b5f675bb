"""A model folder's answers to texts. It imports only what the folder's kind of model needs."""

import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hidec.core.devices import check_name
from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.io.cells import as_text
from hidec.models import folder
from hidec.models.trained import TrainedModel
from hidec.predict.answers import Answerer


@dataclass(frozen=True)
class Predictor:
    """Answers texts with a trained model. Threads may share one, and it can be pickled.

    A stack's weights are mapped from their file, so that all processes share one copy. The folder
    may be removed or replaced meanwhile, but its files must not be written over.
    """

    model: TrainedModel

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, device: str = "auto") -> Self:
        """Read a folder from `hidec train`, `Classifier.save` or the pipeline's train stage.

        device: where a network runs: auto, cpu, cuda, cuda:N or mps.
        """
        return cls(folder.load(Path(path), check_name(device)))

    @property
    def columns(self) -> Layout:
        """The layout of the training table, whose columns are looked for in other tables."""
        return self.model.layout

    def predict(self, texts: Iterable[str]) -> list[list[str]]:
        """Each text's paths. A blank text has none."""
        return Answerer(self.model).paths(strings_of(texts))

    def answer(
        self,
        texts: Iterable[str],
        *,
        precision: float | None = None,
        top_k: int = 1,
        under: str | None = None,
        ids: bool = False,
        by_level: bool = False,
    ) -> list[dict[str, Any]]:
        """For each text, the columns of `hidec predict`: `predicted`, and the `confidence` in it.

        precision: shorten or withhold answers, so that this share of them holds no wrong node.
        top_k: add the next best paths, up to so many in all.
        under: answer only with this path or those below it.
        ids: add the ids of the taxonomy file.
        by_level: add a column for each level.
        """
        found = self.answer_columns(texts, precision, top_k, under, ids, by_level)
        return [dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)]

    def answer_columns(self, texts: Iterable[str], *options: Any) -> dict[str, list[Any]]:
        """`answer` by column, with its options in their order."""
        answerer = Answerer(self.model, *options)
        if answerer.warning:
            warnings.warn(answerer.warning, stacklevel=3)
        return answerer.columns(strings_of(texts))


def strings_of(values: Iterable[Any]) -> list[str]:
    """A missing value is a blank text."""
    is_column = not isinstance(values, str) and getattr(values, "ndim", 1) == 1
    if isinstance(values, Mapping):
        raise DataError("pass a list of texts, not a dict; for its texts, pass its .values()")
    values = list(values)
    kinds = set(map(type, values))
    if not is_column or any(issubclass(kind, list | tuple | Mapping) for kind in kinds):
        raise DataError("pass a list or a single column of strings")
    return [as_text(x) if isinstance(x, str) else "" if _is_missing(x) else str(x) for x in values]


def _is_missing(value: Any) -> bool:
    """Only a program that has imported pandas can hold its NA."""
    pandas = sys.modules.get("pandas")
    return bool(pandas.isna(value)) if pandas else value is None or value != value
