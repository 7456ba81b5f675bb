"""The stack with sentence embeddings, from no rows to many."""

import pickle
import shutil

import numpy as np
import pytest
from scipy.sparse import csr_array

import hidec
from hidec.core.corpus import Corpus
from hidec.core.errors import DataError, SettingsError
from hidec.core.texts import Texts
from hidec.models.stack.folds import Fold, are_typical
from hidec.models.stack.inputs import Inputs
from hidec.models.stack.scorers import embeddings
from hidec.models.stack.vectors import unit
from hidec.models.task import Task
from samples import SHOP, file, sets, shop_rows
from sentences import tiny_encoder

PATHS = "\n".join(SHOP.names(range(1, len(SHOP))))
UNHEARD = {
    "a paperback": ["books"],
    "Braeburn": ["food > fruit > apple"],
    "williams": ["food > fruit > pear"],
}


@pytest.fixture
def semantic(tmp_path):
    settings = {"stack.encoder": str(tiny_encoder(tmp_path / "encoder"))}

    def classifier(taxonomy=PATHS, name="taxonomy.txt", **changes):
        tree = taxonomy and file(tmp_path, name, taxonomy)
        return hidec.Classifier("semantic", settings=settings | changes, taxonomy=tree)

    return classifier


def test_the_taxonomy_alone_finds_texts_that_share_no_word_with_it(semantic):
    model = semantic().fit([], [])
    assert model.predict(UNHEARD.keys()) == list(UNHEARD.values())
    top = [path for path in model.classes_ if ">" not in path]
    shares = model.predict_proba(UNHEARD.keys())[:, np.isin(model.classes_, top)]
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("size", [0, 100])
def test_there_is_no_confidence_until_rows_support_one(size, semantic, tmp_path):
    rows = shop_rows(size, False)
    semantic().fit([x for x, _ in rows], [x for _, x in rows]).save(tmp_path / "model")
    with pytest.warns(UserWarning, match="gives no confidence"):
        answers = hidec.Predictor.load(tmp_path / "model").answer(["novel", ""], top_k=2)
    assert answers[0]["predicted"] == ["books"] and answers[0]["predicted_2"]
    assert {x[column] for x in answers for column in ("confidence", "confidence_2")} == {None}


def test_enough_rows_give_a_confidence(semantic):
    texts, labels = zip(*shop_rows(400, False), strict=True)
    model = semantic().fit([f"{x} {n} {n}a {n}b" for n, x in enumerate(texts)], labels)
    assert model.answer(["books noise1"])["confidence"][0] > 0.5


def test_without_rows_there_is_no_precision(semantic):
    model = semantic().fit([], [])
    with pytest.raises(DataError, match="no calibration, which a precision needs"):
        model.answer(["novel"], precision=0.9)


@pytest.mark.parametrize(
    ("column", "cell", "text"),
    [("description", "a hammer", "mallet"), ("synonyms", "zorp|blick", "a blick")],
)
def test_a_description_or_synonym_finds_its_label(column, cell, text, semantic):
    table = f"path,{column}\nG > 1,\nG > 2,{cell}\nH > 3,\nbooks,"
    assert semantic(table, "taxonomy.csv").fit([], []).predict([text]) == [["G > 2"]]


CODES = "X\nX > 1\nX > 1 > tools\nX > 1 > X\nX > C++\nX > C#\nY > 1\nY > 1 > Tools"


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("X > 1", "X > 1"),
        ("x/1/TOOLS", "X > 1 > tools"),
        ('["Y", "1", "Tools"]', "Y > 1 > Tools"),
        ("y::1", "Y > 1"),
        ("c++", "X > C++"),
        ("C#", "X > C#"),
        ("x", "X"),
    ],
)
def test_a_labels_own_path_or_unique_name_gets_that_label(text, path, semantic, tmp_path):
    semantic(CODES).fit([], []).save(tmp_path / "model")
    model, texts = hidec.Predictor.load(tmp_path / "model").model, Texts.of([text])
    prediction = model.predict(texts)
    assert model.taxonomy.paths_of(prediction.sets) == [[path]]
    assert not model.keeps_correction(prediction, texts).any()


