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

from hidec.core.taxonomy import Bools, Floats, Ints, incidence

Signatures = NDArray[np.uint8]
"""Texts by hashes. Four neighbouring hashes make a band."""
HASHES = 64
LEAST_SIMILARITY = 0.6
COMPARED = 4
"""A text is compared with at most so many of those that share a band with it."""
LONGEST_TEXT, CHUNK = 20_000, 256
# In Chinese, Japanese and Thai, which have no spaces, each letter stands for a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")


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
        links = [np.array(named, np.int64).reshape(-1, 2).T, *self._matches(self.signatures)]
        (left, right), size = np.concatenate(links, axis=1), len(self.signatures)
        graph = incidence(left, right, (size, size))
        return connected_components(graph, directed=False)[1]

    @cached_property
    def _bands(self) -> tuple[Ints, Ints]:
        """Every band of every text in sorted order, and the text that it is from."""
        keys = _band_keys(self.signatures)
        order = np.argsort(keys, axis=None, kind="stable")
        return keys.ravel()[order], order // keys.shape[1]

    def _matches(self, signatures: Signatures) -> Iterator[Ints]:
        """Pairs of a given text and a near-duplicate of it, as two rows."""
        keys, owners = self._bands
        for start in range(0, len(signatures), CHUNK):
            own = _band_keys(signatures[start : start + CHUNK])
            places = (keys.searchsorted(own)[..., None] + np.arange(COMPARED)).clip(
                0, len(keys) - 1
            )
            shared = keys[places] == own[..., None]
            pairs = np.stack([start + shared.nonzero()[0], owners[places[shared]]])
            similarity = (signatures[pairs[0]] == self.signatures[pairs[1]]).mean(axis=1)
            yield pairs[:, similarity >= self.least_similarity]


def _words(text: str) -> list[int]:
    """Their hashes. In a text without words, such as one of emoji, each character is one."""
    plain = " ".join(text.casefold().split())[:LONGEST_TEXT]
    return [zlib.crc32(word.encode()) or 1 for word in set(_WORD.findall(plain) or plain or " ")]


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
        distinct, tokens = np.unique(np.concatenate(chunk).astype(np.uint32), return_inverse=True)
        places = words.searchsorted(distinct).clip(max=len(words) - 1)
        rates = weights[np.where(words[places] == distinct, places, 0)]
        bits = _mixed(distinct[:, None] * np.uint64(HASHES) + np.arange(HASHES, dtype=np.uint64))
        times = np.float32(-np.log(((bits >> 12) + 0.5) / 2**52) / rates[:, None])
        # Positive floats sort as their bits do, so the byte can ride in the lowest ones.
        marked = times.view(np.uint32) & 0xFFFFFF00 | bits.astype(np.uint8)
        starts = np.cumsum([0, *map(len, chunk[:-1])])
        parts.append(np.minimum.reduceat(marked[tokens], starts).astype(np.uint8))
    return np.concatenate(parts)


def _mixed(x: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    x = (x ^ x >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> 27) * np.uint64(0x94D049BB133111EB)
    return x ^ x >> 31


def _band_keys(signatures: Signatures) -> Ints:
    bands = np.ascontiguousarray(signatures).view("<u4")
    return bands + (np.arange(bands.shape[1]) << 32)
