"""An encoder under a head."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
from torch import nn

from hidec.corpora.corpus import Texts, Tokens
from hidec.decoding import Scores
from hidec.encoders import ENCODERS
from hidec.encoders.base import Context, Words, WordSettings
from hidec.evaluation.metrics import f1_scores
from hidec.heads import HEADS
from hidec.models.base import Model, Task
from hidec.settings import Settings
from hidec.taxonomy import Ints, Taxonomy
from hidec.text.lexicon import Lexicon, TextSettings
from hidec.text.vocabulary import Vocabulary
from hidec.training import batches
from hidec.training.loop import TrainSettings, train
from hidec.training.pool import cores
from hidec.training.progress import Report, silent

PREDICTION_BATCH = 256


class NeuralOptions(Settings):
    encoder: str
    head: str
    encoders: dict[str, dict[str, Any]]
    heads: dict[str, dict[str, Any]]
    text: TextSettings
    words: WordSettings
    train: TrainSettings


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
    def fit(
        cls,
        options: NeuralOptions,
        task: Task,
        seed: int,
        device: str = "cpu",
        report: Report = silent,
    ) -> Self:
        return cls.fit_as(options, task, task.multi_label, seed, device, report)

    @classmethod
    def fit_as(
        cls,
        options: NeuralOptions,
        task: Task,
        multi_label: bool,
        seed: int,
        device: str,
        report: Report,
    ) -> Self:
        """Fit as single- or multi-label, whatever these rows happen to be."""
        report(0, "")
        lexicon = task.lexicon or Lexicon.build(options.text, task.train.texts, task.val.texts)
        with _repeatable(seed, options.train.threads):
            model = cls(options, task.train.taxonomy, multi_label, lexicon.vocabulary)
            model.encoder.words.vectors.load_state_dict({"weight": torch.tensor(lexicon.vectors)})
            model.head.start_from(task.train.labels)
            model.network.to(device)
            model._train(task, seed, report)
        return model

    def _train(self, task: Task, seed: int, report: Report) -> None:
        settings, tokens = self.options.train, self.encoder.tokenize(task.train.texts)
        val = task.val.with_tokens(self.encoder.tokenize(task.val.texts))

        def losses(rows: Ints) -> Iterator[torch.Tensor]:
            pieces = batches.chunks(rows, settings.micro_batch)
            golds = [task.train.labels[piece] for piece in pieces]
            terms = [self.head.loss_terms(gold) for gold in golds]
            for piece, gold, count in zip(pieces, golds, terms, strict=True):
                yield self.head.loss(self.context(tokens, piece), gold) * (count / sum(terms))

        def validate() -> dict[str, float]:
            return f1_scores(self.taxonomy, val.labels, self.predict(val.texts).sets)

        self.curve = train(self.network, losses, tokens.lengths, validate, settings, seed, report)

    def context(self, tokens: Tokens, rows: Ints) -> Context:
        batch = self.encoder.batch(tokens, rows)
        return Context(self.encoder(batch), batch)

    def score(self, texts: Texts) -> Iterator[tuple[Ints, Scores]]:
        tokens = self.encoder.tokenize(texts)
        for rows in batches.by_length(tokens.lengths, PREDICTION_BATCH):
            with torch.no_grad():
                scores = self.head.scores(self.context(tokens, rows))
            yield rows, scores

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
