"""Base scorers: simple models, each of which scores every label in its own way. A new one is a
file and a line in BASE_SCORERS."""

from hidec.models.stack.scorers.base import BaseScorer
from hidec.models.stack.scorers.embeddings import Centroid, LabelEmbedding, NearestRows
from hidec.models.stack.scorers.keywords import KeywordRules, LabelNameMatch
from hidec.models.stack.scorers.svms import SVM, PositionWeightedSVM, SupervisedTermWeights

BASE_SCORERS: dict[str, type[BaseScorer]] = {
    "svm": SVM,
    "position-weighted-svm": PositionWeightedSVM,
    "supervised-term-weights": SupervisedTermWeights,
    "keyword-rules": KeywordRules,
    "label-name-match": LabelNameMatch,
    "label-embedding": LabelEmbedding,
    "centroid": Centroid,
    "nearest-rows": NearestRows,
}
