"""Dropout whose mask is a hash of each element's place and one random number. On a CPU, torch draws
a number for each element, which takes ten times as long, and then has to keep the mask."""

from typing import Any

import torch
from numpy import float32, ndarray, uint32
from torch import Tensor, nn
from torch.nn import functional

from hidec.neural.kernels.base import apply_to, arrays, kernel, read, stored


def dropout(x: Tensor, p: float, training: bool) -> Tensor:
    if training and 0 < p < 1 and apply_to(x):
        return _Masked.apply(x, p, int(torch.randint(2**32, ())))
    return functional.dropout(x, p, training)


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training)


class _Masked(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, p: float, seed: int) -> Tensor:
        ctx.mask = p, seed
        return _masked(x, p, seed)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return _masked(gradients[0], *ctx.mask), None, None


def _masked(x: Tensor, p: float, seed: int) -> Tensor:
    result = x.new_empty(x.shape)
    source, target = (array.ravel() for array in arrays(x, result))
    _scale(source, target, uint32(seed), uint32(p * 2**32), float32(1 / (1 - p)))
    return result


@kernel
def _scale(source: ndarray, target: ndarray, seed: uint32, limit: uint32, scale: float32) -> None:
    for i in range(len(source)):
        bits = uint32(uint32(i) * 0x9E3779B9 + seed)  # then MurmurHash3's finaliser
        bits = uint32(uint32(bits ^ bits >> 16) * 0x85EBCA6B)
        bits = uint32(uint32(bits ^ bits >> 13) * 0xC2B2AE35)
        is_kept = uint32(bits ^ bits >> 16) >= limit
        target[i] = stored(read(source[i]) * (scale if is_kept else float32(0)), target)
