"""How gradients become updates: AdamW or SGD, their schedule, and NT-ASGD's mean of the weights.

AdamW is the function in `torch.optim`, and not the class. The function can update just some rows of
a table, and the class imports `torch._dynamo`, which costs every worker a second.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from hidec.neural.training.settings import TrainSettings

Moments = list[Tensor]
"""Adam's count of steps, mean gradient and mean squared gradient. Under SGD the list is empty."""


def rate_factor(settings: TrainSettings, update: int, updates: int) -> float:
    """The share of the full learning rate for an update, counted from 0."""
    warmup = int(settings.warmup * updates)
    if update < warmup:
        return (update + 1) / warmup
    return (updates - update) / (updates - warmup) if settings.schedule == "linear" else 1.0


class Optimiser:
    """On a CPU, large embedding tables get sparse gradients, and only the rows that a batch has
    read are decayed and updated, as in lazy Adam. Otherwise a step would take longer with every
    label. A GPU updates whole tables: it does so quickly, and would have to wait to find the rows.

    A module with a `learning_rate` attribute peaks at that rate, in place of the settings' one."""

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
        self.sparse = [table.weight for table in tables if table.sparse]
        self.dense = [x for x in self.weights if not any(x is table for table in self.sparse)]
        self.moments = {x: _new_moments(x) for x in self.weights if settings.optimiser == "adam"}
        self.means: list[Tensor] = []
        """NT-ASGD's running mean of each weight. It is empty until averaging starts."""
        self.averaged = 0
        """The number of updates in that mean."""

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Clip the gradients, apply them and clear them."""
        sparse = [rows.coalesce() for rows in _gradients(self.sparse)]
        gradients = _gradients(self.dense) + [rows.values() for rows in sparse]
        norm = nn.utils.get_total_norm(gradients)
        torch._foreach_mul_(gradients, (self.settings.max_gradient_norm / norm).clamp(max=1))
        for ratio in set(self.ratios.values()):
            if group := [x for x in self.dense if x.grad is not None and self.ratios[x] == ratio]:
                moments = [self.moments.get(x, []) for x in group]
                self._update(group, _gradients(group), moments, rate * ratio)
        for table, rows in zip(self.sparse, sparse, strict=True):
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
        adamw(
            weights,
            gradients,
            means,
            squares,
            max_exp_avg_sqs=[],
            state_steps=steps,
            fused=True,
            lr=rate,
            weight_decay=decay,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )

    def _update_rows(self, table: Tensor, rows: Tensor, gradient: Tensor, rate: float) -> None:
        """Update a dense copy of the rows, which is two to four times as fast as SparseAdam."""
        moments = self.moments.get(table, [])
        tables = [table, *moments[1:]]
        copies = [x.index_select(0, rows) for x in tables]
        self._update(copies[:1], [gradient], [moments[:1] + copies[1:]], rate)
        for whole, copy in zip(tables, copies, strict=True):
            whole.index_copy_(0, rows, copy)

    def start_averaging(self) -> None:
        self.means = [weights.detach().clone() for weights in self.weights]

    @contextmanager
    def mean_weights(self) -> Iterator[None]:
        """Inside, the network has the averaged weights, if there are any. Then it gets its own
        back, because SGD goes on from those."""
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
