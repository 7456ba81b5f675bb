"""The stack and a network, mixed in the proportion that does best on the validation rows."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from hidec.corpora.corpus import Corpus, Texts
from hidec.files import read_json, write_json
from hidec.models.base import Model, Task
from hidec.models.neural import NeuralModel, NeuralOptions
from hidec.models.stack import HeldOut, StackModel, StackOptions
from hidec.stack.stakes import StakedScores
from hidec.taxonomy import Taxonomy
from hidec.training import batches
from hidec.training.loop import Trial

FAINT = 0.02
"""The network is not asked what lies below a node that is less probable."""
CAUTION = 2.0
"""As if on so many more labels the stack had been right and the network wrong. With few validation
rows, the network has to earn its share."""


class HybridOptions(NeuralOptions, StackOptions):
    pass


class HybridModel(Model):
    Options = HybridOptions
    stack: StackModel
    network: NeuralModel
    share: float
    """The network's."""

    @classmethod
    def fit(cls, options: HybridOptions, task: Task, trial: Trial) -> Self:
        model = cls(options, task.train.taxonomy, task.multi_label)
        model.network = NeuralModel.fit(options, task, trial.part(0, 2))
        model.stack, held_out = StackModel.fit_with_held_out(options, task, trial.part(1, 2))
        model.share, model.curve = model._best_share(task.val, held_out), model.network.curve
        trial.report(1, f"the network has {model.share:.0%} of the say")
        return model

    def _best_share(self, val: Corpus, held_out: HeldOut) -> float:
        """By least squares, over the probabilities that the labels apply."""
        tree, places = self.taxonomy, np.flatnonzero(held_out.rows < len(val))
        agreement, disagreement = 0.0, CAUTION
        for chunk in batches.chunks(places, self.batch_size):
            part, stack = val.take(held_out.rows[chunk]), held_out.labels[chunk].toarray()
            network = self.network.score(part.texts).flat(FAINT)
            if not self.multi_label:
                stack, network = stack @ tree.label_ancestry, network @ tree.label_ancestry
            agreement += (
                (tree.label_sets(part.labels).toarray() - stack) * (network - stack)
            ).sum()
            disagreement += ((network - stack) ** 2).sum()
        return float(np.clip(agreement / disagreement, 0, 1).round(2))

    def score(self, texts: Texts) -> StakedScores:
        scores = replace(self.stack.score(texts), threshold=self.network.head.threshold)
        if self.share:
            network = self.network.score(texts).flat(FAINT)
            if not self.multi_label:  # what the network leaves open, the stack shares out
                network += (1 - network.sum(axis=1, keepdims=True)).clip(min=0) * scores.labels
            scores.labels += self.share * (network - scores.labels)
        return scores

    def advice(self) -> str | None:
        return self.network.advice() if self.share >= 0.5 else None

    def parameter_count(self) -> int:
        return self.stack.parameter_count() + self.network.parameter_count()

    def save_parts(self, folder: Path) -> None:
        write_json(folder / "hybrid.json", {"share": self.share})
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
        model.share = float(read_json(folder / "hybrid.json")["share"])
        model.stack = StackModel.load_parts(*common, folder / "stack", device)
        model.network = NeuralModel.load_parts(*common, folder / "network", device)
        return model
