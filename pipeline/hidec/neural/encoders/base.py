"""The encoder interface.

Shapes, here and in the heads: B documents, T tokens of the longest, N real tokens in all,
W the width of a state.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import NonNegativeInt
from torch import Tensor, nn

from hidec.core.settings import Count, Settings, Share
from hidec.core.taxonomy import Ints
from hidec.core.texts import Texts, Tokens
from hidec.models.stored import read_part
from hidec.neural.devices import Embedding, upload, upload_together
from hidec.neural.kernels.dropout import Dropout
from hidec.text.lexicon import Lexicon
from hidec.text.vocabulary import FILE, UNKNOWN, Vocabulary


class Batch:
    """The tokens of some documents, packed: end to end, without padding."""

    def __init__(
        self,
        ids: Ints,
        lengths: Ints,
        device: torch.device | str = "cpu",
        subwords: Tokens | None = None,
    ) -> None:
        self.vectors: Tensor | None = None
        """[N, ...]: if set, the reader returns these. Adversarial training perturbs them."""
        self.subwords = subwords
        """On the host: for each id, the rows of its word and character n-grams in the table."""
        real = np.arange(lengths.max()) < lengths[:, None]
        self.lengths = lengths
        """[B], at least 1 each, on the host."""
        offsets = np.r_[0, np.cumsum(lengths, dtype=np.int64)]
        arrays = ids.astype(np.int64), real, offsets, np.flatnonzero(real)
        uploaded = upload_together(tuple(map(torch.as_tensor, arrays)), device)
        self.ids = uploaded[0]
        """[N]"""
        self.mask = uploaded[1]
        """[B, T], true at real tokens."""
        self.offsets = uploaded[2]
        """[B + 1]: where each document starts, and N."""
        self._places = uploaded[3]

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
    positions: NonNegativeInt = 0
    """So many of a text's first places have a vector, which is added to the word's there."""


class Reader(nn.Module, ABC):
    """From texts to tokens, and from a batch of tokens to a vector for each."""

    width: int
    max_tokens: int
    unknown: int = UNKNOWN
    pretrained_rate: float | None = None
    """The learning rate of its weights, if they are pretrained."""

    def __call__(self, batch: Batch) -> Tensor:
        return super().__call__(batch) if batch.vectors is None else batch.vectors

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """[N, width]"""

    @abstractmethod
    def encode(self, texts: Texts) -> Tokens:
        """At least one token for each text."""

    @abstractmethod
    def spell(self, text: str) -> list[str]:
        """A text's tokens as strings, for display."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Save everything but the weights, which are saved with the network's."""


class Words(Reader):
    """A vocabulary and its trainable vectors: H0 of Section 3.1."""

    def __init__(self, settings: WordSettings, vocabulary: Vocabulary, width: int) -> None:
        super().__init__()
        self.vocabulary, self.width, self.max_tokens = vocabulary, width, settings.max_tokens
        self.vectors = Embedding(len(vocabulary), width)
        self.dropout = Dropout(settings.dropout)
        self.positions = None
        if settings.positions:
            self.positions = nn.Parameter(torch.zeros(settings.positions, width))

    def forward(self, batch: Batch) -> Tensor:
        if batch.subwords:
            x = self.dropout(self._composed(batch.subwords).index_select(0, batch.ids))
        else:
            x = self.dropout(self.vectors(batch.ids))
        if self.positions is None:
            return x
        starts = np.cumsum(batch.lengths) - batch.lengths
        places = np.arange(len(x)) - np.repeat(starts, batch.lengths)
        places = places.clip(max=len(self.positions) - 1)
        return x + self.positions.index_select(0, upload(places, x.device))

    def _composed(self, subwords: Tokens) -> Tensor:
        """Each word's own vector plus its character n-grams', scaled so that long words do not
        dominate. Each row of the table is read only once, which keeps a sparse gradient small."""
        rows, places = np.unique(subwords.ids.astype(np.int64), return_inverse=True)
        weights = np.repeat(subwords.lengths**-0.5, subwords.lengths).astype(np.float32)
        weights[subwords.offsets[:-1]] = 1
        arrays = tuple(map(torch.as_tensor, (rows, places, subwords.offsets[:-1], weights)))
        read, bags, starts, scales = upload_together(arrays, self.vectors.weight.device)
        return nn.functional.embedding_bag(
            bags, self.vectors(read), starts, mode="sum", per_sample_weights=scales
        )

    def encode(self, texts: Texts) -> Tokens:
        return self.vocabulary.encode(texts)

    def spell(self, text: str) -> list[str]:
        return self.vocabulary.read(text)

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder)


class Encoder(nn.Module, ABC):
    Options: ClassVar[type[Settings]] = Settings
    """The block `encoders.<name>` of the settings."""
    takes_bf16: ClassVar[bool] = False
    """Whether `train.precision` applies. Torch's own recurrent layers are not safe in 16 bits."""
    needs_lexicon: ClassVar[bool] = True
    """Whether the block `text` applies. An encoder with tokens of its own has its own reader."""
    width: int
    learning_rate: float

    def __init__(self, options: Any, words: Reader) -> None:
        super().__init__()
        self.words = words

    @classmethod
    def new_reader(cls, options: Any, settings: WordSettings, lexicon: Lexicon | None) -> Reader:
        """A reader with the weights that training starts from."""
        assert lexicon is not None
        words = Words(settings, lexicon.vocabulary, lexicon.vectors.shape[1])
        words.vectors.load_state_dict({"weight": torch.tensor(lexicon.vectors)})
        return words

    @classmethod
    def saved_reader(cls, options: Any, settings: WordSettings, width: int, folder: Path) -> Reader:
        """Ready to take its weights."""
        return Words(settings, Vocabulary.from_json(read_part(folder / FILE)), width)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """[N, width]. A document's states must not depend on the rest of its batch."""

    def tokenize(self, texts: Texts) -> Tokens:
        return texts.tokens or self.words.encode(texts)

    def batch(self, tokens: Tokens, rows: Ints) -> Batch:
        lengths = np.minimum(tokens.offsets[rows + 1] - tokens.offsets[rows], self.words.max_tokens)
        ids = tokens.ids[tokens.positions(rows, lengths)]
        if not tokens.subwords:
            return Batch(ids, lengths, self.device)
        words, ids = np.unique(ids, return_inverse=True)
        return Batch(ids, lengths, self.device, tokens.subwords.take(words))
