"""Adversarial training on word vectors (Miyato et al., 2017). It is in neither paper."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from hidec.neural.devices import upload
from hidec.neural.encoders.base import Batch, Reader

Result = TypeVar("Result")


def backward(
    words: Reader, batch: Batch, one_pass: Callable[[Batch], Result], step: float
) -> Result:
    """Run `one_pass`, which calls `backward` on a batch's loss, twice: on the word vectors, and on
    those vectors moved along their gradient. Each document moves by `step` times its own norm.
    Return the result of the first pass."""
    vectors = words(batch)
    batch.vectors = leaf = vectors.detach().requires_grad_()
    result = one_pass(batch)
    assert leaf.grad is not None
    owners = upload(np.repeat(np.arange(len(batch.lengths)), batch.lengths), leaf.device)

    def norm(x: Tensor) -> Tensor:
        """[N, 1]: for each token, the norm of its whole document."""
        squares = x.detach().float().square().sum(dim=1)
        sums = torch.zeros(len(batch.lengths), device=x.device).index_add(0, owners, squares)
        return sums.sqrt()[owners, None]

    batch.vectors = leaf + step * norm(leaf) / norm(leaf.grad).clamp(min=1e-20) * leaf.grad
    one_pass(batch)
    vectors.backward(leaf.grad)  # once for both passes, because the reader may be expensive
    return result
