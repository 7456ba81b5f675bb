"""`semantic` without any labelled row, against the nearest label by cosine, on the test rows.

    python benchmarks/few_labels/no_labels.py reports/no-labels.csv TABLE[=TAXONOMY]...

The baseline has the same encoder, and each way to embed a label gets a line of its own.
"""

import sys
from collections.abc import Iterator

import numpy as np

from hidec.core.taxonomy import Floats, NodeSets, Taxonomy
from hidec.evaluation.metrics import all_scores
from hidec.models.sentences.cache import embed
from hidec.models.sentences.encoder import SentenceEncoder
from hidec.models.sentences.hub import find_encoder
from hidec.models.stack.settings import StackSettings
from hidec.models.stack.vectors import unit
from hidec.train.fit import Training
from hidec.train.recipes import recipe_spec
from trials import SCORES, Result, Trials, run


def measure(trials: Trials) -> Iterator[Result]:
    tree, texts = trials.taxonomy, trials.test.texts
    for way, with_unlabelled in (("names", False), ("unlabelled", True)):
        model = trials.fit(Training("semantic", 1), [], with_unlabelled)
        yield {"system": "semantic", "way": way} | _scores(trials, model.predict(texts).sets)

    settings = StackSettings.parse(recipe_spec("semantic", {}).options["stack"])
    encoder = find_encoder(str(settings.encoder), settings.max_tokens)
    vectors = embed(encoder, texts)
    for way, labels in _label_vectors(encoder, tree).items():
        nodes = tree.node_of_label[(vectors @ labels.T).argmax(axis=1)]
        answers = tree.close(np.arange(len(texts)), nodes, len(texts))
        yield {"system": "cosine", "way": way} | _scores(trials, answers)


def _label_vectors(encoder: SentenceEncoder, tree: Taxonomy) -> dict[str, Floats]:
    paths = [tree.paths[node] for node in tree.node_of_label]
    names = embed(encoder, (path[-1] for path in paths))
    ways = {
        "path": embed(encoder, tree.names(tree.node_of_label)),
        "reversed path": embed(encoder, (", ".join(reversed(path)) for path in paths)),
    }
    return {"name": names} | ways | {f"name and {x}": unit(names + ways[x]) for x in ways}


def _scores(trials: Trials, answers: NodeSets) -> Result:
    gold = trials.test.labels
    found = all_scores(trials.taxonomy, gold, answers)
    at_or_below = float(np.mean((gold > answers).sum(axis=1) == 0))
    return {name: found[name] for name in SCORES} | {"at_or_below": at_or_below}


if __name__ == "__main__":
    run(measure, sys.argv[1:])
