"""Spreads jobs over a Ray cluster.

A job works in a temporary copy of its files. Whenever it reports progress, what it has written goes
back to the project. So if its worker or node is lost, Ray's next attempt resumes on any node.
"""

import contextlib
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hidec.core import devices
from hidec.core.errors import DeviceError, OutOfMemory, TrainingError, counted, listing
from hidec.core.logs import log, verbose
from hidec.core.settings import check_choice
from hidec.core.threads import limit_threads
from hidec.io.atomic import temporary_folder
from hidec.study.executors.gpu_sharing import GpuShare, free_memory, run_sharing
from hidec.study.executors.jobs import Job, Result, follow, throttled
from hidec.study.executors.mirror import Mirror, ProjectServer
from hidec.study.executors.ray_cluster import RETRIES, Node, connected, live_nodes, node_name
from hidec.train.identity import library_versions


def device_kind() -> str:
    name = os.environ.get(devices.VARIABLE) or "auto"
    check_choice(f"{devices.VARIABLE} for Ray", name, ("auto", "cpu", "cuda"))
    has_gpus = any(node.gpus for node in live_nodes())
    if name == "cuda" and not has_gpus:
        raise DeviceError("the device is cuda, but no node of the Ray cluster has a GPU")
    return "cuda" if has_gpus and name != "cpu" else "cpu"


def run_all(jobs: Mapping[str, Job[Result]], threads: int) -> dict[str, Result]:
    if not jobs:
        return {}
    if device_kind() == "cpu":
        most, nodes = with_cores(live_nodes(), threads)
        _announce(nodes)
        return _run_with({"num_cpus": most}, jobs, threads, None)
    _announce(nodes := [node for node in live_nodes() if node.gpus])

    def run(share: GpuShare) -> dict[str, Result]:
        part = math.floor(10_000 / share.jobs) / 10_000  # Ray counts in ten-thousandths
        return _run_with({"num_gpus": part, "num_cpus": 0}, jobs, 1, share)

    gpus, each = sum(x.gpus for x in nodes), min(x.cores // x.gpus for x in nodes)
    return run_sharing(run, len(jobs), gpus, _least_free_memory(nodes), each)


def with_cores(nodes: list[Node], threads: int) -> tuple[int, list[Node]]:
    """How many cores each job asks Ray for, and the nodes that have so many."""
    if not (most := min(threads, max(node.cores for node in nodes))):
        raise TrainingError(f"no node of the Ray cluster has a core to offer: {listing(nodes)}")
    return most, [node for node in nodes if node.cores >= most]


def _announce(nodes: list[Node]) -> None:
    log.info(f"using {counted(len(nodes), 'Ray node')}: {listing(nodes, len(nodes))}")


def _least_free_memory(nodes: list[Node]) -> int:
    """The least that is free on a GPU, of one that is tried on each node."""
    ray = connected()
    task = ray.remote(num_cpus=0, num_gpus=1)(_free_memory)
    on = [task.options(label_selector={"ray.io/node-id": node.id}) for node in nodes]
    return min(ray.get([there.remote() for there in on]))


def _free_memory() -> int:
    """0 on a node without a usable GPU. `check_node` reports that once a job comes to it."""
    return free_memory("cuda:0") if devices.usable_gpus() else 0


def _run_with(
    resources: Mapping[str, float],
    jobs: Mapping[str, Job[Result]],
    threads: int,
    share: GpuShare | None,
) -> dict[str, Result]:
    ray = connected()
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    project = ray.remote(num_cpus=0, label_selector=here)(ProjectServer).remote(Path.cwd())
    task = ray.remote(max_retries=RETRIES, **resources)(_run)
    common = project, share, threads, library_versions()
    started = {name: task.remote(name, job, *common) for name, job in jobs.items()}
    futures = {reference.future(): name for name, reference in started.items()}
    errors = ray.exceptions
    deaths = errors.WorkerCrashedError, errors.NodeDiedError, errors.OutOfMemoryError
    try:
        follow(futures, lambda: ray.get(project.new_progress.remote()), deaths)
    except OutOfMemory:  # they will be started again
        for reference in started.values():
            ray.cancel(reference, force=True)
        ray.wait(list(started.values()), num_returns=len(started))
        raise
    return {name: future.result() for future, name in futures.items()}


def _run(
    name: str,
    job: Job[Result],
    project: Any,
    share: GpuShare | None,
    threads: int,
    versions: dict[str, str],
) -> Result:
    """Run a job in a worker, on a GPU if it has a share of one."""
    import ray

    def ask(method: str, *arguments: Any) -> Any:
        # While a job waits in `ray.get`, Ray gives its cores to another.
        return getattr(project, method).remote(*arguments).future().result()

    def report(done: float, note: str) -> None:
        mirror.send_changes()
        where = f"on {node}" if done == 1 else ""
        ask("report", (name, done, ", ".join(filter(None, [note, where]))))

    own = ray.get_runtime_context().get_node_id()
    (node,) = (node_name(x) for x in ray.nodes() if x["NodeID"] == own)
    check_node(node, "cuda" if share else "cpu", versions)
    limit_threads(threads)
    if share:
        share.claim("cuda:0")
    with temporary_folder("job") as root, contextlib.chdir(root), verbose():
        mirror = Mirror(ask, root, job.reads, job.writes)
        result = job("cuda:0" if share else "cpu", throttled(report))
        mirror.send_changes()
    return result


def check_node(node: str, kind: str, versions: dict[str, str]) -> None:
    """A run's key covers the versions and the kind of device, so every node must have the same."""
    own = library_versions()
    for library, version in versions.items():
        if own.get(library) != version:
            raise TrainingError(
                f"{node} has {library} {own.get(library)}, but the pipeline has {version};"
                " give every node the same packages"
            )
    if kind == "cuda" and not devices.usable_gpus():
        raise TrainingError(
            f"torch cannot use the GPU of {node}; check its driver and its build of torch,"
            f" or set {devices.VARIABLE}=cpu"
        )
