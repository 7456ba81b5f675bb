"""The encoder interface.

Shapes, here and in the heads: B documents, T tokens of the longest, N real tokens in all,
W the width of a state.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from hidec.corpora.corpus import Texts, Tokens
from hidec.settings import Count, Settings, Share
from hidec.taxonomy import Ints
from hidec.text.vocabulary import Vocabulary


class Batch:
    """The tokens of some documents, packed: end to end, without padding."""

    def __init__(self, ids: Ints, lengths: Ints, device: torch.device | str = "cpu") -> None:
        real = np.arange(lengths.max()) < lengths[:, None]
        self.lengths = lengths
        """[B], at least 1 each, on the host."""
        self.ids = torch.as_tensor(ids, dtype=torch.long, device=device)
        """[N]"""
        self.mask = torch.as_tensor(real, device=device)
        """[B, T], true at real tokens."""
        self._places = torch.as_tensor(np.flatnonzero(real), device=device)

    def pad(self, packed: Tensor) -> Tensor:
        """[N, ...] to [B, T, ...], with zeros after each document."""
        padded = packed.new_zeros(self.mask.numel(), *packed.shape[1:])
        return padded.index_copy_(0, self._places, packed).unflatten(0, self.mask.shape)

    def pack(self, padded: Tensor) -> Tensor:
        """[B, T, ...] to [N, ...]."""
        return padded.flatten(0, 1).index_select(0, self._places)

    def reverse(self, packed: Tensor) -> Tensor:
        """[N, ...] with each document back to front."""
        mirror = np.repeat(2 * np.cumsum(self.lengths) - self.lengths - 1, self.lengths)
        order = torch.as_tensor(mirror - np.arange(len(packed)), device=packed.device)
        return packed.index_select(0, order)


@dataclass(frozen=True)
class Context:
    """The paper's context matrix H, for a batch."""

    states: Tensor
    """[N, W]"""
    batch: Batch


class WordSettings(Settings):
    max_tokens: Count
    """Only so many words of a text are read."""
    dropout: Share
    """On the word vectors."""


class Words(nn.Module):
    """A vocabulary and its trainable vectors: H0 of Section 3.1."""

    def __init__(self, settings: WordSettings, vocabulary: Vocabulary, width: int) -> None:
        super().__init__()
        self.vocabulary, self.width, self.max_tokens = vocabulary, width, settings.max_tokens
        self.vectors = nn.Embedding(len(vocabulary), width)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, batch: Batch) -> Tensor:
        """[N, width]"""
        return self.dropout(self.vectors(batch.ids))


class Encoder(nn.Module, ABC):
    Options: ClassVar[type[Settings]]
    """The block `encoders.<name>` of the settings."""
    width: int

    def __init__(self, options: Any, words: Words) -> None:
        super().__init__()
        self.words = words

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """[N, width]. A document's states must not depend on the rest of its batch."""

    def tokenize(self, texts: Texts) -> Tokens:
        return texts.tokens or self.words.vocabulary.encode(texts)

    def batch(self, tokens: Tokens, rows: Ints) -> Batch:
        lengths = np.minimum(tokens.offsets[rows + 1] - tokens.offsets[rows], self.words.max_tokens)
        ids = tokens.ids[tokens.positions(rows, lengths)]
        return Batch(ids, lengths, self.words.vectors.weight.device)
