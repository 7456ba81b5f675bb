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
stepwise.py has the loss and the decoding (Eqs. 11 to 13).
sequence.py runs the same weights over the whole sequence, and the tests compare the two.

Shapes: G groups in a batch.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import torch
from pydantic import model_validator
from torch import Tensor, nn
from torch.nn import functional

from hidec.core.settings import Count, Settings, Share
from hidec.core.taxonomy import Candidates, Ints, Taxonomy
from hidec.neural.devices import Embedding
from hidec.neural.encoders.base import Context
from hidec.neural.heads.groups import Groups, Memory
from hidec.neural.heads.layers import Attention, feed_forward
from hidec.neural.heads.stepwise import Decoding, StepwiseHead
from hidec.neural.kernels.attention import packed_attention
from hidec.neural.kernels.dropout import Dropout

ROOT_TOKEN, END_TOKEN, OPEN_TOKEN, CLOSE_TOKEN, FIRST_LABEL_TOKEN = range(5)


class HiDECOptions(Settings):
    width: Count = 64
    layers: Count = 1
    attention_heads: Count = 2
    feed_forward: Count = 128
    dropout: Share = 0.1
    """On the hierarchy embeddings and behind every feed-forward network."""
    residuals: bool = True
    self_attention: bool = True
    """Off for an ablation of Table 5."""
    level_embedding: bool = True
    """Off for an ablation of Table 5."""
    threshold: Share = 0.5
    decoding: Decoding = "step"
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
        kept = 1 if depth == len(memory.text) - 1 else x.shape[1]
        if attention := self.self_attention:  # Section 3.2.2
            normed = attention.norm(x)
            known = memory.extend(depth, attention.key_value(normed))
            queries = attention.query(normed[:, :kept])
            mixed = packed_attention(queries, known, groups.path, attention.heads)
            x = self.join(x[:, :kept], attention.output(mixed))
        x = self.join(x, self.first_network(x))

        attention = self.text_attention  # Section 3.2.3
        mixed = memory.mix_text(attention, attention.query(attention.norm(x)), groups, depth)
        x = self.join(x, attention.output(mixed))
        return self.join(x, self.second_network(x))


class Question(NamedTuple):
    """The indices with which the candidates of some parents are scored."""

    groups: Groups | None
    """The groups on the parents' paths that are not yet in the memory."""
    parents: Tensor
    """For each candidate, its parent's place in the memory."""
    tokens: Tensor


class HiDEC(StepwiseHead):
    Options = HiDECOptions

    def __init__(
        self, options: HiDECOptions, width: int, taxonomy: Taxonomy, multi_label: bool
    ) -> None:
        super().__init__(options, width, taxonomy, multi_label)
        self.options, self.decoding = options, options.decoding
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
    def init_from_prototypes(self, prototypes: Callable[[], Tensor]) -> None:
        """Each label's embedding is what sets it apart from its parent. The layers begin by adding
        nothing to a parent's embedding but the text's mean state, in the same space."""
        if not self.options.prototypes:
            return
        tree, means, width = self.taxonomy, prototypes(), self.options.width
        above = torch.cat([means, means.mean(dim=0, keepdim=True)])  # the root's label is -1
        apart = means - above[tree.label[tree.parent[tree.node_of_label]]]
        projection = nn.init.orthogonal_(torch.empty(width, means.shape[1]))
        self.tokens.weight[FIRST_LABEL_TOKEN:] = 0.6 * functional.normalize(apart @ projection.T)
        self.tokens.weight[:FIRST_LABEL_TOKEN] *= 0.1  # so that the text outweighs the embeddings
        if self.levels:
            self.levels.weight *= 0.1
        for layer in self.layers:
            layer.pass_text(projection)

    def embed(self, tokens: Tensor, levels: Tensor) -> Tensor:
        """Eqs. 2 and 3."""
        x = self.tokens(tokens)
        return self.dropout(x + self.levels(levels) if self.levels else x)

    def class_vectors(self) -> Tensor:
        return self.tokens.weight[FIRST_LABEL_TOKEN:]

    def read(self, context: Context) -> Memory:
        return Memory(context, [layer.text_attention for layer in self.layers])

    def ask(
        self, memory: Memory, documents: Ints, parents: Ints, candidates: Candidates
    ) -> Question:
        tree, groups = self.taxonomy, None
        paths = documents[:, None] * len(tree) + tree.lineage[parents]
        # Sorting is quicker here than the hash table of `np.unique`.
        keys = np.sort(paths[~np.isin(paths, memory.keys)])
        if len(new := keys[np.diff(keys, prepend=-1) > 0]):
            tokens = self.token_of[new % len(tree), None]
            if self.options.self_attention:  # without it, nothing ever reads a bracket
                tokens = np.hstack([tokens, np.tile([OPEN_TOKEN, CLOSE_TOKEN], (len(new), 1))])
            groups = memory.add(tree, new, tokens)
        places, tokens = (
            memory.find(paths[:, -1])[candidates.owner],
            self.token_of[candidates.nodes],
        )
        return Question(groups, torch.as_tensor(places), torch.as_tensor(tokens))

    def logits(self, memory: Memory, question: Question) -> Tensor:
        """Eq. 10: each parent's output against the embeddings of its children alone."""
        if groups := question.groups:
            x = self.embed(groups.tokens, groups.levels)
            for depth, layer in enumerate(self.layers):
                x = layer(x, groups, memory, depth)
            memory.extend("outputs", self.norm(x[:, 0]))
        states = memory["outputs"].index_select(0, question.parents)
        return (states * self.tokens(question.tokens)).sum(dim=1)


def _embedding(rows: int, width: int) -> Embedding:
    embedding = Embedding(rows, width)
    nn.init.normal_(embedding.weight, std=width**-0.5)  # Section 4.3
    return embedding
