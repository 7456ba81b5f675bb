"""What the trainer minimises for a neural model, and how the model is validated."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from hidec.core import batches
from hidec.core.decoding import Prediction
from hidec.core.logs import log
from hidec.core.taxonomy import Ints, NodeSets
from hidec.core.texts import Texts, Tokens
from hidec.evaluation.metrics import Outcomes, answer_classes, f1_of_counts
from hidec.models.task import Task
from hidec.neural.encoders.base import Batch, Context
from hidec.neural.gpu_memory import enough_memory, halving_to_fit
from hidec.neural.network import Network
from hidec.neural.training import adversarial, distributed
from hidec.neural.training.loop import Objective
from hidec.neural.training.rarity import ClassWeights, Sampler
from hidec.neural.training.settings import MICRO_BATCH


class Likelihood(Objective):
    """The head's negative log-likelihood. An epoch's *examples* are the training rows, followed by
    any augmented copies of them."""

    tokens: Tokens
    """This epoch's examples."""
    sources: Ints
    """For each of them, the training row that it comes from."""

    def __init__(
        self, network: Network, task: Task, predict: Callable[[Texts], Prediction]
    ) -> None:
        super().__init__()
        encoder, options = network.encoder, network.options
        self.network, self.predict, self.labels = network, predict, task.train.labels
        (self.classes,) = answer_classes(self.labels)
        tokens = encoder.tokenize(task.train.texts)
        self.sampler = Sampler(options.rare, tokens, self.classes, encoder.words.unknown)
        _warn_of_idle_word_dropout(network)
        self.size = self.sampler.size
        lengths = tokens.lengths.clip(max=encoder.words.max_tokens)
        self.tokens_per_epoch = round(lengths.mean() * self.size)
        self.class_weights = ClassWeights(options.rare.class_weighting, int(self.classes.max()) + 1)
        self.class_weights.to(encoder.device)

        # A CPU that runs out of memory usually kills the process, so only CUDA can find its limit.
        default = math.inf if encoder.device.type == "cuda" else MICRO_BATCH
        self.max_documents = options.train.micro_batch or default
        self.max_padded_tokens = math.inf
        """The second limit on a micro-batch. It falls whenever the memory runs out."""

        val = task.val.take(distributed.shard(np.arange(len(task.val))))
        self.val = val.with_tokens(encoder.tokenize(val.texts))

    def draw(self, rng: np.random.Generator) -> Ints:
        self.tokens, self.sources = self.sampler.draw(rng)
        return self.tokens.lengths

    def backward(self, examples: Ints) -> Tensor:
        shard = distributed.shard(examples)
        longest = (self.tokens.offsets[examples + 1] - self.tokens.offsets[examples]).max()
        longest = min(longest, self.network.encoder.words.max_tokens)
        wanted = max(1, int(min(len(shard), self.max_documents, self.max_padded_tokens / longest)))
        # On a GPU, autograd's own thread only adds waiting.
        with torch.autograd.set_multithreading_enabled(False):
            (loss, nlls), size = halving_to_fit(partial(self._accumulate, examples, shard), wanted)
        if size < wanted:
            self.max_padded_tokens = size * longest
        if self.class_weights.strength:
            tally = self.class_weights.tally_of(nlls)
            distributed.all_reduce([tally])
            self.class_weights.tally += tally
        return loss

    @enough_memory("training")
    def _accumulate(
        self, examples: Ints, shard: Ints, size: int
    ) -> tuple[Tensor, list[tuple[Ints, Tensor]]]:
        """Sum the gradients of the shard's micro-batches. Return the sum of their losses and, for
        each one, its examples' classes and negative log-likelihoods."""
        encoder, step = self.network.encoder, self.network.options.train.adversarial
        batch_gold = self.labels[self.sources[examples]]
        # Every micro-batch is divided by the whole batch's count, so the losses add up to a mean.
        terms = self.network.head.loss_terms(batch_gold)
        total, nlls = torch.zeros((), device=encoder.device), []
        try:
            for micro_batch in batches.chunks(shard, size):
                batch, rows = encoder.batch(self.tokens, micro_batch), self.sources[micro_batch]
                # Indexing a sparse matrix is slow, so it is done again only for part of a batch.
                gold = batch_gold if len(rows) == len(examples) else self.labels[rows]
                is_first = micro_batch[0] == examples[0]
                backward = partial(self._backward, self.classes[rows], gold, terms, is_first)
                if step:
                    loss, nll = adversarial.backward(encoder.words, batch, backward, step)
                else:
                    loss, nll = backward(batch)
                total += loss
                nlls.append((self.classes[rows], nll))
        except RuntimeError:
            self.zero_grad()  # if the memory ran out, the batch will start again
            raise
        return total, nlls

    def _backward(
        self, classes: Ints, gold: NodeSets, terms: int, with_penalty: bool, batch: Batch
    ) -> tuple[Tensor, Tensor]:
        """One forward and backward pass. Return the loss, and each example's unweighted part."""
        head = self.network.head
        with self.network.autocast():
            nll = head.nll(Context(self.network.encoder(batch), batch), gold)
        loss = self.class_weights(classes, nll).sum() / terms
        if with_penalty:
            loss = loss + head.penalty()
        loss.backward()
        return loss.detach(), nll.detach()

    def finish_epoch(self) -> dict[str, float]:
        self.class_weights.finish_epoch()
        predicted = self.predict(self.val.texts).sets
        counts = Outcomes.of(self.val.taxonomy, self.val.labels, predicted).counts()
        return f1_of_counts(*np.sum(distributed.all_gather(counts), axis=0))


def _warn_of_idle_word_dropout(network: Network) -> None:
    rare, text = network.options.rare, network.options.text
    rarest = max(text.min_count, text.min_documents) if network.encoder.needs_lexicon else 1
    if rare.word_dropout and rare.word_count < rarest:
        log.warning(
            "note: words that rare are not in the vocabulary; raise rare.word_count to drop any"
        )
