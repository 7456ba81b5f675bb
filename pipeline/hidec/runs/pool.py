"""Spreads independent jobs over the GPUs or cores present. DVC runs one stage at a time, so a
stage has to do this itself."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

import torch
from threadpoolctl import threadpool_limits

from hidec.core.errors import HidecError, TrainingError, listing
from hidec.core.logs import verbose
from hidec.core.progress import Report, display
from hidec.core.threads import cores

Result = TypeVar("Result")
Job = Callable[[str, Report], Result]
"""Takes a torch device and a Report. It must pickle: a partial of a module-level function."""
REPORT_SECONDS = 0.25
_worker: dict[str, Any] = {}
"""In a worker: its device, and the queue for its progress."""


def gpu_count() -> int:
    """`device_count` also counts GPUs whose driver is too old to use."""
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def devices(threads: int) -> list[str]:
    """One for each job that can run at the same time."""
    gpus = [f"cuda:{index}" for index in range(gpu_count())]
    return gpus or ["cpu"] * max(1, cores() // threads)


def run_all(jobs: Mapping[str, Job[Result]], threads: int) -> dict[str, Result]:
    """Run the named jobs in order. The first failure stops them all."""
    context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
    places, progress = context.SimpleQueue(), context.SimpleQueue()
    for device in (chosen := devices(threads)):
        places.put(device)
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(len(chosen), context, _start, (places, progress, threads)) as pool:
        try:
            futures = {pool.submit(_run, name, job): name for name, job in jobs.items()}
            _follow(futures, progress)
        finally:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
    return {name: future.result() for future, name in futures.items()}


def _follow(futures: Mapping[Future[Any], str], progress: Any) -> None:
    pending, running = set(futures), set()
    with display() as show:
        while pending:
            done, pending = wait(pending, REPORT_SECONDS, FIRST_EXCEPTION)
            while not progress.empty():
                name, share, note = progress.get()
                running.add(name)
                show(name, share, note)
            running -= {futures[future] for future in done if not future.exception()}
            for future in done:
                try:
                    future.result()
                except BrokenProcessPool:
                    names = listing(sorted(running)) or futures[future]
                    raise TrainingError(
                        f"{names}: a worker process died, perhaps for lack of memory"
                    ) from None
                except (HidecError, OSError) as error:
                    raise TrainingError(f"{futures[future]}: {error}") from None
                except Exception as error:
                    error.add_note(f"in the job {futures[future]}")
                    raise


def _start(places: Any, progress: Any, threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    threadpool_limits(threads)
    torch.set_num_threads(threads)
    _worker.update(device=places.get(), progress=progress)


def _end_with_the_parent() -> None:
    """After a `kill -9` of the stage, a worker would go on, and keep its run locked."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(name: str, job: Job[Result]) -> Result:
    last = 0.0

    def report(share: float, note: str) -> None:
        nonlocal last
        if share in (0, 1) or time.monotonic() - last > REPORT_SECONDS:
            last = time.monotonic()
            _worker["progress"].put((name, share, note))

    with verbose():
        return job(_worker["device"], report)
