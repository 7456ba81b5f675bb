"""The BiLSTM paper's Figures 1 and 4: each path's size, and how often it is found."""

import numpy as np

from hidec.core.corpus import Corpus
from hidec.core.taxonomy import NodeSets, last_nodes


def by_path(answers: dict[str, tuple[Corpus, NodeSets]]) -> dict[str, list[int]]:
    """For each split, the rows of each path and how many of them are exact matches. Only paths
    with a training row are listed, the largest first."""
    counts = {}
    for side, (corpus, decoded) in answers.items():
        gold, nodes = last_nodes(corpus.labels), len(corpus.taxonomy)
        counts[f"{side}_rows"] = np.bincount(gold, minlength=nodes)
        counts[f"{side}_right"] = np.bincount(gold[gold == last_nodes(decoded)], minlength=nodes)
    sizes = counts["train_rows"]
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return {name: values[order].tolist() for name, values in counts.items()}
