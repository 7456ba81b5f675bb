"""The pretrained encoder, and the recipe that fine-tunes it."""

import json
import shutil
import sys

import numpy as np
import pytest
from safetensors.torch import load_file

import hidec
from hidec.core.errors import DataError, SettingsError
from hidec.core.progress import silent
from hidec.core.texts import Texts
from hidec.evaluation.metrics import f1_scores
from hidec.models import folder
from hidec.models.pretrained import PINNED
from hidec.models.trained import TrainedModel
from pretrained import FAMILIES, tiny_transformer
from samples import ONE_EPOCH, SHOP, shop_rows, shop_task, tiny_spec

NAME = "encoders.transformer.name"


def fitted(**changes):
    spec = tiny_spec(encoder="transformer", **ONE_EPOCH | changes)
    return spec.fit(shop_task(False), 1, "cpu", silent)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_saved_model_needs_neither_its_source_nor_short_texts(family, tmp_path):
    source = shutil.copytree(tiny_transformer(family), tmp_path / "source")
    model, texts = fitted(**{NAME: str(source)}), Texts.of(["books", "", "fruitpear é " * 300])
    folder.save(TrainedModel(model), tmp_path / "model")
    shutil.rmtree(source)
    loaded = folder.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.probabilities(texts), model.probabilities(texts))
    alone = loaded.probabilities(Texts.of(["books"]))
    np.testing.assert_allclose(alone, model.probabilities(texts)[:1], atol=1e-5)


def test_the_pretrained_weights_move_at_their_own_rate():
    before = load_file(f"{tiny_transformer()}/model.safetensors")
    model = fitted(**{"encoders.transformer.learning_rate": 1e-5})
    after = model.encoder.words.network.state_dict()
    moves = {name: float((after[name] - before[name]).abs().max()) for name in before}
    assert 1e-5 < max(moves.values()) < 13 * 1e-5  # Adam moves by about the rate, 13 times
    assert moves["embeddings.word_embeddings.weight"] == 0


def test_prototypes_classify_before_any_training():
    def score(prototypes):
        rates = {"train.learning_rate": 1e-12, "encoders.transformer.learning_rate": 1e-12}
        head = {"heads.hidec.prototypes": prototypes, "heads.hidec.width": 32}
        val = shop_task(False).val
        return f1_scores(SHOP, val.labels, fitted(**rates, **head).predict(val.texts).sets)

    assert score(True)["micro_f1"] > score(False)["micro_f1"] + 0.15


@pytest.mark.slow
def test_the_recipes_network_learns_and_not_only_its_stack():
    texts, labels = zip(*shop_rows(200, multi_label=True), strict=True)
    settings = {NAME: tiny_transformer(), "train.min_updates": 100, "train.precision": "fp32"}
    classifier = hidec.Classifier("pretrained", settings=settings).fit(texts, labels)
    test = list(zip(*shop_rows(50, True, seed=2), strict=True))
    assert classifier.score(*test) > 0.95
    classifier.model_ = TrainedModel(alone := classifier.model_.model.neural)
    assert classifier.score(*test) > 0.85
    assert alone.curve[-1]["loss"] < alone.curve[0]["loss"] / 2


@pytest.mark.parametrize("lost", ["*", "*.safetensors", "tokenizer*"])
def test_an_unusable_source_is_named(lost, tmp_path):
    source = shutil.copytree(tiny_transformer(), tmp_path / "source")
    for file in source.glob(lost):
        file.unlink()
    with pytest.raises(SettingsError, match=f"{NAME}: .*source"):
        fitted(**{NAME: str(source)})


@pytest.mark.parametrize("change", [{"num_hidden_layers": 2}, {"intermediate_size": 16}])
def test_weights_that_do_not_fit_their_configuration_are_refused(change, tmp_path):
    config = shutil.copytree(tiny_transformer(), tmp_path / "source") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(SettingsError, match=r"would start at random: encoder\.layer"):
        fitted(**{NAME: str(config.parent)})


def test_a_model_that_needs_its_authors_code_is_refused(tmp_path):
    config = shutil.copytree(tiny_transformer(), tmp_path / "source") / "config.json"
    code = {"auto_map": {"AutoModel": "modeling.Own"}}
    config.write_text(json.dumps(json.loads(config.read_text()) | code))
    with pytest.raises(SettingsError, match=r"its authors' own code \(modeling.Own\)"):
        fitted(**{NAME: str(config.parent)})


def test_a_default_is_read_from_its_pinned_commit(tmp_path, monkeypatch):
    name = "google-bert/bert-base-uncased"
    snapshot = tmp_path / f"models--{name.replace('/', '--')}/snapshots" / PINNED[name]
    shutil.copytree(tiny_transformer(), snapshot)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert fitted(**{NAME: name}).encoder.width == 32


@pytest.mark.parametrize("lost", ["*", "config.json", "tokenizer*"])
def test_a_folder_without_the_encoders_files_is_damaged(lost, tmp_path):
    folder.save(TrainedModel(fitted()), tmp_path)
    for file in tmp_path.glob(f"transformer/{lost}"):
        file.unlink()
    with pytest.raises(DataError, match="is damaged"):
        folder.load(tmp_path)


def test_without_the_package_training_and_loading_say_what_to_install(tmp_path, monkeypatch):
    folder.save(TrainedModel(fitted()), tmp_path)
    monkeypatch.setitem(sys.modules, "transformers", None)
    for use in (fitted, lambda: folder.load(tmp_path)):
        with pytest.raises(hidec.HidecError, match=r"^the transformer .* pip install"):
            use()


def test_a_transformer_for_every_parent_is_refused():
    with pytest.raises(SettingsError, match="per-parent cannot"):
        fitted(model="per-parent")


def test_no_kernels_are_fetched_from_the_hub():
    assert fitted().encoder.words.network.use_kernels is False
