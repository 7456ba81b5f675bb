"""What the trainer minimises for a neural model, and how it is validated."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from hidec.core.decoding import Prediction
from hidec.core.logs import log
from hidec.core.taxonomy import Ints, NodeSets
from hidec.core.texts import Texts
from hidec.evaluation.metrics import Outcomes, answer_classes, f1_of_counts
from hidec.models import cluster
from hidec.models.task import Task
from hidec.neural.encoders.base import Batch, Context
from hidec.neural.gpu_memory import MicroBatches
from hidec.neural.network import Network
from hidec.neural.training import adversarial
from hidec.neural.training.loop import Objective
from hidec.neural.training.rarity import ClassWeights, Sampler
from hidec.neural.training.settings import MICRO_BATCH


class Likelihood(Objective):
    def __init__(
        self, network: Network, task: Task, predict: Callable[[Texts], Prediction]
    ) -> None:
        super().__init__()
        rarity, train = network.options.rare, task.train
        self.network, self.predict, self.labels = network, predict, train.labels
        (self.classes,) = answer_classes(self.labels)
        tokens, text = network.encoder.tokenize(train.texts), network.options.text
        self.sampler = Sampler(rarity, tokens, self.classes, network.encoder.words.unknown)
        rarest = max(text.min_count, text.min_documents) if network.encoder.needs_lexicon else 1
        if rarity.word_dropout and rarity.word_count < rarest:
            log.warning(
                "note: words that rare are not in the vocabulary; raise rare.word_count to drop any"
            )
        self.size = self.sampler.size
        read = tokens.lengths.clip(max=network.encoder.words.max_tokens)
        self.tokens_read = round(read.mean() * self.size)
        device, most = network.encoder.device, network.options.train.micro_batch
        # A host that lacks memory mostly kills the process, so only CUDA starts without a limit.
        self.micro_batches = MicroBatches(most or (None if device.type == "cuda" else MICRO_BATCH))
        classes = int(self.classes.max()) + 1
        self.class_weights = ClassWeights(rarity.class_weighting, classes).to(device)
        val = task.val.take(cluster.share(np.arange(len(task.val))))
        self.val = val.with_tokens(network.encoder.tokenize(val.texts))

    def draw(self, rng: np.random.Generator) -> Ints:
        self.tokens, self.sources = self.sampler.draw(rng)
        return self.tokens.lengths

    def backward(self, examples: Ints) -> Tensor:
        """The loss is a mean over the terms of the whole batch, whoever computes which part."""
        gold = self.labels[self.sources[examples]]
        longest = (self.tokens.offsets[examples + 1] - self.tokens.offsets[examples]).max()
        longest = min(longest, self.network.encoder.words.max_tokens)
        work = partial(self._backward, examples, gold, self.network.head.loss_terms(gold))
        with torch.autograd.set_multithreading_enabled(False):  # a GPU's own thread only adds waits
            total = self.micro_batches.run(work, cluster.share(examples), longest)
        self.class_weights.finish_batch()
        return total

    def _backward(self, examples: Ints, gold: NodeSets, terms: int, parts: list[Ints]) -> Tensor:
        encoder, step = self.network.encoder, self.network.options.train.adversarial
        self.class_weights.start_batch()
        total = torch.zeros((), device=self.class_weights.weights.device)
        try:
            for part in parts:
                batch, rows = encoder.batch(self.tokens, part), self.sources[part]
                own = gold if len(part) == len(examples) else self.labels[rows]  # scipy is slow
                loss_of = partial(self._loss, rows, own, terms, part[0] == examples[0])
                if step:
                    loss = adversarial.backward(encoder.words, batch, loss_of, step)
                else:
                    (loss := loss_of(batch)).backward()
                total += loss.detach()
        except RuntimeError:  # if the memory ran out, the batch begins again
            self.zero_grad()
            raise
        return total

    def _loss(
        self, rows: Ints, gold: NodeSets, terms: int, with_penalty: bool, batch: Batch
    ) -> Tensor:
        head = self.network.head
        with self.network.autocast():
            nll = head.nll(Context(self.network.encoder(batch), batch), gold)
        loss = self.class_weights(self.classes[rows], nll, not batch.is_perturbed).sum() / terms
        return loss + head.penalty() if with_penalty else loss

    def finish_epoch(self) -> dict[str, float]:
        self.class_weights.finish_epoch()
        predicted = self.predict(self.val.texts).sets
        counts = Outcomes.of(self.val.taxonomy, self.val.labels, predicted).counts()
        return f1_of_counts(*np.sum(cluster.gather(counts), axis=0))
