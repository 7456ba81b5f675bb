"""Searches in long arrays, against NumPy's own."""

import numpy as np
import pytest

from hidec.core.search import FEW_KEYS, largest, matches, search


@pytest.mark.parametrize("size", [0, 30])
@pytest.mark.parametrize("count", [0, 20, FEW_KEYS])
def test_keys_are_found_in_their_own_order(size, count):
    rng = np.random.default_rng(0)
    known, keys = np.sort(rng.integers(50, size=size)), rng.integers(-5, 55, count)
    np.testing.assert_equal(search(known, keys), known.searchsorted(keys))
    hits, places = matches(known, keys)
    np.testing.assert_equal(hits, np.flatnonzero(np.isin(keys, known)))
    np.testing.assert_equal(known[places], keys[hits])


@pytest.mark.parametrize("width", [4, 399, 400, 1013, 50_000])
@pytest.mark.parametrize(("size", "values"), [(0, 9), (50, 9), (50, 10**6)])
def test_the_largest_scores_are_those_that_a_sort_finds(width, size, values):
    scores = np.random.default_rng(0).integers(values, size=(size, width)).astype(np.float32)
    scores[::2, 3:-1] = -np.inf
    columns = largest(scores, 4)
    assert all(len(set(row)) == 4 for row in columns.tolist())
    np.testing.assert_equal(
        np.sort(np.take_along_axis(scores, columns, 1)), np.sort(scores)[:, -4:]
    )
