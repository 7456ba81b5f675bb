"""HiDEC as the paper writes it: one document, its whole sub-hierarchy sequence, one mask.

This is the reference for hidec.py, and the source of Figure 3's attention weights.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hidec.core.taxonomy import ROOT, Bools, Ints, Taxonomy
from hidec.neural.heads.hidec import CLOSE_TOKEN, END_TOKEN, OPEN_TOKEN, HiDEC
from hidec.neural.heads.layers import Attention

Token = int | Literal["(", ")", "[END]"]
"""A node, or one of the three special tokens."""
_SPECIAL = {"(": OPEN_TOKEN, ")": CLOSE_TOKEN, "[END]": END_TOKEN}


def to_sequence(
    taxonomy: Taxonomy, nodes: Collection[int], finished: bool = True, parent: int = ROOT
) -> list[Token]:
    """Section 3.2.1, for nodes closed under ancestors. A finished path closes with [END]."""
    inside: list[Token] = []
    for child in taxonomy.children(parent):
        if child in nodes:
            inside += to_sequence(taxonomy, nodes, finished, child)
    if finished and not inside and parent != ROOT:
        inside = ["(", "[END]", ")"]
    return ["(", parent, *inside, ")"]


def ids_of(head: HiDEC, sequence: Sequence[Token]) -> Ints:
    """Each token's row among the head's embeddings."""
    return np.array([head.token_of[t] if isinstance(t, int) else _SPECIAL[t] for t in sequence])


def labels_of(sequence: Sequence[Token]) -> list[int]:
    """Lines 27 to 33 of Algorithm 1: the nodes that are followed by [END], or by nothing."""
    return [
        token
        for place, token in enumerate(sequence)
        if isinstance(token, int) and (sequence[place + 1] == ")" or sequence[place + 2] == "[END]")
    ]


class Structure(NamedTuple):
    levels: np.ndarray
    """Each token's level, 0 for the root. Brackets have that of what they enclose."""
    visible: Bools
    """Queries by keys: Eq. 6, a token's own group and its ancestors' groups."""


def structure_of(sequence: Sequence[Token]) -> Structure:
    open_groups: list[int] = []
    paths = []
    for place, token in enumerate(sequence):
        if token == "(":
            open_groups.append(place)
        paths.append(list(open_groups))
        if token == ")":
            open_groups.pop()
    visible = np.array([[key[-1] in query for key in paths] for query in paths])
    return Structure(np.array([len(path) - 1 for path in paths]), visible)


@dataclass(frozen=True)
class Trace:
    states: Tensor
    """[tokens of the sequence, W]: the paper's U."""
    self_attention: list[Tensor]
    """For each layer, [heads, sequence, sequence]."""
    text_attention: list[Tensor]
    """For each layer, [heads, sequence, text]."""


def trace(head: HiDEC, text: Tensor, sequence: Sequence[Token]) -> Trace:
    """Lines 5 to 10 of Algorithm 1, over one document's context matrix of [tokens, width]."""
    levels, visible = structure_of(sequence)
    x = head.embed(head.upload(ids_of(head, sequence)), head.upload(levels))
    mask = torch.as_tensor(np.where(visible, 0, -1e9)).to(x)
    on_self, on_text = [], []
    for layer in head.layers:
        if attention := layer.self_attention:
            mixed, weights = _attend(attention, x, attention.norm(x), mask)
            on_self.append(weights)
            x = layer.join(x, mixed)
        x = layer.join(x, layer.first_network(x))
        mixed, weights = _attend(layer.text_attention, x, text, 0)
        on_text.append(weights)
        x = layer.join(x, mixed)
        x = layer.join(x, layer.second_network(x))
    return Trace(head.norm(x), on_self, on_text)


def _attend(
    attention: Attention, x: Tensor, source: Tensor, mask: Tensor | int
) -> tuple[Tensor, Tensor]:
    projected = attention.query(attention.norm(x)), *attention.key_value(source).chunk(2, dim=1)
    queries, keys, values = (attention.split(part[None])[0] for part in projected)
    weights = torch.softmax(queries @ keys.mT / keys.shape[-1] ** 0.5 + mask, dim=-1)
    return attention.output((weights @ values).transpose(0, 1).flatten(1)), weights
