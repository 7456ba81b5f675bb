"""Adversarial training on word vectors (Miyato et al., 2017). It is in neither paper."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from hidec.neural.devices import upload
from hidec.neural.encoders.base import Batch, Reader


def backward(
    words: Reader, batch: Batch, loss_of: Callable[[Batch], Tensor], step: float
) -> Tensor:
    """Add the gradients of the loss, and of the loss after each document's vectors have taken a
    step uphill, of this share of their length. Gives the first."""
    vectors = words(batch)
    batch.vectors = leaf = vectors.detach().requires_grad_()
    (loss := loss_of(batch)).backward()
    assert leaf.grad is not None
    owners = upload(np.repeat(np.arange(len(batch.lengths)), batch.lengths), leaf.device)

    def length(x: Tensor) -> Tensor:
        squares = x.detach().float().square().sum(dim=1)
        sums = torch.zeros(len(batch.lengths), device=x.device).index_add(0, owners, squares)
        return sums.sqrt()[owners, None]

    batch.vectors = leaf + step * length(leaf) / length(leaf.grad).clamp(min=1e-20) * leaf.grad
    batch.is_perturbed = True
    loss_of(batch).backward()
    vectors.backward(leaf.grad)  # once for both, as composing the words is dear
    return loss
