"""The hierarchy decoder of Section 3.2.

The paper decodes a bracket sequence such as (R(A([END]))(B([END]))) under a level-wise mask.
Call a node with its two brackets a *group*. A token sees its own group and its ancestors'
groups, and nothing else: any wider view would show a parent its gold children in training.

So a parent's scores depend only on the text and on its path from the root, and this file
computes no more than that:
- only inner nodes get a group, since leaves and [END] are nobody's ancestor;
- a group gathers its ancestors' keys, so there is no mask of tokens by tokens;
- the last layer computes no output for brackets, since nothing reads it.
sequence.py runs the same weights over the whole sequence, and the tests compare the two.

Shapes: G groups in a batch, M those of the document with most, L levels.
"""

from typing import Self

import numpy as np
import torch
from pydantic import model_validator
from torch import Tensor, nn
from torch.nn import functional

from hidec.decoding import TopDownScores
from hidec.encoders.base import Batch, Context
from hidec.heads.base import Head
from hidec.heads.layers import Attention, feed_forward
from hidec.settings import Count, Settings, Share
from hidec.taxonomy import ROOT, Candidates, Floats, Ints, NodeSets, Taxonomy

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

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.attention_heads:
            raise ValueError("width must be a multiple of attention_heads")
        return self


class Groups:
    """Some (document, parent) pairs with all their ancestors, and where each one attends."""

    def __init__(self, tree: Taxonomy, documents: Ints, parents: Ints, batch: Batch) -> None:
        levels = tree.level[parents].max() + 1
        wanted = documents[:, None] * len(tree) + tree.lineage[parents, :levels]
        keys = np.unique(wanted)
        owners, self.nodes = np.divmod(keys, len(tree))
        ancestors = owners[:, None] * len(tree) + tree.lineage[self.nodes, :levels]
        rank = np.arange(len(keys)) - np.searchsorted(owners, owners)

        def tensor(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, device=batch.ids.device)

        self.asked = np.searchsorted(keys, wanted[:, -1])
        """The group of each of the given pairs."""
        self.ancestors = tensor(np.searchsorted(keys, ancestors).ravel())
        """[G * L]: the groups on each one's path, itself included."""
        self.on_path = tensor(np.arange(levels) <= tree.level[self.nodes, None])
        """[G, L]: false where the path is shorter than L."""
        self.most = int(rank.max()) + 1
        self.slots = tensor(owners * self.most + rank)
        """[G]: each group's place in a grid of B by M."""
        self.text_mask = batch.mask


