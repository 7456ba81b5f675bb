"""From a model that has just been fitted to the record that is stored and served."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from hidec import __version__
from hidec.core.corpus import Corpus
from hidec.core.decoding import Prediction, Scores
from hidec.core.taxonomy import Ints, NodeSets
from hidec.evaluation.calibration import Calibration
from hidec.models.base import Model
from hidec.models.task import Task
from hidec.models.trained import TrainedModel
from hidec.train.identity import data_key

CALIBRATION_ROWS = 10_000


def finish(
    model: Model,
    task: Task,
    seed: int,
    withheld: Corpus | None = None,
    provenance: Mapping[str, Any] | None = None,
    least_rows: int = 0,
    **fields: Any,
) -> TrainedModel:
    """Calibrate the model, and record where it came from.

    withheld: rows that the model has not learnt, though it has learnt their near-duplicates.
    provenance: entries to add to those that every model has.
    least_rows: the held-out rows that the model needs before it gives a confidence.
    fields: any other fields of the record.
    """
    data = data_key(task.train, task.val)
    origin = {"recipe": None, "seed": int(seed), "version": __version__, "data": data}
    return TrainedModel(
        model,
        _calibration(model, task, withheld).model_copy(update={"least_rows": least_rows}),
        provenance={**origin, **(provenance or {})},
        curve=model.curve,
        **fields,
    )


def _calibration(model: Model, task: Task, withheld: Corpus | None) -> Calibration:
    rows = model.unseen_rows(task)
    if len(rows) > CALIBRATION_ROWS:
        rows = rows[np.linspace(0, len(rows) - 1, CALIBRATION_ROWS).round().astype(int)]
    calibration = _fitted(model.unseen_batches(task.texts, rows), task.labels[rows])
    if not withheld:
        return calibration
    with_duplicate = _fitted(model.batches(withheld.texts), withheld.labels)
    return calibration.model_copy(update={"with_duplicate": with_duplicate})


def _fitted(scored: Iterable[tuple[Ints, Scores]], gold: NodeSets) -> Calibration:
    parts = [(rows, scores.decode_with_probabilities()) for rows, scores in scored]
    return Calibration.of(Prediction.joined(parts), gold) if parts else Calibration.identity()
