"""HiAGM-GCN with text propagation (Zhou et al., 2020), the paper's strongest global baseline.

The pooled text is mapped to one vector for each label. One graph layer sums three gated
messages: from the children, from the parents and from the label itself. A linear layer over
all the vectors gives the logits.
"""

import torch
from torch import Tensor, nn

from hidec.core.settings import Count, Share
from hidec.core.taxonomy import NodeSets, Taxonomy
from hidec.neural.encoders.base import Context
from hidec.neural.encoders.onednn import Linear
from hidec.neural.heads.flat import FlatHead, FlatOptions


class HiAGMOptions(FlatOptions):
    width: Count
    """Of a label's vector."""
    dropout: Share
    """On the labels' vectors, before and after the graph layer."""


class HiAGM(FlatHead):
    Options = HiAGMOptions

    def __init__(
        self, options: HiAGMOptions, width: int, taxonomy: Taxonomy, multi_label: bool
    ) -> None:
        labels = len(taxonomy.labels)
        super().__init__(options, labels * options.width, taxonomy, multi_label)
        self.spread = Linear(width, labels * options.width)
        self.node_dropout = nn.Dropout(options.dropout)
        self.upward = nn.Parameter(torch.ones(len(self.edges)))
        self.downward = nn.Parameter(torch.ones(len(self.edges)))
        self.message_bias = nn.Parameter(torch.zeros(2, labels, options.width))
        self.gates = nn.Linear(options.width, 3, bias=False)
        self.gate_bias = nn.Parameter(torch.zeros(labels, 3))

    @torch.no_grad()
    def start_from(self, labels: NodeSets) -> None:
        """A downward edge starts at the child's share among its parent's children in training."""
        parents, children = self.edges.T
        counts = torch.as_tensor(self.taxonomy.label_sets(labels).sum(axis=0)).to(self.downward)
        totals = torch.zeros_like(counts).index_add_(0, parents, counts[children])
        self.downward.copy_(counts[children] / totals[parents].clamp(min=1))

    def features(self, context: Context) -> Tensor:
        size, (parents, children) = len(self.gate_bias), self.edges.T
        nodes = self.node_dropout(self.spread(super().features(context))).unflatten(1, (size, -1))
        gates = torch.sigmoid(self.gates(nodes) + self.gate_bias).unsqueeze(-1).unbind(2)
        total = nodes * gates[2]
        routes = (children, parents, self.upward), (parents, children, self.downward)
        for index, (senders, receivers, weights) in enumerate(routes):
            sent = nodes.index_select(1, senders) * weights[:, None]
            message = self.message_bias[index].expand_as(nodes).index_add(1, receivers, sent)
            total = torch.addcmul(total, message, gates[index])
        return self.node_dropout(total.relu()).flatten(1)
