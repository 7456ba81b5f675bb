"""The stack as a whole: its folds, its decisions and its answers."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import hidec
from hidec.core.corpus import Corpus
from hidec.core.decoding import TopDownScores
from hidec.core.errors import DataError, SettingsError
from hidec.core.near_duplicates import NearDuplicateIndex
from hidec.core.progress import silent
from hidec.core.texts import Texts
from hidec.models import checkpoints, folder
from hidec.models.stack import model as stack
from hidec.models.stack import negatives
from hidec.models.stack.folds import folds_of
from hidec.models.stack.scorers import BASE_SCORERS, BaseScorer
from hidec.models.stack.shortlist import LabelSpace
from hidec.models.stack.thresholds import LabelThresholds, ThresholdedScores
from hidec.models.task import Task
from hidec.models.trained import TrainedModel
from hidec.train.finish import finish
from hidec.train.recipes import recipe_spec
from samples import DIAMOND, RELEASED, SHOP, shop_corpus, shop_task, taxonomies, tiny_spec

STACK = {"model": "stack"}


def test_supervised_term_weights_are_left_out_of_many_rows_unless_asked_for():
    settings, name = stack.StackOptions().stack, "supervised-term-weights"
    lexical = {key for key, scorer in BASE_SCORERS.items() if not scorer.needs_vectors}
    assert settings.scorers(100).keys() == lexical
    assert settings.scorers(10**5).keys() == lexical - {name}
    assert list(settings.parse({"base_scorers": [name]}).scorers(10**5)) == [name]


def test_only_a_macro_weight_lowers_a_rare_labels_threshold():
    chances = sparse.csr_array(np.c_[np.full(200, 0.9), np.r_[[0.2] * 5, [0] * 195]])
    even, macro = LabelThresholds.of(chances, 0), LabelThresholds.of(chances, 1)
    assert even.thresholds == pytest.approx([180 / 381] * 2)  # half the expected F1
    assert macro.thresholds[1] < 0.2 < 0.45 < macro.thresholds[0]


@given(taxonomies(most_parents=1), st.integers(0, 99))
def test_the_path_with_the_best_expected_worth_is_taken(tree, seed):
    rng, size = np.random.default_rng(seed), len(tree.labels)
    p, per_label = (
        rng.dirichlet(np.ones(size)),
        LabelThresholds(rng.random(size), 1 + rng.random(size)),
    )
    paths = [set(tree.label[tree.lineage[node, 1:]]) for node in tree.node_of_label]

    def worth(end):
        chances = {x: sum(p[n] for n in range(size) if x in paths[n]) for x in paths[end]}
        return p[end] / 2 + sum(
            (q - per_label.thresholds[x]) * per_label.weights[x] for x, q in chances.items()
        )

    best = max(range(size), key=worth)
    answer = ThresholdedScores(tree, 1, None, p[None], per_label, np.arange(size)).decode()
    assert set(tree.label_sets(answer.sets).indices) == paths[best]
    assert answer.confidence == [p[best]]


@given(taxonomies(most_parents=1), st.sampled_from([None, 0.5]))
def test_asking_only_likely_parents_loses_only_what_is_faint(tree, threshold):
    def children(documents, parents):
        options = tree.candidates(parents)
        p = 1.0 + (options.nodes * 7 + documents[options.owner]) % 5
        return p / np.add.reduceat(p, options.starts)[options.owner]

    scores = TopDownScores(tree, 3, threshold, children)
    whole, cut = scores.flat(0), scores.flat(0.3)
    passing = whole if threshold else whole @ tree.label_ancestry
    np.testing.assert_allclose(passing, scores.probabilities()[:, tree.node_of_label])
    assert ((cut == whole) | ((cut == 0) & (whole < 0.3))).all()


def test_copies_of_a_text_share_a_fold_and_validation_rows_come_first(monkeypatch):
    def corpus(words):
        return replace(shop_corpus(len(words), False), texts=Texts.of(words))

    task = Task(corpus([*"abcdefgh", *"ABCDEFGH"]), corpus([*"wxyz"]))
    folds = [set(fold.rows.tolist()) for fold in folds_of(task, 5, seed=1)]
    assert folds[0] < {0, 1, 2, 3} < folds[0] | folds[1]
    assert sorted(row for fold in folds for row in fold) == list(range(20))
    assert all(row + 8 in fold for fold in folds for row in fold if 4 <= row < 12)
    grouped = folds_of(replace(task, groups=np.arange(20) % 3), 5, seed=1)
    assert sorted(len(set(fold.rows % 3)) for fold in grouped) == [1, 1, 1]
    monkeypatch.setattr("hidec.models.stack.folds.ENOUGH_HELD_OUT", 7)
    assert len(list(folds_of(task, 5, seed=1))) == 2


def test_the_ranker_learns_only_from_out_of_fold_scores():
    """With labels that no text predicts, a leak would make the stack sure of itself."""
    corpus = shop_corpus(300, False)
    corpus = replace(corpus, texts=Texts.of(f"x{n} y{n}" for n in np.arange(300) * 7919))
    task = Task(corpus.take(np.arange(270)), corpus.take(np.arange(270, 300)))
    model = stack.StackModel.fit(stack.StackOptions(), task, stack.FitContext(1))
    assert model.held_out.labels.max(axis=1).mean() < 0.4
    assert finish(model, task, 1).calibration.exact_match < 0.4


def test_a_label_without_texts_is_found_by_its_name(tmp_path):
    fruits = ["apple", "pear", "plum", "cherry", "mango"]
    (tmp_path / "tree.txt").write_text("\n".join(f"fruit > {x}" for x in fruits))
    rows = [(f"{how} {x}", f"fruit > {x}") for x in fruits[:-1] for how in ("ripe", "dried", "raw")]
    model = hidec.Classifier(settings=STACK, taxonomy=tmp_path / "tree.txt")
    assert model.fit(*zip(*rows, strict=True)).predict(["dried mango"]) == [["fruit > mango"]]


@pytest.mark.parametrize(
    "names",
    [("红色苹果", "蓝色锤子"), ("яблоко", "молоток"), ("café", "cafe"), ("XR-2000", "XR-3000")],
)
def test_any_script_and_model_numbers_tell_labels_apart(names):
    rows = [
        (f"{n} {name}", label) for name, label in zip(names, "ab", strict=True) for n in range(9)
    ]
    model = hidec.Classifier(settings=STACK).fit(*zip(*rows, strict=True))
    assert model.predict(names) == [["a"], ["b"]]


@pytest.mark.parametrize("labels", [["a", "a"], ["a", "b"], ["a > b", "a"], ["a | b", "c"]])
def test_two_rows_are_enough(labels):
    model = hidec.Classifier(settings=STACK).fit(["one", "two"], labels)
    assert model.predict(["one", "two"]) == [label.split(" | ") for label in labels]
    assert np.isfinite(model.predict_proba(["?"])).all()


def test_a_label_with_two_parents_brings_both():
    words = ["dee", "eee", "bee"] * 20
    labels = DIAMOND.sets_of_ids([word[0]] for word in words)
    corpus = Corpus.of(DIAMOND, range(60), Texts.of(words), labels)
    model = tiny_spec(model="hybrid").fit(Task(corpus, corpus.take(np.arange(6))), 1, "cpu", silent)
    answers = DIAMOND.paths_of(model.predict(Texts.of(["dee", "eee"])).sets)
    assert answers == [["A > C > D", "B > C > D"], ["A > E"]]


def test_a_stack_goes_on_after_the_folds_that_it_has_done(tmp_path, monkeypatch):
    monkeypatch.setenv(checkpoints.SECONDS, "0")
    spec, task, notes = tiny_spec(**STACK), shop_task(True), []

    def stop_at_the_third(_, note):
        if "3/6" in note:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        spec.fit(task, 1, "cpu", stop_at_the_third, tmp_path)
    resumed = spec.fit(task, 1, "cpu", lambda _, note: notes.append(note), tmp_path)
    assert [note[-3:] for note in notes if "/" in note] == ["3/6", "4/6", "5/6", "6/6"]
    unbroken, texts = spec.fit(task, 1, "cpu", silent), task.val.texts
    np.testing.assert_array_equal(resumed.probabilities(texts), unbroken.probabilities(texts))


def test_a_token_budget_cuts_the_epochs_unless_the_user_names_them():
    tokens = sum(len(text.split()) for text in shop_task(True).train.texts)
    for budget, epochs in ((3 * tokens + 1, 3), (1, 1)):
        spec = tiny_spec(**{"train.token_budget": budget})
        assert len(spec.fit(shop_task(True), 1, "cpu", silent).curve) == epochs
    assert recipe_spec("hybrid", {}).options["train"]["token_budget"]
    assert recipe_spec("auto", {"train.epochs": 50}).options["train"]["token_budget"] is None


def test_a_stack_needs_an_svm_and_words():
    with pytest.raises(SettingsError, match=r"stack\.base_scorers: needs at least one of svm"):
        recipe_spec("auto", {"stack.base_scorers": ["keyword-rules"]})
    with pytest.raises(DataError, match="hold no words"):
        hidec.Classifier(settings=STACK).fit(["?", "!"], ["-", "+"])


def test_tables_that_do_not_fit_the_terms_are_damage(tmp_path):
    model = tiny_spec(**STACK).fit(shop_task(True), 1, "cpu", silent)
    model.scorers["svm"].table.indices[0] = 10 * len(SHOP)
    folder.save(TrainedModel(model), tmp_path)
    with pytest.raises(DataError, match="is damaged"):
        folder.load(tmp_path)


class Capitals(BaseScorer):
    """It knows what no bag of terms does: an upper-case text has the first label."""

    @classmethod
    def fit(cls, data):
        return cls()

    def score(self, inputs):
        return [np.array([[x.isupper(), not x.isupper()] for x in inputs.texts], np.float32)]


def test_a_new_base_scorer_joins_through_the_registry(monkeypatch, tmp_path):
    monkeypatch.setitem(BASE_SCORERS, "capitals", Capitals)
    rows = [
        (f"{word} {n}", label) for n in range(80) for word, label in (("MUG", "a"), ("mug", "b"))
    ]
    settings = STACK | {"stack.base_scorers": ["svm", "capitals"]}
    hidec.Classifier(settings=settings).fit(*zip(*rows, strict=True)).save(tmp_path)
    assert hidec.Predictor.load(tmp_path).predict(["MUG", "mug"]) == [["a"], ["b"]]


def test_labels_without_rows_are_found_by_name_when_they_are_too_many_to_be_all_negatives(tmp_path):
    paths = [f"kind{n % 7} > item{n * 7919}" for n in range(2 * negatives.SAMPLED_NAMES)]
    (tmp_path / "tree.txt").write_text("\n".join(paths))
    texts = [f"new {path.split()[-1]}" for path in paths]
    rows = [(f"{how} {texts[n]}", paths[n]) for n in range(5) for how in ("one", "two", "old")]
    model = hidec.Classifier(settings=STACK, taxonomy=tmp_path / "tree.txt")
    assert model.fit(*zip(*rows, strict=True)).predict(texts) == [[path] for path in paths]


def test_a_text_gets_the_same_answer_alone_as_in_a_batch():
    predictor = hidec.Predictor.load(RELEASED / "format-10/familiar")
    texts = [*shop_corpus(40, multi_label=False).texts, "", "unheard of"]
    for text, among in zip(texts, predictor.answer(texts), strict=True):
        (alone,) = predictor.answer([text])
        assert alone == among | {"confidence": pytest.approx(among["confidence"], abs=2e-4)}


def test_near_duplicates_are_looked_for_only_if_they_change_the_confidence(monkeypatch):
    monkeypatch.setattr(NearDuplicateIndex, "has_duplicate", search := mock.Mock(return_value=None))
    trained, plain = folder.load(RELEASED / "format-6/auto"), {"with_duplicate": None}
    without = replace(trained, calibration=trained.calibration.model_copy(update=plain))
    hidec.Predictor(without).answer(["books"])
    assert not search.called
    hidec.Predictor(trained).answer(["books"])
    without.predict(Texts.of(["books"]))  # an evaluation reports them
    assert search.call_count == 2


def test_a_shortlist_keeps_no_array_of_all_labels_alive():
    """Training keeps every held-out row's list, so a view would be dense in rows and labels."""
    corpus = shop_corpus(20, multi_label=False)
    space = LabelSpace.of(corpus.taxonomy, False, corpus.labels, size=2)
    margins = np.random.default_rng(0).random(space.targets(corpus.labels).shape, np.float32)
    found = space.shortlist([margins], [])
    assert found.labels.shape == (20, 2)
    assert found.labels.flags.owndata and found.features.flags.owndata
