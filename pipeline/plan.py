"""Stage: check params.yaml, and write what each later stage needs of it."""

import environment  # noqa: F401

from pathlib import Path

from hidec.core.settings_yaml import read_params
from hidec.io.atomic import new_folder
from hidec.io.files import write_json
from hidec.study.plan.params import Params, make_plans
from hidec.study.runs.outside_links import write_links
from hidec.study.runs.planned import RunsPlan
from hidec.study.stages import PLAN, run_stage


def main() -> None:
    plans = make_plans(Params.parse(read_params(Path("params.yaml"))))
    with new_folder(PLAN) as out:
        for name, plan in plans.items():
            write_json(out / f"{name}.json", plan)
    rows = [RunsPlan.parse(x) for name, x in plans.items() if name.endswith(("/runs", "/table"))]
    write_links(row.spec for plan in rows for row in plan.rows.values())


if __name__ == "__main__":
    run_stage(main)
