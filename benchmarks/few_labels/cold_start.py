"""`semantic` and `auto` with a few and with all training rows for each path, on the test rows.

python benchmarks/few_labels/cold_start.py reports/cold-start.csv TABLE...
"""

import sys
from collections.abc import Iterator

from hidec.ingest.rows import Row
from hidec.train.fit import Training
from trials import DRAWS, Result, Trials, run

SIZES = (1, 3, 10)


def measure(trials: Trials) -> Iterator[Result]:
    cases: list[tuple[str, str, int, list[Row]]] = []
    for recipe in ("semantic", "auto"):
        cases += [(recipe, str(n), x, trials.for_each_path(n, x)) for n in SIZES for x in DRAWS]
        cases += [(recipe, "all", 1, trials.pool)]
    for recipe, size, draw, rows in cases:
        about = {"recipe": recipe, "size": size, "draw": draw, "rows": len(rows)}
        yield about | trials.scores(trials.fit(Training(recipe, draw), rows))


if __name__ == "__main__":
    run(measure, sys.argv[1:])
