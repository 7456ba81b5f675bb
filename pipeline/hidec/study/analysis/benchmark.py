"""The metrics that only a corpus's own benchmark asks for."""

from collections.abc import Callable, Sequence

import numpy as np

from hidec.core.corpus import Corpus
from hidec.core.taxonomy import Floats, NodeSets, incidence
from hidec.evaluation.metrics import Outcomes, PathClasses
from hidec.evaluation.significance import document_weights, over_seeds
from hidec.study.stages import Part


def weighted_level_f1(test: Corpus, predicted: NodeSets, weights: Floats) -> Floats:
    """MWPD's metric: the mean over levels of the classes' F1, each weighted by its gold rows. As
    in the challenge's scorer, a class is a name, whatever its parent."""
    tree, by_level = test.taxonomy, []
    for level in range(1, tree.depth + 1):
        nodes = np.flatnonzero(tree.level == level)
        _, classes = np.unique([tree.paths[node][-1] for node in nodes], return_inverse=True)
        names = incidence(nodes, classes, (len(tree), len(nodes)))
        outcomes = Outcomes(test.labels @ names, predicted @ names)
        by_level.append(PathClasses(outcomes).scores(weights)["weighted_path_f1"])
    return np.mean(by_level, axis=0)


METRICS: dict[str, Callable[[Corpus, NodeSets, Floats], Floats]] = {
    "weighted_level_f1": weighted_level_f1
}
"""Each gives a score for each row of the weights, which says how often each document counts."""


def own_metrics(part: Part) -> list[str]:
    """Those that the part's corpus declares, and that the evaluate stage does not measure."""
    benchmark = part.read("clean", "about").get("benchmark", {})
    return [name for name in METRICS if name == benchmark.get("metric")]


def own_scores(metrics: Sequence[str], test: Corpus, predicted: NodeSets) -> dict[str, float]:
    once_each = np.ones((1, len(test)))
    return {name: float(METRICS[name](test, predicted, once_each)[0]) for name in metrics}


def own_replicates(
    metrics: Sequence[str], test: Corpus, runs: Sequence[NodeSets], resamples: int, model: str
) -> dict[str, Floats]:
    """As `significance.replicates`, and on the same resamples."""
    found: dict[str, Floats] = {}
    for name in metrics:
        blocks = [
            np.column_stack([METRICS[name](test, predicted, weights) for predicted in runs])
            for weights in document_weights(len(test), resamples)
        ]
        found |= over_seeds({name: np.vstack(blocks)}, model)
    return found
