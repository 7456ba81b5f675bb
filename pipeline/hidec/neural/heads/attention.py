"""Multi-head self-attention pooling under one linear layer (Gao and Oates, 2018, Section 3).

Each head rates each word with d = w2 · tanh(W1 h + b1), and sums the states under the softmax of
these ratings. The paper adds a bias to d, which no softmax can see.
"""

import torch
from torch import Tensor, nn

from hidec.core.settings import Count, Settings, Share
from hidec.core.taxonomy import Taxonomy
from hidec.neural.encoders.base import Context
from hidec.neural.heads.flat import GlobalHead
from hidec.neural.kernels.dropout import Dropout


class AttentionOptions(Settings):
    attention_heads: Count = 3
    dropout: Share = 0.1
    """On the encoder's states."""
    threshold: Share = 0.5


class AttentionHead(GlobalHead):
    Options = AttentionOptions

    def __init__(
        self, options: AttentionOptions, width: int, taxonomy: Taxonomy, multi_label: bool
    ) -> None:
        heads = options.attention_heads
        super().__init__(options, heads * width, taxonomy, multi_label)
        self.dropout = Dropout(options.dropout)
        self.hidden = nn.Linear(width, heads * width)
        """W1 and b1 of all heads."""
        self.rating = nn.Parameter(torch.empty(heads, width).uniform_(-1, 1) * width**-0.5)
        """w2"""

    def attention(self, context: Context) -> Tensor:
        """[B, heads, T]: sums to one over each document's words."""
        hidden = self.hidden(context.states).tanh().unflatten(1, self.rating.shape)
        ratings = context.batch.pad((hidden * self.rating).sum(dim=2)).mT
        return ratings.masked_fill(~context.batch.mask[:, None], -torch.inf).softmax(dim=2)

    def logits(self, context: Context) -> Tensor:
        context = Context(self.dropout(context.states), context.batch)
        pooled = self.attention(context) @ context.batch.pad(context.states)
        return self.classifier(pooled.flatten(1))
