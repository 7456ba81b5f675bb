import os
import socket
import subprocess
import sys
import time
from functools import partial

import pytest
import torch

from hidec.core.errors import DataError, HidecError, OutOfMemory, SettingsError, TrainingError
from hidec.study.executors import pool, ray_pool
from hidec.study.executors.gpu_sharing import run_sharing
from hidec.study.executors.ray_cluster import Node
from hidec.train.identity import library_versions


def job(action, device, report):
    report(0, "")
    if action == "refuse":
        raise DataError("bad rows")
    if action == "fill":
        raise OutOfMemory("full")
    if action == "die":
        os._exit(9)
    if action == "speak and hang":
        print("started", flush=True)
    time.sleep(3600 if action.endswith("hang") else 0)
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


@pytest.mark.slow
def test_a_worker_ends_when_its_stage_is_killed():
    code = """
from functools import partial
from hidec.study.executors import pool
from test_pool import job
pool.run_all({"a": partial(job, "speak and hang")}, threads=1)
"""
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | paths) as stage:
        assert stage.stdout.readline().strip() == b"started"
        stage.kill()
        stage.communicate(timeout=60)  # the pipe stays open while the worker lives


def test_a_ray_job_asks_for_cores_that_a_node_has():
    head, small, large = nodes = [Node("head", 0, 0), Node("small", 2, 1), Node("large", 8, 0)]
    assert ray_pool.with_cores(nodes, 2) == (2, [small, large])
    assert ray_pool.with_cores(nodes, 16) == (8, [large])
    with pytest.raises(TrainingError, match="head with 0 cores"):
        ray_pool.with_cores([head], 1)


@pytest.mark.parametrize(
    ("jobs", "gpus", "gigabytes", "cores", "together"),
    [
        (40, 1, 78, 16, 15),
        (40, 1, 11, 16, 2),
        (40, 1, 3, 16, 1),
        (40, 2, 78, 4, 4),
        (5, 2, 78, 8, 3),
    ],
)
def test_a_gpu_is_shared_as_memory_cores_and_jobs_allow(jobs, gpus, gigabytes, cores, together):
    share = run_sharing(lambda share: share, jobs, gpus, gigabytes * 2**30, cores)
    assert share == (together, gigabytes * 2**30 // together)


@pytest.mark.parametrize("executor", [pool, ray_pool])
def test_jobs_that_outgrow_their_shares_get_larger_ones(executor, monkeypatch):
    def run(places, jobs, threads, share):
        asked.append(len(places) if executor is pool else 2 * round(1 / places["num_gpus"]))
        if share.memory < needed * 2**30:
            raise OutOfMemory("full")
        return jobs

    monkeypatch.setattr(pool, "devices", lambda _: ["cuda:0", "cuda:1"])
    monkeypatch.setattr(pool, "cores", lambda: 16)
    monkeypatch.setattr(pool, "free_memory", lambda _: 30 * 2**30)
    monkeypatch.setattr(pool, "_run_on", run)
    monkeypatch.setattr(ray_pool, "live_nodes", lambda: [Node("head", 0, 0), Node("n", 16, 2)])
    monkeypatch.setattr(ray_pool, "_least_free_memory", lambda _: 30 * 2**30)
    monkeypatch.setattr(ray_pool, "_run_with", run)
    jobs, asked, needed = dict.fromkeys(range(40)), [], 8
    assert executor.run_all(jobs, 1) is jobs
    assert asked == [12, 6]
    needed = 31
    with pytest.raises(OutOfMemory):
        executor.run_all(jobs, 1)


@pytest.mark.slow
def test_a_job_that_lacks_gpu_memory_is_told_from_other_failures():
    with pytest.raises(OutOfMemory, match="seed-1: full"):
        pool.run_all({"seed-1": partial(job, "fill")}, threads=1)


def test_a_ray_node_that_would_learn_something_else_is_refused():
    ray_pool.check_node("n", "cpu", library_versions())
    with pytest.raises(TrainingError, match=r"n has numpy .* the pipeline has 1\.0"):
        ray_pool.check_node("n", "cpu", library_versions() | {"numpy": "1.0"})
    with pytest.raises(TrainingError, match="cannot use the GPU of n"):
        ray_pool.check_node("n", "cuda", library_versions())


def test_an_address_without_a_cluster_is_refused_at_once(monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        for given, message in ((address, "no Ray cluster"), (f"ray://{address}", "run on a node")):
            monkeypatch.setenv("RAY_ADDRESS", given)
            with pytest.raises(SettingsError, match=message):
                ray_pool.device_kind()


def test_ray_obeys_the_choice_of_device(monkeypatch):
    def kind(name, gpus):
        monkeypatch.setenv("HIDEC_DEVICE", name)
        monkeypatch.setattr(ray_pool, "live_nodes", lambda: [Node("n", 1, gpus)])
        return ray_pool.device_kind()

    assert [kind("auto", 0), kind("auto", 1), kind("cpu", 1)] == ["cpu", "cuda", "cpu"]
    for name, message in (("cuda", "no node .* has a GPU"), ("mps", "choose from")):
        with pytest.raises(HidecError, match=message):
            kind(name, 0)
