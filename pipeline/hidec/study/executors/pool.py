"""Spreads jobs over this machine's GPUs or cores."""

import multiprocessing
import os
import signal
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from hidec.core import devices as hardware
from hidec.core.logs import verbose
from hidec.core.processes import when_parent_ends
from hidec.core.threads import cores, limit_threads
from hidec.study.executors.gpu_sharing import GpuShare, free_memory, run_sharing
from hidec.study.executors.jobs import Progress, Result, Work, follow, throttled

_worker: dict[str, Any] = {}
"""In a worker: its device, and the queue for its progress."""


def devices(threads: int) -> list[str]:
    """Each GPU, or else the CPU once for each job that it can run at the same time."""
    return hardware.accelerators() or ["cpu"] * max(1, cores() // threads)


def device_kind() -> str:
    return devices(1)[0].partition(":")[0]


def run_all(jobs: Mapping[str, Work[Result]], threads: int) -> dict[str, Result]:
    """Run the named jobs in order. The first failure stops them all."""
    if not jobs or device_kind() != "cuda":
        return _run_on(devices(threads), jobs, threads, None)
    gpus = devices(threads)

    def run(share: GpuShare) -> dict[str, Result]:
        each = max(1, min(threads, cores() // (len(gpus) * share.jobs)))
        return _run_on(gpus * share.jobs, jobs, each, share)

    free = min(map(free_memory, gpus))
    return run_sharing(run, len(jobs), len(gpus), free, cores() // len(gpus))


def _run_on(
    chosen: list[str], jobs: Mapping[str, Work[Result]], threads: int, share: GpuShare | None
) -> dict[str, Result]:
    context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
    free_devices, progress = context.SimpleQueue(), context.SimpleQueue()
    for device in chosen:
        free_devices.put(device)

    def new_progress() -> Iterator[Progress]:
        while not progress.empty():
            yield progress.get()

    others = set(multiprocessing.active_children())
    given = free_devices, progress, threads, share
    with ProcessPoolExecutor(len(chosen), context, _start, given) as pool:
        try:
            futures = {pool.submit(_run, name, job): name for name, job in jobs.items()}
            follow(futures, new_progress, deaths=(BrokenProcessPool,))
        finally:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
    return {name: future.result() for future, name in futures.items()}


def _start(free_devices: Any, progress: Any, threads: int, share: GpuShare | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    when_parent_ends(lambda: os._exit(1))  # or it would keep its run locked
    limit_threads(threads)
    _worker.update(device=free_devices.get(), progress=progress)
    if share:
        share.claim(_worker["device"])


def _run(name: str, job: Work[Result]) -> Result:
    report = throttled(lambda share, note: _worker["progress"].put((name, share, note)))
    with verbose():
        return job(_worker["device"], report)
