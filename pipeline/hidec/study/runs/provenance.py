"""The command, commit, hardware and library versions that a run was made with."""

import contextlib
import json
import platform
import re
import shlex
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

import torch
import yaml

from hidec.core.devices import accelerators
from hidec.core.errors import counted
from hidec.core.settings import flatten
from hidec.core.threads import cores

PACKAGES = ("torch", "numpy", "scipy", "numba", "scikit-learn", "gensim", "nltk", "optuna", "dvc")


def project() -> dict[str, Any]:
    return {"command": command(), "commit": commit()}


def machine(device: str = "auto") -> dict[str, Any]:
    return {"hardware": hardware(device), "versions": versions()}


def commit() -> str | None:
    head, edits = _git("rev-parse", "--short=10", "HEAD"), _git("diff", "HEAD", "--", "pipeline")
    if not head:
        return None
    return f"{head} with uncommitted changes to the code" if edits else head


def command() -> str:
    """The DVC command that turns the committed params.yaml into the current one, and runs it."""
    committed = yaml.safe_load(_git("show", "HEAD:./params.yaml")) or {}
    before, now = dict(flatten(committed)), yaml.safe_load(Path("params.yaml").read_bytes())
    changes = [
        f"{'' if key in before else '+'}{key}={_written(value)}"
        for key, value in flatten(now)
        if committed and before.get(key, ...) != value
    ]
    options = "".join(f" -S {shlex.quote(change)}" for change in changes)
    return f"dvc exp run{options}" if changes else "dvc repro"


def _written(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_written, value))}]"
    return value if isinstance(value, str) else json.dumps(value)


def _git(*arguments: str) -> str:
    """The command's output, which is empty if there is no git or no commit."""
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        done = subprocess.run(["git", *arguments], capture_output=True, check=True)
        return done.stdout.decode(errors="replace").strip()
    return ""


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def hardware(device: str = "auto") -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = named[1] if named else platform.processor() or platform.machine()
    gpus = [
        "an Apple GPU" if x == "mps" else torch.cuda.get_device_name(x)
        for x in accelerators(device)
    ]
    cpus = f"{counted(cores(), 'core')} of {processor}"
    return ", ".join([cpus, *(gpus or ["no GPU"]), platform.system()])
