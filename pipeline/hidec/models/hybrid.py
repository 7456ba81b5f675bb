"""The stack and a network, mixed in the proportions that do best on the validation rows."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from hidec.corpora.corpus import Texts
from hidec.files import read_json, write_json
from hidec.models.base import Model, Task
from hidec.models.neural import NeuralModel, NeuralOptions
from hidec.models.stack import HeldOut, StackModel, StackOptions
from hidec.stack.stakes import StakedScores
from hidec.taxonomy import Floats, Ints, Taxonomy
from hidec.training import batches
from hidec.training.loop import Trial

FAINT = 0.02
"""The network is not asked what lies below a node that is less probable."""
SETTLED = 1 / 3
"""Nor about a text where its share and the stack's doubt add up to less: it would be outvoted."""
CAUTION = 2.0
"""As if on so many more labels the stack had been right and the network wrong. With few validation
rows, the network has to earn its share."""


class HybridOptions(NeuralOptions, StackOptions):
    pass


class HybridModel(Model):
    Options = HybridOptions
    stack: StackModel
    network: NeuralModel
    shares: Floats
    """The network's, for each label."""

    @classmethod
    def fit(cls, options: HybridOptions, task: Task, trial: Trial) -> Self:
        model = cls(options, task.train.taxonomy, task.multi_label)
        model.network = NeuralModel.fit(options, task, trial.part(0, 2))
        model.stack, held_out = StackModel.fit_with_held_out(options, task, trial.part(1, 2))
        model.shares, model.curve = model._best_shares(task, held_out), model.network.curve
        trial.report(1, f"the network has {model.share:.0%} of the say")
        return model

    @property
    def share(self) -> float:
        """The network's, for the label of an average training text."""
        return float(np.average(self.shares, weights=self.stack.field.endings))

    def _best_shares(self, task: Task, held_out: HeldOut) -> Floats:
        """By least squares, for labels of under 10 texts, of under 100, and so on. A network that
        is good at common labels may know nothing of rare ones, and would drown them."""
        gold, places = self.stack.field.gold, np.flatnonzero(held_out.rows < len(task.val))
        agreement, disagreement = np.zeros((2, len(self.taxonomy.labels)))
        for chunk in batches.chunks(places, self.batch_size):
            part, stack = task.val.take(held_out.rows[chunk]), held_out.labels[chunk].toarray()
            objection = self._objection(part.texts, stack)
            agreement += ((gold(part.labels).toarray() - stack) * objection).sum(axis=0)
            disagreement += (objection**2).sum(axis=0)
        bands = np.log10(gold(task.train.labels).sum(axis=0).clip(min=1)).astype(int)
        shares = np.bincount(bands, agreement) / (np.bincount(bands, disagreement) + CAUTION)
        return shares.clip(0, 1).round(2)[bands]

    def _objection(self, texts: Texts, stack: Floats) -> Floats:
        """The network's probabilities less the stack's."""
        network = self.network.score(texts).flat(FAINT)
        if not self.multi_label:  # what the network leaves open, the stack shares out
            network += (1 - network.sum(axis=1, keepdims=True)).clip(min=0) * stack
        return network - stack

    def score(self, texts: Texts) -> StakedScores:
        return self._mixed(texts, self.stack.score(texts))

    def batches(self, texts: Texts) -> Iterator[tuple[Ints, StakedScores]]:
        for rows, scores in self.stack.batches(texts):
            yield rows, self._mixed(texts.take(rows), scores)

    def _mixed(self, texts: Texts, scores: StakedScores) -> StakedScores:
        doubt = np.minimum(scores.labels, 1 - scores.labels).max(axis=1)
        if len(rows := np.flatnonzero(doubt + self.share > SETTLED)):
            mixed = scores.labels[rows]
            mixed += self.shares * self._objection(texts.take(rows), mixed)
            scores.labels[rows] = mixed if self.multi_label else mixed / mixed.sum(axis=1)[:, None]
        return replace(scores, threshold=self.network.head.threshold)

    def advice(self) -> str | None:
        return self.network.advice() if self.share >= 0.5 else None

    def parameter_count(self) -> int:
        return self.stack.parameter_count() + self.network.parameter_count()

    def save_parts(self, folder: Path) -> None:
        write_json(folder / "hybrid.json", {"shares": self.shares.tolist()})
        for name, member in (("stack", self.stack), ("network", self.network)):
            (folder / name).mkdir()
            member.save_parts(folder / name)

    @classmethod
    def load_parts(
        cls,
        options: HybridOptions,
        taxonomy: Taxonomy,
        multi_label: bool,
        folder: Path,
        device: str,
    ) -> Self:
        model, common = cls(options, taxonomy, multi_label), (options, taxonomy, multi_label)
        shares = read_json(folder / "hybrid.json")["shares"]
        model.shares = np.array(shares, float).reshape(len(taxonomy.labels))
        model.stack = StackModel.load_parts(*common, folder / "stack", device)
        model.network = NeuralModel.load_parts(*common, folder / "network", device)
        return model
