"""Several jobs on one GPU. A job alone leaves it idle for a third of the time or more, while the
host prepares a step."""

import math
from collections.abc import Callable
from typing import NamedTuple

from hidec.core.errors import OutOfMemory, counted
from hidec.core.logs import log
from hidec.study.executors.jobs import Result

JOB_MEMORY = 5 * 2**30
"""The least GPU memory for a job, in bytes. The paper's batch fits it in a few micro-batches."""
CONTEXT_MEMORY = 2**30
"""The part of a job's memory that CUDA keeps outside torch's allocator."""


class GpuShare(NamedTuple):
    jobs: int
    """The number of jobs on each GPU."""
    memory: int
    """The bytes that each job may use."""

    def claim(self, device: str) -> None:
        """Limit this process to its share. A job then makes its own micro-batches smaller, and
        never takes the memory that another has counted on."""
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
    run: Callable[[GpuShare], Result], jobs: int, gpus: int, free: int, cores: int
) -> Result:
    """`free` and `cores` are the least memory and CPU cores that a GPU has. If a job does not fit
    its share, `run` is called again with larger shares, and the jobs resume."""
    together = max(1, min(free // JOB_MEMORY, cores, math.ceil(jobs / gpus)))
    while True:
        try:
            log.info(f"running {counted(together, 'job')} on each GPU")
            return run(GpuShare(together, free // together))
        except OutOfMemory:
            if together == 1:
                raise
            together //= 2
