"""Table 4's terms, measured, with one encoder under every approach as Section 5.1 assumes.

An operation is a multiplication or an addition in a matrix or element-wise product, as torch
counts them while one document at a time follows its gold paths.
"""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from hidec.core.corpus import Corpus
from hidec.core.taxonomy import ROOT, Ints, NodeSets, Taxonomy, rows_of
from hidec.neural.encoders.base import Batch, Context
from hidec.neural.heads.flat import FlatHead
from hidec.neural.heads.hidec import HiDEC
from hidec.neural.kernels.base import plain_torch
from hidec.neural.model import NeuralModel

SAMPLE = 30
GROWTH_DEPTH = 4
GROWTH_BRANCHES = (2, 3, 4, 6, 9, 13)
Costs = dict[str, dict[str, float]]
"""By approach: encoder and decoder operations for a document, and parameters."""


def class_counts(taxonomy: Taxonomy, gold: NodeSets) -> dict[str, float]:
    """C, and the means of C' (a document's labels) and C'' (their children, and the root's)."""
    labels = taxonomy.label_sets(gold)
    under = gold[:, taxonomy.parent]  # a node is a candidate where its parent is gold
    children = taxonomy.label_sets(under).sum() / gold.shape[0] + taxonomy.child_count[ROOT]
    return {"C": labels.shape[1], "C1": float(labels.sum() / gold.shape[0]), "C2": float(children)}


class CostComparison:
    """The local, global and HiDEC approaches over the encoder of a trained HiDEC."""

    def __init__(self, hidec: NeuralModel, global_heads: dict[str, FlatHead], test: Corpus) -> None:
        self.model, self.global_heads = hidec, global_heads
        self.rows = np.random.default_rng(0).permutation(len(test))[:SAMPLE]
        self.gold = rows_of(test.labels[self.rows])
        tokens = hidec.encoder.tokenize(test.texts)
        self.batches = [hidec.encoder.batch(tokens, np.array([row])) for row in self.rows]
        self.encoding = [_operations(partial(hidec.encoder, batch)) for batch in self.batches]

    def on_corpus(self) -> Costs:
        each = [self._costs(self.model.taxonomy, *x) for x in enumerate(self.gold)]
        return {
            approach: {key: float(np.mean([c[approach][key] for c in each])) for key in terms}
            for approach, terms in each[0].items()
        }

    def growth(self) -> list[dict[str, Any]]:
        """The costs on generated balanced taxonomies, for a median document with one path."""
        median = int(np.argsort(self.encoding)[len(self.encoding) // 2])
        points = []
        for branches in GROWTH_BRANCHES:
            steps = [str(step) for step in range(branches)]
            tree = Taxonomy.from_paths(itertools.product(steps, repeat=GROWTH_DEPTH))
            costs = self._costs(tree, median, tree.lineage[-1, 1:].tolist())
            points.append({"labels": len(tree.labels), "costs": costs})
        return points

    def _costs(self, tree: Taxonomy, document: int, gold: list[int]) -> Costs:
        encoder, encoding = self.model.encoder, self.encoding[document]
        parents = np.array([ROOT, *(node for node in gold if tree.child_count[node])])
        inner = np.flatnonzero(tree.child_count)
        costs = {
            "local": {
                "encoder": len(parents) * encoding,
                "decoder": 2.0 * encoder.width * len(tree.candidates(parents).nodes),
                "parameters": len(inner) * _size(encoder)
                + (encoder.width + 1) * len(tree.candidates(inner).nodes),
            }
        }
        batch = self.batches[document]
        decoders = {
            name: self._global(head, tree, batch) for name, head in self.global_heads.items()
        }
        decoders["hidec"] = self._hidec(tree, parents, batch)
        for name, (operations, parameters) in decoders.items():
            size = _size(encoder) + parameters
            costs[name] = {"encoder": encoding, "decoder": operations, "parameters": size}
        return costs

    def _global(self, like: FlatHead, tree: Taxonomy, batch: Batch) -> tuple[float, float]:
        width = self.model.encoder.width
        with torch.device("meta"):  # shapes without storage: HiAGM grows with the square of C
            head = type(like)(like.options, width, tree, True).eval()
            states = torch.empty(len(batch.ids), width)
        context = Context(states, Batch(batch.ids.numpy(), batch.lengths, "meta"))
        return _operations(lambda: head.logits(context)), _size(head)

    def _hidec(self, tree: Taxonomy, parents: Ints, batch: Batch) -> tuple[float, float]:
        assert isinstance(self.model.head, HiDEC)
        width = self.model.encoder.width
        head = HiDEC(self.model.head.options, width, tree, True).eval()

        def decode() -> None:
            scores = head.scores(Context(torch.zeros(len(batch.ids), width), batch))
            for level in np.unique(tree.level[parents]):
                frontier = parents[tree.level[parents] == level]
                scores.children(np.zeros_like(frontier), frontier)

        return _operations(decode), _size(head)


def _size(module: nn.Module) -> float:
    return sum(weights.numel() for weights in module.parameters())


def _operations(work: Callable[[], object]) -> float:
    def element_wise(*_: Any, out_shape: torch.Size, **__: Any) -> int:
        return 2 * math.prod(out_shape)

    products = {torch.ops.aten.mul: element_wise, torch.ops.aten.addcmul: element_wise}
    counter = FlopCounterMode(display=False, custom_mapping=products)
    # The counter does not know the CPU's fused attention kernel, nor oneDNN's, nor ours.
    no_onednn = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), no_onednn, plain_torch(), counter:
        work()
    return counter.get_total_flops()
