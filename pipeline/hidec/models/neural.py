"""An encoder under a head."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
from torch import nn

from hidec.corpora.corpus import Texts, Tokens
from hidec.decoding import Scores
from hidec.devices import has_bf16
from hidec.encoders import ENCODERS
from hidec.encoders.base import Context, Words, WordSettings
from hidec.heads import HEADS
from hidec.models.base import Model, Task
from hidec.models.objective import Likelihood
from hidec.settings import Settings
from hidec.taxonomy import Ints, Taxonomy
from hidec.text.lexicon import TextSettings
from hidec.text.vocabulary import Vocabulary
from hidec.training.loop import Trainer, Trial
from hidec.training.pool import cores
from hidec.training.rarity import RaritySettings
from hidec.training.settings import TrainSettings


class NeuralOptions(Settings):
    encoder: str
    head: str
    encoders: dict[str, dict[str, Any]]
    heads: dict[str, dict[str, Any]]
    text: TextSettings
    words: WordSettings
    train: TrainSettings
    rare: RaritySettings = RaritySettings()


class NeuralModel(Model):
    Options = NeuralOptions
    options: NeuralOptions

    def __init__(
        self, options: NeuralOptions, taxonomy: Taxonomy, multi_label: bool, vocabulary: Vocabulary
    ) -> None:
        super().__init__(options, taxonomy, multi_label)
        encoder, head = ENCODERS[options.encoder], HEADS[options.head]
        words = Words(options.words, vocabulary, options.text.width)
        self.encoder = encoder(encoder.Options.parse(options.encoders[options.encoder]), words)
        head_options = head.Options.parse(options.heads[options.head])
        self.head = head(head_options, self.encoder.width, taxonomy, multi_label)
        self.network = nn.ModuleDict({"encoder": self.encoder, "head": self.head}).eval()

    @classmethod
    def fit(cls, options: NeuralOptions, task: Task, trial: Trial) -> Self:
        return cls.fit_as(options, task, trial, task.multi_label)

    @classmethod
    def fit_as(cls, options: NeuralOptions, task: Task, trial: Trial, multi_label: bool) -> Self:
        """Fit as single- or multi-label, whatever these rows happen to be."""
        trial.report(0, "")
        lexicon = task.lexicon
        assert lexicon is not None
        with _repeatable(trial.seed, options.train.threads):
            model = cls(options, task.train.taxonomy, multi_label, lexicon.vocabulary)
            model.encoder.words.vectors.load_state_dict({"weight": torch.tensor(lexicon.vectors)})
            model.head.start_from(task.train.labels)
            objective = Likelihood(model, task).to(trial.device)
            model.curve = Trainer(objective, options.train, trial).run()
        return model

    def context(self, tokens: Tokens, rows: Ints) -> Context:
        batch = self.encoder.batch(tokens, rows)
        return Context(self.encoder(batch), batch)

    def arithmetic(self) -> torch.autocast:
        device = self.encoder.words.vectors.weight.device
        wanted = self.options.train.precision == "bf16" and self.encoder.takes_bf16
        return torch.autocast(device.type, torch.bfloat16, wanted and has_bf16(device))

    def score(self, texts: Texts) -> Scores:
        tokens = self.encoder.tokenize(texts)
        with torch.no_grad(), self.arithmetic():
            return self.head.scores(self.context(tokens, np.arange(len(texts))))

    def parameter_count(self) -> int:
        return sum(weights.numel() for weights in self.network.parameters())

    def save_parts(self, folder: Path) -> None:
        self.encoder.words.vocabulary.save(folder)
        # Copies, because cuDNN keeps a recurrent layer's weights in one shared buffer.
        weights = {name: t.to("cpu", copy=True) for name, t in self.network.state_dict().items()}
        (folder / "weights.safetensors").write_bytes(safetensors.torch.save(weights))

    @classmethod
    def load_parts(
        cls,
        options: NeuralOptions,
        taxonomy: Taxonomy,
        multi_label: bool,
        folder: Path,
        device: str,
    ) -> Self:
        with torch.random.fork_rng(devices=[]):
            model = cls(options, taxonomy, multi_label, Vocabulary.load(folder))
        model.network.load_state_dict(safetensors.torch.load_file(folder / "weights.safetensors"))
        model.network.to(device)
        return model


@contextmanager
def _repeatable(seed: int, threads: int) -> Iterator[None]:
    """Fix all that the weights depend on, and leave the caller's torch as it was."""
    before = torch.get_num_threads()
    torch.set_num_threads(min(threads, cores()))
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)
