"""The executor that params.yaml asks for."""

from hidec.io.files import read_json
from hidec.study.executors import pool, ray_pool
from hidec.study.executors.jobs import Executor
from hidec.study.stages import PLAN


def chosen_executor() -> Executor:
    if read_json(PLAN / "executor.json") == "ray":
        return ray_pool
    return pool
