import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score

import hidec
from samples import TINY, file, shop_rows

TEXTS, LABELS = map(list, zip(*shop_rows(200, multi_label=True), strict=True))
LINEAR = {"model": "linear"}
WORDS = [f"{letter * 5}ish" for letter in "lkjihgfedcba"]


def varied(words, times):
    """Copies of one text would all be held out together."""
    return [f"{word} n{n}" for n in range(times) for word in words]


def test_the_classifier_works_with_scikit_learn():
    classifier = hidec.Classifier(settings={"model": "linear"})
    assert cross_val_score(classifier, TEXTS, pd.Series(LABELS), cv=KFold(2)).min() > 0.9
    joined = [" | ".join(paths) for paths in LABELS]
    with pytest.warns(UserWarning, match="least populated class"):
        assert cross_val_score(classifier, TEXTS, joined, cv=2).min() > 0.9


def test_a_grid_search_tries_settings_and_can_be_pickled():
    texts, labels = varied(WORDS[:3], 12), ["A > x", "A > y", "B"] * 12
    grid = {"settings": [LINEAR | {"linear.c": 1e-9}, LINEAR]}
    search = GridSearchCV(hidec.Classifier(), grid, cv=2).fit(texts, labels)
    assert search.cv_results_["mean_test_score"][1] == search.best_score_ == 1
    assert pickle.loads(pickle.dumps(search)).predict(WORDS[:2]) == [["A > x"], ["A > y"]]


def test_folds_are_stratified_so_sorted_rows_score_well():
    rows = sorted((paths[0], text) for text, paths in shop_rows(200, multi_label=False))
    labels, texts = map(list, zip(*rows, strict=True))
    classifier = hidec.Classifier(settings={"model": "linear"})
    assert is_classifier(classifier)
    assert cross_val_score(classifier, texts, labels, cv=2).min() > 0.9


@pytest.mark.parametrize("seed", [None, np.int64(3)])
def test_cross_validated_answers_with_several_paths(seed):
    classifier = hidec.Classifier(settings={"model": "linear"}, seed=seed)
    answers = cross_val_predict(classifier, TEXTS, LABELS, cv=KFold(2))
    assert len(answers) == len(TEXTS) and {1, 2} <= set(map(len, answers))


@pytest.mark.parametrize(
    "labels",
    [[f"top > {word}" for word in WORDS], list(range(-3, 9)), [str(n) for n in range(12)]],
    ids=["paths", "numbers", "numerals"],
)
def test_scikit_learn_finds_each_probability_in_the_column_of_the_sorted_label(labels):
    classifier = hidec.Classifier(settings=LINEAR)
    p = cross_val_predict(classifier, varied(WORDS, 10), labels * 10, cv=2, method="predict_proba")
    assert np.unique(labels)[p.argmax(axis=1)].tolist() == labels * 10


@pytest.mark.parametrize("option", ["taxonomy", "label_names"])
def test_the_columns_follow_the_sorted_labels_whatever_the_order_of_a_file(option, tmp_path):
    names = {option: file(tmp_path, "names.txt", "\n".join(WORDS))}
    labels = WORDS if option == "taxonomy" else list(range(12))
    classifier = hidec.Classifier(settings=LINEAR, **names).fit(varied(WORDS, 5), labels * 5)
    columns = classifier.predict_proba(WORDS).argmax(axis=1)
    assert np.unique(labels)[columns].tolist() == labels
    assert classifier.classes_[columns].tolist() == WORDS
    assert classifier.predict(WORDS) == [[word] for word in WORDS]


def test_a_class_that_a_fold_lacks_keeps_its_column():
    classifier, folds = hidec.Classifier(settings=LINEAR), KFold(2)
    texts, labels = ["rare", *varied(WORDS, 10)], [0, *list(range(1, 13)) * 10]
    with pytest.warns(RuntimeWarning, match="Number of classes in training fold"):
        p = cross_val_predict(classifier, texts, labels, cv=folds, method="predict_proba")
    assert p.argmax(axis=1)[1:].tolist() == labels[1:]


@pytest.mark.parametrize(
    "labels",
    [np.array([10, -2], np.int16), np.array([10.0, 2.0]), np.array([True, False])],
    ids=str,
)
def test_numbers_come_back_as_they_were_given(labels, tmp_path):
    fitted = hidec.Classifier(settings=LINEAR).fit(varied(WORDS[:2], 9), np.tile(labels, 9))
    fitted.save(tmp_path / "model")
    for classifier in (fitted, hidec.Classifier.load(tmp_path / "model")):
        np.testing.assert_array_equal(classifier.classes_, np.sort(labels), strict=True)
        np.testing.assert_array_equal(classifier.predict(WORDS[:2]), labels, strict=True)
        assert classifier.predict([" "])[0] in labels
        assert classifier.score(WORDS[:2], labels) == 1


def test_an_unfitted_classifier_says_so(tmp_path):
    unfitted = hidec.Classifier()
    assert not hasattr(unfitted, "classes_")
    for use in (
        *(partial(x, ["a"]) for x in (unfitted.predict, unfitted.predict_proba, unfitted.answer)),
        lambda: unfitted.score(["a"], ["A"]),
        lambda: unfitted.classes_,
        lambda: unfitted.save(tmp_path / "model"),
    ):
        with pytest.raises(NotFittedError):
            use()


default_and_hybrid = pytest.mark.parametrize(
    "settings", [{}, TINY | {"model": "hybrid"}], ids=["default", "hybrid"]
)


@default_and_hybrid
def test_texts_of_emoji_alone_are_learnt(settings):
    classifier = hidec.Classifier(settings=settings)
    assert classifier.fit(["☕", "🪚"] * 9, ["a", "b"] * 9).predict(["🪚", "☕"]) == [["b"], ["a"]]


@default_and_hybrid
def test_any_script_and_model_numbers_are_told_apart(settings):
    words = {"Кружка": "ru", "Чашка": "ru2", "杯子": "zh", "锯子": "zh2", "thé": "fr", "the": "en"}
    words |= {"WH-1000XM4": "four", "WH-1000XM5": "five"}
    texts = [f"{word} n{n}" for word in words for n in range(12)]
    classifier = hidec.Classifier(settings=settings)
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


def test_test_rows_teach_nothing():
    def probabilities(*extra):
        rows = [*zip(TEXTS, LABELS, [""] * len(TEXTS), strict=True), *extra]
        fitted = hidec.Classifier().fit(*zip(*rows, strict=True))
        return fitted.predict_proba([*TEXTS, "secret words"])

    alone, unmarked_copy = probabilities(), ("Secret  words", "books", "")
    with_test = probabilities(("secret words", "hidden > label", "test"), unmarked_copy)
    np.testing.assert_array_equal(with_test, alone)
    assert not np.array_equal(probabilities(unmarked_copy), alone)


def test_only_a_blank_text_is_given_the_likeliest_number(monkeypatch):
    classifier = hidec.Classifier(settings=LINEAR).fit(varied(WORDS[:2], 9), [1, 2] * 9)
    monkeypatch.setattr(type(classifier.model_), "probabilities", None)
    assert classifier.predict(WORDS[:2]).tolist() == [1, 2]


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
