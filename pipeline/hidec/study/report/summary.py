"""The study for programs: DVC's metrics and learning curves, and a line for each run."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from hidec.core.curve import best_epoch
from hidec.study.plan.rows import HIDEC
from hidec.study.report.benchmark import benchmark_metrics
from hidec.study.report.findings import Findings

CURVE_COLUMNS = ["epoch", "loss", "val_micro_f1", "val_macro_f1"]
SCORES = ("micro_f1", "macro_f1", "exact_match", "weighted_path_f1")


def experiment_model(experiment: Findings) -> dict[str, Any]:
    row, options = experiment.rows["experiment"], experiment.options("experiment")
    return {
        "dataset": experiment["corpus"]["name"],
        "model": options.get("model", row["spec"]["kind"]),
        "encoder": options.get("encoder"),
        "head": options.get("head"),
        "ensemble": options.get("ensemble", 1),
        "seeds": row["seeds"],
    }


def metrics(experiment: Findings) -> dict[str, Any]:
    """The experiment's mean scores over seeds, and which model it is."""
    result = benchmark_metrics(experiment)
    for side in ("val", "test"):
        for score in SCORES:
            result[f"{side}_{score}"] = experiment.mean("experiment", score, side)
        for score in SCORES[:2]:
            if (spread := experiment.spread("experiment", score, side)) is not None:
                result[f"{side}_{score}_sd"] = spread
    if experiment.has(HIDEC):
        gap = experiment.difference("experiment", HIDEC, "micro_f1")
        result |= {"test_gain": gap.value, "test_gain_low": gap.low, "test_gain_high": gap.high}
    return {key: round(value, 4) for key, value in result.items()} | experiment_model(experiment)


def curves(experiment: Findings | None) -> str:
    """As CSV: each epoch's mean over the seeds that reached it."""
    runs = experiment.runs("experiment") if experiment else []
    epochs = pd.DataFrame([epoch for run in runs for epoch in run["curve"]], columns=CURVE_COLUMNS)
    return epochs.groupby("epoch").mean().to_csv(float_format="%.5f", lineterminator="\n")


def runs(parts: Mapping[str, Findings]) -> str:
    """As CSV: a line for each run. A model of several networks has no one best epoch, and
    the SVM has no epochs."""
    lines = [
        {
            "part": name,
            "row": row,
            "seed": run["seed"],
            "epochs": len(run["curve"]) or part.options(row).get("train", {}).get("epochs"),
            "best_epoch": best_epoch(run["curve"]) if run["curve"] else None,
            "parameters": run.get("parameters"),
            "seconds": run.get("seconds"),
            "val_micro_f1": run["val"].get("micro_f1"),
            **{f"test_{score}": run["test"][score] for score in SCORES[:3]},
        }
        for name, part in parts.items()
        for row in part.rows
        for run in part.runs(row)
    ]
    table = pd.DataFrame(lines).astype(
        dict.fromkeys(("epochs", "best_epoch", "parameters"), "Int64")
    )
    return table.round(4).to_csv(index=False, lineterminator="\n")
