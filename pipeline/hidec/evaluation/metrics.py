"""Scores of predicted label sets. Ancestors count, and a label with several paths counts once."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hidec.core.taxonomy import Floats, Ints, NodeSets, Taxonomy, incidence, rows_of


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
    return f1_of_counts(*Outcomes.of(taxonomy, gold, predicted).counts())


def f1_of_counts(doubled_hits: Floats, totals: Floats) -> dict[str, float]:
    """The paper's two scores. Macro-F1 is the mean over all labels of the taxonomy."""
    micro, macro = micro_macro(doubled_hits, totals)
    return {"micro_f1": float(micro), "macro_f1": float(macro)}


def all_scores(taxonomy: Taxonomy, gold: NodeSets, predicted: NodeSets) -> dict[str, float]:
    outcomes = Outcomes.of(taxonomy, gold, predicted)
    hits, totals = outcomes.counts()
    scores = f1_of_counts(hits, totals)
    scores["macro_f1_present"] = float(f1(hits, totals)[outcomes.gold.sum(axis=0) > 0].mean())
    by_path = PathClasses(outcomes).scores(np.ones((1, gold.shape[0])))
    scores |= {name: float(values[0]) for name, values in by_path.items()}
    levels = taxonomy.level[taxonomy.node_of_label]
    for level in range(1, taxonomy.depth + 1):
        at_level = f1_of_counts(hits[levels == level], totals[levels == level])
        scores |= {f"level{level}_{name}": value for name, value in at_level.items()}
    return scores


def hierarchical_f1(gold: csr_array, predicted: csr_array) -> float:
    """The mean of each document's own F1, ancestors included. Pooled, it would be Micro-F1."""
    hits = gold.multiply(predicted).sum(axis=1)
    return float(f1(2.0 * hits, gold.sum(axis=1) + predicted.sum(axis=1)).mean())


def path_constrained_f1(taxonomy: Taxonomy, gold: csr_array, chosen: csr_array) -> dict[str, float]:
    """Of labels that were chosen one by one: one counts only if all its ancestors were chosen."""
    ancestry = taxonomy.label_ancestry.astype(np.int32)
    kept = csr_array((chosen.astype(np.int32) @ ancestry.T).multiply(chosen))
    kept.data = kept.data == ancestry.sum(axis=1)[kept.indices]
    scores = f1_of_counts(*Outcomes(gold, kept).counts())
    return {f"constrained_{name}": value for name, value in scores.items()}


def answer_classes(*sides: csr_array) -> list[Ints]:
    """For each side, its documents' classes: one number for each distinct set of labels."""
    classes: dict[tuple[int, ...], int] = {}
    return [
        np.array([classes.setdefault(tuple(row), len(classes)) for row in rows_of(side)], np.int64)
        for side in sides
    ]


class PathClasses:
    """The Rakuten challenge's scores: each answer is a class, weighted by its gold rows."""

    def __init__(self, outcomes: Outcomes) -> None:
        gold, predicted = answer_classes(outcomes.gold, outcomes.predicted)
        rows, shape = np.arange(len(gold)), (len(gold), max(gold.max(), predicted.max()) + 1)
        self.gold, self.predicted = (incidence(rows, side, shape) for side in (gold, predicted))
        self.hits = self.gold.multiply(self.predicted)

    def scores(self, weights: Floats) -> dict[str, Floats]:
        """For each row of `weights`, which says how often each document counts."""
        support, answers, hits = (weights @ x for x in (self.gold, self.predicted, self.hits))
        shares = support / support.sum(axis=1, keepdims=True)
        return {
            "exact_match": hits.sum(axis=1) / support.sum(axis=1),  # also the weighted recall
            "weighted_path_precision": (shares * hits / np.maximum(answers, 1)).sum(axis=1),
            "weighted_path_f1": (shares * f1(2 * hits, support + answers)).sum(axis=1),
        }
