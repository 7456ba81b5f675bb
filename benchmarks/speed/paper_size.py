"""The paper's SRU + HiDEC on a CPU, against the plain way and against a bare matrix product.

The contestants take turns on the same documents, so that a busy moment hits them alike.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from hidec.core.batches import chunks
from hidec.core.corpus import Corpus
from hidec.core.taxonomy import Ints, rows_of
from hidec.neural.devices import has_bf16
from hidec.neural.encoders.onednn import Linear
from hidec.neural.model import NeuralModel
from plain import Plain, Sequence
from workload import Learner, seconds

BATCH, DOCUMENTS, MATRIX = 64, 256, 3072
SETTINGS = {"train.batch_size": BATCH, "train.learning_rate": 3e-4, "train.warmup": 0}
PRECISIONS = {"fp32": torch.float32} | (
    {"bf16": torch.bfloat16} if has_bf16(torch.device("cpu")) else {}
)


def training(corpus: Corpus) -> dict[str, Any]:
    ours = {p: Learner.of("paper", SETTINGS | {"train.precision": p}, corpus) for p in PRECISIONS}
    plain, tokens = Plain(ours["fp32"].model).train(), ours["fp32"].objective.tokens
    sequences = [Sequence(plain.head, gold) for gold in rows_of(corpus.labels[:DOCUMENTS])]
    adam = torch.optim.Adam(plain.parameters(), 3e-4)

    def plain_step(rows: Ints) -> None:
        adam.zero_grad()
        plain.loss([tokens[row] for row in rows], [sequences[row] for row in rows]).backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 1)
        adam.step()

    plain_step(np.arange(4))
    for learner in ours.values():
        learner.train(np.arange(BATCH))
    spent, product = defaultdict[str, float](float), defaultdict(list)
    layer = Linear(MATRIX, MATRIX, bias=False)
    turns = zip(chunks(np.arange(DOCUMENTS), BATCH), ours["fp32"].batches(DOCUMENTS), strict=True)
    for shuffled, of_like_length in turns:
        spent["plain"] += seconds(plain_step, shuffled)
        for name, learner in ours.items():
            spent[name] += seconds(learner.train, of_like_length)
            product[name].append(_rate(torch.mm, PRECISIONS[name]))
        product["fp32, our linear layer"].append(_rate(layer, torch.float32, factors=1))

    words, operations = _work(ours["fp32"], corpus)
    shares = {p: operations / spent[p] / float(np.mean(product[p])) for p in ours}
    best = max(np.mean(rates) for name, rates in product.items() if name.startswith("fp32"))
    return {
        "train_speedup_fp32": spent["plain"] / spent["fp32"],
        "train_speedup_bf16": spent["plain"] / spent["bf16"] if "bf16" in ours else None,
        "train_share_of_matmul_rate": shares["fp32"],
        "train_share_of_matmul_rate_bf16": shares.get("bf16"),
        "train_share_of_best_fp32_rate": operations / spent["fp32"] / best,
        "train_tokens_per_second": {name: words / time for name, time in spent.items()},
        "matmul_gflops": {name: float(np.mean(rates)) / 1e9 for name, rates in product.items()},
        "tokens_per_document": words / DOCUMENTS,
    }


@torch.no_grad()
def _decoding_alone(model: NeuralModel, plain: Plain, corpus: Corpus) -> float:
    """The speed-up of Algorithm 1 itself, whose input is the context matrix."""
    context = model.network.context(model.encoder.tokenize(corpus.texts), np.arange(len(corpus)))
    texts = context.states.split(context.batch.lengths.tolist())
    encoded = [(text[None], torch.ones(1, len(text), dtype=torch.bool)) for text in texts]
    literal = seconds(lambda: list(map(plain.algorithm_1, encoded)))
    return literal / seconds(lambda: model.head.scores(context).decode())


def prediction(corpus: Corpus) -> dict[str, Any]:
    # Some updates on the first words teach it how many labels a text has, which decides the work.
    learner = Learner.of("paper", SETTINGS | {"train.precision": "fp32"}, corpus)
    model, words = learner.model, learner.model.encoder.words
    limit, words.max_tokens = words.max_tokens, 4
    learner.train(*learner.batches(60 * BATCH))
    words.max_tokens = limit
    plain, tree = Plain(model).eval(), corpus.taxonomy
    spent, answers = defaultdict[str, float](float), defaultdict[str, list[list[int]]](list)

    @torch.no_grad()
    def literal(rows: Ints) -> None:
        tokens = model.encoder.tokenize(corpus.texts.take(rows))
        nodes = [plain.algorithm_1(plain.encode([tokens[row]])) for row in range(len(rows))]
        answers["plain"] += rows_of(tree.sets_of_nodes(nodes))

    def batched(rows: Ints, precision: str) -> None:
        train = model.options.train.model_copy(update={"precision": precision})
        model.options = model.options.model_copy(update={"train": train})
        answers[precision] += rows_of(model.predict(corpus.texts.take(rows)).sets)

    for turn, rows in enumerate([np.arange(8), *chunks(np.arange(2 * DOCUMENTS), DOCUMENTS)]):
        spent["plain"] += seconds(literal, rows) * (turn > 0)  # the first turn warms up
        for precision in PRECISIONS:
            spent[precision] += seconds(batched, rows, precision) * (turn > 0)
    same = {
        p: np.mean([a == b for a, b in zip(answers[p], answers["plain"], strict=True)])
        for p in PRECISIONS
    }
    return {
        "predict_speedup": spent["plain"] / spent["fp32"],
        "predict_speedup_bf16": spent["plain"] / spent["bf16"] if "bf16" in spent else None,
        "decode_speedup": _decoding_alone(model, plain, corpus.take(np.arange(DOCUMENTS))),
        "predict_share_with_same_labels": same,
        "predict_documents_per_second": {name: 2 * DOCUMENTS / x for name, x in spent.items()},
        "predicted_nodes_per_document": np.mean(list(map(len, answers["fp32"]))),
    }


@torch.no_grad()
def _rate(product: Callable[..., object], dtype: torch.dtype, factors: int = 2) -> float:
    matrices = [torch.randn(MATRIX, MATRIX, dtype=dtype)] * factors
    return 2 * MATRIX**3 / min(seconds(product, *matrices) for _ in range(2))


def _work(learner: Learner, corpus: Corpus) -> tuple[int, float]:
    """The real tokens, and 6 operations for each weight and each token or inner node in it."""
    model, tree = learner.model, corpus.taxonomy
    words = int(
        learner.objective.tokens.lengths[:DOCUMENTS].clip(max=model.encoder.words.max_tokens).sum()
    )
    nodes = DOCUMENTS + np.count_nonzero(tree.child_count[corpus.labels[:DOCUMENTS].indices])
    operations = 0.0
    for name, weights in model.network.named_parameters():
        if name.startswith("encoder.layers") or "text_attention.key_value" in name:
            operations += 6 * weights.numel() * words
        elif name.startswith("head.stack"):
            operations += 6 * weights.numel() * int(nodes)
    return words, operations
