"""The training loop. It keeps the weights that are best on validation.

An epoch's batches are drawn from the seed and the epoch's number. On a CPU, an update's dropout is
drawn from the seed and the update's number. So a checkpoint needs no random state, and a run that
resumes in the middle of an epoch ends with the weights of an unbroken one. A GPU sums in no fixed
order, so its runs are never exactly repeatable.

Under `torchrun`, every process runs this loop: see distributed.py. Only the first has a folder for
checkpoints, so several machines need no shared disk.
"""

import copy
import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hidec.core import batches
from hidec.core.curve import Curve, best_epoch, is_non_monotone, summary
from hidec.core.errors import Diverged, TrainingError
from hidec.core.logs import log
from hidec.core.taxonomy import Ints
from hidec.models.base import FitContext
from hidec.neural.training import distributed
from hidec.neural.training.checkpoint import TorchCheckpoint
from hidec.neural.training.optimisers import Optimiser, rate_factor
from hidec.neural.training.settings import TrainSettings


class Objective(nn.Module, ABC):
    """A network with its examples. Its state dictionary holds all that training changes."""

    size: int
    """The number of examples in an epoch."""
    tokens_per_epoch: int
    """An estimate, for `train.token_budget`."""

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Ints:
        """Make an epoch's examples, and return their lengths."""

    @abstractmethod
    def backward(self, examples: Ints) -> Tensor:
        """Compute the gradient of this process's shard of a batch, and return its loss."""

    @abstractmethod
    def finish_epoch(self) -> dict[str, float]:
        """Return the validation scores."""


class Trainer:
    def __init__(self, objective: Objective, settings: TrainSettings, fitting: FitContext) -> None:
        self.objective, self.settings, self.fitting = objective, settings, fitting
        self.optimiser = Optimiser(objective, settings)
        self.checkpoint = TorchCheckpoint(fitting.checkpoints)
        self.per_epoch = math.ceil(objective.size / settings.batch_size)
        self.epochs = max(settings.epochs, math.ceil(settings.min_updates / self.per_epoch))
        if settings.token_budget and fitting.device == "cpu":
            affordable = settings.token_budget // objective.tokens_per_epoch
            self.epochs = min(self.epochs, max(1, affordable))
        self.update, self.is_seeded = 0, False
        self.loss = torch.zeros((), device=fitting.device)
        """The sum over this epoch's updates so far."""
        self.curve: Curve = []
        self.best: dict[str, Tensor] = {}

    def run(self) -> Curve:
        """Train, and leave the objective with its best weights."""
        if len(set(distributed.all_gather(self.fitting.key))) > 1:
            raise TrainingError("the training processes differ in their settings, data or code")
        self._resume()
        while not self._is_finished():
            self._train_epoch()
            self._validate()
        self.checkpoint.save({"curve": self.curve, "best": self.best})
        self.objective.load_state_dict(self.best)
        self.objective.eval()
        self.fitting.report(1, summary(self.curve))
        return self.curve

    def step(self, examples: Ints) -> None:
        # Seeding a GPU makes cuDNN rebuild its dropout state and wait, so there it happens once.
        if self.fitting.device == "cpu" or not self.is_seeded:
            _seed_torch(self.fitting, self.update)
            self.is_seeded = True
        loss = self.objective.backward(examples)
        distributed.sum_gradients(loss, self.optimiser.dense, self.optimiser.sparse)
        factor = rate_factor(self.settings, self.update, self.epochs * self.per_epoch)
        self.optimiser.step(self.settings.learning_rate * factor)
        self.loss += loss
        self.update += 1

    def _is_finished(self) -> bool:
        stale = len(self.curve) - best_epoch(self.curve) if self.curve else 0
        return len(self.curve) == self.epochs or stale >= (self.settings.patience or math.inf)

    def _train_epoch(self) -> None:
        done, note = len(self.curve), ""
        if done:
            note = f"epoch {done}/{self.epochs}, val Micro-F1 {self.curve[-1]['val_micro_f1']:.4f}"
        rng = np.random.default_rng([self.fitting.seed, done])
        epoch = batches.shuffled(self.objective.draw(rng), self.settings.batch_size, rng)
        self.objective.train()
        for examples in epoch[self.update - done * self.per_epoch :]:
            self.fitting.report(self.update / (self.epochs * self.per_epoch), note)
            self.step(examples)
            if self.checkpoint.is_due():
                self._check_finite()
                self.checkpoint.save(self._state())

    def _validate(self) -> None:
        self._check_finite()
        epoch = {"epoch": len(self.curve) + 1, "loss": self.loss.item() / self.per_epoch}
        self.loss.zero_()
        self.objective.eval()
        with self.optimiser.mean_weights():
            epoch |= {f"val_{name}": x for name, x in self.objective.finish_epoch().items()}
            self.curve.append(epoch | ({"averaged": True} if self.optimiser.means else {}))
            if best_epoch(self.curve) == len(self.curve):
                self.best = copy.deepcopy(self.objective.state_dict())
        self.fitting.on_epoch(self.curve, self.epochs)
        waiting = self.settings.optimiser == "nt-asgd" and not self.optimiser.means
        if waiting and is_non_monotone(self.curve, self.settings.non_monotone):
            self.optimiser.start_averaging()

    def _check_finite(self) -> None:
        """This is not done at every update, because reading a value makes a GPU wait."""
        if not all(x.isfinite().all() for x in (self.loss, *self.optimiser.weights)):
            raise Diverged(
                f"the loss or the weights became NaN or infinite in epoch {len(self.curve) + 1};"
                f" try a train.learning_rate below {self.settings.learning_rate:g}"
            )

    def _state(self) -> dict[str, Any]:
        return {
            "curve": self.curve,
            "best": self.best,
            "update": self.update,
            "loss": self.loss,
            "objective": self.objective.state_dict(),
            "optimiser": self.optimiser.state_dict(),
        }

    def _resume(self) -> None:
        if not (state := distributed.all_gather(self.checkpoint.load())[0]):
            return
        self.curve, self.best = state["curve"], state["best"]
        if not self._is_finished():
            self.update, self.loss = state["update"], state["loss"].to(self.fitting.device)
            self.objective.load_state_dict(state["objective"])
            self.optimiser.load_state_dict(state["optimiser"])
            if distributed.rank() == 0:
                log.info(f"resuming in epoch {len(self.curve) + 1}, after update {self.update:,}")


def _seed_torch(fitting: FitContext, update: int) -> None:
    seed = np.random.SeedSequence([fitting.seed, update, distributed.rank()]).generate_state(1)[0]
    # torch.manual_seed visits every kind of device, which is too slow for each update.
    (torch.default_generator if fitting.device == "cpu" else torch).manual_seed(int(seed))
