"""How HiDEC's groups attend to their ancestors' groups and to their document's text. hidec.py says
what a group is.

Shapes: G groups, M those of the document with most, L levels, Q queries of a group.
"""

import numpy as np
import torch
from torch import Tensor

from hidec.core.taxonomy import Ints, Taxonomy
from hidec.neural.devices import upload
from hidec.neural.encoders.base import Context
from hidec.neural.heads.layers import Attention
from hidec.neural.kernels import base as kernels
from hidec.neural.kernels.attention import KeySets, packed_attention

SHORT = 48
"""Up to so many tokens a document, a CPU is quicker with keys and values for each of them."""


class Memory:
    """What a batch's decoding has computed so far. A group's key is document × nodes + node."""

    def __init__(self, context: Context, attentions: list[Attention]) -> None:
        states, self.batch = context.states, context.batch
        self.is_short = kernels.apply_to(states) and self.batch.lengths.mean() <= SHORT
        self.text: list[Tensor]
        """For each layer, a short text's keys and values (Eq. 7), or else its padded states."""
        if self.is_short:
            self.text = [attention.key_value(states).float() for attention in attentions]
        else:
            self.text = [self.batch.pad(states)] * len(attentions)
        self.keys: Ints = np.empty(0, np.int64)
        self._rows: dict[object, Tensor] = {}

    def add(self, tree: Taxonomy, keys: Ints) -> "Groups":
        """The keys are new, and sorted."""
        self.keys = np.concatenate([self.keys, keys])
        return Groups(tree, keys, self)

    def find(self, keys: Ints) -> Ints:
        order = np.argsort(self.keys)
        return order[np.searchsorted(self.keys, keys, sorter=order)]

    def extend(self, name: object, rows: Tensor) -> Tensor:
        """Add the new groups' rows to those kept under a name, and give them all."""
        self._rows[name] = torch.cat([self._rows[name], rows]) if name in self._rows else rows
        return self._rows[name]

    def __getitem__(self, name: object) -> Tensor:
        return self._rows[name]


class Groups:
    """Those that were last added to a memory. Queries and their results are [G, Q, W]."""

    def __init__(self, tree: Taxonomy, keys: Ints, memory: Memory) -> None:
        self.memory, (self.owners, self.nodes) = memory, np.divmod(keys, len(tree))
        self.levels = tree.level[self.nodes]
        lineage = tree.lineage[self.nodes, : self.levels.max() + 1]
        self.ancestors = memory.find(self.owners[:, None] * len(tree) + lineage)
        """[G, L]: the places in the memory of the groups on each one's path, itself included."""
        self.offsets = np.searchsorted(self.owners, np.arange(len(memory.batch.lengths) + 1))
        """[B + 1]: where each document's groups start."""

    def mix_path(self, attention: Attention, queries: Tensor, known: Tensor) -> Tensor:
        """`known` has the keys and values of all groups so far: [groups, tokens, 2W]."""
        tokens = known.shape[1]
        rows = (self.ancestors[..., None] * tokens + np.arange(tokens)).reshape(len(queries), -1)
        seen = (self.levels + 1) * tokens
        if kernels.apply_to(known):
            starts = np.arange(0, rows.size, rows.shape[1])
            sets = KeySets(self.offsets, starts, starts + seen, rows.ravel())
            return packed_attention(queries, known, sets, attention.heads)
        path = known.flatten(0, 1).index_select(0, upload(rows.ravel(), known.device))
        visible = upload(np.arange(rows.shape[1]) < seen[:, None], known.device)
        return attention.mix(queries, path.unflatten(0, rows.shape), visible)

    def mix_text(self, attention: Attention, queries: Tensor, text: Tensor) -> Tensor:
        batch = self.memory.batch
        if self.memory.is_short:
            ends, rows = batch.offsets.numpy(), np.arange(len(text))
            sets = KeySets(self.offsets, ends[self.owners], ends[self.owners + 1], rows)
            return packed_attention(queries, text, sets, attention.heads)
        asked, most = attention.as_states(queries), int(np.diff(self.offsets).max())
        rank = np.arange(len(asked)) - self.offsets[self.owners]
        slots = upload(self.owners * most + rank, text.device)  # in a grid of B by M
        grid = asked.new_zeros(len(text) * most, *asked.shape[1:]).index_copy_(0, slots, asked)
        scores = grid.view(len(text), -1, text.shape[-1]) @ text.mT
        mixed = scores.masked_fill(~batch.mask[:, None], -torch.inf).softmax(dim=-1) @ text
        return attention.as_values(mixed.view(grid.shape).index_select(0, slots))
