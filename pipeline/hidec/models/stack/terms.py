"""Texts as bags of terms: words, pairs of neighbouring words, and character n-grams (`pieces`)."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from hidec.core.corpus import Tokens
from hidec.core.errors import DataError
from hidec.core.taxonomy import Floats, Ints
from hidec.io.files import read_json, write_json
from hidec.models import legacy
from hidec.text.cleaning import Cleaner, character_ngrams

WORD, PAIR, PIECE = range(3)
SHORT_TEXT = 60
"""In words. Character n-grams help where texts average fewer, and drown longer ones."""
MOST_TERMS = 400_000
"""Of each kind. Beyond that, the rarest are left out."""


class Bags(NamedTuple):
    """Texts by terms, with counts that grow logarithmically."""

    plain: csr_array
    position_weighted: csr_array
    """Words count for less the later they come: a text tends to open with its subject."""
    kinds: Ints
    """WORD, PAIR or PIECE, for each column."""

    def take(self, rows: Ints) -> "Bags":
        return Bags(self.plain[rows], self.position_weighted[rows], self.kinds)


class WordSequence:
    """The words of some texts, end to end, numbered in the order in which they first occur."""

    def __init__(self, texts: Iterable[str]) -> None:
        numbers = defaultdict[str, int](count().__next__)
        tokens = Tokens.of(
            map(numbers.__getitem__, x) for x in map(Cleaner("unicode-or-symbols"), texts)
        )
        self.words, self.size = list(numbers), len(tokens.lengths)
        self.ids = tokens.ids.astype(np.int64)
        self.owners = np.repeat(np.arange(self.size), tokens.lengths)
        self.places = np.arange(len(self.ids)) - tokens.offsets[self.owners]


@dataclass(frozen=True)
class Terms:
    """The columns of a bag: the words, then the pairs, then the pieces."""

    words: list[str]
    pairs: Ints
    """Sorted. Each is its first word's number × the number of words + its second's."""
    pieces: list[str]
    short: bool
    piece_sizes: Sequence[int] = (3, 4, 5)
    """Of the character n-grams of a word in a short text."""
    longest_word: int = 40
    """A longer one is an address or a hash, and only its start is cut into pieces."""
    stem: int = 5
    """The one piece of a word in a long text is so many of its first characters."""
    half_weight_position: int = 3
    """Where in a text a word has lost half of its position weight."""

    @classmethod
    def of(cls, sequence: WordSequence, texts: int) -> Self:
        """Only the first so many `texts` of the sequence decide whether texts are short."""
        if not sequence.words:
            raise DataError("the training texts hold no words")
        uses = np.bincount(sequence.ids)
        short = (sequence.owners < texts).sum() < SHORT_TEXT * texts
        words = [sequence.words[n] for n in _commonest(uses)]
        terms = cls(words, np.empty(0, np.int64), [], bool(short))
        keys, _ = terms._pair_keys(sequence)
        pairs, pair_uses = np.unique(keys, return_counts=True)
        piece_uses = defaultdict[str, int](int)
        for word, times in zip(sequence.words, uses.tolist(), strict=True):
            for piece in terms.pieces_of(word):
                piece_uses[piece] += times
        pieces, counts = list(piece_uses), np.array(list(piece_uses.values()))
        pieces = [pieces[n] for n in _commonest(counts)]
        return replace(terms, pairs=pairs[_commonest(pair_uses, fewest=2)], pieces=pieces)

    def pieces_of(self, word: str) -> list[str]:
        if not self.short:
            return [word[: self.stem]]
        return character_ngrams(f" {word[: self.longest_word]} ", self.piece_sizes)

    @cached_property
    def kinds(self) -> Ints:
        return np.repeat([WORD, PAIR, PIECE], [len(self.words), len(self.pairs), len(self.pieces)])

    def bags(self, sequence: WordSequence) -> Bags:
        keys, places = self._pair_keys(sequence)
        found = np.searchsorted(self.pairs, keys)
        known = np.append(self.pairs, -1)[found] == keys
        pairs, places = len(self.words) + found[known], places[known]
        spelling = self._spelling(sequence.words)

        def bag(weights: Floats) -> csr_array:
            shape = sequence.size, len(sequence.words)
            result = _sums(weights, sequence.owners, sequence.ids, shape) @ spelling
            result += _sums(weights[places], sequence.owners[places], pairs, result.shape)
            result.sort_indices()
            result.data = np.log2(1 + result.data)
            return result

        by_position = 1 / (1 + sequence.places / self.half_weight_position)
        return Bags(bag(np.ones(len(sequence.ids))), bag(by_position), self.kinds)

    def _spelling(self, words: list[str]) -> csr_array:
        """These words by terms: each one's own column, if it has one, and those of its pieces."""
        spelt = [self._spelt.get(word) or self._spell(word) for word in words]
        owners = np.repeat(np.arange(len(words)), [len(columns) for columns in spelt])
        columns, shape = np.frombuffer(b"".join(spelt), np.intc), (len(words), len(self.kinds))
        return _sums(np.ones(len(owners)), owners, columns, shape)

    def _spell(self, word: str) -> "array[int]":
        own = self._word_columns.get(word)
        found = own, *map(self._piece_columns.get, self.pieces_of(word))
        columns = array("i", [column for column in found if column is not None])
        if own is not None:
            self._spelt[word] = columns
        return columns

    @cached_property
    def _spelt(self) -> dict[str, "array[int]"]:
        """The known words that have come up so far, as most come up in batch after batch."""
        return {}

    def _pair_keys(self, sequence: WordSequence) -> tuple[Ints, Ints]:
        """The pairs of known words, and where in the sequence each one ends."""
        own = np.array([self._word_columns.get(word, -1) for word in sequence.words], np.int64)
        ids, ends = own[sequence.ids], np.flatnonzero(sequence.places)
        ends = ends[(ids[ends - 1] >= 0) & (ids[ends] >= 0)]
        return ids[ends - 1] * len(self.words) + ids[ends], ends

    @cached_property
    def _word_columns(self) -> dict[str, int]:
        return dict(zip(self.words, count()))

    @cached_property
    def _piece_columns(self) -> dict[str, int]:
        return dict(zip(self.pieces, count(len(self.words) + len(self.pairs))))

    def save(self, folder: Path) -> None:
        write_json(folder / "terms.json", asdict(self) | {"pairs": self.pairs.tolist()})

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = legacy.TERMS | read_json(folder / "terms.json")
        return cls(**saved | {"pairs": np.array(saved["pairs"], np.int64)})


def _commonest(uses: Ints, fewest: int = 1) -> Ints:
    """In their own order. Terms that are equally common stay or go together."""
    if len(uses) > MOST_TERMS:
        fewest = max(fewest, np.sort(uses)[-MOST_TERMS - 1] + 1)
    return np.flatnonzero(uses >= fewest)


def _sums(values: Floats, rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    places = rows.astype(np.int32), columns.astype(np.int32)
    return csr_array((values.astype(np.float32), places), shape=shape)
