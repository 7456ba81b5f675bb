"""The model folder."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.core.settings import override
from hidec.core.texts import Texts
from hidec.io.files import read_json, write_json
from hidec.models import folder
from samples import RELEASED, SHOP, files_of, shop_corpus, shop_rows, tree_of

STORED = sorted(RELEASED.glob("format-*/*/"))


def name_of(path):
    return path.relative_to(RELEASED).as_posix()


def load(name):
    return folder.load(RELEASED / name)


@pytest.mark.parametrize("stored", STORED, ids=name_of)
def test_stored_models_of_every_format_still_give_their_answers(stored):
    expected = json.loads((stored.parent / "answers.json").read_text())
    prediction = folder.load(stored).predict(Texts.of(expected["texts"]))
    assert SHOP.paths_of(prediction.sets) == expected[stored.name]["paths"]
    np.testing.assert_allclose(
        prediction.confidence, expected[stored.name]["confidence"], atol=1e-4
    )


def test_the_current_format_has_stored_models():
    assert (RELEASED / f"format-{folder.FORMAT}" / "answers.json").exists()


@pytest.mark.parametrize("file", ["model.json", "taxonomy.json", "weights.safetensors"])
def test_a_damaged_folder_is_named(file, tmp_path):
    model = shutil.copytree(RELEASED / "format-1/neural", tmp_path / "model")
    (model / file).write_bytes((model / file).read_bytes()[:-40])
    with pytest.raises(DataError, match="model is damaged"):
        folder.load(model)


def test_a_changed_weight_is_damage(tmp_path):
    folder.save(load("format-5/linear"), tmp_path)
    weights = tmp_path / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"1234")
    with pytest.raises(DataError, match=r"damaged.*weights\.safetensors is missing or has changed"):
        folder.load(tmp_path)


@pytest.mark.parametrize("name", sorted(map(str, files_of(RELEASED / "format-6/auto"))))
def test_a_change_to_any_file_is_damage(name, tmp_path):
    file = shutil.copytree(RELEASED / "format-6/auto", tmp_path / "model") / name
    file.write_bytes(b"x".join(file.read_bytes().rsplit(b"a", 1)))
    with pytest.raises(DataError, match=rf"damaged: {name} .*has changed"):
        folder.load(tmp_path / "model")


def test_windows_line_ends_are_no_damage(tmp_path):
    for file in shutil.copytree(RELEASED / "format-6/auto", tmp_path / "model").rglob("*.json"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert folder.load(tmp_path / "model")


@pytest.mark.parametrize("successor", ["format-5/linear", "format-5/auto"])
def test_a_folder_that_is_replaced_while_it_is_read_is_read_again(successor, tmp_path, monkeypatch):
    def read_and_replace(path):
        found = read_json(path)
        if path.name == "taxonomy.json":
            monkeypatch.undo()
            folder.save(new, tmp_path)
        return found

    old, new = replace(load("format-5/linear"), layout=Layout(text=["old"])), load(successor)
    folder.save(old, tmp_path)
    monkeypatch.setattr(folder, "read_json", read_and_replace)
    assert folder.load(tmp_path).layout == new.layout


def test_a_reader_waits_for_the_moment_in_which_there_is_no_folder(tmp_path, monkeypatch):
    aside = shutil.copytree(
        RELEASED / "format-5/linear", tmp_path / ".partial-0123456789ab/old/model"
    )
    monkeypatch.setattr(folder.time, "sleep", lambda _: aside.rename(tmp_path / "model"))
    assert folder.load(tmp_path / "model")


def test_a_stored_model_still_knows_its_near_duplicates():
    texts = [text for text, _ in shop_rows(200, multi_label=False)]
    index = load("format-6/auto").near_duplicates
    assert index.has_duplicate(texts).mean() > 0.95
    assert not index.has_duplicate(["quite another text"]).any()


@pytest.mark.parametrize("stored", STORED, ids=name_of)
def test_opening_an_earlier_format_writes_nothing(stored, tmp_path):
    before = tree_of(copy := shutil.copytree(stored, tmp_path / "model"))
    assert folder.load(copy)
    assert tree_of(copy) == before and list(tmp_path.iterdir()) == [copy]


def test_an_earlier_format_keeps_all_that_is_served_with_its_model():
    assert load("format-4/linear").layout == Layout(text=["Title"], levels=["L1", "L2", "L3"])
    assert load("format-6/auto").calibration.with_duplicate.rows > 0
    assert load("format-8/semantic").corrections
    assert "keyword-rules" in load("format-3/stack").model.options.stack.base_scorers


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": folder.FORMAT + 1}))
    with pytest.raises(DataError, match="upgrade hidec"):
        folder.load(tmp_path)


@pytest.mark.parametrize("manifest", [None, "", "[1]", '{"format": 2, "kind": "layers"}', "{mine"])
def test_a_folder_without_a_model_is_left_alone(manifest, tmp_path):
    (tmp_path / "taxonomy.json").write_text("mine")
    if manifest is not None:
        (tmp_path / "model.json").write_text(manifest)
    before = files_of(tmp_path)
    with pytest.raises(DataError, match="is not a model folder"):
        folder.save(load("format-5/linear"), tmp_path)
    assert files_of(tmp_path) == before


@pytest.mark.parametrize("stored", STORED, ids=name_of)
@pytest.mark.parametrize("is_cut_short", [False, True])
def test_saving_replaces_the_earlier_model_and_keeps_every_other_file(
    stored, is_cut_short, tmp_path
):
    model, fresh = tmp_path / "model", tmp_path / "fresh"
    shutil.copytree(stored, model)
    if is_cut_short:
        (model / "model.json").write_bytes((model / "model.json").read_bytes()[:60])
    places = [model, *(x for x in model.rglob("*") if x.is_dir()), model / "data"]
    own = [place / name for place in places for name in ("scores.json", "own.safetensors")]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    for path in (model, fresh):
        folder.save(load("format-5/linear"), path)
    assert files_of(model) == files_of(fresh) | {x.relative_to(model): b"mine" for x in own}


def test_an_open_log_in_the_folder_loses_nothing(tmp_path):
    folder.save(load("format-5/linear"), tmp_path)
    with (tmp_path / "train.log").open("w") as log:
        folder.save(load("format-5/linear"), tmp_path)
        log.write("later")
    assert (tmp_path / "train.log").read_text() == "later"


def test_an_own_file_gives_way_to_a_new_models_name(tmp_path):
    folder.save(load("format-5/linear"), tmp_path)
    for name in ("vocabulary.json", "vocabulary.json.kept"):
        (tmp_path / name).write_text(name)
    folder.save(load("format-1/neural"), tmp_path)
    kept = {path.read_text() for path in tmp_path.glob("*.kept")}
    assert kept == {"vocabulary.json", "vocabulary.json.kept"}
    assert folder.load(tmp_path)


def test_a_failed_save_keeps_the_earlier_model(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError("no space left")

    folder.save(load("format-5/linear"), tmp_path / "model")
    before, model = files_of(tmp_path), load("format-1/neural")
    monkeypatch.setattr(type(model.model), "save_parts", full_disk)
    with pytest.raises(OSError, match="no space left"):
        folder.save(model, tmp_path / "model")
    assert files_of(tmp_path) == before


@pytest.mark.parametrize("stored", STORED, ids=name_of)
def test_a_stored_model_is_the_same_when_it_is_saved_again(stored, tmp_path):
    model, texts = folder.load(stored), shop_corpus(9, True).texts
    folder.save(model, tmp_path)
    again = folder.load(tmp_path)
    np.testing.assert_array_equal(again.probabilities(texts), model.probabilities(texts))
    assert (again.layout, again.provenance) == (model.layout, model.provenance)
    assert (again.calibration, again.corrections) == (model.calibration, model.corrections)
    np.testing.assert_array_equal(again.predict(texts).confidence, model.predict(texts).confidence)


@pytest.mark.parametrize(
    ("file", "changes"),
    [
        ("stack/terms.json", {"ngram_sizes": [3]}),
        ("stack/terms.json", {"longest_word": 2}),
        ("stack/terms.json", {"half_weight_position": 1}),
        ("stack/stack.json", {"label_space.sharpness": 1}),
        ("stack/stack.json", {"label_space.keyword_weight": 0}),
        ("stack/stack.json", {"label_space.least_label_size": 900}),
        ("hybrid.json", {"mixing.floor": 0.3}),
        ("hybrid.json", {"mixing.skip_below": 9}),
        ("hybrid.json", {"mixing.min_probability": 1}),
    ],
    ids=str,
)
def test_prediction_takes_its_constants_from_the_folder(file, changes, tmp_path):
    def probabilities():
        model = folder.load(copy)
        model.model.weights[:] = 0.5
        return model.probabilities(shop_corpus(9, True).texts)

    copy = shutil.copytree(RELEASED / "format-5/auto", tmp_path / "model")
    before = probabilities()
    write_json(copy / file, override(read_json(copy / file), changes))
    assert not np.array_equal(probabilities(), before)
