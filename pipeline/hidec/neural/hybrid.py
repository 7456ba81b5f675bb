"""The stack and a network, whose logits are mixed with weights fitted on the validation rows."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import Bounds, minimize

from hidec.core.taxonomy import Bools, Floats, Ints
from hidec.core.texts import Texts
from hidec.io.files import write_json
from hidec.models.base import FitContext, Model
from hidec.models.stack.model import StackModel
from hidec.models.stack.settings import StackOptions
from hidec.models.stack.thresholds import ThresholdedScores
from hidec.models.stored import read_part
from hidec.models.task import Task
from hidec.neural.model import NeuralModel
from hidec.neural.network import NeuralOptions

L2_PENALTY = 5.0
"""It keeps the network's weights in the mix low where there are few validation rows."""
ENOUGH_VALIDATION = 500
"""With fewer independent rows, the calibration also takes the stack's other held-out rows."""


class Mixing(NamedTuple):
    min_probability: float = 0.02
    """The network does not score the children of a node that is less probable than this."""
    skip_below: float = 1 / 3
    """The network skips a text if its weight and the stack's uncertainty add up to less."""
    floor: float = 0.001
    """Added to both members' probabilities, so that neither has a veto."""


class HybridOptions(NeuralOptions, StackOptions):
    pass


class HybridModel(Model):
    Options = HybridOptions
    stack: StackModel
    neural: NeuralModel
    mixing = Mixing()
    weights: Floats
    """The network's weight in the mix, for each label. The stack gets the rest."""
    new_to_network: Ints
    """The task's rows that have no near-duplicate among its training rows. They are not saved."""

    @classmethod
    def fit(cls, options: HybridOptions, task: Task, fitting: FitContext) -> Self:
        model = cls(options, task.train.taxonomy, task.multi_label)
        # The stack is quicker, so it goes first: input that it refuses then costs no long training.
        model.stack = StackModel.fit(options, task, fitting.part(0, 2))
        model.neural = NeuralModel.fit(options, task, fitting.part(1, 2))
        model.new_to_network = task.new_val
        model.weights, model.curve = model._fit_weights(task), model.neural.curve
        fitting.report(1, f"the network's weight in the mix is {model.mean_weight:.0%}")
        return model

    @property
    def mean_weight(self) -> float:
        """The network's weight, averaged over the labels of the training texts."""
        return float(np.average(self.weights, weights=self.stack.space.endings))

    def _fit_weights(self, task: Task) -> Floats:
        """Fit one weight by maximum likelihood for labels with under 10 texts, one for those with
        under 100, and so on. A network that is good at common labels may fail on rare ones."""
        space, held_out = self.stack.space, self.stack.held_out.labels
        bands = np.log10(space.gold(task.train.labels).sum(axis=0).clip(min=1)).astype(int)
        if not len(task.new_val):
            return np.zeros(len(bands))
        parts = []
        for places, texts in self._alike(task.val.texts.take(task.new_val)):
            rows = task.new_val[places]
            stack = held_out[rows].toarray()
            gold = space.gold(task.val.labels[rows]).toarray() & (stack > 0)
            columns = bands[None], stack, self._logit_gap(texts, stack), gold
            listed = np.argsort(-stack, axis=1)[:, : space.size]
            parts.append([np.take_along_axis(x, listed, axis=1) for x in columns])
        band, stack, logit_gap, gold = map(np.concatenate, zip(*parts, strict=True))

        def loss(weights: Floats) -> float:
            p = self._pooled(stack, weights[band] * logit_gap)
            chances = np.where(gold, p, 1 - p) if self.multi_label else p[gold]
            return L2_PENALTY * weights @ weights - np.log(chances.clip(min=1e-12)).sum()

        best = minimize(loss, np.zeros(bands.max() + 1), bounds=Bounds(0, 1))
        return best.x.round(2)[bands]

    def _logit_gap(self, texts: Texts, stack: Floats) -> Floats:
        """The network's logits minus the stack's."""
        network = self.neural.score(texts).flat(self.mixing.min_probability)
        floor = self.mixing.floor
        if self.multi_label:
            odds = [(p + floor) / (1 - p + floor) for p in (network, stack)]
            return np.log(odds[0] / odds[1])
        # The probability of the branches that the network skipped is divided as the stack's is.
        network += (1 - network.sum(axis=1, keepdims=True)).clip(min=0) * stack
        return np.log((network + floor) / (stack + floor))

    def _pooled(self, stack: Floats, shift: Floats) -> Floats:
        """The stack's probabilities, with `shift` added to their logits."""
        shifted = stack * np.exp(shift)
        total = shifted + (1 - stack) if self.multi_label else shifted.sum(axis=1, keepdims=True)
        return shifted / total

    def score(self, texts: Texts) -> ThresholdedScores:
        return self._mixed(texts, self.stack.score(texts))

    @property
    def learns_from_val(self) -> bool:
        return True

    def unseen_rows(self, task: Task) -> Ints:
        rows = super().unseen_rows(task)
        return rows if len(rows) >= ENOUGH_VALIDATION else self.stack.unseen_rows(task)

    def score_unseen(self, texts: Texts, rows: Ints) -> ThresholdedScores:
        scores = self.stack.score_unseen(texts, rows)
        return self._mixed(texts, scores, np.isin(rows, self.new_to_network))

    def batches(self, texts: Texts) -> Iterator[tuple[Ints, ThresholdedScores]]:
        for rows, scores in self.stack.batches(texts):
            yield rows, self._mixed(texts.take(rows), scores)

    def _mixed(
        self, texts: Texts, scores: ThresholdedScores, may_ask: Bools | bool = True
    ) -> ThresholdedScores:
        uncertainty = np.minimum(scores.labels, 1 - scores.labels).max(axis=1)
        is_unsure = uncertainty + self.mean_weight > self.mixing.skip_below
        if len(rows := np.flatnonzero(is_unsure & may_ask)):
            stack = scores.labels[rows]
            shift = self.weights * self._logit_gap(texts.take(rows), stack)
            scores.labels[rows] = self._pooled(stack, shift)
        return replace(scores, threshold=self.neural.head.threshold)

    def label_sizes(self) -> Ints:
        return self.stack.label_sizes()

    def advice(self) -> str | None:
        return self.neural.advice() if self.mean_weight >= 0.5 else None

    def parameter_count(self) -> int:
        return self.stack.parameter_count() + self.neural.parameter_count()

    def save_parts(self, folder: Path) -> None:
        about = {"weights": self.weights.tolist(), "mixing": self.mixing._asdict()}
        write_json(folder / "hybrid.json", about)
        for name, member in (("stack", self.stack), ("network", self.neural)):
            (folder / name).mkdir()
            member.save_parts(folder / name)

    def load_parts(self, folder: Path, device: str) -> Self:
        common = self.options, self.taxonomy, self.multi_label
        about = read_part(folder / "hybrid.json")
        self.mixing = Mixing(**about["mixing"])
        self.weights = np.array(about["weights"], float).reshape(len(self.taxonomy.labels))
        self.stack = StackModel(*common).load_parts(folder / "stack", device)
        self.neural = NeuralModel(*common).load_parts(folder / "network", device)
        return self
