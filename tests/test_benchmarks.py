"""A speed-up counts only if both ways compute the same thing, and a score only if it is kept."""

import numpy as np
import pandas as pd
import pytest
import torch

import compare
import gpu
from hidec.core.taxonomy import rows_of
from plain import Plain, Sequence
from samples import TINY, loss_of, shop_rows
from workload import Learner, balanced, generated

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("sru")]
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
    assert [plain.algorithm_1(plain.encode([text])) for text in texts] == answers
    assert len(set(map(tuple, answers))) > 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_agrees_with_the_cpu():
    gpu.check("cuda:0")


@pytest.mark.parametrize("multi_label", [True, False])
def test_the_comparison_keeps_one_row_for_each_system(multi_label, tmp_path):
    rows = pd.DataFrame(shop_rows(200, multi_label), columns=["text", "labels"])
    rows.to_json(tmp_path / "shop.jsonl", orient="records", lines=True)
    results = tmp_path / "out/accuracy.csv"
    for systems in (["svm", "ranker"], ["svm-refitted", "svm"]):
        compare.main(tmp_path, results, systems, tmp_path / "out")
    table = pd.read_csv(results)
    assert table.system.tolist() == ["ranker", "svm-refitted", "svm"]
    assert table.micro_f1.min() > 0.9
    assert len(pd.read_json(tmp_path / "out/shop.svm.jsonl", lines=True)) == 40
