"""The paper's SRU + HiDEC on a CPU, against the plain way, an LSTM and a bare matrix product.

All have the same precision, the same batches of documents of like length, and the same allocator.
They take turns, so that a busy moment hits them alike.
"""

from collections import defaultdict
from typing import Any
from unittest import mock

import numpy as np
import torch

from hidec.core.batches import by_length, chunks
from hidec.core.corpus import Corpus
from hidec.core.taxonomy import Ints, rows_of
from hidec.neural.encoders import ENCODERS
from hidec.neural.heads.groups import SHORT
from hidec.neural.memory import reusing_memory
from hidec.neural.model import NeuralModel
from lstm import TorchLSTM
from plain import Plain, Sequence
from products import PRECISIONS, Products
from workload import Learner, seconds

BATCH, DOCUMENTS, ROUNDS = 64, 256, 2
SETTINGS = {"train.batch_size": BATCH, "train.learning_rate": 3e-4, "train.warmup": 0}
Times = defaultdict[str, float]


def _learners(corpus: Corpus) -> dict[str, Learner]:
    return {p: Learner.of("paper", SETTINGS | {"train.precision": p}, corpus) for p in PRECISIONS}


def _arithmetic(precision: str) -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, precision == "bf16")


@reusing_memory()
def training(corpus: Corpus) -> dict[str, Any]:
    ours = _learners(corpus)
    with mock.patch.dict(ENCODERS, sru=TorchLSTM):
        lstms = _learners(corpus)
    plain, tokens = Plain(ours["fp32"].model).train(), ours["fp32"].objective.tokens
    sequences = [Sequence(plain.head, gold) for gold in rows_of(corpus.labels[:DOCUMENTS])]
    adam = torch.optim.Adam(plain.parameters(), 3e-4, fused=True)

    def plain_step(rows: Ints, precision: str) -> None:
        adam.zero_grad()
        with _arithmetic(precision):
            loss = plain.loss([tokens[row] for row in rows], [sequences[row] for row in rows])
        loss.backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 1)
        adam.step()

    batches, spent, products = ours["fp32"].batches(DOCUMENTS), Times(float), Products()
    longest = max(batches, key=lambda rows: tokens.lengths[rows].max())
    for p in PRECISIONS:  # a warm-up, which also lets the heap grow
        plain_step(longest, p)
        ours[p].train(longest)
        lstms[p].train(longest)
    for rows in batches * ROUNDS:
        for p in PRECISIONS:
            spent[p] += seconds(ours[p].train, rows) / ROUNDS
            spent[f"lstm, {p}"] += seconds(lstms[p].train, rows) / ROUNDS
            spent[f"plain, {p}"] += seconds(plain_step, rows, p) / ROUNDS
        products.time()

    texts = corpus.take(np.arange(DOCUMENTS))
    words, operations = _work(ours["fp32"].model, texts)
    found: dict[str, Any] = {}
    for p in PRECISIONS:
        lstm_key = "train_speedup_over_torch_lstm" + "_bf16" * (p == "bf16")
        found |= {
            f"train_share_of_best_matmul_{p}": 3 * operations / spent[p] / products.best(p),
            lstm_key: spent[f"lstm, {p}"] / spent[p],
            f"train_speedup_{p}": spent[f"plain, {p}"] / spent[p],
        }
    return found | {
        "train_tokens_per_second": {name: words / time for name, time in spent.items()},
        "encoder_weights": {
            "sru": _encoder_size(ours["fp32"]),
            "lstm": _encoder_size(lstms["fp32"]),
        },
        "matmul_gflops": products.gflops(),
        "tokens_per_document": words / DOCUMENTS,
    }


def prediction(corpus: Corpus) -> dict[str, Any]:
    # Some updates on the first words teach it how many labels a text has, which decides the work.
    learner = Learner.of("paper", SETTINGS | {"train.precision": "fp32"}, corpus)
    model, words = learner.model, learner.model.encoder.words
    limit, words.max_tokens = words.max_tokens, 4
    learner.train(*learner.batches(60 * BATCH))
    words.max_tokens = limit
    plain, tree, products = Plain(model).eval(), corpus.taxonomy, Products()
    spent, answers = Times(float), defaultdict[str, dict[int, list[int]]](dict)

    @torch.no_grad()
    @reusing_memory()
    def literal(rows: Ints, precision: str) -> None:
        tokens = model.encoder.tokenize(corpus.texts.take(rows))
        for batch in by_length(tokens.lengths, BATCH):
            with _arithmetic(precision):
                nodes = plain.algorithm_1(*plain.encode([tokens[row] for row in batch]))
            sets = rows_of(tree.sets_of_nodes(nodes))
            answers[f"plain, {precision}"] |= dict(zip(rows[batch], sets, strict=True))

    def batched(rows: Ints, precision: str) -> None:
        train = model.options.train.model_copy(update={"precision": precision})
        model.network.options = model.options.model_copy(update={"train": train})
        sets = rows_of(model.predict(corpus.texts.take(rows)).sets)
        answers[precision] |= dict(zip(rows, sets, strict=True))

    size = 8 * DOCUMENTS
    for turn, rows in enumerate([np.arange(DOCUMENTS), *chunks(np.arange(size), size // 2)]):
        for p in PRECISIONS:  # the first turn warms up
            spent[p] += seconds(batched, rows, p) * (turn > 0)
            spent[f"plain, {p}"] += seconds(literal, rows, p) * (turn > 0)
        products.time()
    operations, expected = _work(model, corpus.take(np.arange(size)))[1], answers["plain, fp32"]
    found: dict[str, Any] = {}
    for p in PRECISIONS:
        found |= {
            f"predict_share_of_best_matmul_{p}": operations / spent[p] / products.best(p),
            "predict_speedup" + "_bf16" * (p == "bf16"): spent[f"plain, {p}"] / spent[p],
        }
    return found | {
        "predict_share_with_same_labels": {
            p: np.mean([answers[p][row] == nodes for row, nodes in expected.items()])
            for p in PRECISIONS
        },
        "predict_documents_per_second": {name: size / x for name, x in spent.items()},
        "predicted_nodes_per_document": np.mean(list(map(len, expected.values()))),
    }


def _encoder_size(learner: Learner) -> int:
    named = learner.model.encoder.named_parameters()
    return sum(weights.numel() for name, weights in named if not name.startswith("words"))


def _work(model: NeuralModel, corpus: Corpus) -> tuple[int, float]:
    """The real tokens, and a forward pass's 2 operations for each weight and each token or inner
    node that does pass through it. Training has three such products."""
    lengths = model.encoder.tokenize(corpus.texts).lengths.clip(max=model.encoder.words.max_tokens)
    words = int(lengths.sum())
    nodes = len(corpus) + int(np.count_nonzero(corpus.taxonomy.child_count[corpus.labels.indices]))
    operations = 0.0
    for name, weights in model.network.named_parameters():
        projects_tokens = "text_attention.key_value" in name and lengths.mean() <= SHORT
        if name.startswith("encoder.layers") or projects_tokens:
            operations += 2 * weights.numel() * words
        elif name.startswith("head.stack"):
            operations += 2 * weights.numel() * nodes
    return words, operations
