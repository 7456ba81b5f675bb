"""One linear layer on the pooled text, whose outputs compete only among siblings. It has HiDEC's
loss and decoding without its decoder, and so is the control for that decoder. It is in neither
paper."""

import numpy as np
import torch
from torch import Tensor

from hidec.core.settings import Settings, Share
from hidec.core.taxonomy import Candidates, Ints, Taxonomy
from hidec.neural.encoders.base import Context
from hidec.neural.heads.flat import Pooling, pooled
from hidec.neural.heads.stepwise import Decoding, StepwiseHead
from hidec.neural.kernels.onednn import Linear


class ConditionalOptions(Settings):
    pooling: Pooling = "max"
    threshold: Share = 0.5
    decoding: Decoding = "step"


class ConditionalHead(StepwiseHead):
    Options = ConditionalOptions

    def __init__(
        self, options: ConditionalOptions, width: int, taxonomy: Taxonomy, multi_label: bool
    ) -> None:
        super().__init__(options, width, taxonomy, multi_label)
        self.options, self.decoding = options, options.decoding
        is_inner = taxonomy.child_count > 0
        self.end_of = len(taxonomy.labels) + np.cumsum(is_inner) - 2
        """The output for [END] under each inner node but the root. These follow the labels'."""
        self.classifier = Linear(width, len(taxonomy.labels) + int(is_inner.sum()) - 1)

    def read(self, context: Context) -> Tensor:
        return self.classifier(pooled(context, self.options.pooling)).float()

    def ask(self, memory: Tensor, documents: Ints, parents: Ints, candidates: Candidates) -> Tensor:
        tree = self.taxonomy
        labels = tree.label.take(candidates.nodes, mode="clip")
        outputs = np.where(
            candidates.nodes == tree.end, self.end_of[parents[candidates.owner]], labels
        )
        return torch.as_tensor(documents[candidates.owner] * memory.shape[1] + outputs)

    def logits(self, memory: Tensor, question: Tensor) -> Tensor:
        return memory.flatten().index_select(0, question)

    def class_vectors(self) -> Tensor:
        return self.classifier.weight[: len(self.taxonomy.labels)]
