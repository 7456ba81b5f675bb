"""How far the default model's confidence and `--precision` can be trusted, on known categories and
on those that were left out of its training.

    python benchmarks/trust.py TABLE... > reports/trust.csv

Each table needs a column `split`. A sixth of the top-level labels and an eighth of the leaves are
hidden in turn, three times.
"""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hidec.core.taxonomy import Bools, Steps, with_ancestors
from hidec.core.texts import Texts
from hidec.evaluation.calibration import Reliability
from hidec.evaluation.diagnosis import Diagnosis
from hidec.ingest.names import node_sizes
from hidec.ingest.rows import Row
from hidec.ingest.sources import Tables
from hidec.models.trained import TrainedModel
from hidec.train.fit import Training

DRAWS, PRECISION, SURE = 3, 0.95, 0.8
Figures = Iterator[tuple[str, float]]


def diagnosis(model: TrainedModel, rows: list[Row]) -> Diagnosis:
    """A gold path counts as far as the model's taxonomy has it."""
    tree = model.taxonomy
    prediction = model.predict(Texts.of(row.text for row in rows), with_probabilities=True)
    gold = tree.sets_of_paths(with_ancestors(row.paths) for row in rows)
    return Diagnosis(tree, gold, prediction, model.calibration)


def known_categories(rows: list[Row]) -> Figures:
    found = diagnosis(Training("auto", 1).fit(rows, None), [x for x in rows if x.split == "test"])
    yield from found.scores.items()
    for precision in (0.95, 0.99):
        names = ("answered", "whole", "reached")
        coverage = found.coverage(precision)[1:]
        yield from ((f"{name}_{precision}", x) for name, x in zip(names, coverage, strict=True))


def hidden_nodes(rows: list[Row], draw: int) -> tuple[set[Steps], set[Steps]]:
    """Top-level labels and leaves, neither tiny nor a large part of the corpus."""
    sizes, rng = node_sizes(row.paths for row in rows), np.random.default_rng(draw)

    def some(nodes: list[Steps], share: float) -> set[Steps]:
        return {nodes[n] for n in rng.permutation(len(nodes))[: max(1, round(share * len(nodes)))]}

    usable = sorted(node for node, size in sizes.items() if 10 <= size < len(rows) / 5)
    tops, inner = some([x for x in usable if len(x) == 1], 1 / 6), {x[:-1] for x in sizes}
    return tops, some([x for x in usable if x[1:] and x[:1] not in tops and x not in inner], 1 / 8)


def hidden_categories(rows: list[Row], draw: int) -> Figures:
    tops, leaves = hidden_nodes(rows, draw)
    kinds = [
        {"top" if x[:1] in tops else "leaf" if x in leaves else "known" for x in row.paths}
        for row in rows
    ]
    of_kind = {
        kind: [row for row, own in zip(rows, kinds, strict=True) if own == {kind}]
        for kind in ("known", "top", "leaf")
    }
    model = Training("auto", 1).fit(of_kind["known"], None)
    of_kind["known"] = [row for row in of_kind["known"] if row.split == "test"]
    for kind, own in of_kind.items():
        found = diagnosis(model, own)
        assert found.calibration
        prediction, sets = found.prediction, found.prediction.sets
        kept = found.calibration.kept(found.taxonomy, prediction, PRECISION)
        is_unmarked: Bools = kept.is_supported & ((sets > kept.sets).sum(axis=1) == 0)
        is_wrong = (sets > found.gold).sum(axis=1) > 0
        yield f"{kind}_unmarked", is_unmarked.mean()
        yield f"{kind}_wrong_unmarked", (is_wrong & is_unmarked).mean()
        yield f"{kind}_wrong_sure", (is_wrong & (prediction.confidence >= SURE)).mean()
        if kind == "known":
            yield (
                "known_calibration_error",
                Reliability.of(prediction.confidence, found.right).error,
            )


def figures(table: Path) -> dict[str, Any]:
    rows = Tables([table]).read().rows
    draws = [dict(hidden_categories(rows, draw)) for draw in range(DRAWS)]
    means = {name: np.mean([draw[name] for draw in draws]) for name in draws[0]}
    return dict(known_categories(rows)) | means


if __name__ == "__main__":
    output = csv.writer(sys.stdout, lineterminator="\n")
    output.writerow(["corpus", "figure", "value"])
    for path in map(Path, sys.argv[1:]):
        corpus = path.name.partition(".")[0]
        output.writerows([corpus, name, round(x, 4)] for name, x in figures(path).items())
