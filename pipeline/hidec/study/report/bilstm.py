"""The BiLSTM paper's tables and claims."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import stats

from hidec.core.curve import first_averaged
from hidec.evaluation.significance import LEVEL, Difference
from hidec.render.table import BLANK, Cell, ReportTable, Score, interval
from hidec.study.plan.rows import ROWS
from hidec.study.report import cells
from hidec.study.report.claims import (
    NOT_TESTABLE,
    Claim,
    evidence_of,
    part_not_run,
    unequal_epochs,
    verdict,
)
from hidec.study.report.findings import Findings, published

BASE, EXTENSION = "bilstm", "bilstm-extension"
F1 = "weighted_path_f1"
SCORES = {"weighted_path_precision": "Precision", "exact_match": "Recall", F1: "F1"}
_SIDES = {"val": "validation", "test": "test"}
_METHOD = (
    "Scores are on whole paths, weighted by each path's gold rows, so recall is accuracy."
    f" {cells.SPREAD}"
)


def table2(titles: Findings) -> ReportTable:
    rows = [_measured(titles, BASE, "extra")]
    rows += [_quoted(f"BiLSTM, {x}", scores) for x, scores in _paper()["table2"].items()]
    return ReportTable(
        "The challenge's test file",
        ["Model", "Source", "Seeds", *SCORES.values()],
        rows,
        f"{_METHOD} The measured models are those of Table 3, which learn from"
        f" {titles['corpus']['train']:,} rows of the training file. The paper's could use all.",
    )


def table3(titles: Findings) -> ReportTable:
    rows: list[list[Cell]] = []
    for side, name in _SIDES.items():
        for row in titles.rows_in("table3"):
            gain = cells.gain_interval(titles, row, F1, BASE, "table3") if side == "test" else BLANK
            model, *scored = _measured(titles, row, side)
            rows.append([model, name, *scored, gain, *cells.cost(titles, row)])
    for side, name in _SIDES.items():
        quoted = _paper()["table3"][side]
        for row, scores in quoted.items():
            gain = BLANK if row == BASE else f"{scores[-1] - quoted[BASE][-1]:+.4f}"
            model, *scored = _quoted(ROWS["titles"][row]["title"], scores)
            rows.append([model, name, *scored, gain, BLANK, BLANK])
    return ReportTable(
        "Product titles",
        ["Model", "Rows", "Source", "Seeds", *SCORES.values(), "F1 gain", *cells.COST],
        rows,
        f"{_METHOD} Gain is against the base BiLSTM, with a 95% interval. {cells.STAR}"
        f" Validation rows chose each model's epoch. {_averaging(titles)}"
        f" {' '.join(missing_resources(titles))}".strip(),
    )


def claims(titles: Findings) -> list[Claim]:
    if not titles.has(BASE, EXTENSION):
        return [part_not_run("its Table 3", "titles")]
    gap = titles.adjusted(EXTENSION, BASE, F1)
    measured = "; ".join(
        [f"weighted F1 {evidence_of(gap)}", *unequal_epochs(titles, (BASE, EXTENSION))]
    )
    outcome = verdict([gap]) if has_glove(titles) else NOT_TESTABLE
    evidence = " ".join([f"{measured}.", *missing_resources(titles)])
    extension = Claim("The extension beats the base model", outcome, evidence, "BiLSTM Table 3")
    return [extension, _frequent_paths(titles), _overfitting(titles)]


def has_glove(titles: Findings) -> bool:
    """Pretrained vectors are the extension's main addition."""
    return titles.options(EXTENSION)["text"]["vectors"] not in ("word2vec", "random")


def _paper() -> dict[str, Any]:
    return published()["bilstm"]


def _measured(titles: Findings, row: str, side: str) -> list[Cell]:
    scores = (cells.score(titles, row, key, side) for key in SCORES)
    return [titles.title(row), *cells.measured(titles, row), *scores]


def _quoted(title: str, scores: list[float]) -> list[Cell]:
    return [title, "quoted, Rakuten", BLANK, *map(Score, scores)]


def _averaging(titles: Findings) -> str:
    def starts(row: str) -> str:
        return ", ".join(str(first_averaged(run["curve"]) or "none") for run in titles.runs(row))

    if not titles.has(BASE, EXTENSION):
        return ""
    return f"First averaged epoch, by seed: base {starts(BASE)}; extension {starts(EXTENSION)}."


def missing_resources(titles: Findings) -> Iterator[str]:
    """A sentence for each of WordNet and GloVe that the extension ran without."""
    if not titles.has(EXTENSION):
        return
    text = titles.options(EXTENSION)["text"]
    if text["lemmas"] == "none":
        yield "The extension ran without WordNet, so it lemmatises nothing."
    if not has_glove(titles):
        yield f"The extension's vectors are not GloVe's but {text['vectors']}."


def _frequent_paths(titles: Findings) -> Claim:
    statement = "Frequent paths are found more often than rare ones"
    sizes, accuracy = titles.accuracy_by_path("test")
    if len(sizes) < 4 or not (np.ptp(sizes) and np.ptp(accuracy)):
        return Claim(statement, NOT_TESTABLE, "the paths do not differ enough")
    fit = stats.pearsonr(np.log2(sizes), accuracy)
    low, high = fit.confidence_interval(LEVEL)
    found = Difference(fit.statistic, low, high, fit.pvalue)
    evidence = f"correlation of log size and test accuracy over paths {interval(found)}"
    return Claim(statement, verdict([found]), evidence, "BiLSTM Figure 4")


def _overfitting(titles: Findings) -> Claim:
    paths = titles["paths"]
    rows = np.array([sum(paths[f"{side}_rows"]) for side in ("train", "test")])
    right = np.array([sum(paths[f"{side}_right"]) for side in ("train", "test")]) / rows
    gap = Difference.normal(right[0] - right[1], (right * (1 - right) / rows).sum())
    evidence = f"first seed's accuracy, training over test rows {interval(gap)}"
    return Claim("The base model overfits", verdict([gap]), evidence, "BiLSTM Figure 4")
