"""Corpora and models to time. Speed does not depend on what the words say."""

import itertools
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from hidec.core import batches
from hidec.core.corpus import Corpus
from hidec.core.taxonomy import Ints, Taxonomy
from hidec.models.base import FitContext
from hidec.models.task import Task
from hidec.neural.memory import reusing_memory
from hidec.neural.model import NeuralModel
from hidec.neural.network import NeuralOptions
from hidec.neural.objective import Likelihood
from hidec.neural.training.loop import Trainer
from hidec.study.estimate.corpora import generated
from hidec.train.recipes import recipe_spec

OFFLINE = {"model": "neural", "text.vectors": "random", "text.stop_words": "sklearn"}


def balanced(branches: int, depth: int = 4) -> Taxonomy:
    return Taxonomy.from_paths(itertools.product(map(str, range(branches)), repeat=depth))


def like_rcv1(documents: int = 20_835) -> Corpus:
    """Its size, vocabulary and mean length, with 120 labels in four levels."""
    lengths = np.random.default_rng(0).normal(135, 42, documents).clip(10).round().astype(int)
    return generated(balanced(3), lengths, 20_000, paths=2)


@dataclass(frozen=True)
class Learner:
    """An untrained model under the product's own trainer, to be driven step by step."""

    model: NeuralModel
    objective: Likelihood
    trainer: Trainer

    @classmethod
    def of(
        cls, recipe: str, changes: Mapping[str, Any], corpus: Corpus, device: str = "cpu"
    ) -> Self:
        spec = recipe_spec(recipe, {**OFFLINE, **changes})
        task = spec.with_lexicon(Task(corpus, corpus.take(np.arange(1))))
        options = NeuralOptions.parse(spec.options)
        torch.manual_seed(0)
        encoder, encoder_options = options.chosen_encoder()
        words = encoder.new_reader(encoder_options, options.words, task.lexicon)
        model = NeuralModel(options, corpus.taxonomy, task.multi_label).build(words).to(device)
        objective = Likelihood(model.network, task, model.predict)
        objective.draw(np.random.default_rng(0))
        return cls(model, objective, Trainer(objective, options.train, FitContext(1, device)))

    def batches(self, documents: int, epoch: int = 0) -> list[Ints]:
        """Of the first so many documents, as an epoch would have them."""
        lengths, size = (
            self.objective.tokens.lengths[:documents],
            self.model.options.train.batch_size,
        )
        return batches.shuffled(lengths, size, np.random.default_rng(epoch))

    def train(self, *steps: Ints) -> None:
        self.objective.train()
        with reusing_memory():  # as `fit` does
            for rows in steps:
                self.trainer.step(rows)
        self.objective.eval()


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    wait = torch.cuda.synchronize if torch.cuda.is_available() else torch.cpu.synchronize
    wait()
    started = time.perf_counter()
    work(*arguments)
    wait()
    return time.perf_counter() - started
