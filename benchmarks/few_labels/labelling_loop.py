"""The loop of suggest, label and train, against labelling rows at random. The corpus's own labels
stand in for the person.

    python benchmarks/few_labels/labelling_loop.py reports/labelling-loop.csv TABLE...
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

from hidec.core.texts import Texts
from hidec.ingest.rows import Row
from hidec.models.trained import TrainedModel
from hidec.predict.suggestions import suggested
from hidec.train.fit import Training
from trials import DRAWS, Result, Trials, run

BUDGETS = {"suggested": (100, 200, 400, 600, 800, 1000), "random": (100, 200, 400, 600, 1000, 1500)}
POOL = 5_000
"""Each draw has its own sample of so many rows, from which both choose."""


def measure(whole: Trials) -> Iterator[Result]:
    for draw in DRAWS:
        trials, training = (
            replace(whole, pool=whole.shuffled(draw)[:POOL]),
            Training("semantic", draw),
        )
        start = trials.fit(training, [], with_unlabelled=True)
        for choice, budgets in BUDGETS.items():
            model, rows, rest = start, list[Row](), trials.pool
            for budget in (0, *budgets):
                if count := budget - len(rows):
                    taken = (
                        _suggested(model, rest, count) if choice == "suggested" else range(count)
                    )
                    rows += [rest[n] for n in taken]
                    rest = [row for n, row in enumerate(rest) if n not in taken]
                    model = trials.fit(training, rows, with_unlabelled=True)
                paths = len({path for row in rows for path in row.paths})
                about = {"choice": choice, "draw": draw, "rows": budget, "paths": paths}
                yield about | trials.scores(model)


def _suggested(model: TrainedModel, rows: list[Row], count: int) -> list[int]:
    return suggested(model, Texts.of(row.text for row in rows), count, seed=1).tolist()


if __name__ == "__main__":
    run(measure, sys.argv[1:])
