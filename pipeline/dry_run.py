"""Print the runs that params.yaml asks for, and about how long they will take on this machine.

It is no stage, and writes nothing. Arguments change params.yaml as `dvc exp run -S` would:

    python pipeline/dry_run.py profile=paper 'parts=[multi]'
"""

import environment  # noqa: F401

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hidec.cli.terminal import show, show_table
from hidec.core.errors import counted
from hidec.core.logs import log
from hidec.core.settings import override
from hidec.core.settings_yaml import assignment, read_params
from hidec.core.split import SplitSettings
from hidec.core.threads import cores, limit_threads
from hidec.study.corpora.plan import CorpusPlan
from hidec.study.estimate.corpora import sample_of
from hidec.study.estimate.timing import run_time, tuning_left
from hidec.study.executors import pool
from hidec.study.plan.params import Params, make_plans
from hidec.study.runs import provenance
from hidec.study.runs.planned import RunsPlan
from hidec.study.stages import run_stage


class Line(NamedTuple):
    name: str
    seeds: int
    tuning_runs: float
    one_run: float
    total: float


def main() -> None:
    if {"-h", "--help"} & set(sys.argv):
        print(__doc__)
        return
    params = override(read_params(Path("params.yaml")), dict(map(assignment, sys.argv[1:])))
    plans = make_plans(Params.parse(params))
    threads = max(RunsPlan.parse(plans[f"{part}/runs"]).threads for part in plans["parts"])
    devices = pool.devices(threads)
    limit_threads(min(threads, cores()))
    lines = list(estimate(plans, devices[0]))
    header = "row", "seeds", "tuning runs", "hours a run", "hours in all"
    show_table(header, [(*x[:3], hours(x.one_run), hours(x.total)) for x in lines])
    total, longest = sum(x.total for x in lines), max((x.one_run for x in lines), default=0)
    show()
    runs = counted(sum(x.seeds for x in lines), "run")
    show(f"{runs} and their tuning take {hours(total)} hours.")
    show(
        f"With {len(devices)} at a time on {provenance.hardware()},"
        f" that is about {hours(max(total / len(devices), longest))} hours."
    )


def estimate(plans: dict[str, Any], device: str) -> Iterator[Line]:
    """Work that an earlier part has in common with a later one counts once."""
    seen: set[object] = set()
    for part in plans["parts"]:
        corpus, split = CorpusPlan.parse(plans[f"{part}/corpus"]), plans[f"{part}/split"]
        sample = sample_of(corpus, SplitSettings.parse(split))
        stand_in = "a generated stand-in for " if sample.is_generated else ""
        log.info(f"timing {part} on {stand_in}{corpus.name}")
        for name, row in RunsPlan.parse(plans[f"{part}/runs"]).rows.items():
            spec, tuning = tuning_left(row)
            runs = {repr((corpus.name, split, spec, row.train_share, seed)) for seed in row.seeds}
            search = row.tuning and row.tuning.file
            seeds, tuning = len(runs - seen), 0 if search in seen else tuning
            seen |= {*runs, search}
            if seeds or tuning:
                one = run_time(spec, sample, row.train_share, device)
                total = seeds * sum(one) + tuning * one.training
                yield Line(f"{part}/{name}", seeds, tuning, sum(one), total)


def hours(seconds: float) -> str:
    """Round to two significant digits, as the estimate is no more exact than that."""
    return f"{max(float(f'{seconds / 3600:.2g}'), 0.0001):,g}"


if __name__ == "__main__":
    run_stage(main)
