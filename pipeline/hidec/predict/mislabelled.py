"""The rows whose labels are most likely wrong, by confident learning (Northcutt et al., 2021)."""

import numpy as np

from hidec.core.corpus import Corpus
from hidec.core.taxonomy import Floats, NodeSets
from hidec.evaluation.calibration import is_right
from hidec.models.trained import TrainedModel


def suspects(model: TrainedModel, corpus: Corpus, predicted: NodeSets) -> dict[int, float]:
    """The rows whose labels differ from the model's prediction, with their margins, largest first.

    The model must not have been trained on these rows, or it would repeat their wrong labels.
    """
    rows = np.flatnonzero(~is_right(corpus.labels, predicted))
    margins = _margins(model, corpus.take(rows))
    return {int(rows[n]): float(margins[n]) for n in np.argsort(-margins, kind="stable")}


def _margins(model: TrainedModel, corpus: Corpus) -> Floats:
    """The normalised margin, for sets of nodes: the probability of the likeliest node that a row
    lacks, minus that of the least likely one that it has."""
    tree, margins = corpus.taxonomy, np.empty(len(corpus))
    known = np.array([tree.node_index[path] for path in model.taxonomy.paths])
    for rows, scores in model.batches(corpus.texts):
        p = np.zeros((len(rows), len(tree)))  # a label that the model lacks keeps probability 0
        p[:, known] = scores.probabilities()
        p, has = p[:, 1:], corpus.labels[rows].toarray()[:, 1:]  # without the root
        margins[rows] = np.where(has, 0, p).max(axis=1) - np.where(has, p, 1).min(axis=1)
    return margins
