"""Progress bars on a terminal, and occasional lines in a log."""

import functools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hidec.core.logs import log

Report = Callable[[float, str], None]
"""Takes the share of the work that is done, and a short note."""
LOG_SECONDS = 30


def silent(share: float, note: str) -> None:
    """The Report that shows nothing."""


@contextmanager
def display() -> Iterator[Callable[[str, float, str], None]]:
    """Yield a function that shows a named job's share and note. A finished job leaves a line."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,  # results stay on standard output
        disable=not console.is_terminal,
        refresh_per_second=2,
    )
    running: dict[str, progress.TaskID] = {}
    started: dict[str, float] = {}
    logged: dict[str, float] = {}

    def show(job: str, share: float, note: str) -> None:
        now = time.monotonic()
        if job not in running:
            running[job] = bars.add_task(job, total=1, note="")
            started[job] = logged[job] = now
        bars.update(running[job], completed=share, note=note)
        if share == 1:
            bars.remove_task(running.pop(job))
            log.info(", ".join(filter(None, [f"{job}: done in {now - started[job]:.0f} s", note])))
        elif not console.is_terminal and now - logged[job] > LOG_SECONDS:
            logged[job] = now
            log.info(f"{job}: {share:.0%} {note}")

    with bars:
        yield show


@contextmanager
def single_bar(job: str) -> Iterator[Report]:
    with display() as show:
        yield functools.partial(show, job)
