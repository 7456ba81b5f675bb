from collections import Counter

import pytest

from hidec.core.corpus import Corpus
from hidec.core.errors import DataError
from hidec.core.split import SplitSettings, split
from hidec.core.texts import Texts
from samples import SHOP, sets

DISTINCT = [f"text {n}" for n in range(1000)]


def sides(texts, given=None, seed=0):
    labels = sets(SHOP, *[["books"]] * len(texts))
    corpus = Corpus.of(SHOP, range(len(texts)), Texts.of(texts), labels, given)
    return split(corpus, SplitSettings(test=0.2, val=0.1, seed=seed)).split.tolist()


def test_eight_to_two_then_a_tenth():
    assert Counter(sides(DISTINCT)) == {"train": 720, "val": 80, "test": 200}


def test_the_seed_fixes_the_split():
    assert sides(DISTINCT) == sides(DISTINCT) != sides(DISTINCT, seed=1)


def test_identical_texts_stay_on_one_side():
    found = sides(DISTINCT + [f" {text.upper()}" for text in DISTINCT])
    assert found[:1000] == found[1000:]
    assert found.count("test") == 400


def test_given_splits_are_kept():
    found = sides(DISTINCT[:110], ["train"] * 100 + ["test"] * 10)
    assert Counter(found[:100]) == {"train": 90, "val": 10}
    assert found[100:] == ["test"] * 10


def test_test_rows_come_from_train_where_none_is_marked():
    found = sides(DISTINCT[:110], ["train"] * 100 + ["val"] * 10)
    assert Counter(found) == {"train": 80, "test": 20, "val": 10}


def test_too_few_different_texts():
    with pytest.raises(DataError, match="too few different texts"):
        sides(["same"] * 50)


def test_a_corpus_survives_the_disk(tmp_path):
    labels = sets(SHOP, ["food > fruit", "books"], ["tools"])
    Corpus.of(SHOP, ["007", "NA"], Texts.of(["é\n", ""]), labels, ["val", ""]).save(tmp_path, "x")
    loaded = Corpus.load(tmp_path, "x")
    assert (loaded.ids.to_pylist(), list(loaded.texts)) == (["007", "NA"], ["é\n", ""])
    assert loaded.split.tolist() == ["val", ""]
    assert loaded.taxonomy.paths_of(loaded.labels) == [["books", "food > fruit"], ["tools"]]
