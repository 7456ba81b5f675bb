"""What is stored and served: a fitted model with all that turns its scores into answers."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from hidec.core.curve import Curve
from hidec.core.decoding import Prediction, Scores
from hidec.core.layout import Layout
from hidec.core.near_duplicates import NearDuplicateIndex
from hidec.core.progress import Report, silent
from hidec.core.taxonomy import Bools, Floats, Ints, Taxonomy
from hidec.core.texts import Texts
from hidec.evaluation.calibration import Calibration
from hidec.models.base import Model
from hidec.models.corrections import Corrections, corrected, looked_up
from hidec.models.label_names import LabelNames, named_labels


class Summary(NamedTuple):
    """What is known of a model without its weights. None stands for what was not recorded."""

    taxonomy: Taxonomy
    rows: int | None
    has_rows: Bools | None
    calibration: Calibration | None = None


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    """It is made once, at the end of training or from a model folder."""

    model: Model
    calibration: Calibration | None = None
    near_duplicates: NearDuplicateIndex | None = None
    """The index of the user's rows that the model learnt from."""
    corrections: Corrections = field(default_factory=dict)
    label_names: LabelNames = field(default_factory=dict)
    layout: Layout = field(default_factory=Layout)
    """How the training table was read."""
    provenance: dict[str, Any] = field(default_factory=dict)
    """The recipe and seed, hidec's version and a hash of the data, as far as they are known."""
    has_rows: Bools | None = None
    """For each label, whether any of the user's rows had it."""
    curve: Curve = field(default_factory=list)

    @property
    def taxonomy(self) -> Taxonomy:
        return self.model.taxonomy

    @property
    def multi_label(self) -> bool:
        return self.model.multi_label

    @property
    def gives_confidence(self) -> bool:
        """If not, its probabilities still rank texts and labels, but users get no number."""
        return not self.calibration or self.calibration.rows >= self.calibration.least_rows

    @property
    def summary(self) -> Summary:
        return Summary(self.taxonomy, self.provenance.get("rows"), self.has_rows, self.calibration)

    def batches(self, texts: Texts) -> Iterator[tuple[Ints, Scores]]:
        """`Model.batches`, but the user's corrections and the labels' own names are looked up."""
        for rows, scores in self.model.batches(texts):
            found = looked_up(own := texts.take(rows), self.corrections)
            if self.label_names:
                named = named_labels(own, self.label_names)
                found = [given or label for given, label in zip(found, named, strict=True)]
            yield rows, corrected(scores, found)

    def predict(
        self, texts: Texts, report: Report = silent, with_probabilities: bool = False
    ) -> Prediction:
        parts, done = [], 0
        for rows, scores in self.batches(texts):
            report(done / len(texts), "")
            decode = scores.decode_with_probabilities if with_probabilities else scores.decode
            parts.append((rows, decode()))
            done += len(rows)
        report(1, "")
        prediction = Prediction.joined(parts) if parts else Prediction.empty(self.taxonomy)
        return self.calibrated(prediction, texts)

    def probabilities(self, texts: Texts) -> Floats:
        """Documents by nodes. They include the corrections, but are not calibrated."""
        result = np.empty((len(texts), len(self.taxonomy)))
        for rows, scores in self.batches(texts):
            result[rows] = scores.probabilities()
        return result

    def calibrated(
        self, prediction: Prediction, texts: Texts, marks_duplicates: bool = True
    ) -> Prediction:
        """Without a calibration, the model's own confidence stands. Unless near-duplicates are to
        be marked, they are looked for only if they have a calibration of their own."""
        if not self.calibration:
            return prediction
        is_needed = marks_duplicates or self.calibration.with_duplicate
        index = self.near_duplicates if is_needed else None
        has_duplicate = index.has_duplicate(texts) if index else None
        confidence = self.calibration.confidence(
            prediction.confidence, has_duplicate, prediction.familiarity
        )
        if self.corrections:
            confidence[self.keeps_correction(prediction, texts)] = 1
        return replace(prediction, confidence=confidence, has_duplicate=has_duplicate)

    def keeps_correction(self, prediction: Prediction, texts: Texts) -> Bools:
        """Which answers are the user's corrections, and not the model's findings."""
        is_listed = np.fromiter(map(bool, looked_up(texts, self.corrections)), bool)
        return is_listed & (prediction.confidence == 1)
