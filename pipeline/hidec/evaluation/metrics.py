"""Scores of predicted label sets. Ancestors count, and a label with several paths counts once."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hidec.taxonomy import Floats, NodeSets, Taxonomy, rows_of


class Outcomes:
    """Documents by labels: which are gold, which are predicted, and which are both."""

    def __init__(self, gold: csr_array, predicted: csr_array) -> None:
        self.gold, self.predicted, self.hits = gold, predicted, gold.multiply(predicted)

    @classmethod
    def of(cls, taxonomy: Taxonomy, gold: NodeSets, predicted: NodeSets) -> Self:
        return cls(taxonomy.label_sets(gold), taxonomy.label_sets(predicted))

    def counts(self) -> tuple[Floats, Floats]:
        """For each label, the two sides of F1: 2 TP, and 2 TP + FP + FN."""
        return 2.0 * self.hits.sum(axis=0), 1.0 * self.gold.sum(axis=0) + self.predicted.sum(axis=0)


def f1(doubled_hits: Floats, totals: Floats) -> Floats:
    """An undefined F1 counts 0."""
    return doubled_hits / np.maximum(totals, 1)


def micro_macro(doubled_hits: Floats, totals: Floats) -> tuple[Floats, Floats]:
    """From counts whose last axis is the labels."""
    return f1(doubled_hits.sum(axis=-1), totals.sum(axis=-1)), f1(doubled_hits, totals).mean(-1)


def f1_scores(taxonomy: Taxonomy, gold: NodeSets, predicted: NodeSets) -> dict[str, float]:
    """The paper's two scores. Macro-F1 is the mean over all labels of the taxonomy."""
    micro, macro = micro_macro(*Outcomes.of(taxonomy, gold, predicted).counts())
    return {"micro_f1": float(micro), "macro_f1": float(macro)}


def all_scores(taxonomy: Taxonomy, gold: NodeSets, predicted: NodeSets) -> dict[str, float]:
    outcomes = Outcomes.of(taxonomy, gold, predicted)
    hits, totals = outcomes.counts()
    scores = f1_scores(taxonomy, gold, predicted)
    scores["macro_f1_present"] = float(f1(hits, totals)[outcomes.gold.sum(axis=0) > 0].mean())
    scores |= _whole_answer_scores(outcomes)
    levels = taxonomy.level[taxonomy.node_of_label]
    for level in range(1, taxonomy.depth + 1):
        micro, macro = micro_macro(hits[levels == level], totals[levels == level])
        scores |= {f"level{level}_micro_f1": float(micro), f"level{level}_macro_f1": float(macro)}
    return scores


def _whole_answer_scores(outcomes: Outcomes) -> dict[str, float]:
    """Each distinct set of paths is one class, weighted by its gold documents."""
    classes: dict[tuple[int, ...], int] = {}
    gold, predicted = (
        np.array([classes.setdefault(tuple(row), len(classes)) for row in rows_of(side)])
        for side in (outcomes.gold, outcomes.predicted)
    )
    support, answers, hits = (
        np.bincount(side, minlength=len(classes)).astype(float)
        for side in (gold, predicted, gold[gold == predicted])
    )
    return {
        "exact_match": float(hits.sum() / len(gold)),
        "weighted_path_f1": float(np.average(f1(2 * hits, support + answers), weights=support)),
    }
