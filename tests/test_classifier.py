import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score

import hidec
from samples import TINY, shop_rows

TEXTS, LABELS = map(list, zip(*shop_rows(200, multi_label=True), strict=True))


def test_the_classifier_works_with_scikit_learn():
    classifier = hidec.Classifier(settings={"model": "linear"})
    assert cross_val_score(classifier, TEXTS, pd.Series(LABELS), cv=2).min() > 0.9


def test_any_script_and_model_numbers_survive_the_default_recipe():
    words = {"Кружка": "ru", "Чашка": "ru2", "杯子": "zh", "锯子": "zh2", "thé": "fr", "the": "en"}
    words |= {"WH-1000XM4": "four", "WH-1000XM5": "five"}
    texts = [f"{word} n{n}" for word in words for n in range(12)]
    classifier = hidec.Classifier(settings=TINY | {"model": "hybrid"})
    classifier.fit(texts, [label for label in words.values() for _ in range(12)])
    assert classifier.predict(words) == [[label] for label in words.values()]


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
