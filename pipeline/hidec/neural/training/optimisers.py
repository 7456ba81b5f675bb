"""How gradients become updates: Adam or SGD, their schedule, and NT-ASGD's mean of the weights.

The updates are torch's fused kernels, without the classes of `torch.optim`. Those take two seconds
to import what they need, and longer over a small model's step than the kernels do.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from hidec.models import cluster
from hidec.neural.training.settings import TrainSettings

Moments = list[Tensor]
"""Adam's count of steps, mean gradient and mean squared gradient."""
_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
_ADAM |= {"amsgrad": False, "maximize": False}


def rate_factor(settings: TrainSettings, update: int, updates: int) -> float:
    """The share of the full learning rate for an update, counted from 0."""
    warmup = int(settings.warmup * updates)
    if update < warmup:
        return (update + 1) / warmup
    return (updates - update) / (updates - warmup) if settings.schedule == "linear" else 1.0


class Optimiser:
    """On a CPU, large embedding tables are *lazy*: their gradients are sparse, and only the rows
    that a batch has read decay and move. Otherwise a step would take longer with every label. A GPU
    sweeps a table quickly, and would have to wait to find the rows.

    A module with a `learning_rate` of its own peaks at that rate."""

    def __init__(self, network: nn.Module, settings: TrainSettings) -> None:
        self.weights: list[Tensor] = [x for x in network.parameters() if x.requires_grad]
        self.settings = settings
        ratios: dict[Tensor, float] = {
            weights: rate / settings.learning_rate
            for module in network.modules()
            if (rate := getattr(module, "learning_rate", None))
            for weights in module.parameters()
        }
        self.ratios = {weights: ratios.get(weights, 1.0) for weights in self.weights}
        tables = [table for table in network.modules() if isinstance(table, nn.Embedding)]
        for table in tables:
            large = table.num_embeddings > (settings.dense_rows or math.inf)
            table.sparse = large and table.weight.is_cpu and table.weight.requires_grad
        self.lazy = [table.weight for table in tables if table.sparse]
        self.dense = [x for x in self.weights if not any(x is table for table in self.lazy)]
        self.moments = {x: _new_moments(x) for x in self.weights if settings.optimiser == "adam"}
        self.means: list[Tensor] = []
        """Of the weights after each update since averaging began."""
        self.averaged = 0

    def pool_gradients(self, loss: Tensor) -> None:
        """Sum them, and the loss, over the processes. One with an empty share has none yet."""
        for weights in self.dense:
            weights.grad = torch.zeros_like(weights) if weights.grad is None else weights.grad
        cluster.add_up([loss, *_gradients(self.dense)])
        for table in self.lazy:
            shares = cluster.gather([x.coalesce() for x in _gradients([table])])
            table.grad = functools.reduce(torch.add, itertools.chain(*shares))

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Use up the gradients."""
        sparse = [rows.coalesce() for rows in _gradients(self.lazy)]
        gradients = _gradients(self.dense) + [rows.values() for rows in sparse]
        norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
        torch._foreach_mul_(gradients, (self.settings.max_gradient_norm / norm).clamp(max=1))
        for ratio in set(self.ratios.values()):
            if group := [x for x in self.dense if x.grad is not None and self.ratios[x] == ratio]:
                moments = [self.moments.get(x, []) for x in group]
                self._update(group, _gradients(group), moments, rate * ratio)
        for table, rows in zip(self.lazy, sparse, strict=True):
            self._update_rows(table, rows.indices()[0], rows.values(), rate * self.ratios[table])
        for weights in self.weights:
            weights.grad = None
        if self.means:
            self.averaged += 1
            torch._foreach_lerp_(self.means, self.weights, 1 / self.averaged)

    def _update(
        self, weights: list[Tensor], gradients: list[Tensor], moments: list[Moments], rate: float
    ) -> None:
        """AdamW, or SGD with the same decay."""
        decay = self.settings.weight_decay
        if not self.moments:
            torch._foreach_mul_(weights, 1 - rate * decay)
            torch._foreach_add_(weights, gradients, alpha=-rate)
            return
        steps, means, squares = map(list, zip(*moments, strict=True))
        torch._foreach_add_(steps, 1)
        torch._fused_adamw_(
            weights, gradients, means, squares, [], steps, lr=rate, weight_decay=decay, **_ADAM
        )

    def _update_rows(self, table: Tensor, rows: Tensor, gradient: Tensor, rate: float) -> None:
        """On a copy of them, which is two to four times as fast as torch's SparseAdam."""
        moments = self.moments.get(table, [])
        wholes = [table, *moments[1:]]
        parts = [whole.index_select(0, rows) for whole in wholes]
        self._update(parts[:1], [gradient], [moments[:1] + parts[1:]], rate)
        for whole, part in zip(wholes, parts, strict=True):
            whole.index_copy_(0, rows, part)

    def start_averaging(self) -> None:
        self.means = [weights.detach().clone() for weights in self.weights]

    @contextmanager
    def mean_weights(self) -> Iterator[None]:
        """Lend the network the means, if there are any. SGD goes on from its own weights."""
        self._swap()
        yield
        self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for mean, weights in zip(self.means, self.weights, strict=False):
            kept = weights.clone()
            weights.copy_(mean)
            mean.copy_(kept)

    def state_dict(self) -> dict[str, Any]:
        moments = list(itertools.chain(*self.moments.values()))
        return {"moments": moments, "means": self.means, "averaged": self.averaged}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for own, saved in zip(self.state_dict()["moments"], state["moments"], strict=True):
            own.copy_(saved)
        self.means = [mean.to(self.weights[0].device) for mean in state["means"]]
        self.averaged = state["averaged"]


def _new_moments(weights: Tensor) -> Moments:
    return [weights.new_zeros(()), torch.zeros_like(weights), torch.zeros_like(weights)]


def _gradients(weights: Iterable[Tensor]) -> list[Tensor]:
    return [x.grad for x in weights if x.grad is not None]