def test_a_name_that_two_labels_share_is_left_to_the_model(semantic):
    model = semantic().fit([], [])
    assert model.predict_proba(["other"])[0, np.isin(model.classes_, ["food", "tools"])].min() > 0


def test_the_users_rows_outrank_a_labels_name(semantic):
    texts, labels = zip(*[("Apple", ["tools > other"])] * 5, *shop_rows(30, False), strict=True)
    found = semantic().fit(texts, labels).predict(["apple", "food > fruit > apple"])
    assert found == [["tools > other"], ["food > fruit > apple"]]


def test_without_rows_a_part_of_a_name_counts_for_little(semantic):
    """The encoder knows neither colour nor animal, so only the terms tell these labels apart."""
    model = semantic("blue whale\nred kite\nbooks").fit([], [])
    p = model.predict_proba(["a blue thing", "a blue whale"])
    whale, kite = (list(model.classes_).index(x) for x in ("blue whale", "red kite"))
    part, whole = np.log(p[:, whale] / p[:, kite])
    assert abs(part) < 0.3 and whole > 1.5


@pytest.mark.parametrize(("text", "label"), [("cox", "apple"), ("hacksaw", "saw")])
def test_a_tie_goes_to_the_label_that_the_unlabelled_texts_have(text, label, semantic):
    unlabelled = [text, "novel", "williams", "mallet"] * 20
    model = semantic("apple\nsaw\nbooks\npear\nhammer").fit([], [], unlabelled=unlabelled)
    assert model.predict(["braeburn jigsaw"]) == [[label]]


def test_unlabelled_texts_pull_a_label_towards_them(semantic):
    def chance(unlabelled):
        model = semantic().fit([], [], unlabelled=unlabelled)
        return model.predict_proba(["mallet"])[0, list(model.classes_).index("tools > saw")]

    others = ["novel", "cox", "williams"] * 10
    assert chance([*others, *["hacksaw saw hammer"] * 10]) > 2 * chance(
        [*others, *["hacksaw"] * 10]
    )


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("size", [1, 2, 7, 150])
def test_any_number_of_rows_is_learnt_and_saved_whole(size, multi_label, semantic, tmp_path):
    rows = [("noise1 books toolssaw", ["books", "tools > saw"])] * multi_label
    texts, labels = zip(*rows, *shop_rows(size, multi_label), strict=True)
    model = semantic().fit(texts, labels)
    assert model.score(texts, labels) > 0.7
    model.save(tmp_path / "model")
    shutil.rmtree(tmp_path / "encoder")
    loaded = pickle.loads(pickle.dumps(hidec.Classifier.load(tmp_path / "model")))
    np.testing.assert_allclose(loaded.predict_proba(texts), model.predict_proba(texts), atol=1e-6)


def test_prediction_writes_to_the_cache_only_when_asked(semantic, tmp_path):
    model = semantic().fit([], [])
    shutil.rmtree(tmp_path / "cache")
    plain = model.predict_proba(["novel"])
    assert not (tmp_path / "cache").exists()
    model.model_.model.use_cache()
    np.testing.assert_array_equal(model.predict_proba(["novel"]), plain)
    assert (tmp_path / "cache").exists()


def test_one_row_a_label_is_trusted_over_the_names(semantic):
    rows = {"novel": "A > 1", "cox": "A > 2", "jigsaw": "B > 3", "williams": "B > 4"}
    model = semantic(None).fit(rows.keys(), rows.values())
    found = model.predict(["paperback", "braeburn", "hacksaw", "conference"])
    assert found == [[path] for path in rows.values()]


def test_a_new_node_is_found_by_its_name_among_nodes_with_rows(semantic):
    model = semantic(PATHS + "\ntools > hammer").fit(*zip(*shop_rows(150, False), strict=True))
    assert model.predict(["noise1 mallet", "hammer noise2"]) == [["tools > hammer"]] * 2


def test_paths_end_anywhere_until_the_rows_show_that_they_end_at_leaves(semantic):
    rows = [row for row in shop_rows(60, False) if row[1] != ["food > fruit"]]
    stray = [("noise1", ["tools"])]
    for own, inner in ((rows[:5], 3), (rows, 0), (rows + stray, 1), (rows + stray * 10, 3)):
        space = semantic().fit(*zip(*own, strict=True)).model_.model.space
        assert np.isin(space.ends, space.inner).sum() == inner


