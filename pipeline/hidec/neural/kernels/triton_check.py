"""Triton compiles on the user's machine, for a GPU that we may never have seen. So its kernels are
used only once they have agreed there with plain torch."""

import importlib
import warnings
from collections.abc import Callable, Sequence
from types import ModuleType

import torch
from torch import Tensor

from hidec.neural.gpu_memory import enough_memory

TOLERANCE = {torch.float32: 1e-4, torch.bfloat16: 2e-2}


def checked(
    module: str, error_of: Callable[[ModuleType], float], dtype: torch.dtype
) -> ModuleType | None:
    """Import a module of kernels. If they fail or are wrong on this GPU, warn and return None."""
    with enough_memory("checking its kernels"), torch.inference_mode(False), torch.enable_grad():
        try:
            kernels = importlib.import_module(module)
            if (error := error_of(kernels)) < TOLERANCE[dtype]:
                return kernels
            problem = f"is off by {error:.1e}"
        except torch.OutOfMemoryError:
            raise
        except Exception as failure:  # Triton and its compilers fail in many ways
            problem = f"cannot run ({type(failure).__name__}: {str(failure).strip()[:200]})"
    warnings.warn(f"{module} {problem}; using plain torch, slowly", stacklevel=1)
    return None


def largest_difference(found: Tensor, exact: Tensor, inputs: Sequence[Tensor]) -> float:
    """The largest relative difference between two results, or between their gradients."""
    weights = torch.randn(exact.shape, generator=torch.Generator().manual_seed(0)).to(found)
    ours, theirs = (
        (result, *torch.autograd.grad(result, inputs, weights.to(result.dtype)))
        for result in (found, exact)
    )
    errors = [(a - b).abs().max() / b.abs().max() for a, b in zip(ours, theirs, strict=True)]
    return torch.stack(errors).max().item()
