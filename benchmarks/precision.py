"""What training in 16 bits costs in accuracy: the experiment's seeds in bf16 and in fp32, on the
test rows. A processor without bf16 emulates it, slowly.

    python benchmarks/precision.py > reports/precision.csv

The experiment's tune stage must have run.
"""

import csv
import sys
from dataclasses import replace
from functools import partial
from unittest import mock

from hidec.core.progress import Report
from hidec.evaluation.metrics import f1_scores
from hidec.neural import network
from hidec.study.executors.pool import run_all
from hidec.study.runs.planned import Run, tuned_plan
from hidec.study.stages import Part, run_stage


def main() -> None:
    part, jobs = Part("experiment"), {}
    plan = tuned_plan(part)
    for precision in ("bf16", "fp32"):
        for run in plan.runs(part):
            spec = run.plan.spec.changed({"train.precision": precision})
            changed = replace(run, plan=run.plan.model_copy(update={"spec": spec}))
            jobs[f"{precision} {run.seed}"] = partial(score, changed)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["precision", "seed", "micro_f1", "macro_f1"])
    for job, scores in run_all(jobs, plan.threads).items():
        table.writerow([*job.split(), *(f"{value:.4f}" for value in scores.values())])


def score(run: Run, device: str, report: Report) -> dict[str, float]:
    with mock.patch.object(network, "has_bf16", return_value=True):
        model, test = run.plan.spec.fit(run.task(), run.seed, device, report), run.split("test")
        return f1_scores(test.taxonomy, test.labels, model.predict(test.texts).sets)


if __name__ == "__main__":
    run_stage(main)
