"""A speed-up counts only if both ways compute the same thing, and a score only if it is kept."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import compare
import costs
import gpu_checks
import workbench
from hidec.core.corpus import Corpus
from hidec.core.taxonomy import Taxonomy, rows_of
from hidec.core.texts import Texts
from hidec.ingest.sources import read_corpus
from hidec.models.task import Task
from hidec.neural.contract import loss_of
from hidec.study.estimate.corpora import generated
from peers.svm import Svm
from plain import Plain, Sequence
from rules import Validation
from samples import TINY, shop_rows
from workload import Learner, balanced

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("sru")]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
CORPUS = generated(balanced(2, depth=3), np.arange(1, 13), words=9, paths=2)


@pytest.mark.parametrize("residuals", [True, False])
def test_the_plain_way_has_the_same_loss_and_labels(residuals):
    decoder = {"heads.hidec.layers": 2, "heads.hidec.residuals": residuals}
    learner = Learner.of("auto", TINY | decoder, CORPUS)
    model, tokens, rows = learner.model, learner.objective.tokens, np.arange(len(CORPUS))
    learner.train(*[rows] * 40)
    plain, texts = Plain(model).eval(), [tokens[row] for row in rows]
    loss = plain.loss(texts, [Sequence(plain.head, gold) for gold in rows_of(CORPUS.labels)])
    torch.testing.assert_close(
        loss, loss_of(model.head, model.network.context(tokens, rows), CORPUS.labels)
    )
    answers = rows_of(model.predict(CORPUS.texts).sets)
    assert plain.algorithm_1(*plain.encode(texts)) == answers
    assert len(set(map(tuple, answers))) > 1


def test_the_gpus_checks_can_run():
    """On the CPU, where they compare the kernels with plain torch."""
    assert len(gpu_checks.check_models("cpu")) == 8


def shop_table(folder, multi_label):
    rows = pd.DataFrame(shop_rows(200, multi_label), columns=["text", "labels"])
    rows.to_json(folder / "shop.jsonl", orient="records", lines=True)
    return folder / "shop.jsonl"


@on_linux
@pytest.mark.parametrize("multi_label", [True, False])
def test_the_comparison_keeps_one_row_for_each_system(multi_label, tmp_path, monkeypatch):
    monkeypatch.setattr(costs, "REPEATS", 1)
    monkeypatch.setattr(workbench, "cores", lambda: 1)
    shop_table(tmp_path, multi_label)
    results = tmp_path / "out/accuracy.csv"
    for systems in (["numpy+scipy", "auto"], ["svm", "numpy+scipy"]):
        compare.main(tmp_path, results, systems, tmp_path / "out")
    table = pd.read_csv(results, index_col="system")
    assert table.index.tolist() == ["auto", "auto: answer", "svm", "numpy+scipy"]
    assert table.micro_f1.min() > 0.9
    assert table.loc["svm"].drop("network_share").notna().all()
    assert table.start_mb.idxmin() == "numpy+scipy"
    assert table.start_mb.min() < 150  # not this process's, which has torch
    assert len(pd.read_json(tmp_path / "out/shop.svm.jsonl", lines=True)) == 40


@pytest.mark.parametrize("multi_label", [True, False])
def test_a_saved_peer_gives_whole_paths_without_hidec(multi_label, tmp_path, monkeypatch):
    monkeypatch.setattr(workbench, "cores", lambda: 1)
    corpus = read_corpus(shop_table(tmp_path, multi_label))
    train, val, test = map(corpus.take, np.split(np.arange(200), [160, 190]))
    workbench.Workbench(Task(train, val), autotune_seconds=0).train(Svm, tmp_path)
    script = f"""
import json, pathlib, sys, probe
print(json.dumps(probe.loaded("peer", pathlib.Path(sys.argv[1]))({list(test.texts)})))
assert "hidec" not in sys.modules
"""
    command = [sys.executable, "-c", script, tmp_path]
    paths = json.loads(subprocess.check_output(command, cwd=Path(compare.__file__).parent))
    assert paths == corpus.taxonomy.paths_of(test.labels)


@pytest.mark.parametrize("multi_label", [True, False])
def test_the_balanced_rule_finds_a_rare_label_that_the_plain_one_misses(multi_label):
    tree = Taxonomy.from_paths([["common"], ["other"], ["rare"]])
    gold = tree.sets_of_ids([["common"]] * 9 + [["rare"]])
    val = Corpus.of(tree, range(10), Texts.of("abcdefghij"), gold)
    scores, counts = np.array([[1, 0, -1]] * 9 + [[0.1, 0, -0.1]]), np.array([900, 900, 5])
    validation = Validation(val, scores, counts, multi_label)
    assert not validation.plain_rule().decide(scores, counts)[-1, 2]
    assert validation.worth(validation.balanced_rule()) == 1
