"""What the BiLSTM paper does about rare classes and rare words (its Sections 2.1 and 6).

A *class* is a document's whole label set: one path, or several. The copies and the dropped words
are drawn afresh for each epoch, from the training rows alone.
"""

from collections.abc import Iterable

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor, nn

from hidec.core.settings import Count, Settings, Share
from hidec.core.taxonomy import Ints
from hidec.core.texts import Tokens
from hidec.neural.devices import upload
from hidec.text.vocabulary import UNKNOWN


class RaritySettings(Settings):
    class_size: NonNegativeInt = 0
    """A class with fewer rows is filled up to so many with augmented copies."""
    replicas: Count = 3
    """The paper's D: a copy draws its extra words from up to so many replicas of its text."""
    word_count: Count = 2
    """A word is rare if the training rows have it at most so often."""
    word_dropout: Share = 0.0
    """The chance that a rare word is read as an unknown one."""
    class_weighting: NonNegativeFloat = 0.0
    """A class that was always missed weighs so much more than one that was always found."""


def augment(words: Ints, replicas: int, rng: np.random.Generator) -> Ints:
    """Section 2.1: replicate, shuffle, take a subset, and append it to the original."""
    bag = rng.permutation(np.tile(words, rng.integers(1, replicas + 1)))
    return np.concatenate([words, bag[: rng.integers(1, len(bag) + 1)]])


class Sampler:
    """An epoch's examples: every training row, then the copies."""

    def __init__(
        self, settings: RaritySettings, tokens: Tokens, classes: Ints, unknown: int = UNKNOWN
    ) -> None:
        self.settings, self.tokens, self.unknown = settings, tokens, unknown
        self.class_sizes, self.by_class = np.bincount(classes), np.argsort(classes, kind="stable")
        missing = (settings.class_size - self.class_sizes).clip(min=0)
        self.copied_classes = np.repeat(np.arange(len(missing)), missing)
        self.size = len(classes) + len(self.copied_classes)
        self.is_rare = np.bincount(tokens.ids) <= settings.word_count

    def draw(self, rng: np.random.Generator) -> tuple[Tokens, Ints]:
        """The examples' tokens, and the training row that each one comes from."""
        starts = (np.cumsum(self.class_sizes) - self.class_sizes)[self.copied_classes]
        copied = self.by_class[starts + rng.integers(self.class_sizes[self.copied_classes])]
        copies = [augment(self.tokens[row], self.settings.replicas, rng) for row in copied]
        ids = np.concatenate([self.tokens.ids, *copies])
        lengths = np.r_[self.tokens.lengths, np.fromiter(map(len, copies), np.int64)]
        if self.settings.word_dropout:
            dropped = rng.random(len(ids)) < self.settings.word_dropout
            ids[self.is_rare[ids] & dropped] = self.unknown
        tokens = Tokens(ids, np.r_[0, np.cumsum(lengths)], self.tokens.subwords)
        return tokens, np.r_[: len(self.by_class), copied]


class ClassWeights(nn.Module):
    """Dynamic re-weighting. A class weighs 1 + strength × its miss rate, which is one minus the
    mean probability that its examples got in the epoch before. The mean example weighs 1."""

    weights: Tensor
    tally: Tensor
    """For each class, this epoch's summed misses and its number of examples."""

    def __init__(self, strength: float, classes: int) -> None:
        super().__init__()
        self.strength = strength
        self.register_buffer("weights", torch.ones(classes))
        self.register_buffer("tally", torch.zeros(2, classes))

    def forward(self, classes: Ints, nll: Tensor) -> Tensor:
        """Weigh each example's negative log-likelihood."""
        return nll * self.weights[upload(classes, nll.device)] if self.strength else nll

    def tally_of(self, micro_batches: Iterable[tuple[Ints, Tensor]]) -> Tensor:
        """What to add to `tally`, for examples with these classes and negative log-likelihoods."""
        tally = torch.zeros_like(self.tally)
        for classes, nll in micro_batches:
            misses = -nll.neg().expm1()
            counts = torch.stack([misses, torch.ones_like(misses)])
            tally.index_add_(1, upload(classes, nll.device), counts)
        return tally

    def finish_epoch(self) -> None:
        if self.strength:
            misses, examples = self.tally
            weights = 1 + self.strength * misses / examples
            self.weights.copy_(weights * examples.sum() / (weights * examples).sum())
            self.tally.zero_()
