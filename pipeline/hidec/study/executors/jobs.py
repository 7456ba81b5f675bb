"""The independent jobs of a stage, and how their progress and failures reach the user. DVC runs one
stage at a time, so a stage has to spread its jobs itself: pool.py does so on this machine, and
ray_pool.py on a cluster."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from hidec.core.errors import HidecError, OutOfMemory, TrainingError, listing
from hidec.core.progress import Report, display

Result = TypeVar("Result")
Work = Callable[[str, Report], Result]
"""Takes a torch device and a Report. It must pickle: a partial of a module-level function."""
Progress = tuple[str, float, str]
"""A job's name, the share of it that is done, and a note."""
REPORT_SECONDS = 0.25


@dataclass(frozen=True)
class Job(Generic[Result]):
    """Work and the paths that it uses. They are relative, so that it can run on another machine."""

    work: Work[Result]
    reads: Sequence[Path] = ()
    writes: Sequence[Path] = ()
    """The job also reads these, to resume from them."""

    def __call__(self, device: str, report: Report) -> Result:
        return self.work(device, report)


class Executor(Protocol):
    def device_kind(self) -> str:
        """Torch's name for what the jobs will run on."""

    def run_all(self, jobs: Mapping[str, Job[Result]], threads: int) -> dict[str, Result]:
        """Run the named jobs in order. The first failure stops them all."""


def throttled(report: Report) -> Report:
    last = 0.0

    def sometimes(share: float, note: str) -> None:
        nonlocal last
        if share in (0, 1) or time.monotonic() - last > REPORT_SECONDS:
            last = time.monotonic()
            report(share, note)

    return sometimes


def follow(
    futures: Mapping[Future[Any], str],
    new_progress: Callable[[], Iterable[Progress]],
    deaths: tuple[type[Exception], ...],
) -> None:
    """Show the progress until all are done or one fails. `deaths` mean that a worker died."""
    pending, running = set(futures), set()
    with display() as show:
        while pending:
            done, pending = wait(pending, REPORT_SECONDS, FIRST_EXCEPTION)
            for name, share, note in new_progress():
                running.add(name)
                show(name, share, note)
            running -= {futures[future] for future in done if not future.exception()}
            for future in done:
                try:
                    future.result()
                except deaths:
                    names = listing(sorted(running)) or futures[future]
                    raise TrainingError(
                        f"{names}: a worker process died, perhaps for lack of memory"
                    ) from None
                except (HidecError, OSError) as error:
                    cause = getattr(error, "cause", error)  # Ray wraps it with its traceback
                    kind = OutOfMemory if isinstance(cause, OutOfMemory) else TrainingError
                    raise kind(f"{futures[future]}: {cause}") from None
                except Exception as error:
                    error.add_note(f"in the job {futures[future]}")
                    raise
