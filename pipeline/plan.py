"""Stage: check params.yaml, and write what each later stage needs of it."""

import environment  # noqa: F401

from pathlib import Path

from hidec.core.settings_yaml import read_params
from hidec.io.atomic import new_folder
from hidec.io.files import write_json
from hidec.study.plan.params import Params, make_plans
from hidec.study.stages import PLAN, run_stage


def main() -> None:
    plans = make_plans(Params.parse(read_params(Path("params.yaml"))))
    with new_folder(PLAN) as out:
        for name, plan in plans.items():
            write_json(out / f"{name}.json", plan)


if __name__ == "__main__":
    run_stage(main)
