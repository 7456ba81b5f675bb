"""`hidec train`, and then `hidec predict`."""

import csv
import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import hidec
from hidec.io.text_file import TextFile
from imports import PIPELINE
from samples import TINY, command, shop_rows

TINY_FLAGS = [flag for key, x in TINY.items() for flag in ("--set", f"{key}={json.dumps(x)}")]
TEXTS, LABELS = map(list, zip(*shop_rows(200, multi_label=True), strict=True))


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": TEXTS, "labels": map(" | ".join, LABELS)}).to_csv("data.csv", index=False)
    return tmp_path / "data.csv"


@pytest.mark.slow
def test_train_then_predict(table):
    assert (
        command("train", table, "--out", "model", "--set", "train.min_updates=150").exit_code == 0
    )
    table.write_text("sku,text\n007,fruitpear noise1\n008,\n009,=books toolssaw\n")
    for out in ("out.csv", "out.jsonl"):
        assert command("predict", "model", table, "--out", out).exit_code == 0
    with open("out.csv", newline="") as file:
        rows = list(csv.reader(file))
    assert [row[:3] for row in rows] == [
        ["sku", "text", "predicted"],
        ["007", "fruitpear noise1", "food > fruit > pear"],
        ["008", "", ""],
        ["009", "'=books toolssaw", "books | tools > saw"],
    ]
    assert float(rows[1][3]) > 0.5 > float(rows[2][3])
    records = pd.read_json("out.jsonl", lines=True, dtype=False)
    assert records.text[2] == "=books toolssaw"
    assert records.predicted.tolist() == hidec.Classifier.load("model").predict(records.text)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set", "train.epoch=3"], "train.epoch is not a setting; choose from: epochs"),
        (["--set", "encoder=srru"], "unknown encoder 'srru'; choose from: sru"),
        (["--set", "train.epochs=many"], "train.epochs cannot be 'many'"),
        (["--set", "epochs"], "a change takes KEY=VALUE"),
        (["--recipe", "best"], "unknown recipe 'best'; choose from: auto"),
        (["--seed", "-1"], "the seed must be"),
        (["--taxonomy", "none.txt"], "there is no file none.txt"),
        (["--set", "train.learning_rate=1e30"], "NaN or infinite"),
    ],
)
def test_a_mistake_gives_one_message_and_no_output(table, flags, message):
    result = command("train", table, "--out", "model", *TINY_FLAGS, *flags)
    assert (result.exit_code, result.stderr.count("error: ")) == (1, 1)
    assert message in result.stderr
    assert list(table.parent.iterdir()) == [table]


def test_an_unwritable_output_is_named_before_training(table, monkeypatch):
    monkeypatch.delattr("hidec.train.fit.Training.fit")
    assert "model cannot be written" in command("train", table, "--out", table / "model").stderr


def test_an_interruption_says_how_to_go_on(table, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("hidec.train.fit.Training.fit", interrupt)
    result = command("train", table, "--out", "model")
    assert result.exit_code == 130 and "run the same command" in result.stderr


def test_kernels_work_where_numba_can_keep_no_cache(table):
    code = "import sys, numpy; from hidec.models.stack.svm_kernels import renumbered as kernel"
    code += "; sys.exit(len(kernel(numpy.arange(4), 9)[0]))"
    nowhere = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    assert subprocess.run([sys.executable, "-c", code], cwd=PIPELINE, env=nowhere).returncode == 4


def test_help_imports_nothing_heavy():
    code = (
        "import sys, hidec.cli; sys.exit(bool({'torch', 'numpy', 'pydantic'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=PIPELINE).returncode == 0


@pytest.mark.parametrize("out", ["out.csv", "out.jsonl.gz"])
def test_predicting_in_chunks_writes_the_same_table(table, out, monkeypatch):
    hidec.Classifier(settings={"model": "linear"}).fit(TEXTS, LABELS).save("model")
    table.write_text(table.read_text() + "é,books\n", encoding="utf-8")
    command("predict", "model", table, "--out", f"whole-{out}")
    monkeypatch.setattr("hidec.models.base.WINDOW", 7)
    command("predict", "model", table, "--out", out)
    whole, pieced = (TextFile(table.with_name(name)).read() for name in (f"whole-{out}", out))
    assert pieced == whole
    assert len(whole.splitlines()) == len(TEXTS) + 1 + (out == "out.csv")
