"""The model interface: fit, score, save and load. Prediction is built on scoring."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from hidec.core import batches
from hidec.core.curve import Curve, advice
from hidec.core.decoding import Prediction, Scores
from hidec.core.near_duplicates import NearDuplicateIndex
from hidec.core.progress import Report, silent
from hidec.core.settings import Settings
from hidec.core.taxonomy import Bools, Floats, Ints, NodeSets, Taxonomy
from hidec.core.texts import Texts
from hidec.evaluation.calibration import Calibration
from hidec.models.corrections import Corrections, corrected, looked_up
from hidec.models.task import Task

WINDOW = 8192
"""Texts are sorted by length only so many at a time, which bounds the memory."""
CALIBRATION_ROWS = 10_000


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
        """For one of the models that a model is made of. Its curve is not the whole's."""

        def report(share: float, note: str) -> None:
            if share < 1:
                self.report((index + share) / parts, f"model {index + 1}/{parts} {note}")

        folder = self.checkpoints / str(index) if self.checkpoints else None
        return FitContext(self.seed, self.device, report, folder, key=self.key)


class Model(ABC):
    Options: ClassVar[type[Settings]]
    """Its fields are the keys of a profile that this kind reads."""
    batch_size = 256
    """How many texts are scored at once."""
    has_rows: Bools | None = None
    """Which labels the user's rows had, if that is known."""

    def __init__(self, options: Any, taxonomy: Taxonomy, multi_label: bool) -> None:
        self.options, self.taxonomy, self.multi_label = options, taxonomy, multi_label
        self.curve: Curve = []
        self.calibration: Calibration | None = None
        self.near_duplicates: NearDuplicateIndex | None = None
        """Of the user's rows that it has learnt from."""
        self.corrections: Corrections = {}
        self.provenance: dict[str, Any] = {}
        """Its recipe and seed, hidec's version and a hash of its data, as far as they are known."""
        self.columns: dict[str, Any] = {}
        """Of the user's table that it was trained from."""

    @classmethod
    @abstractmethod
    def fit(cls, options: Any, task: Task, fitting: FitContext) -> Self: ...

    @abstractmethod
    def score(self, texts: Texts) -> Scores:
        """One batch."""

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

    def calibrate(self, task: Task) -> None:
        chosen = self.unseen_rows(task)
        if len(chosen) > CALIBRATION_ROWS:
            chosen = chosen[np.linspace(0, len(chosen) - 1, CALIBRATION_ROWS).round().astype(int)]
        scored = self.unseen_batches(task.texts, chosen)
        parts = [(rows, scores.decode_with_probabilities()) for rows, scores in scored]
        self.calibration = Calibration.of(self._joined(parts), task.labels[chosen])

    def calibrate_copies(self, texts: Texts, labels: NodeSets) -> None:
        """After `calibrate`, from rows that it has not learnt, though it has their near copies."""
        assert self.calibration
        scored = self.batches(texts)
        if parts := [(rows, scores.decode_with_probabilities()) for rows, scores in scored]:
            with_copy = Calibration.of(Prediction.joined(parts), labels)
            self.calibration = self.calibration.model_copy(update={"with_copy": with_copy})

    def calibrated(self, prediction: Prediction, texts: Texts) -> Prediction:
        """A folder of a format before 4 has no calibration."""
        if not self.calibration:
            return prediction
        has_duplicate = self.near_duplicates.has_duplicate(texts) if self.near_duplicates else None
        confidence = self.calibration.confidence(prediction.confidence, has_duplicate)
        if self.corrections:
            confidence[self.keeps_correction(prediction, texts)] = 1
        return replace(prediction, confidence=confidence, has_duplicate=has_duplicate)

    def keeps_correction(self, prediction: Prediction, texts: Texts) -> Bools:
        """Which answers are the user's own."""
        is_listed = np.fromiter(map(bool, looked_up(texts, self.corrections)), bool)
        return is_listed & (prediction.confidence == 1)

    def _joined(self, parts: list[tuple[Ints, Prediction]]) -> Prediction:
        if parts:
            return Prediction.joined(parts)
        return Prediction(self.taxonomy.close([], [], 0), np.empty(0), np.empty(0, np.int64))

    def use_cache(self) -> None:
        """From now on, it may keep work on disk, for texts that will be scored again."""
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

    def corrected_batches(self, texts: Texts) -> Iterator[tuple[Ints, Scores]]:
        """`batches`, with the user's corrections in place of the model's own scores."""
        for rows, scores in self.batches(texts):
            yield rows, corrected(scores, looked_up(texts.take(rows), self.corrections))

    def _alike(self, texts: Texts) -> Iterator[tuple[Ints, Texts]]:
        for window in batches.chunks(np.arange(len(texts)), WINDOW):
            part = texts.take(window)
            for rows in batches.by_length(part.lengths, self.batch_size):
                yield window[rows], part.take(rows)

    def predict(
        self, texts: Texts, report: Report = silent, with_probabilities: bool = False
    ) -> Prediction:
        parts, done = [], 0
        for rows, scores in self.corrected_batches(texts):
            report(done / len(texts), "")
            parts.append(
                (
                    rows,
                    scores.decode_with_probabilities() if with_probabilities else scores.decode(),
                )
            )
            done += len(rows)
        report(1, "")
        return self.calibrated(self._joined(parts), texts)

    def probabilities(self, texts: Texts) -> Floats:
        """Documents by nodes: the one result that is dense in the labels."""
        result = np.empty((len(texts), len(self.taxonomy)))
        for rows, scores in self.corrected_batches(texts):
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
