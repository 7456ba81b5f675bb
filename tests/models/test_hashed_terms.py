"""No word of a training text stands in a model folder."""

import numpy as np
import pytest

import archives
import hidec
from hidec.core.settings_yaml import read_params
from hidec.core.texts import Texts
from hidec.models import folder
from hidec.predict.explanation import explain
from hidec.train import recipes
from pretrained import tiny_transformer
from samples import ONE_EPOCH, TINY, file, files_of, shop_rows
from sentences import tiny_encoder

RECIPES = read_params(recipes.RECIPES)
# Two words share character n-grams, and WordNet knows `geese` as a form of `goose`.
RARE = ["Przybylski 90817263 geese", "Przybylski Przybylska geese", "Qwertzuiop"]
TRACES = ["przybylski", "90817263", "geese", "goose", "qwertzuiop", "przyb", "ybyls", "81726"]
SMALL = TINY | ONE_EPOCH | {"text.stop_words": "none", "train.threads": 1}
del SMALL["model"]
KINDS = {name: (name, {}) for name in RECIPES} | {
    "linear": ("auto", {"model": "linear", "linear.min_documents": 1}),
    "per-parent": ("hidec-plus", {"model": "per-parent"}),
    "ensemble": ("hybrid", {"ensemble": 2}),
    "lemmas": ("bilstm", {"text.cleaning": "letters", "text.lemmas": "wordnet.zip"}),
}


def trained(recipe, changes, place):
    if recipes.recipe_spec(recipe, {}).has_network:
        changes = SMALL | changes
    if recipe == "pretrained":
        changes = changes | {"encoders.transformer.name": tiny_transformer()}
    if recipe == "semantic":
        changes = {"stack.encoder": str(tiny_encoder(place / "encoder"))}
    rows = [*shop_rows(40, multi_label=False), *((text, ["books"]) for text in RARE)]
    splits = ["val"] * 8 + ["train"] * (len(rows) - 8)
    return hidec.Classifier(recipe, settings=changes).fit(*zip(*rows, strict=True), split=splits)


@pytest.mark.parametrize("kind", KINDS)
def test_a_folder_spells_no_rare_word_and_gives_the_same_answers(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file(tmp_path, "wordnet.zip", archives.wordnet_zip())
    model = trained(*KINDS[kind], tmp_path).model_
    folder.save(model, tmp_path / "model")
    for name, content in files_of(tmp_path / "model").items():
        narrow = content.replace(b"\0", b"").lower()  # NumPy's strings are UTF-32
        assert [x for x in TRACES if x.encode() in narrow] == [], name
    texts = Texts.of([*RARE, "goose", "przybylsky unheard", "fruitapple noise3"])
    found = folder.load(tmp_path / "model").probabilities(texts)
    np.testing.assert_allclose(found, model.probabilities(texts), atol=1e-6)


def test_an_explanation_spells_a_word_that_the_folder_does_not(tmp_path):
    trained("auto", {}, tmp_path).save(tmp_path / "model")
    model, text = folder.load(tmp_path / "model"), "Przybylski noise3"
    step, *_ = explain(model, text).steps
    assert next(iter(step.effects)) == "przybylski"
