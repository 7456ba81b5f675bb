"""A model's answers beside the gold ones: how good they are, and where they go wrong."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics import roc_auc_score

from hidec.core.decoding import Prediction
from hidec.core.taxonomy import Bools, NodeSets, Taxonomy, rows_of
from hidec.evaluation.calibration import Calibration, Reliability, is_right
from hidec.evaluation.metrics import Outcomes, all_scores, f1, f1_scores

ERROR_KINDS = ("a wrong node for the right one", "a node too few", "a node too many")


class LabelScore(NamedTuple):
    path: str
    gold: int
    predicted: int
    hits: int
    f1: float


class Coverage(NamedTuple):
    """The outcome of asking for a precision. The first two fields are shares of all rows."""

    asked: float
    answered: float
    whole: float
    precision: float
    """The share of the answered rows that hold no wrong node."""


@dataclass(frozen=True)
class Diagnosis:
    taxonomy: Taxonomy
    gold: NodeSets
    prediction: Prediction
    calibration: Calibration | None

    @cached_property
    def right(self) -> Bools:
        return is_right(self.gold, self.prediction.sets)

    @cached_property
    def reliability(self) -> Reliability:
        return Reliability.of(self.prediction.confidence, self.right)

    @cached_property
    def scores(self) -> dict[str, float]:
        """AUROC needs both right and wrong rows."""
        scores = all_scores(self.taxonomy, self.gold, self.prediction.sets)
        scores["calibration_error"] = self.reliability.error
        if 0 < self.right.mean() < 1:
            scores["auroc"] = float(roc_auc_score(self.right, self.prediction.confidence))
        for kind, own in self.by_near_duplicate.items():
            scores |= {f"{kind}_{key}": value for key, value in own.items()}
        return scores

    @cached_property
    def by_near_duplicate(self) -> dict[str, dict[str, float]]:
        """Scores of the rows with a near-duplicate in training, and of those without one."""
        if (has_duplicate := self.prediction.has_duplicate) is None:
            return {}
        kinds = {"no_near_copy": ~has_duplicate, "near_copy": has_duplicate}
        return {kind: self._summary(rows) for kind, rows in kinds.items() if rows.any()}

    def _summary(self, rows: Bools) -> dict[str, float]:
        f1 = f1_scores(self.taxonomy, self.gold[rows], self.prediction.sets[rows])
        return {
            "rows": int(rows.sum()),
            "exact_match": float(self.right[rows].mean()),
            "micro_f1": f1["micro_f1"],
            "confidence": float(self.prediction.confidence[rows].mean()),
        }

    @cached_property
    def labels(self) -> dict[int, list[LabelScore]]:
        """By level, those that are gold or predicted for some row."""
        tree = self.taxonomy
        outcomes = Outcomes.of(tree, self.gold, self.prediction.sets)
        counts = [
            x.sum(axis=0).tolist() for x in (outcomes.gold, outcomes.predicted, outcomes.hits)
        ]
        scores = map(LabelScore, tree.names(tree.node_of_label), *counts, f1(*outcomes.counts()))
        levels: dict[int, list[LabelScore]] = {}
        for level, score in sorted(
            zip(tree.level[tree.node_of_label].tolist(), scores, strict=True)
        ):
            if score.gold or score.predicted:
                levels.setdefault(level, []).append(score)
        return levels

    def _differences(self) -> Iterator[tuple[list[int], list[int]]]:
        """For each wrong row, the nodes that it misses and those that it adds."""
        gold, predicted = self.gold[~self.right], self.prediction.sets[~self.right]
        sides = csr_array(gold > predicted), csr_array(predicted > gold)
        return zip(*map(rows_of, sides), strict=True)

    def first_errors(self) -> Counter[tuple[int, str]]:
        """The wrong rows, by the first level at which they part from the gold, and how."""
        level, errors = self.taxonomy.level, Counter[tuple[int, str]]()
        for missed, added in self._differences():
            lacks, adds = (min(level[nodes], default=np.inf) for nodes in (missed, added))
            errors[int(min(lacks, adds)), ERROR_KINDS[(lacks < adds) + 2 * (adds < lacks)]] += 1
        return errors

    def confusions(self) -> Counter[tuple[int, int]]:
        """How often a gold node is missed and a sibling of it is given."""
        parent = self.taxonomy.parent
        return Counter(
            (gold, given)
            for missed, added in self._differences()
            for gold in missed
            for given in added
            if parent[gold] == parent[given]
        )

    def coverage(self, precision: float) -> Coverage:
        assert self.calibration
        kept, is_supported, _ = self.calibration.kept(self.taxonomy, self.prediction, precision)
        answered, wrong = (is_supported & (x.sum(axis=1) > 0) for x in (kept, kept > self.gold))
        whole = is_supported & is_right(self.prediction.sets, kept)
        reached = 1 - wrong.sum() / answered.sum() if answered.any() else np.nan
        return Coverage(precision, answered.mean(), whole.mean(), reached)
