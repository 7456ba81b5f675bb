"""The contract that every kind of model meets."""

import functools

import numpy as np
import pytest

from hidec.core.progress import silent
from hidec.core.texts import Texts
from hidec.evaluation.metrics import f1_scores
from hidec.models import base, folder
from hidec.neural import network
from hidec.neural.encoders import ENCODERS
from hidec.neural.heads import HEADS
from hidec.predict.answers import Answerer
from hidec.train.finish import finish
from samples import ONE_EPOCH, PLUS, SHOP, files_of, shop_corpus, shop_task, tiny_spec

MODELS = {
    **{f"{encoder}-hidec": {"encoder": encoder, "head": "hidec"} for encoder in ENCODERS},
    **{f"sru-{head}": {"encoder": "sru", "head": head} for head in HEADS},
    "transformer-hidec": {"encoder": "transformer", "train.learning_rate": 0.01},
    "hidec-plus": PLUS,
    "linear": {"model": "linear"},
    "per-parent": {"model": "per-parent", "encoder": "sru", "head": "flat"},
    "stack": {"model": "stack"},
    "hybrid": {"model": "hybrid"},
    "ensemble-hidec": {"ensemble": 2},
    "ensemble-linear": {"model": "linear", "ensemble": 2},
}
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("models")]  # they share trained models
every_model = pytest.mark.parametrize("name", MODELS)
both_tasks = pytest.mark.parametrize("multi_label", [True, False])


@functools.cache
def trained(name, multi_label):
    task = shop_task(multi_label)
    return finish(tiny_spec(**MODELS[name]).fit(task, 1, "cpu", silent), task, 1)


@every_model
@both_tasks
def test_it_learns(name, multi_label):
    model, test = trained(name, multi_label), shop_corpus(100, multi_label, seed=2)
    predicted = model.predict(test.texts).sets
    assert f1_scores(SHOP, test.labels, predicted)["micro_f1"] > 0.9
    assert SHOP.is_multi_label(predicted) == model.multi_label == multi_label


@every_model
@both_tasks
def test_a_prediction_does_not_depend_on_its_batch(name, multi_label):
    model = trained(name, multi_label)
    texts = [*shop_corpus(6, multi_label, seed=2).texts, "", "unheard of", "noise1 " * 80]
    together, alone = model.predict(Texts.of(texts)), [model.predict(Texts.of([t])) for t in texts]
    assert SHOP.paths_of(together.sets) == [SHOP.paths_of(one.sets)[0] for one in alone]
    np.testing.assert_allclose(together.confidence, [a.confidence[0] for a in alone], atol=1e-5)


@every_model
@both_tasks
def test_a_saved_model_is_the_same_model(name, multi_label, tmp_path):
    model, texts = trained(name, multi_label), shop_corpus(20, multi_label, seed=2).texts
    folder.save(model, tmp_path / "model")
    loaded = folder.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.probabilities(texts), model.probabilities(texts))
    assert (loaded.model.options, loaded.curve) == (model.model.options, model.model.curve)
    assert loaded.calibration == model.calibration is not None
    assert {path.suffix for path in files_of(tmp_path)} == {".json", ".safetensors"}


@every_model
@both_tasks
def test_a_taken_node_has_the_probability_of_the_dense_table(name, multi_label):
    model, texts = trained(name, multi_label), shop_corpus(20, multi_label, seed=2).texts
    prediction = model.predict(texts, with_probabilities=True)
    expected = model.probabilities(texts) * prediction.sets.toarray()
    np.testing.assert_allclose(prediction.node_probabilities.toarray(), expected, atol=1e-5)


@every_model
@both_tasks
@pytest.mark.parametrize("under", ["food > fruit", "tools", "books"])
def test_answers_stay_in_a_subtree(name, multi_label, under):
    answerer = Answerer(trained(name, multi_label), under=under, top_k=2)
    columns = answerer.columns(["fruitpear noise1", "toolssaw noise2", "books", "unheard"])
    paths = [path for row in columns["predicted"] for path in row]
    assert all(columns["predicted"])
    assert all(path.startswith(under) for path in [*paths, *filter(None, columns["predicted_2"])])
    assert {"food > fruit > pear", "tools > saw", "books"} & set(paths)


@every_model
def test_no_texts_give_no_answers(name):
    model = trained(name, True)
    assert model.predict(Texts.of([])).sets.shape == (0, len(SHOP))
    assert model.probabilities(Texts.of([])).shape == (0, len(SHOP))


@every_model
def test_the_seed_fixes_every_byte(name, tmp_path):
    spec = tiny_spec(**MODELS[name], **ONE_EPOCH, **{"words.dropout": 0.2})
    task = shop_task(True)

    def files(run, seed):
        folder.save(finish(spec.fit(task, seed, "cpu", silent), task, seed), tmp_path / run)
        return files_of(tmp_path / run)

    first, other = files("first", 3), files("other", 4)
    assert first == files("again", 3)
    # The manifest records the seed, so only the weights can show that training used it.
    changed = {path.suffix for path in first if first[path] != other[path]}
    assert ".safetensors" in changed


@pytest.mark.parametrize("head", ["hidec", "attention"])
def test_an_ensemble_is_the_mean_of_its_seeds(head):
    def fit(seed, **changes):
        return tiny_spec(head=head, **ONE_EPOCH, **changes).fit(
            shop_task(False), seed, "cpu", silent
        )

    texts, top = shop_task(False).val.texts, SHOP.level == 1
    alone = [fit(seed).probabilities(texts)[:, top] for seed in (3, 4)]
    np.testing.assert_allclose(
        fit(2, ensemble=2).probabilities(texts)[:, top], np.mean(alone, axis=0)
    )
    assert not np.allclose(*alone)


def test_texts_come_back_in_order_across_windows(monkeypatch):
    model, texts = trained("sru-hidec", True), shop_corpus(50, True, seed=2).texts
    whole = model.probabilities(texts)
    monkeypatch.setattr(base, "WINDOW", 7)
    np.testing.assert_allclose(model.probabilities(texts), whole, atol=1e-5)


@pytest.mark.parametrize("head", HEADS)
def test_bf16_learns_and_predicts_close_to_fp32(head, monkeypatch):
    monkeypatch.setattr(network, "has_bf16", lambda _: True)  # emulated, if need be
    spec = tiny_spec(head=head, **{"train.precision": "bf16", "train.epochs": 5})
    model, test = spec.fit(shop_task(True), 1, "cpu", silent), shop_corpus(50, True, seed=2)
    assert f1_scores(SHOP, test.labels, model.predict(test.texts).sets)["micro_f1"] > 0.8
    halved = model.probabilities(test.texts)
    monkeypatch.setattr(network, "has_bf16", lambda _: False)
    assert 0 < abs(halved - model.probabilities(test.texts)).max() < 0.05
