"""A network as a model: how it is fitted, scored and stored."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch

from hidec.core.decoding import Scores
from hidec.core.devices import choose_device
from hidec.core.taxonomy import Ints
from hidec.core.texts import Texts
from hidec.models.base import FitContext, Model
from hidec.models.task import Task
from hidec.neural.encoders.base import Reader
from hidec.neural.gpu_memory import enough_memory, halving_to_fit
from hidec.neural.memory import reusing_memory
from hidec.neural.network import Network, NeuralOptions
from hidec.neural.objective import Likelihood
from hidec.neural.prototypes import prototypes
from hidec.neural.seeding import repeatable
from hidec.neural.training.loop import Trainer

GPU_BATCH = 2048
"""How many texts a GPU scores at once, if they fit. With fewer, it waits for the host."""


class NeuralModel(Model):
    Options = NeuralOptions
    options: NeuralOptions

    def build(self, words: Reader) -> Self:
        self.network = Network(self.options, self.taxonomy, self.multi_label, words).eval()
        self.encoder, self.head = self.network.encoder, self.network.head
        return self

    def to(self, device: str) -> Self:
        self.network.to(device)
        self.batch_size = GPU_BATCH if device.startswith("cuda") else Model.batch_size
        return self

    @classmethod
    def fit(cls, options: NeuralOptions, task: Task, fitting: FitContext) -> Self:
        return cls.fit_as(options, task, fitting, task.multi_label)

    @classmethod
    def fit_as(
        cls, options: NeuralOptions, task: Task, fitting: FitContext, multi_label: bool
    ) -> Self:
        """Fit as single- or multi-label, even if these rows alone would suggest the other."""
        fitting.report(0, "")
        memory = enough_memory("training")
        with repeatable(fitting.seed, options.train.threads), memory, reusing_memory():
            model = cls.untrained(options, task, multi_label).to(fitting.device)
            objective = Likelihood(model.network, task, model.predict)
            model.head.init_from_prototypes(
                lambda: prototypes(model.network, task.train, fitting.seed)
            )
            model.curve = Trainer(objective, options.train, fitting).run()
        return model

    @classmethod
    def untrained(cls, options: NeuralOptions, task: Task, multi_label: bool) -> Self:
        encoder, encoder_options = options.chosen_encoder()
        words = encoder.new_reader(encoder_options, options.words, task.lexicon)
        model = cls(options, task.train.taxonomy, multi_label).build(words)
        model.head.init_from_labels(task.train.labels)
        return model

    def score(self, texts: Texts) -> Scores:
        tokens = self.encoder.tokenize(texts)
        with (
            torch.no_grad(),
            self.network.autocast(),
            enough_memory("predicting"),
            reusing_memory(),
        ):
            return self.head.scores(self.network.context(tokens, np.arange(len(texts))))

    def batches(self, texts: Texts) -> Iterator[tuple[Ints, Scores]]:
        """A batch that does not fit in memory is scored in smaller ones."""
        for rows, _ in self._alike(texts):
            size = len(rows)
            while len(rows):
                score = partial(self._score_first, texts, rows)
                scores, size = halving_to_fit(score, min(size, len(rows)))
                yield rows[:size], scores
                rows = rows[size:]

    def _score_first(self, texts: Texts, rows: Ints, size: int) -> Scores:
        return self.score(texts.take(rows[:size]))

    def unseen_batches(self, texts: Texts, chosen: Ints) -> Iterator[tuple[Ints, Scores]]:
        return self.batches(texts.take(chosen))

    def parameter_count(self) -> int:
        return sum(weights.numel() for weights in self.network.parameters())

    def save_parts(self, folder: Path) -> None:
        self.encoder.words.save(folder)
        # Copies, because cuDNN keeps a recurrent layer's weights in one shared buffer.
        weights = {name: t.to("cpu", copy=True) for name, t in self.network.state_dict().items()}
        (folder / "weights.safetensors").write_bytes(safetensors.torch.save(weights))

    def load_parts(self, folder: Path, device: str) -> Self:
        encoder, encoder_options = self.options.chosen_encoder()
        with torch.random.fork_rng(devices=[]):
            words, width = self.options.words, self.options.text.width
            self.build(encoder.saved_reader(encoder_options, words, width, folder))
        self.network.load_state_dict(safetensors.torch.load_file(folder / "weights.safetensors"))
        with enough_memory("loading the model"):
            return self.to(choose_device(device))
