"""Texts as bags of terms: words, pairs of neighbouring words, and character n-grams."""

import base64
import operator
import struct
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import accumulate, chain, count, pairwise, repeat
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hidec.core.errors import DataError
from hidec.core.search import matches
from hidec.core.taxonomy import Floats, Ints
from hidec.core.texts import Tokens
from hidec.io.files import write_json
from hidec.models.stored import read_part
from hidec.text.cleaning import character_ngrams, unicode_or_symbols
from hidec.text.hashing import (
    Key,
    Lookup,
    TermList,
    keys_for,
    load_terms,
    lookup,
    places,
    save_terms,
)
from hidec.text.memo import Memo
from hidec.text.ngram_hashes import NgramHashes

WORD, PAIR, NGRAM = range(3)
SHORT_TEXT = 60
"""In words. Character n-grams help where texts average fewer, and drown longer ones."""
MOST_TERMS = 400_000
"""The most terms of each kind. Beyond that, the rarest are left out."""
_BITS = 23
"""Enough for a term's column, and for a word's place in its text."""
MOST_WORDS = _LOW = 2**_BITS - 1
_INT = struct.Struct("i")
WORDS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Bags:
    """Each text's distinct terms in order, end to end, with counts that grow logarithmically."""

    bounds: Ints
    terms: Ints
    counts: Floats
    position_counts: Floats
    """Words count for less the later they come: a text tends to open with its subject."""
    lengths: Ints
    """Each text's number of words, the unknown ones included."""
    kinds: Ints
    """WORD, PAIR or NGRAM, for each of all the terms that there are."""

    @property
    def size(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def owners(self) -> Ints:
        return np.arange(self.size).repeat(self.bounds[1:] - self.bounds[:-1])

    @cached_property
    def by_term(self) -> tuple[Ints, Ints]:
        """`terms` in sorted order, and where each stood. Tables are read much faster that way."""
        keys = self.terms.astype(np.int64) << 32 | np.arange(len(self.terms))
        keys.sort()  # several times as fast as `argsort`
        return keys >> 32, keys & 0xFFFFFFFF

    @cached_property
    def groups(self) -> Ints:
        """Two numbers for each text: one for its words and pairs, and one for its n-grams."""
        return 2 * self.owners + (self.kinds.take(self.terms) == NGRAM)

    @cached_property
    def ones(self) -> Floats:
        return np.ones(len(self.counts), np.float32)

    def matrix(self, values: Floats) -> csr_array:
        """Texts by terms."""
        return csr_array((values, self.terms, self.bounds), (self.size, len(self.kinds)))

    def take(self, rows: Ints) -> "Bags":
        plain, weighted = (self.matrix(x)[rows] for x in (self.counts, self.position_counts))
        columns = plain.indptr, plain.indices, plain.data, weighted.data
        return Bags(*columns, self.lengths[rows], self.kinds)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        bounds = np.concatenate([[0], *(np.diff(x.bounds) for x in parts)]).cumsum(dtype=np.int32)
        columns = zip(
            *((x.terms, x.counts, x.position_counts, x.lengths) for x in parts), strict=True
        )
        terms, counts, by_position, lengths = map(np.concatenate, columns)
        return cls(bounds, terms, counts, by_position, lengths, parts[0].kinds)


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
    """The columns of a bag: the words, then the pairs, then the character n-grams."""

    words: TermList
    pairs: Ints
    """Sorted. Each is its first word's number × the number of words + its second's."""
    ngrams: TermList | NgramHashes
    short: bool
    ngram_sizes: Sequence[int] = (3, 4, 5)
    """The sizes of a word's character n-grams in a short text."""
    longest_word: int = 40
    """A longer one is an address or a hash, and only its start is cut into n-grams."""
    stem: int = 5
    """In a long text a word has only one n-gram: its prefix of this length."""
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
        own = np.array(list(terms._word_columns(sequence.words)))
        keys, _ = terms._pair_keys(own[sequence.ids], sequence.places)
        pairs, pair_uses = np.unique(keys, return_counts=True)
        ngram_uses = defaultdict[str, int](int)
        for word, times in zip(sequence.words, uses.tolist(), strict=True):
            for ngram in terms.ngrams_of(word):
                ngram_uses[ngram] += times
        ngrams, counts = list(ngram_uses), np.array(list(ngram_uses.values()))
        ngrams = [ngrams[n] for n in _commonest(counts)]
        return replace(terms, pairs=pairs[_commonest(pair_uses, fewest=2)], ngrams=ngrams)

    def ngrams_of(self, word: str) -> list[str]:
        if not self.short:
            return [word[: self.stem]]
        return character_ngrams(f" {word[: self.longest_word]} ", self.ngram_sizes)

    @cached_property
    def kinds(self) -> Ints:
        sizes = len(self.words), len(self.pairs), len(self.ngrams)
        return np.array([WORD, PAIR, NGRAM], np.int8).repeat(sizes)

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
        numbers = defaultdict[str, int](count().__next__)
        ids = np.fromiter(map(numbers.__getitem__, chain.from_iterable(rows)), np.intp)
        spelt = self._spellings(numbers)
        spellings = np.frombuffer(b"".join(spelt), np.intc).astype(np.int64)
        sizes = np.fromiter(map(len, spelt), np.int64, len(spelt)) // _INT.size
        stops, sizes = sizes.cumsum()[ids], sizes[ids]
        columns = spellings[_spans(stops, sizes)]

        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        positions, texts = _spans(lengths, lengths), np.arange(len(rows) + 1) << _BITS
        uses = texts[:-1].repeat(lengths) << _BITS | positions
        keys, ends = self._pair_keys(spellings[stops - sizes], positions)
        hits, found = matches(self.pairs, keys)
        pairs = uses[ends[hits]] | (len(self.words) + found) << _BITS
        uses = np.concatenate([(uses.repeat(sizes) | columns << _BITS)[columns >= 0], pairs])
        uses.sort()

        entries, is_edge = uses >> _BITS, np.ones(len(uses) + 1, bool)
        is_edge[1:-1] = entries[1:] != entries[:-1]
        edges = is_edge.nonzero()[0]
        entries, half = entries[edges[:-1]], np.float32(self.half_weight_position)
        by_position = np.add.reduceat(half / (half + np.float32(uses & _LOW)), edges[:-1])
        counts = np.log2(1 + np.float32(edges[1:] - edges[:-1])), np.log2(1 + by_position)
        bounds, terms = entries.searchsorted(texts), entries & _LOW
        return Bags(bounds.astype(np.int32), terms.astype(np.int32), *counts, lengths, self.kinds)

    def _spell(self, words: list[str]) -> Iterator[bytes]:
        """As C integers: each word's own column and then its n-grams'. An unknown one may be -1."""
        if isinstance(self.ngrams, NgramHashes):
            ngrams = self._hashed_ngrams(self.ngrams, words)
        elif self.short:
            known = (filter(None, map(self._ngram_column, self.ngrams_of(x))) for x in words)
            ngrams = [array("i", columns).tobytes() for columns in known]
        else:
            ngrams = [_INT.pack(self._ngram_column(word[: self.stem]) or -1) for word in words]
        return map(operator.add, map(_INT.pack, self._word_columns(words)), ngrams)

    def _hashed_ngrams(self, known: NgramHashes, words: list[str]) -> list[bytes]:
        """The words are searched as one text, as no n-gram has a space inside."""
        cut = [word[: self.longest_word] for word in words]
        starts, found = known.find(f" {' '.join(cut)} ")
        bounds = starts.searchsorted([0, *accumulate([len(word) + 1 for word in cut])]) * _INT.size
        columns = (found + (len(self.words) + len(self.pairs))).astype(np.intc).tobytes()
        return [columns[start:stop] for start, stop in pairwise(bounds.tolist())]

    @cached_property
    def _spellings(self) -> Memo[bytes]:
        return Memo(self._spell)

    def _pair_keys(self, ids: Ints, positions: Ints) -> tuple[Ints, Ints]:
        """From words' columns and positions in their texts: the pairs of known words, and the
        word with which each one ends."""
        ends = 1 + ((positions[1:] > 0) & ((ids[:-1] | ids[1:]) >= 0)).nonzero()[0]
        return ids[ends - 1] * len(self.words) + ids[ends], ends

    def _word_columns(self, words: Iterable[str]) -> Iterator[int]:
        """-1 for an unknown one."""
        return map(self._word_places.get, keys_for(self.words, words), repeat(-1))

    @cached_property
    def _word_places(self) -> dict[Key, int]:
        return places(self.words)

    @cached_property
    def _ngram_column(self) -> Lookup:
        assert not isinstance(self.ngrams, NgramHashes)
        return lookup(self.ngrams, len(self.words) + len(self.pairs))

    def save(self, folder: Path) -> None:
        saved = {field.name: getattr(self, field.name) for field in fields(self)}
        ngrams = self.ngrams
        if self.short and isinstance(ngrams, list):
            ngrams = NgramHashes.of(ngrams, self.ngram_sizes)
        if isinstance(ngrams, NgramHashes):
            saved |= {"ngrams": _encoded(ngrams.hashes), "ngram_hash": "multilinear"}
        else:
            saved |= {"ngrams": save_terms(ngrams), "ngram_hash": "blake2s"}
        saved |= {"words": save_terms(self.words), "pairs": _encoded(self.pairs)}
        write_json(folder / "terms.json", saved, indent=None)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_part(folder / "terms.json")
        if saved.pop("ngram_hash") == "multilinear":
            hashes = _decoded(saved["ngrams"]).view(np.uint64)
            saved["ngrams"] = NgramHashes(hashes, saved["ngram_sizes"])
        else:
            saved["ngrams"] = load_terms(saved["ngrams"])
        saved |= {"words": load_terms(saved["words"]), "pairs": _decoded(saved["pairs"])}
        return cls(**saved)


def _spans(stops: Ints, sizes: Ints) -> Ints:
    """The ranges of these sizes that end at these stops, end to end."""
    numbers = (stops - sizes.cumsum()).repeat(sizes)
    numbers += np.arange(len(numbers))
    return numbers


def _encoded(numbers: Ints) -> str:
    """Base64 is read much faster than a JSON list."""
    return base64.b64encode(numbers.astype("<i8").tobytes()).decode()


def _decoded(text: str) -> Ints:
    return np.frombuffer(base64.b64decode(text), "<i8").astype(np.int64)


def _commonest(uses: Ints, fewest: int = 1) -> Ints:
    """The terms to keep, in their order. Equally common terms are kept or dropped together."""
    if len(uses) > MOST_TERMS:
        fewest = max(fewest, np.sort(uses)[-MOST_TERMS - 1] + 1)
    return np.flatnonzero(uses >= fewest)
