"""Texts as bags of terms: words, pairs of neighbouring words, and character n-grams (`pieces`)."""

import base64
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hidec.core.errors import DataError
from hidec.core.taxonomy import Floats, Ints
from hidec.core.texts import Tokens
from hidec.io.files import read_json, write_json
from hidec.models import legacy
from hidec.text.cleaning import character_ngrams, unicode_or_symbols
from hidec.text.hashing import Lookup, TermList, load_terms, lookup, save_terms
from hidec.text.memo import Memo

WORD, PAIR, PIECE = range(3)
SHORT_TEXT = 60
"""In words. Character n-grams help where texts average fewer, and drown longer ones."""
MOST_TERMS = 400_000
"""Of each kind. Beyond that, the rarest are left out."""
_BITS = 23
"""Enough for a term's column, and for a word's place in its text."""
MOST_WORDS = _LOW = 2**_BITS - 1
WORDS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Bags:
    """Each text's distinct terms in order, end to end, with counts that grow logarithmically."""

    bounds: Ints
    terms: Ints
    counts: Floats
    position_counts: Floats
    """Words count for less the later they come: a text tends to open with its subject."""
    kinds: Ints
    """WORD, PAIR or PIECE, for each of all the terms that there are."""

    @property
    def size(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def owners(self) -> Ints:
        return np.arange(self.size).repeat(self.bounds[1:] - self.bounds[:-1])

    @cached_property
    def ones(self) -> Floats:
        return np.ones_like(self.counts)

    def matrix(self, values: Floats) -> csr_array:
        """Texts by terms."""
        return csr_array((values, self.terms, self.bounds), (self.size, len(self.kinds)))

    def take(self, rows: Ints) -> "Bags":
        plain, weighted = (self.matrix(x)[rows] for x in (self.counts, self.position_counts))
        return Bags(plain.indptr, plain.indices, plain.data, weighted.data, self.kinds)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        lengths = np.concatenate([[0], *(np.diff(part.bounds) for part in parts)])
        columns = zip(*((x.terms, x.counts, x.position_counts) for x in parts), strict=True)
        terms, counts, by_position = map(np.concatenate, columns)
        return cls(lengths.cumsum(dtype=np.int32), terms, counts, by_position, parts[0].kinds)


class WordSequence:
    """The words of some texts, end to end, numbered in the order in which they first occur."""

    def __init__(self, texts: Iterable[str]) -> None:
        numbers = defaultdict[str, int](count().__next__)
        tokens = Tokens.of(map(numbers.__getitem__, unicode_or_symbols(text)) for text in texts)
        self.words, self.size = list(numbers), len(tokens.lengths)
        self.ids = tokens.ids.astype(np.int64)
        self.owners = np.repeat(np.arange(self.size), tokens.lengths)
        self.places = np.arange(len(self.ids)) - tokens.offsets[self.owners]


@dataclass(frozen=True)
class Terms:
    """The columns of a bag: the words, then the pairs, then the pieces."""

    words: TermList
    pairs: Ints
    """Sorted. Each is its first word's number × the number of words + its second's."""
    pieces: TermList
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
        short = (sequence.owners < texts).sum() < SHORT_TEXT * max(texts, 1)
        words = [sequence.words[n] for n in _commonest(uses)]
        terms = cls(words, np.empty(0, np.int64), [], bool(short))
        own = np.array(list(map(terms._word_column, sequence.words)))
        keys, _ = terms._pair_keys(own[sequence.ids], sequence.places)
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
        sizes = len(self.words), len(self.pairs), len(self.pieces)
        return np.array([WORD, PAIR, PIECE], np.int8).repeat(sizes)

    def bags(self, texts: Iterable[str]) -> Bags:
        parts, rows, words = [], list[list[str]](), 0
        for text in texts:
            if words + len(rows) > WORDS_AT_ONCE:
                parts.append(self._bags(rows))
                rows, words = [], 0
            rows.append(unicode_or_symbols(text)[:MOST_WORDS])
            words += len(rows[-1])
        return Bags.joined([*parts, self._bags(rows)]) if parts else self._bags(rows)

    def _bags(self, rows: list[list[str]]) -> Bags:
        """Each use of a term is one integer, made of its text, its term and its place. One sort
        then brings together what is to be counted."""
        spelt = list(map(self._spellings.__getitem__, chain.from_iterable(rows)))
        columns = np.frombuffer(b"".join(spelt), np.intc).astype(np.int64)
        sizes = np.fromiter(map(len, spelt), np.int64, len(spelt)) // np.intc().itemsize
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        places = np.arange(len(spelt)) - (lengths.cumsum() - lengths).repeat(lengths)
        texts = np.arange(len(rows) + 1) << _BITS
        uses = texts[:-1].repeat(lengths) << _BITS | places

        keys, ends = self._pair_keys(columns[sizes.cumsum() - sizes], places)
        order, found = keys.argsort(), np.empty_like(keys)
        found[order] = self.pairs.searchsorted(keys[order])  # in order, they stay in the cache
        is_pair = self._pairs_and_none[found] == keys
        pairs = (uses[ends] | (len(self.words) + found) << _BITS)[is_pair]
        uses = np.concatenate([(uses.repeat(sizes) | columns << _BITS)[columns >= 0], pairs])
        uses.sort()

        entries, is_edge = uses >> _BITS, np.ones(len(uses) + 1, bool)
        is_edge[1:-1] = entries[1:] != entries[:-1]
        edges = is_edge.nonzero()[0]
        entries, half = entries[edges[:-1]], np.float32(self.half_weight_position)
        by_position = np.add.reduceat(half / (half + np.float32(uses & _LOW)), edges[:-1])
        counts = np.log2(1 + np.float32(edges[1:] - edges[:-1])), np.log2(1 + by_position)
        bounds, terms = entries.searchsorted(texts), entries & _LOW
        return Bags(bounds.astype(np.int32), terms.astype(np.int32), *counts, self.kinds)

    def _spell(self, word: str) -> bytes:
        """As C integers: the word's own column or else -1, and the columns of its pieces."""
        pieces = filter(None, map(self._piece_column, self.pieces_of(word)))
        return array("i", [self._word_column(word), *pieces]).tobytes()

    @cached_property
    def _spellings(self) -> Memo[bytes]:
        return Memo(self._spell)

    def _pair_keys(self, ids: Ints, places: Ints) -> tuple[Ints, Ints]:
        """From words' columns and places in their texts: the pairs of known words, and where among
        those words each one ends."""
        ends = 1 + ((places[1:] > 0) & ((ids[:-1] | ids[1:]) >= 0)).nonzero()[0]
        return ids[ends - 1] * len(self.words) + ids[ends], ends

    @cached_property
    def _pairs_and_none(self) -> Ints:
        return np.append(self.pairs, -1)

    def _word_column(self, word: str) -> int:
        return (self._word_number(word) or 0) - 1

    @cached_property
    def _word_number(self) -> Lookup:
        return lookup(self.words)

    @cached_property
    def _piece_column(self) -> Lookup:
        return lookup(self.pieces, len(self.words) + len(self.pairs))

    def save(self, folder: Path) -> None:
        saved = {field.name: getattr(self, field.name) for field in fields(self)}
        saved |= {name: save_terms(saved[name]) for name in ("words", "pieces")}
        pairs = base64.b64encode(self.pairs.astype("<i8").tobytes()).decode()  # it loads sooner
        write_json(folder / "terms.json", saved | {"pairs": pairs}, indent=None)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = legacy.TERMS | read_json(folder / "terms.json")
        saved |= {name: load_terms(saved[name]) for name in ("words", "pieces")}
        if isinstance(pairs := saved["pairs"], str):
            pairs = np.frombuffer(base64.b64decode(pairs), "<i8")
        return cls(**saved | {"pairs": np.array(pairs, np.int64)})


def _commonest(uses: Ints, fewest: int = 1) -> Ints:
    """In their own order. Terms that are equally common stay or go together."""
    if len(uses) > MOST_TERMS:
        fewest = max(fewest, np.sort(uses)[-MOST_TERMS - 1] + 1)
    return np.flatnonzero(uses >= fewest)
