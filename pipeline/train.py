"""Stage: train every row of a part with each of its seeds. It never opens the test rows.

Checkpoints and finished models stay in the run store, a folder that DVC does not clear.
"""

import environment  # noqa: F401

import shutil
from functools import partial
from typing import Any

from hidec.core.curve import advice
from hidec.core.errors import TrainingError, listing
from hidec.core.logs import log
from hidec.core.progress import Report
from hidec.io.atomic import PREFIX, new_folder
from hidec.io.files import write_json
from hidec.models import folder
from hidec.models.base import ignore_epoch
from hidec.study import stages
from hidec.study.executors.choice import chosen_executor
from hidec.study.executors.jobs import Job
from hidec.study.runs import provenance
from hidec.study.runs.live import LiveCurve
from hidec.study.runs.planned import Run, fingerprint, tuned_plan
from hidec.study.runs.store import RunStore
from hidec.study.stages import Part, run_part_stage

STORE = RunStore(stages.STORE)


def main(part: Part) -> None:
    plan, executor, project = tuned_plan(part), chosen_executor(), provenance.project()
    keys, jobs = dict[str, str](), {}
    for run, key in plan.keys(part, executor.device_kind()):
        if STORE.has(key):
            log.info(f"{run.name}: trained earlier")
            STORE.drop_checkpoints(key)  # in case it was killed just before it dropped them
        elif key not in keys.values():  # two rows may come to the same settings
            writes = [STORE.root / key, run.path("live")]
            jobs[run.name] = Job(partial(train, run, key, project), run.plan.files(part), writes)
        keys[run.name] = key
    executor.run_all(jobs, plan.threads)
    with new_folder(part.folder("runs")) as out:
        for name, key in keys.items():
            drafts = shutil.ignore_patterns(f"{PREFIX}*")  # which a killed process may have left
            shutil.copytree(
                STORE.model(key), out / name, ignore=drafts, copy_function=shutil.copyfile
            )
        records = {name: {"key": key, **STORE.record(key)} for name, key in keys.items()}
        write_json(out / "provenance.json", {"data": fingerprint(part), "runs": records})
    hints = {name: advice(folder.read_curve(part.folder("runs") / name)) for name in keys}
    for hint in filter(None, set(hints.values())):
        log.warning(f"note: {hint}: {listing((name for name in hints if hints[name] == hint), 3)}")


def train(run: Run, key: str, project: dict[str, Any], device: str, report: Report) -> str:
    spec, task = run.plan.spec, run.task()
    if spec.key(task, run.seed, device) != key:
        raise TrainingError("its code or data changed after the stage began; run the stage again")
    about = {
        "made_with": project | provenance.machine(device),
        "used_gpu": spec.has_network and device != "cpu",
    }
    has_commit = project["commit"] is not None  # DVCLive fails in a repository without
    on_epoch = LiveCurve(run.path("live")).log if has_commit else ignore_epoch
    return STORE.train(spec, task, run.seed, device, report, on_epoch, about)


if __name__ == "__main__":
    run_part_stage(main)
