"""Stage: train every row of a part with each of its seeds. It never opens the test rows."""

import environment  # noqa: F401

from functools import partial
from pathlib import Path

from hidec.errors import listing, say
from hidec.files import new_folder, write_json
from hidec.models import folder
from hidec.study import provenance
from hidec.study.layout import Part, run_part_stage
from hidec.study.runs import Run, RunsPlan, fingerprint, load_task
from hidec.training.loop import advice
from hidec.training.pool import run_all
from hidec.training.progress import Report


def main(part: Part) -> None:
    plan = part.plan("runs", RunsPlan)
    with new_folder(part.folder("runs")) as out:
        jobs = {run.name: partial(train, run, out / run.name) for run in plan.runs(part)}
        hints = run_all(jobs, plan.threads)
        made_with = {"versions": provenance.versions(), "hardware": provenance.hardware()}
        write_json(out / "provenance.json", {"data": fingerprint(part), **made_with})
    for hint in filter(None, set(hints.values())):
        say(f"note: {hint}: {listing((name for name in hints if hints[name] == hint), 3)}")


def train(run: Run, out: Path, device: str, report: Report) -> str | None:
    model = run.spec.fit(load_task(run.part), run.seed, device, report)
    folder.save(model, out)
    return advice(model.curve)


if __name__ == "__main__":
    run_part_stage(main)
