"""The stack's bags of terms, and the scorers that look terms up."""

import tempfile
from collections import Counter
from dataclasses import astuple, replace
from pathlib import Path
from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from hidec.core.texts import Texts
from hidec.models.stack import terms
from hidec.models.stack.inputs import Inputs
from hidec.models.stack.scorers import KeywordRules, LabelNameMatch
from hidec.models.stack.scorers.base import TrainingSet
from hidec.models.stack.terms import Terms, WordSequence
from hidec.text.ngram_hashes import NgramHashes

sentences = st.lists(st.lists(st.sampled_from(["a", "ab", "abc", "é", "b1"])).map(" ".join))


@given(sentences, sentences, st.booleans(), st.sampled_from([1, 1000]))
def test_bags_are_plain_counts(known, new, short, at_once):
    found = replace(Terms.of(WordSequence(["ab é", *known]), 1), short=short)
    pairs = [tuple(found.words[n] for n in divmod(key, len(found.words))) for key in found.pairs]
    columns = [*found.words, *pairs, *((ngram,) for ngram in found.ngrams)]
    with mock.patch.object(terms, "WORDS_AT_ONCE", at_once):
        bags = found.bags(new)
    weights = lambda _: 1, lambda n: 3 / (3 + n)
    for values, weight in zip((bags.counts, bags.position_counts), weights, strict=True):
        for row, words in zip(bags.matrix(values).toarray(), map(str.split, new), strict=True):
            counts = Counter()
            for n, word in enumerate(words):
                pair = [(words[n - 1], word)] if n else []
                for term in (word, *pair, *((x,) for x in found.ngrams_of(word))):
                    counts[term] += weight(n)
            np.testing.assert_allclose(2**row - 1, [counts[x] for x in columns], rtol=1e-4)


@given(sentences, sentences, st.booleans())
def test_stored_terms_give_the_bags_of_plain_ones(known, new, short):
    texts = ["ab é", f"{'ab' * 30} \U00020000 a\U0001d49c", *known]
    plain = replace(Terms.of(WordSequence(texts), 1), short=short)
    with tempfile.TemporaryDirectory() as scratch:
        plain.save(Path(scratch))
        Terms.load(Path(scratch)).save(Path(scratch))
        stored = Terms.load(Path(scratch))
    assert isinstance(stored.ngrams, NgramHashes) == short
    for asked in (new, [*texts, "ab" * 31, *new]):
        found, expected = stored.bags(asked), plain.bags(asked)
        np.testing.assert_equal(astuple(found), astuple(expected))


def test_the_rarest_terms_go_first(monkeypatch):
    monkeypatch.setattr(terms, "MOST_TERMS", 3)
    assert Terms.of(WordSequence(["d c c a a a b"]), 1).words == ["c", "a"]


def test_keyword_rules_and_label_name_matches_by_hand():
    texts = Texts.of(["red apple", "red pear", "red apple pie"])
    found = Terms.of(WordSequence(texts), 3)
    names = found.bags(["apple pie", "pear"])
    targets = sparse.csr_array(np.array([[1, 0], [0, 1], [1, 0]], bool))
    unused = dict.fromkeys(["c", "seed", "vectors", "endings", "ancestry"])
    data = TrainingSet(texts, found.bags(texts), targets, np.zeros(3, bool), names, **unused)
    new = Texts.of(["red", "pears", "apple pie"])
    (rules,), (words, ngrams) = (
        kind.fit(data).score(Inputs(new, found.bags(new), None))
        for kind in (KeywordRules, LabelNameMatch)
    )
    np.testing.assert_allclose(rules, [[2 / 5, 1 / 5], [0, 0], [2 / 4, 0]], rtol=1e-4)
    np.testing.assert_allclose(words, [[0, 0], [0, 0], [1, 0]], rtol=1e-4)
    np.testing.assert_allclose(ngrams[1], [0, 6 / 9], rtol=1e-4)
