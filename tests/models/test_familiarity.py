"""Texts from a category that the model has never seen."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import hidec
from hidec.core.texts import Texts
from hidec.evaluation.calibration import UNFAMILIAR_SHARE, UNKNOWN_COST
from hidec.ingest.sources import rows_of_lists
from hidec.models.stack.familiarity import Likeliest, SeenWords
from hidec.models.stack.terms import Terms, WordSequence
from hidec.train.fit import Training
from samples import shop_rows

PATHS = [f"{top} > {leaf}" for top in ("wear", "home", "toys") for leaf in "abc"]
STRANGER = "wearb1 wearb2 sole laces heel insole"
"""Two words speak for one label, and nothing speaks for any other."""


def products(count, seed):
    """Each has words of its leaf, of its top-level label and of no label, and a code."""
    rng, labels = np.random.default_rng(seed), [PATHS[n % len(PATHS)] for n in range(count)]

    def text(path):
        stems = [path.replace(" > ", "")] * 3 + [path[:4]] * 2 + ["any"]
        return " ".join([*(f"{x}{rng.integers(12)}" for x in stems), f"x{rng.integers(10**6)}"])

    return list(map(text, labels)), labels


@pytest.fixture(scope="module")
def model():
    return hidec.Classifier().fit(*products(900, 0))


def test_a_stranger_is_doubted_and_marked_though_its_probability_is_high(model, tmp_path):
    assert model.predict_proba([STRANGER])[0, list(model.classes_).index("wear > b")] > 0.8
    model.save(tmp_path)
    (answer,) = hidec.Predictor.load(tmp_path).answer([STRANGER], precision=0.95)
    assert (answer["review"], answer["predicted"]) == ("unfamiliar", [])
    assert answer["best_guess"] == ["wear > b"]
    assert answer["confidence"] < 0.5


def test_a_new_leaf_of_a_known_branch_backs_off_to_that_branch(model):
    answer = model.answer(["wear1 wear2 wear3 wear4 wearb1 wearb2 wearc3 weara4"], precision=0.95)
    assert answer.predicted[0] == ["wear"]


def test_known_texts_pay_little_for_it(model):
    answers = model.answer(products(900, 1)[0], precision=0.95)
    assert (answers.review == "unfamiliar").mean() < 1.5 * UNFAMILIAR_SHARE
    assert answers.confidence.mean() > 1 - 2 * UNKNOWN_COST


def test_one_new_word_is_no_outlier_among_rows_from_a_template():
    model = hidec.Classifier().fit(*zip(*shop_rows(900, multi_label=False), strict=True))
    answer = model.answer(["fresh fruitapple"], precision=0.95).iloc[0]
    assert answer.review == "" and answer.confidence > 0.9


def test_a_corrected_text_is_never_unfamiliar():
    texts, labels = products(450, 0)
    *rows, last = rows_of_lists([*texts, STRANGER], [*labels, "toys > a"])
    trained = Training("auto", 1).fit([*rows, replace(last, is_correction=True)], None)
    own, other = hidec.Predictor(trained).answer([STRANGER, "qq zz wearb1"], precision=0.95)
    assert (own["predicted"], own["review"], other["review"]) == (["toys > a"], "", "unfamiliar")


def test_too_few_rows_show_nothing_of_what_is_usual():
    trained = Training("auto", 1).fit(rows_of_lists(*products(45, 0)), None)
    assert trained.predict(Texts.of([STRANGER])).familiarity is None


@pytest.mark.parametrize("multi_label", [False, True])
def test_no_alternative_is_more_probable_than_the_answer(multi_label):
    texts, labels = products(450, 0)
    noise = np.random.default_rng(0).choice(PATHS[:2], len(texts)).tolist()
    labels = list(map(list, zip(labels, noise, strict=True))) if multi_label else noise
    answers = hidec.Classifier().fit(texts, labels).answer(products(90, 1)[0], top_k=3)
    assert answers.confidence_2.max() > 0.1
    assert (answers.confidence >= answers.confidence_2).all()
    assert (answers.confidence_2 >= answers.confidence_3).all()


WORDS = st.lists(st.sampled_from("abcdef"), min_size=1, max_size=6)


@given(st.lists(st.tuples(WORDS, st.integers(0, 2)), min_size=1), st.lists(WORDS, min_size=1))
def test_the_signs_of_words_are_those_of_a_plain_count(rows, queries):
    texts = [" ".join(words) for words, _ in rows]
    terms = Terms.of(WordSequence(texts), len(texts))
    seen = SeenWords.of(terms.bags(texts), csr_array(np.eye(3)[[label for _, label in rows]]))
    asked = Likeliest(np.tile([2, 0, 1], (len(queries), 1)), np.zeros((len(queries), 0)))
    under = [{x for words, own in rows if own == label for x in words} for label in (2, 0, 1)]
    rows_with = Counter(x for words, _ in rows for x in set(words))

    def plain(words):
        commonest = max((rows_with[x] for x in words if x not in under[0]), default=0)
        return [*(np.mean([x in own for x in words]) for own in under[1:]), np.log1p(commonest)]

    found = seen.signs(terms.bags(map(" ".join, queries)), asked, 3)
    np.testing.assert_allclose(found, list(map(plain, queries)), atol=1e-5)
