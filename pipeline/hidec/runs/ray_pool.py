"""Spreads jobs over the Ray cluster at RAY_ADDRESS, or over one that is started on this machine.

A job works in a temporary copy of its files. Whenever it reports progress, what it has written goes
back to the project. So if its worker or node is lost, Ray's next attempt resumes on any node.
"""

import contextlib
import functools
import logging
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
    SettingsError,
    TrainingError,
    counted,
    listing,
)
from hidec.core.logs import log, verbose
from hidec.core.settings import check_choice
from hidec.core.threads import cores, limit_threads
from hidec.models.checkpoints import SECONDS
from hidec.runs.identity import library_versions
from hidec.runs.jobs import Job, Result, follow, throttled
from hidec.runs.mirror import Mirror, Project, workspace

RETRIES = 3
"""Of a job whose worker or node is lost."""


@dataclass(frozen=True)
class Node:
    name: str
    cores: int
    gpus: int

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


def needs(nodes: list[Node], kind: str, threads: int) -> tuple[dict[str, int], list[Node]]:
    """What each job asks Ray for, and the nodes that have it."""
    if kind == "cuda":
        return {"num_gpus": 1, "num_cpus": 0}, [node for node in nodes if node.gpus]
    if not (most := min(threads, max(node.cores for node in nodes))):
        raise TrainingError(f"no node of the Ray cluster has a core to offer: {listing(nodes)}")
    return {"num_cpus": most}, [node for node in nodes if node.cores >= most]


def run_all(jobs: Mapping[str, Job[Result]], threads: int) -> dict[str, Result]:
    if not jobs:
        return {}
    ray, kind = _connected(), device_kind()
    resources, nodes = needs(_nodes(), kind, threads)
    log.info(f"using {counted(len(nodes), 'Ray node')}: {listing(nodes, len(nodes))}")
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    project = ray.remote(num_cpus=0, label_selector=here)(Project).remote(Path.cwd())
    task = ray.remote(max_retries=RETRIES, **resources)(_run)
    common = project, kind, threads, library_versions()
    started = {name: task.remote(name, job, *common) for name, job in jobs.items()}
    futures = {reference.future(): name for name, reference in started.items()}
    errors = ray.exceptions
    deaths = errors.WorkerCrashedError, errors.NodeDiedError, errors.OutOfMemoryError
    follow(futures, lambda: ray.get(project.news.remote()), deaths)
    return {name: future.result() for future, name in futures.items()}


def _run(
    name: str, job: Job[Result], project: Any, kind: str, threads: int, versions: dict[str, str]
) -> Result:
    import ray

    def ask(method: str, *arguments: Any) -> Any:
        return ray.get(getattr(project, method).remote(*arguments))

    def report(share: float, note: str) -> None:
        mirror.send_changes()
        where = f"on {node}" if share == 1 else ""
        ask("report", (name, share, ", ".join(filter(None, [note, where]))))

    own = ray.get_runtime_context().get_node_id()
    (node,) = (_name(x) for x in ray.nodes() if x["NodeID"] == own)
    check_node(node, kind, versions)
    limit_threads(threads)
    with workspace() as root, contextlib.chdir(root), verbose():
        mirror = Mirror(ask, root, job.reads, job.writes)
        result = job("cuda:0" if kind == "cuda" else "cpu", throttled(report))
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
    if kind == "cuda" and not devices.gpu_count():
        raise TrainingError(
            f"torch cannot use the GPU of {node}; check its driver and its build of torch,"
            f" or set {devices.VARIABLE}=cpu"
        )


def _nodes() -> list[Node]:
    return [
        Node(_name(node), *(int(node["Resources"].get(x, 0)) for x in ("CPU", "GPU")))
        for node in _connected().nodes()
        if node["Alive"]
    ]


def _name(node: dict[str, Any]) -> str:
    return f"{node['NodeManagerHostname']} ({node['NodeID'][:8]})"


@functools.cache
def _connected() -> Any:
    """The module `ray`. The connection, and a cluster of our own, end with this process."""
    address = os.environ.get("RAY_ADDRESS") or "local"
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
        options |= {"num_cpus": cores(), "num_gpus": devices.gpu_count()}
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
            " of the cluster; join it with `ray start --address HOST:PORT --num-cpus 0`"
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except OSError as error:
        raise SettingsError(f"no Ray cluster answers at RAY_ADDRESS, {address}: {error}") from None


def without_api_server() -> contextlib.AbstractContextManager[Any]:
    """Even with its dashboard and usage statistics off, a new Ray cluster starts a server that asks
    the metadata addresses of three clouds where it is. Jobs do not need that server."""
    return mock.patch("ray._private.node.Node.start_api_server", create=True)
