"""Remove from data/store/ the runs that the current plan does not use.

It is no stage. The store only saves training a run again: the models of committed runs and of DVC's
experiments are also in DVC's cache, which `dvc gc` clears.

    python pipeline/prune.py
"""

import environment  # noqa: F401

import sys

from hidec.core.errors import DataError, counted
from hidec.core.logs import log
from hidec.study.executors.choice import chosen_executor
from hidec.study.runs.planned import tuned_plan
from hidec.study.runs.store import RunStore
from hidec.study.stages import DATA, STORE, Part, run_stage


def main() -> None:
    if sys.argv[1:]:
        print(__doc__)
        return
    if not (parts := [Part(x.parent.name) for x in DATA.glob("tune/*/runs.json")]):
        raise DataError("there is no plan to keep runs for; run `dvc repro tune` first")
    device = chosen_executor().device_kind()
    used = {key for part in parts for _, key in tuned_plan(part).keys(part, device)}
    runs, size = RunStore(STORE).prune(keep=used)
    log.info(f"removed {counted(runs, 'run')} from {STORE}, with {size / 1e6:,.0f} MB")


if __name__ == "__main__":
    run_stage(main)
