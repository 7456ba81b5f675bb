"""Stage: choose each row's settings on the validation rows. It never opens the test rows.

The records in reports/tuning/ are meant to be committed. A row whose record is complete costs
nothing, and one whose record is not goes on from there.
"""

import environment  # noqa: F401

from functools import partial
from pathlib import Path
from typing import Any

from hidec.core.errors import listing
from hidec.core.logs import log
from hidec.core.progress import Report
from hidec.io.atomic import new_folder
from hidec.io.files import read_json, write_json
from hidec.study.executors.choice import chosen_executor
from hidec.study.executors.jobs import Job
from hidec.study.plan.rows import HIDEC
from hidec.study.runs.planned import RowPlan, RunsPlan, TuningPlan
from hidec.study.runs.tuning import TuningRecord, tune
from hidec.study.stages import DATA, PLAN, Part, run_stage
from hidec.train.identity import data_key


def main() -> None:
    parts = map(Part, read_json(PLAN / "parts.json"))
    plans = {part: part.plan("runs", RunsPlan) for part in parts}
    jobs = {
        Path(row.tuning.file).with_suffix("").as_posix(): job_of(part, row, row.tuning)
        for part, plan in plans.items()
        for row in plan.rows.values()
        if row.tuning and record_of(part, row, row.tuning)[0].next_step(row.tuning.settings)
    }
    chosen_executor().run_all(jobs, max(plan.threads for plan in plans.values()))
    with new_folder(DATA / "tune") as out:
        for part, plan in plans.items():
            rows, records = {}, {}
            for name, row in plan.rows.items():
                rows[name], records[name] = tuned(part, name, row)
            has_reference = part.name == "experiment" and HIDEC in rows
            if has_reference and rows[HIDEC].spec == rows["experiment"].spec:
                del rows[HIDEC], records[HIDEC]  # the experiment would be compared with itself
            write_json(out / part.name / "runs.json", RunsPlan(rows=rows).model_dump())
            write_json(out / part.name / "tuning.json", records)
            # The report checks the earlier results of the rows that are not trained against these.
            table = {name: x.as_tuned() for name, x in part.plan("table", RunsPlan).rows.items()}
            write_json(out / part.name / "table.json", RunsPlan(rows=table).model_dump())


def record_of(part: Part, row: RowPlan, plan: TuningPlan) -> tuple[TuningRecord, list[str]]:
    return plan.record(data_key(part.split("train", row.train_share), part.split("val")))


def job_of(part: Part, row: RowPlan, plan: TuningPlan) -> Job[None]:
    return Job(partial(search, part, row, plan), row.files(part), [Path(plan.file)])


def search(part: Part, row: RowPlan, plan: TuningPlan, device: str, report: Report) -> None:
    start = record_of(part, row, plan)[0]
    for record in tune(start, plan.spec, plan.settings, row.task(part), device, report):
        write_json(Path(plan.file), record.model_dump())


def tuned(part: Part, name: str, row: RowPlan) -> tuple[RowPlan, dict[str, Any] | None]:
    """The row with its chosen settings, and what the report says of how they were chosen."""
    if not (plan := row.tuning):
        return row, None
    record, changes = record_of(part, row, plan)
    spec = plan.applied(record, row.spec)
    if changes:
        log.warning(
            f"note: {part.name}/{name} keeps settings that were tuned before {listing(changes)}"
            f" changed; to tune it again, delete {plan.file}"
        )
    return row.model_copy(update={"spec": spec, "tuning": None}), {
        "file": plan.file,
        "trials": len(record.trials),
        "pruned": sum(trial.score is None for trial in record.trials),
        "choice": {key: spec.flat[key] for key in record.choice},
        "set_by_hand": [key for key, value in record.choice.items() if spec.flat[key] != value],
        "changed_since": changes,
    }


if __name__ == "__main__":
    run_stage(main)
