"""How HiDEC's groups attend to their ancestors' groups and to their document's text. hidec.py says
what a group is.

Shapes: G groups in all, at most M in one document, and Q queries in a group.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hidec.core.taxonomy import Ints, Taxonomy
from hidec.neural.devices import aligned
from hidec.neural.encoders.base import Context
from hidec.neural.heads.layers import Attention
from hidec.neural.kernels import base as kernels
from hidec.neural.kernels.attention import KeySets, packed_attention

SHORT = 48
"""Up to this mean length, it is quicker to project a text's tokens than to project the queries."""


class Grid(NamedTuple):
    """The groups' places in a table of B by M."""

    slots: Tensor
    size: int


class Groups(NamedTuple):
    """All the indices that some new groups need, so that they go to a GPU in one copy."""

    tokens: Tensor
    """[G, tokens of a group], the node first."""
    levels: Tensor
    """[G, 1]"""
    path: KeySets
    """What each group attends to in the hierarchy: its own tokens, and its ancestors' groups'."""
    text: KeySets | Grid
    """Where each group finds its document's text."""


class Memory:
    """What a batch's decoding has computed so far. A group's key is document × nodes + node."""

    def __init__(self, context: Context, attentions: list[Attention]) -> None:
        states, self.batch = context.states, context.batch
        has_kernel = states.is_cuda or kernels.apply_to(states)
        self.is_short = has_kernel and self.batch.lengths.mean() <= SHORT
        self.text: list[Tensor]
        """For each layer, a short text's keys and values (Eq. 7), or else its padded states."""
        if self.is_short:
            self.text = [attention.key_value(states).float() for attention in attentions]
        else:
            self.text = [aligned(self.batch.pad(states), 1, 2)] * len(attentions)
            self._padding = torch.where(aligned(self.batch.mask, 1), 0, -torch.inf).to(states)
        self.keys: Ints = np.empty(0, np.int64)
        self._rows: dict[object, Tensor] = {}

    def add(self, tree: Taxonomy, keys: Ints, tokens: Ints) -> Groups:
        """Register new groups, whose keys must be sorted. The indices are still on the host."""
        self.keys = np.concatenate([self.keys, keys])
        owners, nodes = np.divmod(keys, len(tree))
        offsets = np.searchsorted(owners, np.arange(len(self.batch.lengths) + 1))
        levels, each = tree.level[nodes], tokens.shape[1]
        ancestors = self.find(owners[:, None] * len(tree) + tree.lineage[nodes, : levels.max() + 1])
        rows = (ancestors[..., None] * each + np.arange(each)).ravel()
        starts = np.arange(0, len(rows), ancestors.shape[1] * each)
        path = KeySets.of(offsets, starts, starts + (levels + 1) * each, rows)
        text = self._text_of(owners, offsets)
        return Groups(torch.as_tensor(tokens), torch.as_tensor(levels[:, None]), path, text)

    def _text_of(self, owners: Ints, offsets: Ints) -> KeySets | Grid:
        if self.is_short:
            ends = np.r_[0, np.cumsum(self.batch.lengths)]
            return KeySets.of(offsets, ends[owners], ends[owners + 1], np.arange(ends[-1]))
        most, column = int(np.diff(offsets).max()), np.arange(len(owners)) - offsets[owners]
        return Grid(torch.as_tensor(owners * most + column), len(self.batch.lengths) * most)

    def find(self, keys: Ints) -> Ints:
        """These groups' places among all that have been added."""
        order = np.argsort(self.keys, kind="stable")  # quick on keys that are nearly sorted
        return order[np.searchsorted(self.keys[order], keys)]

    def extend(self, name: object, rows: Tensor) -> Tensor:
        """Add the new groups' rows to those kept under a name, and return them all."""
        self._rows[name] = torch.cat([self._rows[name], rows]) if name in self._rows else rows
        return self._rows[name]

    def __getitem__(self, name: object) -> Tensor:
        return self._rows[name]

    def mix_text(self, attention: Attention, queries: Tensor, groups: Groups, depth: int) -> Tensor:
        """Attend to the text (Eq. 8). The queries and the result are [G, Q, W]."""
        text, places = self.text[depth], groups.text
        if isinstance(places, KeySets):
            return packed_attention(queries, text, places, attention.heads)
        asked = aligned(attention.as_states(queries), -1)
        grid = asked.new_zeros(places.size, *asked.shape[1:]).index_copy_(0, places.slots, asked)
        by_document = grid.view(len(text), -1, text.shape[-1])
        weights = torch.baddbmm(self._padding[:, None], by_document, text.mT).softmax(dim=-1)
        mixed = (weights @ text).view(grid.shape).index_select(0, places.slots)
        return attention.as_values(mixed[..., : attention.key_value.in_features])