class AttentiveLayer(nn.Module):
    def __init__(self, options: HiDECOptions, text_width: int) -> None:
        super().__init__()
        width, heads = options.width, options.attention_heads
        self.residuals = options.residuals
        self.self_attention = Attention(width, width, heads) if options.self_attention else None
        self.first_network = feed_forward(width, options.feed_forward, options.dropout)
        self.text_attention = Attention(width, text_width, heads)
        self.second_network = feed_forward(width, options.feed_forward, options.dropout)

    def join(self, before: Tensor, after: Tensor) -> Tensor:
        return before + after if self.residuals else after

    def forward(self, x: Tensor, groups: Groups, text: Tensor, last: bool) -> Tensor:
        """x is [G, tokens of a group, W], the node first; text holds its keys and values."""
        kept = 1 if last else x.shape[1]
        if attention := self.self_attention:  # Section 3.2.2
            normed = attention.norm(x)
            path = attention.key_value(normed).index_select(0, groups.ancestors)
            path = path.view(len(x), -1, path.shape[-1])
            visible = groups.on_path.repeat_interleave(x.shape[1], dim=1)
            mixed = attention.mix(attention.query(normed[:, :kept]), path, visible)
            x = self.join(x[:, :kept], attention.output(mixed))
        x = self.join(x, self.first_network(x))

        attention = self.text_attention  # Section 3.2.3
        grid = x.new_zeros(len(text) * groups.most, *x.shape[1:])
        grid.index_copy_(0, groups.slots, attention.query(attention.norm(x)))
        mixed = attention.mix(grid.view(len(text), -1, x.shape[-1]), text, groups.text_mask)
        x = self.join(x, attention.output(mixed.reshape(grid.shape).index_select(0, groups.slots)))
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
        self.dropout = nn.Dropout(options.dropout)
        self.layers = [AttentiveLayer(options, width) for _ in range(options.layers)]
        self.stack = nn.ModuleList(self.layers)
        self.norm = nn.LayerNorm(options.width)

    def embed(self, tokens: Ints, levels: Ints) -> Tensor:
        """Eqs. 2 and 3."""
        x = self.tokens(self._tensor(tokens))
        return self.dropout(x + self.levels(self._tensor(levels)) if self.levels else x)

    def expand(self, states: Tensor, candidates: Candidates) -> Tensor:
        """Eq. 10: each parent's output against the embeddings of its children alone."""
        children = self.tokens(self._tensor(self.token_of[candidates.nodes]))
        return (states.index_select(0, self._tensor(candidates.owner)) * children).sum(dim=1)

    def loss(self, context: Context, gold: NodeSets) -> Tensor:
        """Eq. 12 over the root and every inner gold node, in one pass."""
        tree, size = self.taxonomy, gold.shape[0]
        owners = np.repeat(np.arange(size), np.diff(gold.indptr))
        inner = tree.child_count[gold.indices] > 0
        documents = np.r_[np.arange(size), owners[inner]]
        parents = np.r_[np.full(size, ROOT), gold.indices[inner]]
        logits, candidates = self._logits(self._read(context), context.batch, documents, parents)

        stride = tree.end + 1
        asked = documents[candidates.owner] * stride + candidates.nodes
        is_gold = np.isin(asked, owners * stride + gold.indices)
        stops = ~np.logical_or.reduceat(is_gold, candidates.starts)
        is_gold |= (candidates.nodes == tree.end) & stops[candidates.owner]
        targets = self._tensor(is_gold).to(logits.dtype)
        if self.multi_label:
            return functional.binary_cross_entropy_with_logits(logits, targets)
        return -(self._log_softmax(logits, candidates) * targets).sum() / len(parents)

    def loss_terms(self, gold: NodeSets) -> int:
        children, size = self.taxonomy.child_count, gold.shape[0]
        inner = children[gold.indices][children[gold.indices] > 0]
        return int(
            size * children[ROOT] + (inner + 1).sum() if self.multi_label else size + len(inner)
        )

    def scores(self, context: Context) -> TopDownScores:
        text = self._read(context)

        def children(documents: Ints, parents: Ints) -> Floats:
            """Eq. 11."""
            with torch.no_grad():
                logits, candidates = self._logits(text, context.batch, documents, parents)
            if self.multi_label:
                return logits.cpu().double().sigmoid().numpy()
            return self._log_softmax(logits, candidates).cpu().double().exp().numpy()

        return TopDownScores(self.taxonomy, len(context.batch.lengths), self.threshold, children)

    def class_vectors(self) -> Tensor:
        return self.tokens.weight[FIRST_LABEL_TOKEN:]

    def _read(self, context: Context) -> list[Tensor]:
        """Each layer's keys and values of the text (Eq. 7), projected once for all levels."""
        return [context.batch.pad(x.text_attention.key_value(context.states)) for x in self.layers]

    def _logits(
        self, text: list[Tensor], batch: Batch, documents: Ints, parents: Ints
    ) -> tuple[Tensor, Candidates]:
        groups = Groups(self.taxonomy, documents, parents, batch)
        tokens = self.token_of[groups.nodes, None]
        if self.options.self_attention:  # without it, nothing ever reads a bracket
            tokens = np.hstack([tokens, np.tile([OPEN_TOKEN, CLOSE_TOKEN], (len(tokens), 1))])
        x = self.embed(tokens, self.taxonomy.level[groups.nodes, None])
        for layer, keys_values in zip(self.layers, text, strict=True):
            x = layer(x, groups, keys_values, last=layer is self.layers[-1])
        states = self.norm(x[:, 0]).index_select(0, self._tensor(groups.asked))
        candidates = self.taxonomy.candidates(parents)
        return self.expand(states, candidates), candidates

    def _log_softmax(self, logits: Tensor, candidates: Candidates) -> Tensor:
        """Among the candidates of each parent."""
        owner, zeros = self._tensor(candidates.owner), logits.new_zeros(len(candidates.starts))
        peak = zeros.scatter_reduce(0, owner, logits.detach(), "amax", include_self=False)
        shifted = logits - peak[owner]
        return shifted - zeros.index_add(0, owner, shifted.exp()).log().index_select(0, owner)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.tokens.weight.device)


def _embedding(rows: int, width: int) -> nn.Embedding:
    embedding = nn.Embedding(rows, width)
    nn.init.normal_(embedding.weight, std=width**-0.5)  # Section 4.3
    return embedding
