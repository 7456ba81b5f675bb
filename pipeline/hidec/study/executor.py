"""Who runs a stage's jobs. No stage's output depends on it, so DVC is not told of this file."""

from hidec.io.files import read_json
from hidec.study.executors import pool, ray_pool
from hidec.study.executors.jobs import Executor
from hidec.study.layout import PLAN


def chosen_executor() -> Executor:
    if read_json(PLAN / "executor.json") == "ray":
        return ray_pool
    return pool
