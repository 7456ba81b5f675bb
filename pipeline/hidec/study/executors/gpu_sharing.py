"""Several jobs on one GPU. A job alone leaves it idle for a third of the time or more, while the
host prepares a step."""

import math
from collections.abc import Callable
from typing import NamedTuple

from hidec.core.errors import OutOfMemory, counted
from hidec.core.logs import log
from hidec.study.executors.jobs import Result

JOB_MEMORY = 5 * 2**30
"""Bytes. In so many, the paper's model takes its batch in a few parts."""
CONTEXT_MEMORY = 2**30
"""Of those, what CUDA keeps for a process outside torch's allocator."""


class Share(NamedTuple):
    jobs: int
    """On each GPU."""
    memory: int
    """The bytes of each job."""

    def claim(self, device: str) -> None:
        """In a job's process. Held to its share, a job cuts its own batches smaller, and never
        takes the memory that another has counted on."""
        import torch

        if self.jobs > 1:
            total = torch.cuda.get_device_properties(device).total_memory
            torch.cuda.set_per_process_memory_fraction(
                (self.memory - CONTEXT_MEMORY) / total, device
            )


def free_memory(device: str) -> int:
    import torch

    return torch.cuda.mem_get_info(device)[0]


def run_sharing(
    run: Callable[[Share], Result], jobs: int, gpus: int, free: int, cores: int
) -> Result:
    """`free` and `cores` are what each GPU has to itself, at the least. If a job does not fit into
    its share, `run` is called again with larger ones, and the jobs resume."""
    together = max(1, min(free // JOB_MEMORY, cores, math.ceil(jobs / gpus)))
    while True:
        try:
            log.info(f"running {counted(together, 'job')} on each GPU")
            return run(Share(together, free // together))
        except OutOfMemory:
            if together == 1:
                raise
            together //= 2
