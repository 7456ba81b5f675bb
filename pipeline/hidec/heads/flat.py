"""The global approach: pool the text, and rate every label at once."""

from typing import ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hidec.decoding import FlatScores
from hidec.encoders.base import Context
from hidec.heads.base import Head
from hidec.settings import Settings, Share
from hidec.taxonomy import NodeSets, Taxonomy


class FlatOptions(Settings):
    pooling: Literal["max", "last"]
    """Over time: each feature's maximum, or the last token's state."""
    logit_dropout: Share
    parent_penalty: Share
    """The weight of half the squared distance between each parent's and child's class vectors."""
    threshold: Share


class FlatHead(Head):
    """A sigmoid for each label or, where a document has one path, a softmax over where it stops."""

    Options: ClassVar[type[Settings]] = FlatOptions
    edges: Tensor
    """[2, edges]: the parent labels, and their child labels."""

    def __init__(
        self, options: FlatOptions, width: int, taxonomy: Taxonomy, multi_label: bool
    ) -> None:
        super().__init__(options, width, taxonomy, multi_label)
        self.options = options
        self.classifier = nn.Linear(width, len(taxonomy.labels))
        self.dropout = nn.Dropout(options.logit_dropout)
        below_top = taxonomy.level > 1
        pairs = taxonomy.label[taxonomy.parent[below_top]], taxonomy.label[below_top]
        self.register_buffer("edges", torch.as_tensor(np.unique(pairs, axis=1)), persistent=False)

    def features(self, context: Context) -> Tensor:
        batch = context.batch
        if self.options.pooling == "last":
            last = torch.as_tensor(np.cumsum(batch.lengths) - 1, device=batch.ids.device)
            return context.states.index_select(0, last)
        padded = batch.pad(context.states).masked_fill(~batch.mask[..., None], -torch.inf)
        return padded.max(dim=1).values

    def logits(self, context: Context) -> Tensor:
        return self.dropout(self.classifier(self.features(context)))

    def loss(self, context: Context, gold: NodeSets) -> Tensor:
        logits, tree = self.logits(context), self.taxonomy
        if self.multi_label:
            targets = torch.as_tensor(tree.label_sets(gold).toarray()).to(logits)
            loss = functional.binary_cross_entropy_with_logits(logits, targets)
        else:
            deepest = tree.label[gold.indices[gold.indptr[1:] - 1]]  # nodes go level by level
            loss = functional.cross_entropy(logits, torch.as_tensor(deepest, device=logits.device))
        if not self.options.parent_penalty:
            return loss
        # Parent minus child, without a copy of each: HiAGM's class vectors are wide.
        pairs = self.edges.T.contiguous()
        signs = logits.new_tensor([1, -1]).repeat(len(pairs), 1)
        gaps = functional.embedding_bag(
            pairs, self.class_vectors(), mode="sum", per_sample_weights=signs
        )
        return loss + self.options.parent_penalty * gaps.square().sum() / 2

    def scores(self, context: Context) -> FlatScores:
        logits = self.logits(context).detach().cpu().double()
        p = logits.sigmoid() if self.multi_label else logits.softmax(dim=1)
        return FlatScores(self.taxonomy, len(p), self.threshold, p.numpy())

    def class_vectors(self) -> Tensor:
        return self.classifier.weight
