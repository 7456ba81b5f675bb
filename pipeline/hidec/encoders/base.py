"""The encoder interface.

Shapes, here and in the heads: B documents, T tokens of the longest, N real tokens in all,
W the width of a state.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from hidec.corpora.corpus import Texts, Tokens
from hidec.devices import upload
from hidec.settings import Count, Settings, Share
from hidec.taxonomy import Ints
from hidec.text.vocabulary import Vocabulary


class Batch:
    """The tokens of some documents, packed: end to end, without padding."""

    def __init__(self, ids: Ints, lengths: Ints, device: torch.device | str = "cpu") -> None:
        real = np.arange(lengths.max()) < lengths[:, None]
        self.lengths = lengths
        """[B], at least 1 each, on the host."""
        self.ids = upload(ids.astype(np.int64), device)
        """[N]"""
        self.mask = upload(real, device)
        """[B, T], true at real tokens."""
        self.offsets = upload(np.r_[0, np.cumsum(lengths, dtype=np.int64)], device)
        """[B + 1]: where each document starts, and N."""
        self._places = upload(np.flatnonzero(real), device)

    def pad(self, packed: Tensor) -> Tensor:
        """[N, ...] to [B, T, ...], with zeros after each document."""
        padded = packed.new_zeros(self.mask.numel(), *packed.shape[1:])
        return padded.index_copy_(0, self._places, packed).unflatten(0, self.mask.shape)

    def pack(self, padded: Tensor) -> Tensor:
        """[B, T, ...] to [N, ...]."""
        return padded.flatten(0, 1).index_select(0, self._places)

    def reverse(self, packed: Tensor) -> Tensor:
        """[N, ...] with each document back to front."""
        return packed.index_select(0, self._mirrored)

    @cached_property
    def _mirrored(self) -> Tensor:
        mirror = np.repeat(2 * np.cumsum(self.lengths) - self.lengths - 1, self.lengths)
        return upload(mirror - np.arange(len(mirror)), self.ids.device)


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
    takes_bf16: ClassVar[bool] = False
    """Whether `train.precision` applies. Torch's own recurrent layers are not safe in 16 bits."""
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
