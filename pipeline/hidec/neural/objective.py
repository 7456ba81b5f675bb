"""What the trainer minimises for a neural model, and how it is validated."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from hidec.core import batches
from hidec.core.errors import say
from hidec.core.taxonomy import Ints
from hidec.evaluation.metrics import Outcomes, f1_of_counts, whole_answers
from hidec.models import cluster
from hidec.models.base import Task
from hidec.neural.encoders.base import Batch, Context
from hidec.neural.training import adversarial
from hidec.neural.training.loop import Objective
from hidec.neural.training.rarity import ClassWeights, Sampler

if TYPE_CHECKING:
    from hidec.neural.model import NeuralModel


class Likelihood(Objective):
    def __init__(self, model: "NeuralModel", task: Task) -> None:
        super().__init__()
        rarity, train = model.options.rare, task.train
        self.model, self.network, self.labels = model, model.network, train.labels
        (self.classes,) = whole_answers(self.labels)
        tokens, text = model.encoder.tokenize(train.texts), model.options.text
        self.sampler = Sampler(rarity, tokens, self.classes, model.encoder.words.unknown)
        rarest = max(text.min_count, text.min_documents) if model.encoder.needs_lexicon else 1
        if rarity.word_dropout and rarity.word_count < rarest:
            say(
                "note: words that rare are not in the vocabulary; raise rare.word_count to drop any"
            )
        self.size = self.sampler.size
        read = tokens.lengths.clip(max=model.encoder.words.max_tokens)
        self.tokens_read = round(read.mean() * self.size)
        self.class_weights = ClassWeights(rarity.class_weighting, int(self.classes.max()) + 1)
        val = task.val.take(cluster.share(np.arange(len(task.val))))
        self.val = val.with_tokens(model.encoder.tokenize(val.texts))

    def draw(self, rng: np.random.Generator) -> Ints:
        self.tokens, self.sources = self.sampler.draw(rng)
        return self.tokens.lengths

    def backward(self, examples: Ints) -> Tensor:
        """The loss is a mean over the terms of the whole batch, whoever computes which piece."""
        encoder, settings = self.model.encoder, self.model.options.train
        terms = self.model.head.loss_terms(self.labels[self.sources[examples]])
        total = torch.zeros((), device=self.class_weights.weights.device)
        for piece in batches.chunks(cluster.share(examples), settings.micro_batch):
            batch, is_first = encoder.batch(self.tokens, piece), piece[0] == examples[0]
            loss_of = partial(self._loss, self.sources[piece], terms, is_first)
            if settings.adversarial:
                loss = adversarial.backward(encoder.words, batch, loss_of, settings.adversarial)
            else:
                (loss := loss_of(batch)).backward()
            total += loss.detach()
        self.class_weights.finish_batch()
        return total

    def _loss(self, rows: Ints, terms: int, with_penalty: bool, batch: Batch) -> Tensor:
        head = self.model.head
        with self.model.arithmetic():
            surprise = head.surprise(Context(self.model.encoder(batch), batch), self.labels[rows])
        loss = (
            self.class_weights(self.classes[rows], surprise, not batch.is_perturbed).sum() / terms
        )
        return loss + head.penalty() if with_penalty else loss

    def finish_epoch(self) -> dict[str, float]:
        self.class_weights.finish_epoch()
        predicted = self.model.predict(self.val.texts).sets
        counts = Outcomes.of(self.model.taxonomy, self.val.labels, predicted).counts()
        return f1_of_counts(*np.sum(cluster.gather(counts), axis=0))
