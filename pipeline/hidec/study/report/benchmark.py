"""A part's rows beside the scores that were published on its corpus, in the corpus's own metric."""

from collections.abc import Mapping

import numpy as np

from hidec.evaluation.significance import Difference
from hidec.render.table import BLANK, Cell, ReportTable, Score
from hidec.study.report import cells
from hidec.study.report.findings import Findings


def benchmark_tables(parts: Mapping[str, Findings]) -> dict[str, ReportTable]:
    return {
        f"benchmark-{name}": _table(part)
        for name, part in parts.items()
        if "benchmark" in part["corpus"]
    }


def benchmark_metrics(experiment: Findings) -> dict[str, float]:
    """For DVC: the experiment's score with its interval, and the best published score."""
    if not (benchmark := experiment["corpus"].get("benchmark")):
        return {}
    metric = benchmark["metric"]
    score = _with_interval(experiment, "experiment", metric)
    return {
        f"test_{metric}": score.value,
        f"test_{metric}_low": score.low,
        f"test_{metric}_high": score.high,
        f"best_published_{metric}": max(benchmark["published"].values()),
    }


def _table(part: Findings) -> ReportTable:
    corpus, benchmark = part["corpus"], part["corpus"]["benchmark"]
    metric = benchmark["metric"]
    rows: list[list[Cell]] = []
    for row in sorted(part.rows, key=lambda row: -part.mean(row, metric)):
        score = _with_interval(part, row, metric)
        line: list[Cell] = [part.title(row), *cells.measured(part, row)]
        rows.append([*line, cells.score(part, row, metric), Score(score.low), Score(score.high)])
    for title, value in benchmark["published"].items():
        rows.append([title, "quoted", BLANK, Score(value), BLANK, BLANK])
    return ReportTable(
        f"{benchmark['title']}, on {part.corpus}",
        ["Model", "Source", "Seeds", benchmark["metric_title"], "Low", "High"],
        rows,
        f"{corpus['credit']} {cells.SPREAD} Low and High bound a 95% interval over seeds and the"
        f" {corpus['test']:,} test rows. The quoted systems' answers are not at hand, so there is"
        " no paired test against them. A stack, such as the default classifier, learns from the"
        f" {corpus['val']:,} validation rows as well as the {corpus['train']:,} training rows;"
        f" other models only choose their settings on them. {benchmark['note']}",
    )


def _with_interval(part: Findings, row: str, metric: str) -> Difference:
    """A score's interval is that of its difference from 0."""
    replicates = np.array(part.rows[row]["replicates"][metric])
    return Difference.of(part.by_seed(row, metric), [0], replicates)
