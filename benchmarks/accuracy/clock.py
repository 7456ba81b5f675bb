"""The time that training takes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil


@dataclass
class Clock:
    wall: float = 0
    cpu: float = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        wall, cpu = time.monotonic(), _cpu_seconds()
        yield
        self.add(Clock(time.monotonic() - wall, _cpu_seconds() - cpu))

    def add(self, other: "Clock") -> None:
        self.wall += other.wall
        self.cpu += other.cpu

    def columns(self, stage: str) -> dict[str, float]:
        seconds = {f"{stage}_seconds": self.wall, f"{stage}_cpu_seconds": self.cpu}
        return {name: round(value, 1) for name, value in seconds.items()}


def _cpu_seconds() -> float:
    """Of this process and all below it: those that have ended, and a pool's idle workers too."""
    family = [process := psutil.Process(), *process.children(recursive=True)]
    times = (member.cpu_times() for member in family)
    return sum(x.user + x.system + x.children_user + x.children_system for x in times)
