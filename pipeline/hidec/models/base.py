"""The model interface: fit, score, save and load. Prediction is built on scoring."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from hidec.core import batches
from hidec.core.curve import Curve, advice
from hidec.core.decoding import Prediction, Scores
from hidec.core.progress import Report, silent
from hidec.core.settings import Settings
from hidec.core.taxonomy import Floats, Ints, Taxonomy
from hidec.core.texts import Texts
from hidec.models.task import Task

WINDOW = 8192
"""Texts are sorted by length only so many at a time, which bounds the memory."""


def ignore_epoch(curve: Curve, epochs: int) -> None:
    """The `on_epoch` that does nothing."""


@dataclass(frozen=True)
class FitContext:
    """The circumstances of one fit."""

    seed: int
    device: str = "cpu"
    report: Report = silent
    checkpoints: Path | None = None
    """A folder that only this fit, with these settings and data, ever uses."""
    on_epoch: Callable[[Curve, int], None] = ignore_epoch
    """Hears the curve so far and the planned epochs after each validation. It may raise to stop."""
    key: str = ""
    """A hash of the run's settings, seed, data and code."""

    def part(self, index: int, parts: int) -> "FitContext":
        """The context for one member of a composite model. Its epochs are not reported."""

        def report(share: float, note: str) -> None:
            if share < 1:
                self.report((index + share) / parts, f"model {index + 1}/{parts} {note}")

        folder = self.checkpoints / str(index) if self.checkpoints else None
        return FitContext(self.seed, self.device, report, folder, key=self.key)


class Model(ABC):
    Options: ClassVar[type[Settings]]
    """The settings that this kind of model reads."""
    batch_size = 256
    """How many texts are scored at once."""

    def __init__(self, options: Any, taxonomy: Taxonomy, multi_label: bool) -> None:
        self.options, self.taxonomy, self.multi_label = options, taxonomy, multi_label
        self.curve: Curve = []
        """The learning curve of its fit, if it was trained in epochs."""

    @classmethod
    @abstractmethod
    def fit(cls, options: Any, task: Task, fitting: FitContext) -> Self: ...

    @abstractmethod
    def score(self, texts: Texts) -> Scores:
        """Score one batch."""

    @abstractmethod
    def parameter_count(self) -> int: ...

    @abstractmethod
    def save_parts(self, folder: Path) -> None:
        """Write what `load_parts` needs, as JSON and safetensors."""

    @abstractmethod
    def load_parts(self, folder: Path, device: str) -> Self:
        """`device` is torch's name for one, or "auto"."""

    @property
    def learns_from_val(self) -> bool:
        return False

    def unseen_rows(self, task: Task) -> Ints:
        """Right after fitting: the task's independent rows that `score_unseen` can score."""
        return np.intersect1d(task.independent, task.new_val)

    def score_unseen(self, texts: Texts, rows: Ints) -> Scores:
        """Right after fitting: these rows of the task, scored as if it had not learnt from them."""
        return self.score(texts)

    def unseen_batches(self, texts: Texts, chosen: Ints) -> Iterator[tuple[Ints, Scores]]:
        """`score_unseen` for the chosen rows, each batch with its places among them."""
        for rows, part in self._alike(texts.take(chosen)):
            yield rows, self.score_unseen(part, chosen[rows])

    def use_cache(self) -> None:
        """Allow the model to cache work on disk, because the same texts will be scored again."""
        return

    def label_sizes(self) -> Ints | None:
        """For each label, how many training paths end there, if it knows."""
        return None

    def advice(self) -> str | None:
        """What the user might try next."""
        return advice(self.curve)

    def batches(self, texts: Texts) -> Iterator[tuple[Ints, Scores]]:
        """The scores of texts of like length, each batch with the rows that it covers."""
        return ((rows, self.score(part)) for rows, part in self._alike(texts))

    def _alike(self, texts: Texts) -> Iterator[tuple[Ints, Texts]]:
        for window in batches.chunks(np.arange(len(texts)), WINDOW):
            part = texts.take(window)
            for rows in batches.by_length(part.lengths, self.batch_size):
                yield window[rows], part.take(rows)

    def predict(self, texts: Texts) -> Prediction:
        """With the model's own confidence. `TrainedModel.predict` calibrates it."""
        parts = [(rows, scores.decode()) for rows, scores in self.batches(texts)]
        return Prediction.joined(parts) if parts else Prediction.empty(self.taxonomy)

    def probabilities(self, texts: Texts) -> Floats:
        """Documents by nodes: the one result that is dense in the labels."""
        result = np.empty((len(texts), len(self.taxonomy)))
        for rows, scores in self.batches(texts):
            result[rows] = scores.probabilities()
        return result

    def best_children(self, texts: Texts, parents: Ints) -> Ints:
        """Each document's most probable step from a given inner node: a child, or `end`."""
        result = np.empty(len(texts), np.int64)
        for rows, scores in self.batches(texts):
            candidates = self.taxonomy.candidates(parents[rows])
            p = scores.children(np.arange(len(rows)), parents[rows])
            result[rows] = candidates.nodes[candidates.best(p)]
        return result
