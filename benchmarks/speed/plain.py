"""The plain way: the `sru` package over padded batches, and the whole bracket sequence."""

import copy
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from hidec.core.taxonomy import ROOT, Ints
from hidec.neural.encoders.base import Words
from hidec.neural.encoders.sru import SRU, SRULayer
from hidec.neural.heads.hidec import HiDEC
from hidec.neural.heads.layers import Attention
from hidec.neural.heads.sequence import Token, ids_of, structure_of, to_sequence
from hidec.neural.model import NeuralModel


class Sequence:
    """A document's sub-hierarchy as tensors, and the candidates of its inner nodes."""

    def __init__(self, head: HiDEC, nodes: list[int], finished: bool = True) -> None:
        tree = head.taxonomy
        tokens: list[Token] = to_sequence(tree, nodes, finished)
        self.ids, (self.levels, self.visible) = ids_of(head, tokens), structure_of(tokens)
        inner = {i: t for i, t in enumerate(tokens) if isinstance(t, int) and tree.child_count[t]}
        self.candidates = tree.candidates(np.array(list(inner.values())))
        self.places = np.array(list(inner))[self.candidates.owner]
        gold = np.isin(self.candidates.nodes, nodes)
        stops = ~np.logical_or.reduceat(gold, self.candidates.starts)[self.candidates.owner]
        self.targets = torch.tensor(gold | (stops & (self.candidates.nodes == tree.end))).float()


class Plain(nn.Module):
    """With a copy of a multi-label SRU + HiDEC's weights."""

    def __init__(self, model: NeuralModel) -> None:
        super().__init__()
        encoder, head = copy.deepcopy((model.encoder, model.head))
        assert isinstance(encoder, SRU) and isinstance(head, HiDEC) and model.multi_label
        layers: list[Any] = list(encoder.layers)
        assert isinstance(encoder.words, Words)
        self.words, self.head = encoder.words, head
        self.cells = nn.ModuleList(map(_cell, layers))
        self.projections = nn.ModuleList(_torchs_own(layer.projection) for layer in layers)

    def encode(self, texts: list[Ints]) -> tuple[Tensor, Tensor]:
        ids = pad_sequence([torch.tensor(text[: self.words.max_tokens]) for text in texts])
        padding = torch.arange(len(ids))[:, None] >= torch.tensor(list(map(len, texts)))
        x = self.words.dropout(self.words.vectors(ids))
        for cell, projection in zip(self.cells, self.projections, strict=True):
            with warnings.catch_warnings(action="ignore"):  # that training on a CPU is slow
                x = projection(_states(cell, x, padding))
        return x.transpose(0, 1), ~padding.T

    def logits(self, text: Tensor, real: Tensor, sequences: list[Sequence]) -> list[Tensor]:
        head, longest = self.head, max(len(sequence.ids) for sequence in sequences)
        ids, levels = np.zeros((2, len(sequences), longest), np.int64)
        visible = np.tile(np.eye(longest, dtype=bool), (len(sequences), 1, 1))
        for row, s in enumerate(sequences):
            n = len(s.ids)
            ids[row, :n], levels[row, :n], visible[row, :n, :n] = s.ids, s.levels, s.visible
        x = head.embed(torch.tensor(ids), torch.tensor(levels))
        for layer in head.layers:
            if own := layer.self_attention:
                x = layer.join(x, _attend(own, x, own.norm(x), torch.tensor(visible)))
            x = layer.join(x, layer.first_network(x))
            x = layer.join(x, _attend(layer.text_attention, x, text, real[:, None]))
            x = layer.join(x, layer.second_network(x))
        everything = head.norm(x) @ head.tokens.weight.T
        rows = zip(everything, sequences, strict=True)
        return [row[s.places, head.token_of[s.candidates.nodes]] for row, s in rows]

    def loss(self, texts: list[Ints], sequences: list[Sequence]) -> Tensor:
        logits = torch.cat(self.logits(*self.encode(texts), sequences)).float()
        targets = torch.cat([sequence.targets for sequence in sequences])
        return functional.binary_cross_entropy_with_logits(logits, targets)

    @torch.no_grad()
    def algorithm_1(self, text: Tensor, real: Tensor) -> list[list[int]]:
        """Each level decodes the whole sequences so far, until none grows."""
        tree, found = self.head.taxonomy, [set[int]() for _ in text]
        growing = list(range(len(found)))
        while growing:
            sequences = [Sequence(self.head, list(found[row]), finished=False) for row in growing]
            scored = self.logits(text[growing], real[growing], sequences)
            for row, sequence, logits in zip(list(growing), sequences, scored, strict=True):
                candidates, p = sequence.candidates.nodes, logits.float().sigmoid().numpy()
                chosen = {*candidates[p > self.head.options.threshold].tolist()}
                chosen.add(int(candidates[p[: tree.child_count[ROOT]].argmax()]))
                new = chosen - found[row] - {tree.end}
                found[row] |= new
                if not tree.child_count[list(new)].any():
                    growing.remove(row)
        return list(map(sorted, found))


@torch.no_grad()
def _cell(layer: SRULayer) -> nn.Module:
    with warnings.catch_warnings(action="ignore"):  # about its CUDA kernel and TorchScript
        from sru import SRUCell

    assert layer.skip is not None
    inputs, width = layer.gates.in_features, layer.projection.out_features
    cell = SRUCell(inputs, width, bidirectional=True)
    weights = cell.weight.view(inputs, 2, width, 4).permute(1, 3, 2, 0)
    weights[:, :3] = layer.gates.weight.view(2, 3, width, inputs)
    weights[:, 3] = layer.skip.weight.view(2, width, inputs)
    cell.weight_c.copy_(layer.peephole.transpose(0, 1).flatten())
    cell.bias.copy_(layer.bias.transpose(0, 1).flatten())
    cell.scale_x.fill_(1)
    return cell


def _states(cell: Any, x: Tensor, padding: Tensor) -> Tensor:
    """The cell's `forward`, whose recurrence takes only 32 bits on a CPU, even under autocast."""
    products, peephole = cell.compute_UV(x, None, padding)
    start = torch.zeros(x.shape[1], cell.output_size)
    given = products.float(), peephole, x.float(), start, None, None, padding
    return cell.apply_recurrence(*given)[0]


def _torchs_own(layer: nn.Linear) -> nn.Linear:
    twin = nn.Linear(layer.in_features, layer.out_features)
    twin.load_state_dict(layer.state_dict())
    return twin


def _attend(attention: Attention, x: Tensor, source: Tensor, visible: Tensor) -> Tensor:
    parts = attention.query(attention.norm(x)), *attention.key_value(source).chunk(2, dim=-1)
    queries, keys, values = map(attention.split, parts)
    mixed = functional.scaled_dot_product_attention(queries, keys, values, visible[:, None])
    return attention.output(mixed.transpose(1, 2).flatten(2))
