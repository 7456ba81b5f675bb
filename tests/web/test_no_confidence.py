"""A model that has too few rows to give a confidence, through each command and route."""

from functools import partial

import pandas as pd
import pytest
from serving import client_of

from hidec import Classifier
from samples import command, file
from sentences import tiny_encoder


@pytest.fixture
def model(tmp_path):
    settings = {"stack.encoder": str(tiny_encoder(tmp_path / "encoder"))}
    taxonomy = file(tmp_path, "taxonomy.txt", "books\ntools > saw")
    Classifier("semantic", settings=settings, taxonomy=taxonomy).fit([], []).save(tmp_path / "m")
    return tmp_path / "m"


@pytest.mark.parametrize("name", ["predict", "suggest"])
@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        ("csv", pd.read_csv),
        ("xlsx", partial(pd.read_excel, engine="openpyxl")),
        ("parquet", pd.read_parquet),
    ],
)
def test_the_cells_are_empty(name, suffix, read, model, tmp_path):
    texts, out = file(tmp_path, "texts.csv", "text\nnovel\nhacksaw"), tmp_path / f"out.{suffix}"
    command(name, model, texts, "--out", out)
    table = read(out)
    assert set(table.predicted.explode()) == {"books", "tools > saw"}
    assert table.confidence.isna().all()


def test_an_explanation_has_no_confidence(model):
    printed = command("explain", model, "hacksaw").stdout
    assert "tools > saw" in printed and "confidence" not in printed


def test_the_server_gives_null_and_does_not_call_a_name_a_correction(model, tmp_path):
    with client_of(model, tmp_path) as client:
        reply = client.post("/predict", json={"texts": ["Tools/Saw"]}).json()
        assert reply["answers"] == [{"predicted": ["tools > saw"], "confidence": None}]
        assert "gives no confidence" in reply["warning"]
        explained = client.post("/explain", json={"text": "Tools/Saw"}).json()
        assert explained["confidence"] is None and not explained["correction"]
        assert "hidec_confidence_count 0.0" in client.get("/metrics").text
