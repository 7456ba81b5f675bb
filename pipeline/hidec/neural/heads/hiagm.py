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
from hidec.neural.heads.flat import FlatHead, FlatOptions
from hidec.neural.kernels import base as kernels
from hidec.neural.kernels.dropout import Dropout
from hidec.neural.kernels.graph import GraphLayer
from hidec.neural.kernels.onednn import Linear


class HiAGMOptions(FlatOptions):
    width: Count = 64
    """Of a label's vector."""
    dropout: Share = 0.0
    """On the labels' vectors, before and after the graph layer."""


class HiAGM(FlatHead):
    Options = HiAGMOptions

    def __init__(
        self, options: HiAGMOptions, width: int, taxonomy: Taxonomy, multi_label: bool
    ) -> None:
        labels = len(taxonomy.labels)
        super().__init__(options, labels * options.width, taxonomy, multi_label)
        self.spread = Linear(width, labels * options.width)
        self.node_dropout = Dropout(options.dropout)
        self.upward = nn.Parameter(torch.ones(len(self.edges)))
        self.downward = nn.Parameter(torch.ones(len(self.edges)))
        self.message_bias = nn.Parameter(torch.zeros(2, labels, options.width))
        self.gates = nn.Linear(options.width, 3, bias=False)
        self.gate_bias = nn.Parameter(torch.zeros(labels, 3))

    @torch.no_grad()
    def init_from_labels(self, labels: NodeSets) -> None:
        """A downward edge starts at the child's share among its parent's children in training."""
        parents, children = self.edges.T
        counts = torch.as_tensor(self.taxonomy.label_sets(labels).sum(axis=0)).to(self.downward)
        totals = torch.zeros_like(counts).index_add_(0, parents, counts[children])
        self.downward.copy_(counts[children] / totals[parents].clamp(min=1))

    def features(self, context: Context) -> Tensor:
        spread = self.node_dropout(self.spread(super().features(context)))
        nodes = spread.unflatten(1, (len(self.gate_bias), -1))
        gates = torch.sigmoid(self.gates(nodes) + self.gate_bias)
        layer = GraphLayer.apply if kernels.apply_to(nodes) else graph_layer
        weights = torch.stack([self.upward, self.downward])
        result = layer(nodes.to(gates.dtype), gates, weights, self.message_bias, self.edges)
        return self.node_dropout(result).flatten(1)


def graph_layer(
    nodes: Tensor, gates: Tensor, weights: Tensor, bias: Tensor, edges: Tensor
) -> Tensor:
    """The layer in plain torch. kernels/graph.py has the shapes, and a faster form for a CPU."""
    total = nodes * gates[..., 2:]
    for way in range(2):
        sent = nodes.index_select(1, edges[:, 1 - way]) * weights[way, :, None]
        message = bias[way].expand_as(nodes).index_add(1, edges[:, way], sent)
        total = torch.addcmul(total, message, gates[..., way, None])
    return total.relu()
