import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.model_selection import cross_val_predict, cross_val_score

import hidec
from samples import RELEASED, TINY, shop_rows

TEXTS, LABELS = map(list, zip(*shop_rows(200, multi_label=True), strict=True))


def test_the_classifier_works_with_scikit_learn():
    classifier = hidec.Classifier(settings={"model": "linear"})
    assert cross_val_score(classifier, TEXTS, pd.Series(LABELS), cv=2).min() > 0.9


def test_folds_are_stratified_so_sorted_rows_score_well():
    rows = sorted((paths[0], text) for text, paths in shop_rows(200, multi_label=False))
    labels, texts = map(list, zip(*rows, strict=True))
    classifier = hidec.Classifier(settings={"model": "linear"})
    assert is_classifier(classifier)
    assert cross_val_score(classifier, texts, labels, cv=2).min() > 0.9


@pytest.mark.parametrize("seed", [None, np.int64(3)])
def test_cross_validated_answers_with_several_paths(seed):
    classifier = hidec.Classifier(settings={"model": "linear"}, seed=seed)
    answers = cross_val_predict(classifier, TEXTS, LABELS, cv=2)
    assert len(answers) == len(TEXTS) and {1, 2} <= set(map(len, answers))


@pytest.mark.parametrize("texts", [{"id": "a saw"}, [{"text": "a saw"}]])
def test_a_dict_is_not_a_list_of_texts(texts):
    with pytest.raises(hidec.HidecError, match="pass a list"):
        hidec.Classifier.load(RELEASED / "format-5/linear").predict(texts)


def test_texts_of_emoji_alone_are_learnt():
    classifier = hidec.Classifier(settings=TINY | {"model": "hybrid"})
    assert classifier.fit(["☕", "🪚"] * 9, ["a", "b"] * 9).predict(["🪚", "☕"]) == [["b"], ["a"]]


def test_any_script_and_model_numbers_survive_the_default_recipe():
    words = {"Кружка": "ru", "Чашка": "ru2", "杯子": "zh", "锯子": "zh2", "thé": "fr", "the": "en"}
    words |= {"WH-1000XM4": "four", "WH-1000XM5": "five"}
    texts = [f"{word} n{n}" for word in words for n in range(12)]
    classifier = hidec.Classifier(settings=TINY | {"model": "hybrid"})
    classifier.fit(texts, [label for label in words.values() for _ in range(12)])
    assert classifier.predict(list(words)) == [[label] for label in words.values()]


def test_probabilities_have_a_column_for_each_path():
    classifier = hidec.Classifier(settings={"model": "linear"}).fit(TEXTS, LABELS)
    p = classifier.predict_proba(["fruitapple", " "])
    assert classifier.classes_[p[0] > 0.5].tolist() == [
        "food",
        "food > fruit",
        "food > fruit > apple",
    ]
    assert not p[1].any()
    assert classifier.score(["fruitapple"], ["food > unknown"]) == 2 * 1 / (3 + 2)


@pytest.mark.slow
def test_test_rows_teach_nothing():
    def fitted(*extra):
        rows = [*zip(TEXTS, LABELS, ["train"] * len(TEXTS), strict=True), *extra]
        return hidec.Classifier(settings=TINY).fit(*zip(*rows, strict=True))

    with_test = fitted(("secret words", "hidden > label", "test"), ("Secret  words", "books", ""))
    np.testing.assert_array_equal(with_test.predict_proba(TEXTS), fitted().predict_proba(TEXTS))


def test_the_library_warns_through_logging_and_is_otherwise_silent(caplog, capsys, tmp_path):
    (tmp_path / "tree.txt").write_text("A\nB\n")
    classifier = hidec.Classifier(settings={"model": "stack"}, taxonomy=tmp_path / "tree.txt")
    classifier.fit(["one", "two", " "], ["A", "B", "A"])
    (record,) = caplog.records
    assert (record.name, record.levelname) == ("hidec", "WARNING")
    assert "left out 1 row" in record.message
    assert capsys.readouterr() == ("", "")


def test_a_taxonomy_that_is_no_file_is_named():
    with pytest.raises(hidec.HidecError, match="take a file's name"):
        hidec.Classifier(taxonomy=["A > B"]).fit(["a"], ["A > B"])
