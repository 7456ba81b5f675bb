"""Training as in Section 4.3: Adam, warm-up then linear decay, clipping, and the checkpoint that
is best on validation."""

import copy
import math
from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor, nn

from hidec.errors import TrainingError
from hidec.settings import Count, Positive, Settings, Share
from hidec.taxonomy import Ints
from hidec.training import batches
from hidec.training.progress import Report

Curve = list[dict[str, float]]
"""For each epoch: its number, the mean training loss and the validation scores."""


class TrainSettings(Settings):
    epochs: Count
    min_updates: NonNegativeInt
    """A small corpus gets more epochs, until it has had this many updates."""
    batch_size: Count
    micro_batch: Count
    """The most documents in memory at once. A larger batch sums the gradients of its pieces."""
    learning_rate: Positive
    schedule: Literal["linear", "constant"]
    """What follows the warm-up: a straight line to zero, or no change."""
    warmup: Share
    """The share of all updates over which the learning rate rises from zero."""
    weight_decay: NonNegativeFloat
    """Decoupled, as in AdamW; 0 gives plain Adam."""
    max_gradient_norm: Positive
    patience: Count | None
    """Stop after so many epochs without a better validation Micro-F1."""
    threads: Count
    """CPU threads for one run. Fixed, because the order of a sum changes its last bits."""


def rate_factor(settings: TrainSettings, update: int, updates: int) -> float:
    """The share of the full learning rate for an update, counted from 0."""
    warmup = int(settings.warmup * updates)
    if update < warmup:
        return (update + 1) / warmup
    return (updates - update) / (updates - warmup) if settings.schedule == "linear" else 1.0


def best_epoch(curve: Curve) -> int:
    """The first of the best."""
    return int(max(curve, key=lambda epoch: epoch["val_micro_f1"])["epoch"])


def advice(curve: Curve) -> str | None:
    if curve and best_epoch(curve) == len(curve):
        return "the best epoch was the last, so more train.epochs may score higher"
    return None


def train(
    network: nn.Module,
    losses: Callable[[Ints], Iterable[Tensor]],
    lengths: Ints,
    validate: Callable[[], dict[str, float]],
    settings: TrainSettings,
    seed: int,
    report: Report,
) -> Curve:
    """Leave the network with its best weights. `losses` gives a batch's loss, in pieces."""
    rng = np.random.default_rng(seed)
    per_epoch = math.ceil(len(lengths) / settings.batch_size)
    epochs = max(settings.epochs, math.ceil(settings.min_updates / per_epoch))
    parameters = list(network.parameters())
    optimiser = torch.optim.AdamW(parameters, weight_decay=settings.weight_decay, fused=True)
    curve: Curve = []
    update, updates, note, best_weights = 0, epochs * per_epoch, "", {}
    for epoch in range(1, epochs + 1):
        network.train()
        total = torch.zeros((), device=parameters[0].device)
        for rows in batches.shuffled(lengths, settings.batch_size, rng):
            rate = settings.learning_rate * rate_factor(settings, update, updates)
            optimiser.param_groups[0]["lr"] = rate
            optimiser.zero_grad()
            for loss in losses(rows):
                loss.backward()
                total += loss.detach()
            nn.utils.clip_grad_norm_(parameters, settings.max_gradient_norm, foreach=True)
            optimiser.step()
            report(update / updates, note)
            update += 1

        # Once an epoch, because reading a value makes a GPU wait.
        if not (total.isfinite() and all(weights.isfinite().all() for weights in parameters)):
            raise TrainingError(
                f"the loss or the weights became NaN or infinite in epoch {epoch};"
                f" try a train.learning_rate below {settings.learning_rate:g}"
            )
        network.eval()
        scores = {f"val_{name}": value for name, value in validate().items()}
        curve.append({"epoch": epoch, "loss": total.item() / per_epoch, **scores})
        note = f"epoch {epoch}/{epochs}, val Micro-F1 {scores['val_micro_f1']:.4f}"
        if best_epoch(curve) == epoch:
            best_weights = copy.deepcopy(network.state_dict())
        elif settings.patience and epoch - best_epoch(curve) >= settings.patience:
            break
    network.load_state_dict(best_weights)
    best = best_epoch(curve)
    report(1, f"best epoch {best}/{len(curve)}, val Micro-F1 {curve[best - 1]['val_micro_f1']:.4f}")
    return curve
