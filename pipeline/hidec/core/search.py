"""Searches in long arrays, for many keys or rows at once."""

import math

import numpy as np

from hidec.core.taxonomy import Floats, Ints

FEW_KEYS, FEW_COLUMNS = 200, 100
"""NumPy's own functions are faster for fewer keys, or with fewer columns for each one wanted."""


def search(known: Ints, keys: Ints) -> Ints:
    """`known.searchsorted(keys)`. Taken in order, keys find their part of `known` in the cache."""
    if len(keys) < FEW_KEYS:
        return known.searchsorted(keys)
    order, found = keys.argsort(), np.empty(len(keys), np.intp)
    found[order] = known.searchsorted(keys[order])
    return found


def matches(known: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """Which keys are among the sorted `known`, and where."""
    found = search(known, keys)
    hits = (known.take(found, mode="clip") == keys).nonzero()[0] if len(known) else found[:0]
    return hits, found[hits]


def largest(scores: Floats, count: int) -> Ints:
    """The columns of each row's largest scores, in no order. The columns are dealt into groups, and
    only the groups with the largest maxima are searched, with the columns that were left over."""
    size, width = scores.shape
    if width < FEW_COLUMNS * count:
        return scores.argpartition(-count, axis=1)[:, -count:].copy()  # a view would keep them all
    groups = math.isqrt(count * width)
    rounds, dealt = width // groups, width - width % groups
    best = largest(scores[:, :dealt].reshape(size, rounds, groups).max(axis=1), count)
    members = (best[..., None] + np.arange(0, dealt, groups)).reshape(size, count * rounds)
    columns = np.hstack([members, np.tile(np.arange(dealt, width), (size, 1))])
    rows = np.arange(size)[:, None]
    return columns[rows, largest(scores[rows, columns], count)]
