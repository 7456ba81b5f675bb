"""Near-duplicates: texts that share most of their rare words, as a product's variants do.

A word weighs its squared inverse document frequency, so that a colour, or a paragraph on shipping
that all rows have, counts for little. Similarity is estimated by weighted MinHash (Moulton and
Jiang, 2018), and candidates come from bands of the signature, so the work is linear in the rows.
Model folders store signatures, so the words and the hashes here may never change.
"""

import itertools
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hidec.core.search import search
from hidec.core.taxonomy import Bools, Floats, Ints, incidence

Signatures = NDArray[np.uint8]
"""Texts by hashes. Four neighbouring hashes make a band."""
HASHES, BANDS = 64, 16
LEAST_SIMILARITY = 0.6
COMPARED = 4
"""A text is compared with at most so many of those that share a band with it."""
LONGEST_TEXT, CHUNK = 20_000, 256
# In Chinese, Japanese and Thai, which have no spaces, each letter stands for a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_ASCII_WORDS = bytes(c if bytes([c]).isalnum() else 32 for c in range(256)).lower()
_SEEDS = np.arange(HASHES, dtype=np.uint64)[:, None]
_BAND_NUMBERS, _FOLLOWING = np.arange(BANDS) << 32, np.arange(COMPARED)[:, None]


@dataclass(frozen=True)
class NearDuplicateIndex:
    """It holds hashes of the texts, and not the texts."""

    words: NDArray[np.uint32]
    """Sorted hashes of the words that stand in several texts, after a 0 for all other words."""
    weights: NDArray[np.float32]
    signatures: Signatures
    least_similarity: float = LEAST_SIMILARITY
    usual_familiarity: float = 0.0
    """The mean `familiarity` that new texts of the same kind have at least, if it is known."""

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        bags = [np.array(_words(text), np.uint32) for text in texts]
        words, counts = np.unique(
            np.concatenate([[0], *bags]).astype(np.uint32), return_counts=True
        )
        kept = (counts > 1) | (words == 0)
        words, weights = words[kept], np.log((len(bags) + 1) / counts[kept], dtype=np.float32) ** 2
        return cls(words, weights, _signatures(bags, words, weights))

    def take(self, rows: Ints) -> Self:
        return replace(self, signatures=self.signatures[rows])

    def familiarity(self, texts: Iterable[str]) -> Floats:
        """For each text, the share of its words that stand in several of the index's texts."""
        bags = list(map(_words, texts))
        return _means(np.isin(np.fromiter(itertools.chain(*bags), np.uint32), self.words), bags)

    def with_usual_familiarity(self, unrelated: Iterable[str]) -> Self:
        """`unrelated` are texts of the index, one of each group. Each is judged by the others."""
        bags = list(map(_words, unrelated))
        words = np.fromiter(itertools.chain(*bags), np.uint32)
        _, kinds, counts = np.unique(words, return_inverse=True, return_counts=True)
        return replace(self, usual_familiarity=float(_means(counts[kinds] > 2, bags).mean()))

    def has_duplicate(self, texts: Iterable[str]) -> Bools:
        signatures = _signatures(map(_words, texts), self.words, self.weights)
        found = np.zeros(len(signatures), bool)
        for queries, _ in self._matches(signatures):
            found[queries] = True
        return found

    def groups(self, names: Sequence[str] = ()) -> Ints:
        """A number for each text, shared along chains of near-duplicates and within a name."""
        from scipy.sparse.csgraph import connected_components

        first = dict[str, int]()
        named = [(row, first.setdefault(name, row)) for row, name in enumerate(names) if name]
        links = [np.array(named, np.int64).reshape(-1, 2).T]
        links += map(np.stack, self._matches(self.signatures))
        (left, right), size = np.concatenate(links, axis=1), len(self.signatures)
        graph = incidence(left, right, (size, size))
        return connected_components(graph, directed=False)[1]

    @cached_property
    def _bands(self) -> tuple[Ints, Ints]:
        """Every band of every text in sorted order, and the text that it is from."""
        keys = _band_keys(self.signatures)
        order = np.argsort(keys, axis=None, kind="stable")
        return keys.ravel()[order], order // keys.shape[1]

    def _matches(self, signatures: Signatures) -> Iterator[tuple[Ints, Ints]]:
        """Some of the given texts, and a near-duplicate of each."""
        keys, owners = self._bands
        for start in range(0, len(signatures), CHUNK):
            own = _band_keys(signatures[start : start + CHUNK]).ravel()
            places = search(keys, own) + _FOLLOWING
            steps, bands = (keys.take(places, mode="clip") == own).nonzero()
            given, known = start + bands // BANDS, owners.take(places[steps, bands], mode="clip")
            agree = signatures.take(given, axis=0) == self.signatures.take(known, axis=0)
            similar = agree.view(np.uint8).sum(1, np.uint8) >= self.least_similarity * HASHES
            yield given[similar], known[similar]


