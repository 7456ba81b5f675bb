"""The hierarchy decoder of Section 3.2.

The paper decodes a bracket sequence such as (R(A([END]))(B([END]))) under a level-wise mask.
Call a node with its two brackets a *group*. A token sees its own group and its ancestors'
groups, and nothing else: any wider view would show a parent its gold children in training.

So a parent's scores depend only on the text and on its path from the root, and this file
computes no more than that:
- only inner nodes get a group, since leaves and [END] are nobody's ancestor;
- a group gathers its ancestors' keys, so there is no mask of tokens by tokens;
- the last layer computes no output for brackets, since nothing reads it;
- decoding keeps the keys of the groups so far;
- a long text's tokens get no keys or values, since the few queries can be projected instead.
sequence.py runs the same weights over the whole sequence, and the tests compare the two.

Shapes: G groups in a batch.
"""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np
import torch
from pydantic import model_validator
from torch import Tensor, nn
from torch.nn import functional

from hidec.core.decoding import PathScores, TopDownScores
from hidec.core.settings import Count, Settings, Share
from hidec.core.taxonomy import ROOT, Candidates, Floats, Ints, NodeSets, Taxonomy
from hidec.neural.encoders.base import Context
from hidec.neural.heads.base import Head
from hidec.neural.heads.groups import Groups, Memory
from hidec.neural.heads.layers import Attention, feed_forward
from hidec.neural.kernels.dropout import Dropout

ROOT_TOKEN, END_TOKEN, OPEN_TOKEN, CLOSE_TOKEN, FIRST_LABEL_TOKEN = range(5)


class HiDECOptions(Settings):
    width: Count
    layers: Count
    attention_heads: Count
    feed_forward: Count
    dropout: Share
    """On the hierarchy embeddings and behind every feed-forward network."""
    residuals: bool
    self_attention: bool
    """Off for an ablation of Table 5."""
    level_embedding: bool
    """Off for an ablation of Table 5."""
    threshold: Share
    decoding: Literal["step", "path"] = "step"
    """The paper decides each step alone. `path` decides by the product of a path's steps."""
    prototypes: bool = False
    """Not in the paper. Start as a nearest-mean classifier, which suits a pretrained encoder."""

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.attention_heads:
            raise ValueError("width must be a multiple of attention_heads")
        if self.prototypes and not self.residuals:
            raise ValueError("prototypes need residuals")
        return self


class AttentiveLayer(nn.Module):
    def __init__(self, options: HiDECOptions, text_width: int) -> None:
        super().__init__()
        width, heads = options.width, options.attention_heads
        self.residuals = options.residuals
        self.self_attention = Attention(width, width, heads) if options.self_attention else None
        self.first_network = feed_forward(width, options.feed_forward, options.dropout)
        self.text_attention = Attention(width, text_width, heads)
        self.second_network = feed_forward(width, options.feed_forward, options.dropout)

    def pass_text(self, projection: Tensor) -> None:
        """Set the weights so that the layer adds a projection of the text's mean state."""
        text, width = self.text_attention, len(projection)
        silent = [self.first_network[-2], self.second_network[-2], text.query, text.output]
        for linear in silent + ([self.self_attention.output] if self.self_attention else []):
            for weights in linear.parameters():
                weights.zero_()
        text.key_value.weight[width:], text.key_value.bias[width:] = projection, 0
        nn.init.eye_(text.output.weight)

    def join(self, before: Tensor, after: Tensor) -> Tensor:
        return before + after if self.residuals else after

    def forward(self, x: Tensor, groups: Groups, memory: Memory, depth: int) -> Tensor:
        """x is [G, tokens of a group, W], the node first. `depth` counts the layers below."""
        text, kept = memory.text[depth], 1 if depth == len(memory.text) - 1 else x.shape[1]
        if attention := self.self_attention:  # Section 3.2.2
            normed = attention.norm(x)
            known = memory.extend(depth, attention.key_value(normed))
            mixed = groups.mix_path(attention, attention.query(normed[:, :kept]), known)
            x = self.join(x[:, :kept], attention.output(mixed))
        x = self.join(x, self.first_network(x))

        attention = self.text_attention  # Section 3.2.3
        mixed = groups.mix_text(attention, attention.query(attention.norm(x)), text)
        x = self.join(x, attention.output(mixed))
        return self.join(x, self.second_network(x))