@pytest.mark.parametrize("rows", [[], [("tools", "tools"), ("fruit", "food")] * 5])
def test_answers_can_be_sent_to_the_leaves(rows, semantic, tmp_path):
    texts, labels = [x for x, _ in rows], [x for _, x in rows]
    assert semantic().fit(texts, labels).predict(["tools"]) == [["tools"]]
    to_leaves = semantic(**{"stack.leaves_only": True})
    to_leaves.fit(texts, labels).save(tmp_path / "model")
    (answer,) = hidec.Predictor.load(tmp_path / "model").predict(["tools"])
    assert answer in (["tools > saw"], ["tools > other"])
    with pytest.raises(SettingsError, match="is for one path a text"):
        to_leaves.fit(["a", "b"], [["books", "tools"], ["books"]])


def test_a_labels_last_row_is_typical_only_as_often_as_labels_lack_rows():
    leaves = [[path] for path in SHOP.names(np.flatnonzero(SHOP.child_count == 0))]
    for labels, expected in ((leaves, []), (leaves[:4], [0, 1]), (leaves + leaves[:1], [0, 6])):
        rows = range(len(labels))
        train = Corpus.of(SHOP, rows, Texts.of(map(str, rows)), sets(SHOP, *labels))
        folds = [Fold(np.array([row]), np.empty(0, int)) for row in rows]
        found = are_typical(folds, Task(train, Corpus.empty(SHOP)))
        assert np.flatnonzero(found).tolist() == expected


def test_the_nearest_rows_are_those_of_a_plain_search(semantic):
    texts, labels = zip(*shop_rows(30, True), strict=True)
    model = semantic().fit(texts, labels).model_.model
    scorer, tree = model.scorers["nearest-rows"], model.taxonomy
    queries = unit(np.random.default_rng(0).normal(size=(4, 9)).astype(np.float32))
    nearest, votes = scorer.score(Inputs(None, None, queries))
    cosines = queries @ model.embedder.vectors(texts).T
    own = queries @ unit(scorer.vectors[: len(tree.labels)].astype(float)).T
    gold = tree.label_sets(tree.deepest(sets(tree, *labels))).toarray()
    plain = np.maximum(np.where(gold, cosines[..., None], -1).max(axis=1), own)
    np.testing.assert_allclose(nearest, plain, atol=0.02)
    odds = np.exp(np.c_[own, cosines] / embeddings.VOTE_TEMPERATURE)
    ballots = np.r_[np.eye(len(tree.labels)), gold] @ tree.label_ancestry > 0
    np.testing.assert_allclose(votes, odds @ ballots / odds.sum(1, keepdims=True), atol=0.06)


def test_common_labels_give_up_their_rows_first():
    endings = csr_array(np.eye(3, dtype=bool)[[0] * 20 + [1, 1, 2]])
    kept = embeddings._of_every_label(endings, 6, seed=0)
    assert endings[kept].sum(axis=0).tolist() == [3, 2, 1]


def test_what_other_recipes_cannot_do_points_to_semantic(tmp_path):
    tree = file(tmp_path, "taxonomy.txt", PATHS)
    for recipe, taxonomy in (("auto", tree), ("semantic", None)):
        with pytest.raises(DataError, match=r"only the recipe semantic.*needs a taxonomy"):
            hidec.Classifier(recipe, taxonomy=taxonomy).fit([], [])
    with pytest.raises(SettingsError, match="only the recipe semantic learns from unlabelled"):
        hidec.Classifier().fit(["a", "b"], ["A", "B"], unlabelled=["c"])
    with pytest.raises(SettingsError, match=r"centroid needs stack.encoder"):
        hidec.Classifier(settings={"stack.base_scorers": ["svm", "centroid"]}).fit([], [])
    few, many = (hidec.Classifier().fit(*zip(*shop_rows(n, False), strict=True)) for n in (15, 99))
    assert "recipe semantic" in few.model_.model.advice() and not many.model_.model.advice()
