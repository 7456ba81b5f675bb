"""The tutorial that starts without labels, and the benchmarks of training from few."""

import json
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import requests

import labelling_loop
from hidec.models.pretrained import PINNED
from imports import ROOT
from samples import shop_rows
from sentences import tiny_encoder
from trials import Trials

pytestmark = pytest.mark.slow
HIDEC = [sys.executable, "-m", "hidec"]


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
    return Trials.of(tmp_path / "shop.jsonl")


def write_the_tutorials_files(trials, folder):
    """Gives each text's right paths."""
    tree, sample = trials.taxonomy, trials.test
    (folder / "taxonomy.txt").write_text("\n".join(tree.names(range(1, len(tree)))), "utf-8")
    pool = {row.text: [" > ".join(path) for path in row.paths] for row in trials.pool}
    for name, texts in (("titles", list(pool)), ("sample", list(sample.texts))):
        pd.DataFrame({"title": texts}).to_csv(folder / f"{name}.csv", index=False)
    return pool | dict(zip(sample.texts, tree.paths_of(sample.labels), strict=True))


def the_tutorials_commands(rounds):
    page = (ROOT / "docs/tutorials/start-without-labels.md").read_text("utf-8")
    for block in re.findall("```sh\n(.*?)```", page, re.S):
        lines = block.splitlines() * (rounds if "hidec suggest" in block else 1)
        yield from (shlex.split(line)[1:] for line in lines)


@contextmanager
def serving(arguments, folder):
    command = [*HIDEC, *arguments, "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            addresses = (re.search(r"http://[\d.:]+(/#\S+)?", line) for line in process.stderr)
            yield next(filter(None, addresses))[0]
        finally:
            process.send_signal(signal.SIGINT)


def test_the_tutorial_goes_from_a_taxonomy_to_a_better_model_that_is_served(trials, tmp_path):
    gold, scores, answers = write_the_tutorials_files(trials, tmp_path), [], None
    for arguments in the_tutorials_commands(rounds=2):
        if arguments[0] == "review":
            with serving(arguments, tmp_path) as url:
                url, secret = url.split("/#")
                headers = {"Authorization": f"Bearer {secret}"}
                changes = [
                    {"key": row["key"], "paths": [x.split(" > ") for x in gold[row["text"]]]}
                    for row in requests.get(f"{url}/review", headers=headers).json()["rows"]
                ]
                requests.post(f"{url}/decisions", json=changes, headers=headers).raise_for_status()
        elif arguments[0] == "evaluate":
            printed = subprocess.check_output([*HIDEC, *arguments, "--json"], cwd=tmp_path)
            scores.append(json.loads(printed)["exact_match"])
        elif arguments[0] == "serve":
            with serving(arguments, tmp_path) as url:
                answers = requests.post(f"{url}/predict", json={"texts": ["mug"]}).json()["answers"]
        else:
            subprocess.run([*HIDEC, *arguments], cwd=tmp_path, check=True)
    without_rows, _, after_two_rounds = scores
    assert without_rows < 0.9 < after_two_rounds
    assert len(pd.read_csv(tmp_path / "labelled.csv")) > 350
    assert len(answers) == 1


def test_the_loop_gives_both_choices_the_same_number_of_rows(trials, monkeypatch):
    monkeypatch.setattr(labelling_loop, "DRAWS", [1])
    monkeypatch.setattr(labelling_loop, "BUDGETS", {"suggested": [7, 20], "random": [7, 20]})
    sizes, fit = [], Trials.fit

    def noted(self, training, rows, with_unlabelled):
        sizes.append(len(set(map(id, rows))))
        return fit(self, training, rows, with_unlabelled)

    monkeypatch.setattr(Trials, "fit", noted)
    results = list(labelling_loop.measure(trials))
    assert sizes == [0, 7, 20, 7, 20]
    assert [result["rows"] for result in results] == [0, 7, 20] * 2


def test_each_path_gets_so_many_rows_and_none_is_a_test_row(trials):
    rows = trials.for_each_path(3, draw=1)
    assert pd.Series([row.paths[0] for row in rows]).value_counts().tolist() == [3] * 7
    assert {row.place for row in trials.pool}.isdisjoint(trials.test.ids.to_pylist())
