"""The global approach: pool the text, and rate every label at once."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hidec.core.decoding import FlatScores
from hidec.core.settings import Settings, Share
from hidec.core.taxonomy import NodeSets, Taxonomy, last_nodes
from hidec.neural.encoders.base import Context
from hidec.neural.heads.base import Head
from hidec.neural.kernels.dropout import Dropout
from hidec.neural.kernels.onednn import Linear

Pooling = Literal["max", "last"]
"""Over time: each feature's maximum, or the last token's state."""


def pooled(context: Context, pooling: Pooling) -> Tensor:
    """[B, W]"""
    batch = context.batch
    if pooling == "last":
        return context.states.index_select(0, batch.offsets[1:] - 1)
    padded = batch.pad(context.states).masked_fill(~batch.mask[..., None], -torch.inf)
    return padded.max(dim=1).values


class GlobalHead(Head):
    """A sigmoid for each label or, where a document has one path, a softmax over whole paths."""

    def __init__(self, options: Any, width: int, taxonomy: Taxonomy, multi_label: bool) -> None:
        """`width` is that of the pooled text."""
        super().__init__(options, width, taxonomy, multi_label)
        self.classifier = Linear(width, len(taxonomy.labels))

    @abstractmethod
    def logits(self, context: Context) -> Tensor:
        """[B, labels]"""

    def nll(self, context: Context, gold: NodeSets) -> Tensor:
        logits, tree = self.logits(context).float(), self.taxonomy
        if self.multi_label:
            targets = self.upload(tree.label_sets(gold).toarray()).float()
            terms = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
            return terms.sum(dim=1)
        deepest = self.upload(tree.label[last_nodes(gold)])
        return functional.cross_entropy(logits, deepest, reduction="none")

    def loss_terms(self, gold: NodeSets) -> int:
        return gold.shape[0] * (len(self.taxonomy.labels) if self.multi_label else 1)

    def scores(self, context: Context) -> FlatScores:
        logits = self.logits(context).detach().cpu().double()
        p = logits.sigmoid() if self.multi_label else logits.softmax(dim=1)
        return FlatScores(self.taxonomy, len(p), self.threshold, p.numpy())

    def class_vectors(self) -> Tensor:
        return self.classifier.weight


class FlatOptions(Settings):
    pooling: Pooling = "max"
    logit_dropout: Share = 0.0
    parent_penalty: Share = 1e-6
    """The weight of half the squared distance between each parent's and child's class vectors."""
    threshold: Share = 0.5


class FlatHead(GlobalHead):
    Options: ClassVar[type[Settings]] = FlatOptions
    edges: Tensor
    """[edges, 2]: a parent label and its child label."""
    signs: Tensor

    def __init__(
        self, options: FlatOptions, width: int, taxonomy: Taxonomy, multi_label: bool
    ) -> None:
        super().__init__(options, width, taxonomy, multi_label)
        self.options = options
        self.dropout = Dropout(options.logit_dropout)
        below_top = taxonomy.level > 1
        pairs = np.c_[taxonomy.label[taxonomy.parent[below_top]], taxonomy.label[below_top]]
        edges = torch.as_tensor(np.unique(pairs, axis=0))
        self.register_buffer("edges", edges, persistent=False)
        self.register_buffer("signs", torch.tensor([1.0, -1]).repeat(len(edges), 1), False)

    def features(self, context: Context) -> Tensor:
        return pooled(context, self.options.pooling)

    def logits(self, context: Context) -> Tensor:
        return self.dropout(self.classifier(self.features(context)))

    def penalty(self) -> Tensor | float:
        if not self.options.parent_penalty:
            return 0
        # Parent minus child. Indexing would copy both, and HiAGM's class vectors are wide.
        gaps = functional.embedding_bag(
            self.edges, self.class_vectors(), mode="sum", per_sample_weights=self.signs
        )
        return self.options.parent_penalty * gaps.square().sum() / 2
