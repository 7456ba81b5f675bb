"""Spreads jobs over the Ray cluster at RAY_ADDRESS, or over one that is started on this machine.

A job works in a temporary copy of its files. Whenever it reports progress, what it has written goes
back to the project. So if its worker or node is lost, Ray's next attempt resumes on any node.
"""

import contextlib
import functools
import logging
import math
import os
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import hidec
from hidec.core import devices
from hidec.core.errors import (
    DeviceError,
    MissingPackage,
    OutOfMemory,
    SettingsError,
    TrainingError,
    counted,
    listing,
)
from hidec.core.logs import log, verbose
from hidec.core.settings import check_choice
from hidec.core.threads import cores, limit_threads
from hidec.io.atomic import temporary_folder
from hidec.models.checkpoints import SECONDS
from hidec.study.executors.gpu_sharing import Share, free_memory, run_sharing
from hidec.study.executors.jobs import Job, Result, follow, throttled
from hidec.study.executors.mirror import Mirror, Project
from hidec.train.identity import library_versions

RETRIES = 3
"""Of a job whose worker or node is lost, and of one that Ray ends for lack of memory."""


@dataclass(frozen=True)
class Node:
    name: str
    cores: int
    gpus: int
    id: str = ""

    def __str__(self) -> str:
        gpus = f" and {counted(self.gpus, 'GPU')}" if self.gpus else ""
        return f"{self.name} with {counted(self.cores, 'core')}{gpus}"


def device_kind() -> str:
    name = os.environ.get(devices.VARIABLE) or "auto"
    check_choice(f"{devices.VARIABLE} for Ray", name, ("auto", "cpu", "cuda"))
    has_gpus = any(node.gpus for node in _nodes())
    if name == "cuda" and not has_gpus:
        raise DeviceError("the device is cuda, but no node of the Ray cluster has a GPU")
    return "cuda" if has_gpus and name != "cpu" else "cpu"


def run_all(jobs: Mapping[str, Job[Result]], threads: int) -> dict[str, Result]:
    if not jobs:
        return {}
    if device_kind() == "cpu":
        most, nodes = with_cores(_nodes(), threads)
        _announce(nodes)
        return _run_with({"num_cpus": most}, jobs, threads, None)
    _announce(nodes := [node for node in _nodes() if node.gpus])

    def run(share: Share) -> dict[str, Result]:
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
    """Of a GPU on each node."""
    ray = _connected()
    task = ray.remote(num_cpus=0, num_gpus=1)(_free_memory)
    on = [task.options(label_selector={"ray.io/node-id": node.id}) for node in nodes]
    return min(ray.get([there.remote() for there in on]))


def _free_memory() -> int:
    """A node without a usable GPU is named once a job comes to it."""
    return free_memory("cuda:0") if devices.usable_gpus() else 0


def _run_with(
    resources: Mapping[str, float],
    jobs: Mapping[str, Job[Result]],
    threads: int,
    share: Share | None,
) -> dict[str, Result]:
    ray = _connected()
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    project = ray.remote(num_cpus=0, label_selector=here)(Project).remote(Path.cwd())
    task = ray.remote(max_retries=RETRIES, **resources)(_run)
    common = project, share, threads, library_versions()
    started = {name: task.remote(name, job, *common) for name, job in jobs.items()}
    futures = {reference.future(): name for name, reference in started.items()}
    errors = ray.exceptions
    deaths = errors.WorkerCrashedError, errors.NodeDiedError, errors.OutOfMemoryError
    try:
        follow(futures, lambda: ray.get(project.news.remote()), deaths)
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
    share: Share | None,
    threads: int,
    versions: dict[str, str],
) -> Result:
    """With a share, it runs on a GPU."""
    import ray

    def ask(method: str, *arguments: Any) -> Any:
        # While a job waits in `ray.get`, Ray gives its cores to another.
        return getattr(project, method).remote(*arguments).future().result()

    def report(done: float, note: str) -> None:
        mirror.send_changes()
        where = f"on {node}" if done == 1 else ""
        ask("report", (name, done, ", ".join(filter(None, [note, where]))))

    own = ray.get_runtime_context().get_node_id()
    (node,) = (_name(x) for x in ray.nodes() if x["NodeID"] == own)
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


def _nodes() -> list[Node]:
    def count(node: dict[str, Any], resource: str) -> int:
        return int(node["Resources"].get(resource, 0))

    alive = (node for node in _connected().nodes() if node["Alive"])
    return [Node(_name(x), count(x, "CPU"), count(x, "GPU"), x["NodeID"]) for x in alive]


def _name(node: dict[str, Any]) -> str:
    return f"{node['NodeManagerHostname']} ({node['NodeID'][:8]})"


@functools.cache
def _connected() -> Any:
    """The module `ray`. The connection, and a cluster of our own, end with this process."""
    address = os.environ.get("RAY_ADDRESS") or "local"
    os.environ.setdefault("RAY_task_oom_retries", str(RETRIES))  # by default, they never end
    if address == "local":
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on Linux too: use loopback only
    elif address != "auto":
        _check_address(address)
    try:
        import ray
    except ImportError:
        raise MissingPackage(
            "`executor: ray` needs an optional package: pip install 'ray>=2.61'"
        ) from None
    passed_on = {key: os.environ[key] for key in (SECONDS, "HF_HUB_OFFLINE") if key in os.environ}
    options: dict[str, Any] = {
        "runtime_env": {"py_modules": [hidec], "env_vars": passed_on},
        "logging_level": logging.ERROR,
    }
    if address == "local":
        options |= {"num_cpus": cores(), "num_gpus": len(devices.usable_gpus())}
    try:
        with without_api_server():
            ray.init(address, **options)
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise SettingsError(f"cannot use Ray at {address}: {error}") from None
    return ray


def _check_address(address: str) -> None:
    """Ray itself would go on trying for many minutes."""
    host, _, port = address.rpartition(":")
    if "://" in address or not port.isdecimal():
        raise SettingsError(
            f"RAY_ADDRESS is {address}, but must be HOST:PORT, and the pipeline must run on a node"
            " of the cluster; join it with `ray start --address HOST:PORT --num-cpus 0"
            " --num-gpus 0`"
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except OSError as error:
        raise SettingsError(f"no Ray cluster answers at RAY_ADDRESS, {address}: {error}") from None


def without_api_server() -> contextlib.AbstractContextManager[Any]:
    """Even with its dashboard and usage statistics off, a new Ray cluster starts a server that asks
    the metadata addresses of three clouds where it is. Jobs do not need that server."""
    return mock.patch("ray._private.node.Node.start_api_server", create=True)
