"""How often `hidec predict` warns of drift: each table's model, on samples of all their test rows.

python benchmarks/few_labels/drift.py reports/drift.csv TABLE...
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from hidec.predict.drift import Drift
from hidec.train.fit import Training
from trials import Result, Trials, run

FILES, ROWS = 20, 100


def measure(others: list[Trials], trials: Trials) -> Iterator[Result]:
    model, rng = trials.fit(Training("auto", 1), trials.pool), np.random.default_rng(0)
    for other in others:
        warnings = 0
        for _ in range(FILES):
            texts, drift = (
                other.test.texts.take(rng.permutation(len(other.test))[:ROWS]),
                Drift(model),
            )
            drift.add(list(texts), model.predict(texts).confidence.tolist())
            warnings += bool(drift.warning)
        yield {"texts": other.name, "files": FILES, "warnings": warnings}


if __name__ == "__main__":
    run(partial(measure, [Trials.of(Path(x), "test") for x in sys.argv[2:]]), sys.argv[1:])
