"""Rows whose seeds are trained in several pieces of a study. Their runs wait in the findings, out
of the report, until every seed is there."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hidec.core.errors import listing
from hidec.core.logs import log
from hidec.evaluation.significance import DIGITS, over_seeds

Row = dict[str, Any]


def gather_seeds(found: Mapping[str, Any], earlier: Mapping[str, Any]) -> dict[str, Any]:
    """Join a piece's waiting runs with the `earlier` ones on the same data. A row that then has all
    its seeds moves from `waiting` to `rows`."""
    rows = dict(found["rows"])
    waiting = {name: row for name, row in earlier["waiting"].items() if name not in rows}
    for name, row in found["waiting"].items():
        if _is_reported(row, earlier["rows"].get(name)):
            continue
        before = waiting.pop(name, row)
        if _settings(before) != _settings(row):
            log.warning(f"note: {name} starts its seeds anew, because its settings have changed")
            before = row
        runs = {run["seed"]: run for run in before["runs"] + row["runs"]}
        seeds = [seed for seed in row["all_seeds"] if seed in runs]
        row = row | {"seeds": seeds, "runs": [runs[seed] for seed in seeds]}
        if missing := [str(seed) for seed in row["all_seeds"] if seed not in runs]:
            log.warning(
                f"note: {name} stays out of the report until these seeds have run: "
                f"{listing(missing)}"
            )
            waiting[name] = row
        else:
            rows[name] = _pooled(name, row)
    return {**found, "rows": rows, "waiting": waiting}


def _is_reported(row: Row, reported: Row | None) -> bool:
    """Whether the report already has these runs, as it does when the last piece is run again."""
    if not reported or reported["seeds"] != row["all_seeds"]:
        return False
    return {run["key"] for run in row["runs"]} <= {run["key"] for run in reported["runs"]}


def _settings(row: Row) -> tuple[Any, ...]:
    """What a row's runs must share: the model and its code, its training rows and the resamples."""
    resamples = len(row["runs"][0]["replicates"]["micro_f1"])
    return row["spec"], row["outside_code"], row["train_share"], resamples


def _pooled(name: str, row: Row) -> Row:
    """The row as it would be if one piece had trained all its seeds."""
    runs = [dict(run) for run in row["runs"]]
    own = [run.pop("replicates") for run in runs]
    by_seed = {score: np.column_stack([x[score] for x in own]) for score in own[0]}
    pooled = {score: x.round(DIGITS).tolist() for score, x in over_seeds(by_seed, name).items()}
    return row | {"all_seeds": None, "runs": runs, "replicates": pooled}