def _words(text: str) -> list[int]:
    """Their hashes. In a text without words, such as one of emoji, each character is one."""
    is_simple = text.isascii() and len(text) <= LONGEST_TEXT
    words = text.encode().translate(_ASCII_WORDS).split() if is_simple else []
    if not words:  # this way gives the same ones for a simple text, but is several times slower
        plain = " ".join(text.casefold().split())[:LONGEST_TEXT]
        words = list(map(str.encode, _WORD.findall(plain) or plain or " "))
    return [zlib.crc32(word) or 1 for word in set(words)]


def _means(values: Bools, bags: Sequence[Sequence[int]]) -> Floats:
    sizes = np.fromiter(map(len, bags), np.int64)
    return np.bincount(np.arange(len(bags)).repeat(sizes), values, len(bags)) / sizes


def _signatures(
    bags: Iterable[Sequence[int] | Ints], words: NDArray[np.uint32], weights: NDArray[np.float32]
) -> Signatures:
    """For each hash, every word draws an exponential time at the rate of its weight. The
    signature keeps a byte of the word whose time is least."""
    parts, rest = [np.empty((0, HASHES), np.uint8)], iter(bags)
    while chunk := list(itertools.islice(rest, CHUNK)):
        hashes = np.fromiter(itertools.chain.from_iterable(chunk), np.uint32)
        if len(chunk) == 1:
            least = _draws(hashes, words, weights).min(axis=1, keepdims=True)
        else:
            distinct, tokens = np.unique(hashes, return_inverse=True)
            draws = _draws(distinct, words, weights).take(tokens, axis=1)
            least = np.minimum.reduceat(draws, np.cumsum([0, *map(len, chunk[:-1])]), axis=1)
        parts.append(least.T.astype(np.uint8, order="C"))
    return np.concatenate(parts)


def _draws(
    hashes: NDArray[np.uint32], words: NDArray[np.uint32], weights: NDArray[np.float32]
) -> NDArray[np.uint32]:
    """Hashes by words: the time, with the word's byte. Positive floats sort as their bits do, so
    the byte can ride in the lowest ones. The steps are in place, as memory sets the pace."""
    places = words.searchsorted(hashes)
    rates = weights.take(places * (words.take(places, mode="clip") == hashes))
    bits = _SEEDS + hashes * np.uint64(HASHES)
    bits ^= bits >> 30  # SplitMix64's finaliser
    bits *= 0xBF58476D1CE4E5B9
    bits ^= bits >> 27
    bits *= 0x94D049BB133111EB
    bits ^= bits >> 31
    byte = bits.astype(np.uint8)
    bits >>= 12
    times = bits.view(np.int64).astype(float)
    times += 0.5
    times *= 2.0**-52
    np.log(times, out=times)
    times /= -rates.astype(float)
    draws = times.astype(np.float32).view(np.uint32)
    draws &= 0xFFFFFF00
    draws |= byte
    return draws


def _band_keys(signatures: Signatures) -> Ints:
    return np.ascontiguousarray(signatures).view("<u4") + _BAND_NUMBERS
