"""A linear layer whose large 32-bit products on an x86 CPU go to oneDNN. Torch's default, MKL, is
much slower on an AMD processor. The operator is private, but `torch.compile` uses it too."""

from typing import Any

import torch
from torch import Tensor, nn

LARGE = 2**16
"""With fewer weights than this, oneDNN's preparation costs more than it saves."""
_HAS_ONEDNN = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if x.is_cpu and x.ndim == 2 and weight.numel() >= LARGE and _HAS_ONEDNN:
        in_32_bits = x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if in_32_bits and torch.backends.mkldnn.enabled:
            return _Product.apply(x, weight, bias)
    return nn.functional.linear(x, weight, bias)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _linear(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), dy = ctx.saved_tensors, gradients[0].contiguous()
        # oneDNN copies a transposed first factor but not a second, so the narrower one goes first.
        narrow_input = x.shape[1] < dy.shape[1]
        d_weight = _linear(x.T, dy.T).T if narrow_input else _linear(dy.T, x.T)
        return _linear(dy, weight.T), d_weight, dy.sum(dim=0) if ctx.needs_input_grad[2] else None


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
