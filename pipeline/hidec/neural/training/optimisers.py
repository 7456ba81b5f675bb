"""How gradients become updates: Adam or SGD, their schedule, and NT-ASGD's mean of the weights."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import SGD, AdamW, swa_utils
from torch.optim.adam import adam

from hidec.models import cluster
from hidec.neural.training.settings import TrainSettings

_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
_ADAM |= {"amsgrad": False, "maximize": False}


def rate_factor(settings: TrainSettings, update: int, updates: int) -> float:
    """The share of the full learning rate for an update, counted from 0."""
    warmup = int(settings.warmup * updates)
    if update < warmup:
        return (update + 1) / warmup
    return (updates - update) / (updates - warmup) if settings.schedule == "linear" else 1.0


class LazyAdam(torch.optim.Optimizer):
    """Torch's SparseAdam, two to four times as fast: the fused kernel on a copy of the rows."""

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {"lr": 0})

    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for table in group["params"]:
                self._step(table, group["lr"])

    def _step(self, table: Tensor, rate: float) -> None:
        if not (state := self.state[table]):
            state |= {key: torch.zeros_like(table) for key in ("mean", "square")}
            state["step"] = torch.zeros(())
        (gradient,), wholes = _gradients([table]), (table, state["mean"], state["square"])
        rows = gradient.indices()[0]
        weights, mean, square = parts = [whole.index_select(0, rows) for whole in wholes]
        gradients, steps = [gradient.values()], [state["step"]]
        adam([weights], gradients, [mean], [square], [], steps, fused=True, lr=rate, **_ADAM)
        for whole, part in zip(wholes, parts, strict=True):
            whole.index_copy_(0, rows, part)


class Optimiser:
    """On a CPU, large embedding tables are *lazy*: their gradients are sparse, and only the rows
    that a batch has read decay and move. Otherwise a step would take longer with every label. A GPU
    sweeps a table quickly, and would have to wait to find the rows.

    A module with a `learning_rate` of its own peaks at that rate."""

    def __init__(self, network: nn.Module, settings: TrainSettings) -> None:
        self.weights = [weights for weights in network.parameters() if weights.requires_grad]
        self.settings = settings
        ratios: dict[Tensor, float] = {
            weights: rate / settings.learning_rate
            for module in network.modules()
            if (rate := getattr(module, "learning_rate", None))
            for weights in module.parameters()
        }

        def groups(members: Sequence[Tensor]) -> list[dict[str, Any]]:
            return [
                {"params": [x for x in members if ratios.get(x, 1) == ratio], "ratio": ratio}
                for ratio in sorted({ratios.get(x, 1) for x in members})
            ]

        tables = [table for table in network.modules() if isinstance(table, nn.Embedding)]
        for table in tables:
            large = table.num_embeddings > (settings.dense_rows or math.inf)
            table.sparse = large and table.weight.is_cpu and table.weight.requires_grad
        self.lazy = [table.weight for table in tables if table.sparse]
        self.dense = [x for x in self.weights if not any(x is table for table in self.lazy)]
        is_adam, decay = settings.optimiser == "adam", settings.weight_decay
        self.rules: list[torch.optim.Optimizer] = [
            (AdamW if is_adam else SGD)(groups(self.dense), weight_decay=decay, fused=True)
        ]
        if self.lazy:
            self.rules.append((LazyAdam if is_adam else SGD)(groups(self.lazy)))
        self.ratios = ratios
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
        gradients = _gradients(self.dense)
        for table, rows in zip(self.lazy, _gradients(self.lazy), strict=True):
            table.grad = rows = rows.coalesce()
            gradients.append(rows.values())
            if self.settings.weight_decay:
                own_rate = rate * self.ratios.get(table, 1)
                table[rows.indices()[0]] *= 1 - own_rate * self.settings.weight_decay
        norm = nn.utils.get_total_norm(gradients, foreach=True)
        torch._foreach_mul_(gradients, (self.settings.max_gradient_norm / norm).clamp(max=1))
        for rule in self.rules:
            for group in rule.param_groups:
                group["lr"] = rate * group["ratio"]
            rule.step()
            rule.zero_grad()
        if self.means:
            swa_utils.get_swa_multi_avg_fn()(self.means, self.weights, self.averaged)
            self.averaged += 1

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
        rules = [rule.state_dict() for rule in self.rules]
        return {"rules": rules, "means": self.means, "averaged": self.averaged}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for rule, saved in zip(self.rules, state["rules"], strict=True):
            rule.load_state_dict(saved)
        self.means = [mean.to(self.weights[0].device) for mean in state["means"]]
        self.averaged = state["averaged"]


def _gradients(weights: Iterable[Tensor]) -> list[Tensor]:
    return [x.grad for x in weights if x.grad is not None]
