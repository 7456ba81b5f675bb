"""Hashed terms, against plain ones."""

import pickle
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from hidec.text import hashing
from hidec.text.hashing import HashedMapping, load_terms, lookup, save_terms

terms = st.text("abé \0", max_size=4)


@given(st.lists(terms, unique=True), st.lists(terms))
def test_hashed_terms_are_found_as_plain_ones_are(known, others):
    hashed, asked = load_terms(save_terms(known)), [*known, *others] * 2
    assert (len(hashed), save_terms(hashed)) == (len(known), save_terms(known))
    expected = [5 + known.index(x) if x in known else None for x in asked]
    with mock.patch.multiple(hashing, MOST_REMEMBERED=3, LONGEST_REMEMBERED=2):
        find = lookup(hashed, 5)
        assert list(map(find, asked)) == list(map(lookup(known, 5), asked)) == expected
        assert list(map(pickle.loads(pickle.dumps(find)), asked)) == expected
    assert len(find.__self__) <= 3
    assert all(len(term) <= 2 for term in find.__self__)


@given(st.dictionaries(terms, terms), st.lists(terms))
def test_a_hashed_mapping_gives_its_values_back(mapping, others):
    masked = HashedMapping.of(mapping)
    hashed, asked = HashedMapping(load_terms(save_terms(masked.keys)), masked.masked), [*mapping]
    assert [hashed.get(x, "?") for x in asked + others] == [
        mapping.get(x, "?") for x in asked + others
    ]
