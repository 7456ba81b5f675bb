"""The connection to the Ray cluster at RAY_ADDRESS, or to one that is started on this machine."""

import contextlib
import functools
import logging
import os
import socket
from dataclasses import dataclass
from typing import Any
from unittest import mock

import hidec
from hidec.core import devices
from hidec.core.errors import MissingPackage, SettingsError, counted
from hidec.core.threads import cores
from hidec.models.checkpoints import SECONDS
from hidec.study.runs.outside_links import linked_packages

RETRIES = 3
"""How often a job is tried again if its worker or node is lost, or Ray ends it to free memory."""


@dataclass(frozen=True)
class Node:
    name: str
    cores: int
    gpus: int
    id: str = ""

    def __str__(self) -> str:
        gpus = f" and {counted(self.gpus, 'GPU')}" if self.gpus else ""
        return f"{self.name} with {counted(self.cores, 'core')}{gpus}"


def live_nodes() -> list[Node]:
    def count(node: dict[str, Any], resource: str) -> int:
        return int(node["Resources"].get(resource, 0))

    alive = (node for node in connected().nodes() if node["Alive"])
    return [Node(node_name(x), count(x, "CPU"), count(x, "GPU"), x["NodeID"]) for x in alive]


def node_name(node: dict[str, Any]) -> str:
    return f"{node['NodeManagerHostname']} ({node['NodeID'][:8]})"


@functools.cache
def connected() -> Any:
    """The module `ray`, connected. The connection, and our own cluster, end with this process."""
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
        "runtime_env": {"py_modules": [hidec, *linked_packages()], "env_vars": passed_on},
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
