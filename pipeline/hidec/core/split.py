"""Seeded train, validation and test splits."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hidec.core.corpus import UNASSIGNED, Corpus
from hidec.core.errors import DataError
from hidec.core.settings import Count, Seed, Settings, Share
from hidec.core.taxonomy import Bools, Ints


class SplitSettings(Settings):
    test: Share
    """The share of all documents that is held out for testing."""
    val: Share
    """The share of the rest that is held out for validation."""
    seed: Seed
    sample: Count | None = None
    """Use only this many documents."""


class Protocol(Settings):
    """Where a benchmark's published split departs from the usual one."""

    group_duplicates: bool = True
    round_down: bool = False


def split(
    corpus: Corpus,
    settings: SplitSettings,
    protocol: Protocol | None = None,
    groups: Ints | None = None,
) -> Corpus:
    """Give every row a split. Rows keep the one they came with, and a split that the corpus
    already has is not drawn again. Each of the `groups` stays on one side: by default, a text's
    exact copies."""
    protocol, rng = protocol or Protocol(), np.random.default_rng(settings.seed)
    if settings.sample:
        corpus = corpus.where(rng.permutation(len(corpus)) < settings.sample)
    if groups is None:
        groups = duplicates(corpus.texts) if protocol.group_duplicates else np.arange(len(corpus))
    sides = corpus.split.copy()
    for side in ("test", "val", "train"):  # an unassigned copy follows its assigned twin
        sides[(sides == UNASSIGNED) & np.isin(groups, groups[sides == side])] = side

    def hold_out(side: str, pool: Bools, share: float) -> None:
        if share and pool.any() and side not in sides:
            size = pool.sum() * share
            size = max(1, int(size) if protocol.round_down else round(size))
            sides[np.flatnonzero(pool)[draw(groups[pool], size, rng)]] = side

    hold_out("test", sides == (UNASSIGNED if UNASSIGNED in sides else "train"), settings.test)
    sides[sides == UNASSIGNED] = "train"
    hold_out("val", sides == "train", settings.val)
    for side in ("train", "val", "test") if settings.test else ("train", "val"):
        if side not in sides:
            raise DataError(
                f"none of the {len(corpus):,} documents is left for the {side} split:"
                " there are too few different texts, or its share is 0"
            )
    return replace(corpus, split=sides)


def text_key(text: str) -> bytes:
    """The same for texts that differ only in case and spacing."""
    return hashlib.sha256(" ".join(text.casefold().split()).encode()).digest()


def duplicates(texts: Iterable[str]) -> Ints:
    """For each text, a number that only its copies share."""
    return np.unique(np.array([text_key(text) for text in texts]), return_inverse=True)[1]


def draw(groups: Ints, size: int, rng: np.random.Generator) -> Bools:
    """Whole groups at random, up to `size` rows, passing over those that no longer fit."""
    _, members, counts = np.unique(groups, return_inverse=True, return_counts=True)
    taken = np.zeros(len(counts), bool)
    for group in rng.permutation(len(counts)):
        if counts[group] <= size:
            taken[group] = True
            size -= counts[group]
    if not taken.any():
        taken[counts.argmin()] = True
    return taken[members]
