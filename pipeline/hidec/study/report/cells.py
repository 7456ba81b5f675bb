"""The cells that the tables of scores have in common."""

import numpy as np

from hidec.render.table import BLANK, Cell, Score, interval
from hidec.study.plan.rows import HIDEC
from hidec.study.report.findings import Findings

SPREAD = "± is the standard deviation over seeds."
STAR = (
    "* marks a gain that stays significant at 5% after Holm's correction for every pair of this"
    " table's rows and each of its scores. The intervals themselves are not widened."
)
COST = ["Million parameters", "Training seconds"]


def measured(part: Findings, row: str) -> list[Cell]:
    """The columns Source and Seeds. The first says if a row cannot be compared like the others."""
    found, is_trained = part.rows[row], part.is_trained(row)
    source = f"{'measured' if is_trained else 'predictions scored'} on {part.corpus}"
    if is_trained and not found["tuning"]:
        source += ", untuned"
    if found.get("changed_since"):
        source += ", with earlier settings"
    return [source, str(len(part.runs(row)))]


def score(part: Findings, row: str, key: str, side: str = "test", mark: str = "") -> Cell:
    if not (part.is_trained(row) or key in part.runs(row)[0][side]):
        return BLANK
    return Score(part.mean(row, key, side), part.spread(row, key, side), mark)


def gain(part: Findings, row: str, key: str, over: str = HIDEC) -> str:
    if row == over or not part.has(over):
        return BLANK
    return f"{part.mean(row, key) - part.mean(over, key):+.4f}"


def gain_interval(
    part: Findings, row: str, key: str, over: str = HIDEC, table: str | None = None
) -> str:
    """With a `table`, a star marks a gain that is significant among that table's comparisons."""
    if row == over or not part.has(over):
        return BLANK
    if not table:
        return interval(part.difference(row, over, key))
    gap = part.adjusted(row, over, key, table=table)
    return f"{interval(gap)} *" if gap.is_significant else interval(gap)


def cost(part: Findings, row: str) -> list[Cell]:
    """The columns `COST`, as means over the row's runs."""
    if not part.is_trained(row):
        return [BLANK, BLANK]
    size, seconds = (np.mean([run[x] for run in part.runs(row)]) for x in ("parameters", "seconds"))
    return [f"{size / 1e6:.2f}", f"{seconds:.0f}{' on a GPU' if part.used_gpu(row) else ''}"]
