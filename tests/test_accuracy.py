"""The default recipe on real text: it learns from 3,000 rows of `hpo`, and answers 2,000."""

import numpy as np
import pytest

import hidec
from hidec.io.fetch import fetch
from hidec.study.corpora import catalogue, hpo

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("accuracy")]


@pytest.fixture(scope="module")
def trained():
    corpus = hpo.multi_label(fetch(catalogue.SOURCES["hpo"]))
    corpus = corpus.take(np.random.default_rng(0).permutation(len(corpus))[:5000])
    texts, labels = list(corpus.texts), corpus.taxonomy.paths_of(corpus.labels)
    return hidec.Classifier().fit(texts[:3000], labels[:3000]), texts[3000:], labels[3000:]


def nodes(paths):
    steps = [path.split(" > ") for path in paths]
    return {tuple(path[:level]) for path in steps for level in range(1, len(path) + 1)}


def test_the_default_recipe_reaches_its_floor(trained):
    model, texts, labels = trained
    assert model.score(texts, labels) > 0.86


def test_a_precision_holds_where_texts_have_several_paths(trained):
    model, texts, labels = trained
    answers = model.answer(texts, precision=0.95)

    def precision(column):
        pairs = zip(answers[column], labels, strict=True)
        return np.mean([nodes(given) <= nodes(gold) for given, gold in pairs if given])

    assert precision("best_guess") < 0.92 < 0.94 < precision("predicted")
    assert answers.predicted.map(bool).mean() > 0.4
    assert answers.predicted.map(len).max() > 1
    assert set(answers.review) == {"", "shortened", "abstained", "unfamiliar"}