class HiDEC(Head):
    Options = HiDECOptions

    def __init__(
        self, options: HiDECOptions, width: int, taxonomy: Taxonomy, multi_label: bool
    ) -> None:
        super().__init__(options, width, taxonomy, multi_label)
        self.options = options
        self.token_of = np.r_[ROOT_TOKEN, FIRST_LABEL_TOKEN + taxonomy.label[1:], END_TOKEN]
        """Each node's token, then that of `taxonomy.end`. Nodes of one label share theirs."""
        self.tokens = _embedding(FIRST_LABEL_TOKEN + len(taxonomy.labels), options.width)
        levels = taxonomy.depth + 2  # with the root's, and that of an [END] under a deepest leaf
        self.levels = _embedding(levels, options.width) if options.level_embedding else None
        self.dropout = Dropout(options.dropout)
        self.layers = [AttentiveLayer(options, width) for _ in range(options.layers)]
        self.stack = nn.ModuleList(self.layers)
        self.norm = nn.LayerNorm(options.width)

    @torch.no_grad()
    def start_near(self, prototypes: Callable[[], Tensor]) -> None:
        """Each label's embedding is what sets it apart from its parent. The layers begin by adding
        nothing to a parent's embedding but the text's mean state, in the same space."""
        if not self.options.prototypes:
            return
        tree, means, width = self.taxonomy, prototypes(), self.options.width
        above = torch.cat([means, means.mean(dim=0, keepdim=True)])  # the root's label is -1
        apart = means - above[tree.label[tree.parent[tree.node_of_label]]]
        projection = nn.init.orthogonal_(torch.empty(width, means.shape[1]))
        self.tokens.weight[FIRST_LABEL_TOKEN:] = 0.6 * functional.normalize(apart @ projection.T)
        self.tokens.weight[:FIRST_LABEL_TOKEN] *= 0.1  # all of these shorter than the text's part
        if self.levels:
            self.levels.weight *= 0.1
        for layer in self.layers:
            layer.pass_text(projection)

    def embed(self, tokens: Ints, levels: Ints) -> Tensor:
        """Eqs. 2 and 3."""
        x = self.tokens(self.upload(tokens))
        return self.dropout(x + self.levels(self.upload(levels)) if self.levels else x)

    def expand(self, states: Tensor, candidates: Candidates) -> Tensor:
        """Eq. 10: each parent's output against the embeddings of its children alone."""
        children = self.tokens(self.upload(self.token_of[candidates.nodes]))
        return (states.index_select(0, self.upload(candidates.owner)) * children).sum(dim=1)

    def nll(self, context: Context, gold: NodeSets) -> Tensor:
        """Eq. 12 over the root and every inner gold node, in one pass."""
        tree = self.taxonomy
        documents, parents = self._gold_parents(gold)
        logits, candidates = self._logits(self._read(context), documents, parents)

        owners, stride = documents[candidates.owner], tree.end + 1
        holders, nodes = _owners(gold), gold.indices
        is_gold = np.isin(owners * stride + candidates.nodes, holders * np.int64(stride) + nodes)
        stops = ~np.logical_or.reduceat(is_gold, candidates.starts)
        is_gold |= (candidates.nodes == tree.end) & stops[candidates.owner]
        targets = self.upload(is_gold).to(logits.dtype)
        if self.multi_label:
            terms = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        else:
            terms = -self._log_softmax(logits, candidates) * targets
        return terms.new_zeros(gold.shape[0]).index_add(0, self.upload(owners), terms)

    def loss_terms(self, gold: NodeSets) -> int:
        _, parents = self._gold_parents(gold)
        return len(self.taxonomy.candidates(parents).nodes if self.multi_label else parents)

    def _gold_parents(self, gold: NodeSets) -> tuple[Ints, Ints]:
        size, inner = gold.shape[0], self.taxonomy.child_count[gold.indices] > 0
        documents = np.concatenate([np.arange(size), _owners(gold)[inner]])
        return documents, np.concatenate([np.full(size, ROOT), gold.indices[inner]])

    def scores(self, context: Context) -> TopDownScores:
        memory, device = self._read(context), context.states.device.type
        # Parents are asked about later, and in the precision of this call.
        arithmetic = torch.autocast(device, torch.bfloat16, torch.is_autocast_enabled(device))

        def children(documents: Ints, parents: Ints) -> Floats:
            """Eq. 11."""
            with torch.no_grad(), arithmetic:
                logits, candidates = self._logits(memory, documents, parents)
            if self.multi_label:
                return logits.cpu().double().sigmoid().numpy()
            return self._log_softmax(logits, candidates).cpu().double().exp().numpy()

        kind = PathScores if self.options.decoding == "path" else TopDownScores
        return kind(self.taxonomy, len(context.batch.lengths), self.threshold, children)

    def class_vectors(self) -> Tensor:
        return self.tokens.weight[FIRST_LABEL_TOKEN:]

    def _read(self, context: Context) -> Memory:
        return Memory(context, [layer.text_attention for layer in self.layers])

    def _logits(self, memory: Memory, documents: Ints, parents: Ints) -> tuple[Tensor, Candidates]:
        tree = self.taxonomy
        paths = documents[:, None] * len(tree) + tree.lineage[parents]
        if len(new := np.setdiff1d(paths, memory.keys)):
            memory.extend("outputs", self._outputs(memory.add(tree, new), memory))
        states = memory["outputs"].index_select(0, self.upload(memory.find(paths[:, -1])))
        candidates = tree.candidates(parents)
        return self.expand(states, candidates), candidates

    def _outputs(self, groups: Groups, memory: Memory) -> Tensor:
        tokens = self.token_of[groups.nodes, None]
        if self.options.self_attention:  # without it, nothing ever reads a bracket
            tokens = np.hstack([tokens, np.tile([OPEN_TOKEN, CLOSE_TOKEN], (len(tokens), 1))])
        x = self.embed(tokens, groups.levels[:, None])
        for depth, layer in enumerate(self.layers):
            x = layer(x, groups, memory, depth)
        return self.norm(x[:, 0])

    def _log_softmax(self, logits: Tensor, candidates: Candidates) -> Tensor:
        """Among the candidates of each parent."""
        owner, zeros = self.upload(candidates.owner), logits.new_zeros(len(candidates.starts))
        peak = zeros.scatter_reduce(0, owner, logits.detach(), "amax", include_self=False)
        shifted = logits - peak[owner]
        return shifted - zeros.index_add(0, owner, shifted.exp()).log().index_select(0, owner)


def _owners(gold: NodeSets) -> Ints:
    return np.repeat(np.arange(gold.shape[0]), np.diff(gold.indptr))


def _embedding(rows: int, width: int) -> nn.Embedding:
    embedding = nn.Embedding(rows, width)
    nn.init.normal_(embedding.weight, std=width**-0.5)  # Section 4.3
    return embedding
