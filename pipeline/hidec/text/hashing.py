"""Terms from training texts as a model folder stores them: hashed, so that none can be read.

A model only looks terms up, so it needs no spellings. Terms stay spelt out until they are saved.
Folders store the hashes, so the hash function must never change.
"""

import base64
import hashlib
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Self, TypeAlias

import numpy as np

HASH_BYTES = 8
"""An unknown term is taken for one of 400,000 known ones once in 46 trillion lookups."""
_BLANK = hashlib.blake2s(digest_size=HASH_BYTES)


@dataclass(frozen=True)
class Hashes:
    """Of a list of terms, end to end."""

    content: bytes

    def __len__(self) -> int:
        return len(self.content) // HASH_BYTES


TermList: TypeAlias = list[str] | Hashes
Key: TypeAlias = str | bytes
Lookup: TypeAlias = Callable[[str], int | None]


def save_terms(terms: TermList) -> str:
    """For a JSON file."""
    content = terms.content if isinstance(terms, Hashes) else b"".join(map(_hash, terms))
    return base64.b64encode(content).decode()


def load_terms(saved: list[str] | str) -> TermList:
    return saved if isinstance(saved, list) else Hashes(base64.b64decode(saved))


def lookup(terms: TermList, first: int = 1) -> Lookup:
    """From a term to its place among these, counted from `first`, or else to None."""
    known = places(terms, first)
    return known.get if isinstance(terms, list) else _Remembered(known).__getitem__


def places(terms: TermList, first: int = 0) -> dict[Key, int]:
    """Each term's place, counted from `first`, by its key from `keys_for`."""
    if isinstance(terms, list):
        return dict(zip(terms, count(first)))
    return dict(zip(np.frombuffer(terms.content, f"V{HASH_BYTES}").tolist(), count(first)))


def keys_for(terms: TermList, wanted: Iterable[str]) -> Iterable[Key]:
    """The wanted terms in the form that these have: spelt out, or hashed."""
    return wanted if isinstance(terms, list) else map(_hash, wanted)


class _Remembered(dict[str, int | None]):
    """A known term is hashed only the first time that it comes up."""

    def __init__(self, by_hash: dict[Key, int]) -> None:
        self._by_hash = by_hash

    def __missing__(self, term: str) -> int | None:
        if (place := self._by_hash.get(_hash(term))) is not None:
            self[term] = place
        return place


@dataclass(frozen=True)
class HashedMapping:
    """From terms to others. A value must be spelt out again, so it is masked by another hash of its
    key, and only a text that holds the key reveals it."""

    keys: TermList
    masked: list[str]

    @classmethod
    def of(cls, mapping: Mapping[str, str] | Self) -> Self:
        if not isinstance(mapping, Mapping):
            return mapping
        return cls(list(mapping), [_mask(x.encode(), key).hex() for key, x in mapping.items()])

    def get(self, key: str, default: str) -> str:
        place = self._place(key)
        return _mask(bytes.fromhex(self.masked[place - 1]), key).decode() if place else default

    @cached_property
    def _place(self) -> Lookup:
        return lookup(self.keys)


def _hash(term: str) -> bytes:
    state = _BLANK.copy()  # which takes half as long as a new one
    state.update(term.encode())
    return state.digest()


def _mask(value: bytes, key: str) -> bytes:
    """Its own inverse."""
    return bytes(map(operator.xor, value, hashlib.shake_128(key.encode()).digest(len(value))))
