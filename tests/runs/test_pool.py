import os
import time
from functools import partial

import pytest
import torch

from hidec.core.errors import DataError, TrainingError
from hidec.runs import pool


def job(action, device, report):
    report(0, "")
    if action == "refuse":
        raise DataError("bad rows")
    if action == "die":
        os._exit(9)
    time.sleep(3600 * (action == "hang"))
    return action, device


@pytest.mark.slow
def test_the_pool_gives_each_job_its_result():
    results = pool.run_all({name: partial(job, name) for name in "abc"}, threads=1)
    assert [(name, action) for name, (action, _) in results.items()] == [(x, x) for x in "abc"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("action", "message"),
    [("refuse", "seed-1: bad rows"), ("die", "seed-1: a worker process died")],
)
def test_the_pool_names_a_failed_job(action, message):
    with pytest.raises(TrainingError, match=message):
        pool.run_all({"seed-1": partial(job, action)}, threads=1)


def test_runs_spread_over_gpus_or_else_cores(monkeypatch):
    monkeypatch.setattr(pool, "cores", lambda: 8)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert (pool.devices(4), pool.devices(16)) == (["cpu", "cpu"], ["cpu"])
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert pool.devices(8) == ["cpu"]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert pool.devices(1) == ["cuda:0", "cuda:1"]


@pytest.mark.slow
def test_a_failure_stops_the_other_jobs(monkeypatch):
    monkeypatch.setattr(pool, "cores", lambda: 2)
    with pytest.raises(TrainingError, match="refuse: bad rows"):
        pool.run_all({name: partial(job, name) for name in ("hang", "refuse", "last")}, threads=1)
