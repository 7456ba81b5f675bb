"""Hashed terms, against plain ones."""

import pickle

from hypothesis import given
from hypothesis import strategies as st

from hidec.text.hashing import HashedMapping, load_terms, lookup, save_terms

terms = st.text("abé \0", max_size=4)


@given(st.lists(terms, unique=True), st.lists(terms))
def test_hashed_terms_are_found_as_plain_ones_are(known, others):
    hashed, asked = load_terms(save_terms(known)), [*known, *others] * 2
    assert (len(hashed), save_terms(hashed)) == (len(known), save_terms(known))
    expected = [5 + known.index(x) if x in known else None for x in asked]
    find = lookup(hashed, 5)
    assert list(map(find, asked)) == list(map(lookup(known, 5), asked)) == expected
    assert list(map(pickle.loads(pickle.dumps(find)), asked)) == expected
    assert list(find.__self__) == known  # so its memory does not grow with the texts


@given(st.dictionaries(terms, terms), st.lists(terms))
def test_a_hashed_mapping_gives_its_values_back(mapping, others):
    masked = HashedMapping.of(mapping)
    hashed, asked = HashedMapping(load_terms(save_terms(masked.keys)), masked.masked), [*mapping]
    assert [hashed.get(x, "?") for x in asked + others] == [
        mapping.get(x, "?") for x in asked + others
    ]
