"""The columns that a user gets for each text."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hidec.core.decoding import Prediction, Scores
from hidec.core.errors import DataError, SettingsError, counted, listing
from hidec.core.taxonomy import ROOT, SEPARATOR, NodeSets, rows_of
from hidec.core.texts import Texts
from hidec.evaluation.calibration import FEWEST_ROWS, PrecisionTarget, is_right
from hidec.io.cells import PATH_JOINER
from hidec.models.trained import TrainedModel

MIN_PROBABILITY = 1e-5
"""A decoder is not asked for alternatives below a node that is less probable."""
MOST_ANSWERS = 100
SHORTENED, ABSTAINED, UNVERIFIED, NO_TEXT = "shortened", "abstained", "unverified", "no text"
UNFAMILIAR = "unfamiliar"
UNCALIBRATED = "this model was trained without labelled rows, so it has no calibration"
Columns = dict[str, list[Any]]
Observer = Callable[[Prediction, Texts], None]


@dataclass(frozen=True)
class Answerer:
    """`Predictor.answer` explains the fields."""

    model: TrainedModel
    precision: float | None = None
    top_k: int = 1
    under: str | None = None
    ids: bool = False
    by_level: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.top_k <= MOST_ANSWERS:
            raise SettingsError(f"top-k must be from 1 to {MOST_ANSWERS}, not {self.top_k}")
        if self.precision is not None and not 0 < self.precision < 1:
            raise SettingsError(f"the precision is a share such as 0.95, not {self.precision:g}")
        if self.precision and self._has_no_rows:
            raise DataError(f"{UNCALIBRATED}, which a precision needs; label some, and train again")
        if self.precision and not self.model.calibration:
            raise DataError(
                "this model has no calibration, which a precision needs; train it again"
            )

    @property
    def _has_no_rows(self) -> bool:
        return self.model.provenance.get("rows") == 0

    @cached_property
    def target(self) -> PrecisionTarget | None:
        calibration = self.model.calibration
        return calibration.target(self.precision) if calibration and self.precision else None

    @property
    def warning(self) -> str | None:
        if self._has_no_rows:
            if not self.model.gives_confidence:
                return f"{UNCALIBRATED}, and gives no confidence"
            return f"{UNCALIBRATED}, and its confidence may be far too high"
        if not (calibration := self.model.calibration):
            return "this model has no calibration, so its confidence may be off; train it again"
        rows = counted(calibration.rows, "independent held-out row")
        if self.target and self.precision and self.target.bound < self.precision:
            return (
                f"the model has {rows}: too few, or too often wrong, to support a precision of"
                f" {self.precision:g} for new texts; at best they show {self.target.bound:.3f}."
                f" Answers without that support are marked {UNVERIFIED!r}"
            )
        if not self.model.gives_confidence:
            return f"the model has {rows}, and gives no confidence below {calibration.least_rows}"
        if calibration.rows < FEWEST_ROWS:
            return (
                f"the model has {rows}: too few to calibrate its confidence, which may be far off"
            )
        return None

    @cached_property
    def _subtree(self) -> int:
        tree = self.model.taxonomy
        if self.under is None:
            return ROOT
        if node := tree.find(tuple(self.under.split(SEPARATOR))):  # as it is printed
            return node
        steps = tuple(name.strip() for name in self.under.split(SEPARATOR.strip()))
        if node := tree.find(steps):
            return node
        last = max(tree.node_index.get(steps[:n], ROOT) for n in range(len(steps) + 1))
        choices = listing(tree.names(tree.children(last) or [last]), 20)
        raise SettingsError(f"{self.under!r} is not in the model's taxonomy, which has: {choices}")

    @cached_property
    def _blank(self) -> dict[str, Any]:
        """Every column, with what a blank text has there."""
        blank: dict[str, Any] = {"predicted": [], "confidence": 0.0}
        if self.target:
            blank |= {"review": NO_TEXT, "best_guess": []}
        if self.ids:
            blank["predicted_id"] = []
        for level in range(1, self.model.taxonomy.depth + 1) if self.by_level else ():
            blank[f"predicted_level_{level}"] = ""
        for rank in range(2, self.top_k + 1):
            blank |= {f"predicted_{rank}": "", f"confidence_{rank}": 0.0}
        return blank

    def paths(self, texts: Sequence[str]) -> list[list[str]]:
        """Just the column `predicted` of the plainest answer, which needs no calibration."""
        asked, paths = _filled(texts), list[list[str]]([] for _ in texts)
        for rows, scores in self.model.batches(Texts.of(texts[row] for row in asked)):
            found = self.model.taxonomy.paths_of(scores.decode().sets)
            for row, own in zip(rows.tolist(), found, strict=True):
                paths[asked[row]] = own
        return paths

    def columns(self, texts: Sequence[str], observe: Observer | None = None) -> Columns:
        """`observe` sees the calibrated predictions for the texts that are not blank."""
        subtree, asked = self._subtree, _filled(texts)
        found = {name: dict[int, Any]() for name in self._blank}
        filled = Texts.of(texts[row] for row in asked)
        for rows, scores in self.model.batches(filled):
            within = scores.under(subtree) if subtree else scores
            batch = self._batch(within, filled.take(rows), observe)
            places = [asked[row] for row in rows.tolist()]
            for name, values in batch.items():
                found[name].update(zip(places, values, strict=True))
        columns = {
            name: [own[row] if row in own else copy(self._blank[name]) for row in range(len(texts))]
            for name, own in found.items()
        }
        if not self.model.gives_confidence:
            columns |= {x: [None] * len(texts) for x in columns if x.startswith("confidence")}
        return columns

    def _batch(self, scores: Scores, texts: Texts, observe: Observer | None) -> Columns:
        tree, calibration = self.model.taxonomy, self.model.calibration
        decoded = scores.decode_with_probabilities() if self.target else scores.decode()
        prediction = self.model.calibrated(decoded, texts, marks_duplicates=False)
        if observe:
            observe(prediction, texts)
        columns: dict[str, list[Any]] = {"confidence": prediction.confidence.round(4).tolist()}
        sets = prediction.sets
        if calibration and self.precision:
            sets, is_supported, is_unfamiliar = calibration.kept(tree, prediction, self.precision)
            is_supported = is_supported | self.model.keeps_correction(prediction, texts)
            is_empty, is_whole = sets.sum(axis=1) == 0, is_right(prediction.sets, sets)
            reasons = {UNFAMILIAR: is_unfamiliar, ABSTAINED: is_empty, UNVERIFIED: ~is_supported}
            reasons |= {SHORTENED: ~is_whole}
            columns["review"] = np.select([*reasons.values()], [*reasons], "").tolist()
            columns["best_guess"] = tree.paths_of(prediction.sets)
        columns["predicted"] = tree.paths_of(sets)
        if self.ids:
            ends = rows_of(tree.endings(sets))
            columns["predicted_id"] = [[tree.labels[label].id for label in row] for row in ends]
        if self.by_level:
            columns |= self._levels(sets)
        return columns | (self._alternatives(scores, prediction) if self.top_k > 1 else {})

    def _levels(self, sets: NodeSets) -> dict[str, list[Any]]:
        tree = self.model.taxonomy
        paths = [[tree.paths[node] for node in row] for row in rows_of(sets)]
        return {
            f"predicted_level_{level}": [
                PATH_JOINER.join(dict.fromkeys(path[-1] for path in row if len(path) == level))
                for row in paths
            ]
            for level in range(1, tree.depth + 1)
        }

    def _alternatives(self, scores: Scores, prediction: Prediction) -> dict[str, list[Any]]:
        """Each gets its chance of an exact match, as the answer does. With one path a text, it
        takes the answer's place. With several, it is added to the answer."""
        tree, p = self.model.taxonomy, scores.flat(MIN_PROBABILITY).astype(float)
        given = prediction.sets if self.model.multi_label else tree.deepest(prediction.sets)
        p[tree.label_sets(given).nonzero()] = 0
        confidence = prediction.confidence[:, None]
        if self.model.multi_label:
            p = np.minimum(confidence * p / (1 - p).clip(min=1e-30), 1 - confidence)
        else:
            # They share the chance that the answer is wrong, but keep their odds against it: where
            # the calibration doubts the answer, it has no reason to trust another instead.
            others = p.sum(axis=1, keepdims=True).clip(min=1e-30)
            p *= np.minimum((1 - confidence) / others, confidence / (1 - others).clip(min=1e-30))
        order, p = p, np.minimum(p, confidence)  # a network or a macro weight may pass one over
        columns: dict[str, list[Any]] = {}
        for rank in range(2, self.top_k + 1):
            best = np.arange(len(p)), order.argmax(axis=1)
            paths = np.array(tree.names(tree.node_of_label[best[1]]), object)
            columns[f"predicted_{rank}"] = np.where(order[best] > 0, paths, "").tolist()
            columns[f"confidence_{rank}"] = np.where(order[best] > 0, p[best], 0).round(4).tolist()
            order[best] = 0
        return columns


def _filled(texts: Sequence[str]) -> list[int]:
    return [row for row, text in enumerate(texts) if text.strip()]
