"""The tutorial that starts without labels, and the benchmarks of training from few."""

import numpy as np
import pandas as pd
import pytest

import labelling_loop
import tutorial
from hidec.models.pretrained import PINNED
from samples import shop_rows
from sentences import tiny_encoder
from trials import Trials

pytestmark = pytest.mark.slow


@pytest.fixture
def trials(tmp_path, monkeypatch):
    """With a tiny encoder where a download of the default one would be."""
    repository = tmp_path / "hub/models--Xenova--all-MiniLM-L6-v2"
    snapshot = tiny_encoder(repository / "snapshots" / PINNED["Xenova/all-MiniLM-L6-v2"])
    (snapshot / "onnx/model.onnx").rename(snapshot / "onnx/model_quantized.onnx")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    rows = pd.DataFrame(shop_rows(600, False), columns=["text", "labels"])
    rows["split"] = np.where(rows.index < 100, "test", "train")
    rows.to_json(tmp_path / "shop.jsonl", orient="records", lines=True)
    return Trials.of(tmp_path / "shop.jsonl", "test")


def test_the_tutorial_goes_from_a_taxonomy_to_a_better_model_that_is_served(trials):
    none, first, second = tutorial.measure(trials, rounds=2)
    assert (none["rows"], first["rows"]) == (0, 200) and second["rows"] > 350
    assert none["exact_match"] < 0.9 < second["exact_match"]


def test_the_loop_gives_both_choices_the_same_number_of_rows(trials, monkeypatch, tmp_path):
    monkeypatch.setattr(labelling_loop, "DRAWS", [1])
    monkeypatch.setattr(labelling_loop, "BUDGETS", {"suggested": [7, 20], "random": [7, 20]})
    sizes, fit = [], Trials.fit

    def noted(self, training, rows, with_unlabelled):
        sizes.append(len(set(map(id, rows))))
        return fit(self, training, rows, with_unlabelled)

    monkeypatch.setattr(Trials, "fit", noted)
    results = pd.DataFrame(labelling_loop.measure(trials)).assign(corpus="shop")
    assert sizes == [0, 7, 20, 7, 20]
    results.to_csv(tmp_path / "loop.csv")
    labelling_loop.plot(tmp_path / "loop.csv")
    assert b"suggested" in (tmp_path / "loop.svg").read_bytes()


def test_each_path_gets_so_many_rows_and_none_is_a_test_row(trials):
    rows = trials.for_each_path(3, draw=1)
    assert pd.Series([row.paths[0] for row in rows]).value_counts().tolist() == [3] * 7
    assert {row.place for row in trials.pool}.isdisjoint(trials.test.ids.to_pylist())
