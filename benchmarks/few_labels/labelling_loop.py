"""The loop of suggest, label and train, against labelling rows at random. The corpus's own labels
stand in for the person. It also draws the curves, beside the results.

    python benchmarks/few_labels/labelling_loop.py reports/labelling-loop.csv TABLE...
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from hidec.core.texts import Texts
from hidec.ingest.plain import Row
from hidec.models.trained import TrainedModel
from hidec.predict.suggestions import suggested
from hidec.render import charts
from hidec.train.fit import Training
from trials import DRAWS, Result, Trials, run

BUDGETS = {"suggested": (100, 200, 400, 600, 800, 1000), "random": (100, 200, 400, 600, 1000, 1500)}
COLOURS = {"suggested": "#1f5bbd", "random": "#8a6d3b"}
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


def plot(results: Path) -> None:
    """Without the common start, which would dwarf the differences."""
    corpora = pd.read_csv(results).query("rows > 0").groupby("corpus")
    with matplotlib.rc_context(charts.STYLE):
        figure = Figure((3 * len(corpora), 3.2), layout="constrained")
        (row,) = figure.subplots(1, len(corpora), squeeze=False)
        for axes, (corpus, own) in zip(row, corpora, strict=True):
            for choice, colour in COLOURS.items():
                curve = (
                    own[own.choice == choice].groupby("rows").micro_f1.agg(["mean", "min", "max"])
                )
                axes.plot(curve["mean"], "o-", color=colour, markersize=3, label=choice)
                axes.fill_between(
                    curve.index, curve["min"], curve["max"], color=colour, alpha=0.2, linewidth=0
                )
            axes.axhline(curve["mean"].iloc[-1], color=colour, linestyle=":", linewidth=1)
            axes.set(title=corpus, xlabel="labelled rows")
        row[0].set_ylabel("Micro-F1 on the test rows")
        row[0].legend(loc="lower right")
        charts.save(figure, results)


if __name__ == "__main__":
    plot(run(measure, sys.argv[1:]))
