"""The parts of HiDEC's attentive layer."""

import torch
from torch import Tensor, nn

from hidec.neural.kernels.dropout import Dropout
from hidec.neural.kernels.onednn import Linear


class Attention(nn.Module):
    """Multi-head attention behind a LayerNorm: Eqs. 4 and 5, or 7 and 8."""

    def __init__(self, width: int, source_width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key_value = Linear(source_width, 2 * width)
        self.output = nn.Linear(width, width)

    def split(self, x: Tensor) -> Tensor:
        """[batch, length, W] to [batch, heads, length, W / heads]."""
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def as_states(self, queries: Tensor) -> Tensor:
        """[..., W] to [..., heads, source width]: queries that score the source's states directly.
        A text has far more tokens than queries, so it is cheaper to apply the key projection to
        the queries. The keys' bias adds the same to every score, so the softmax cancels it."""
        keys = self.key_value.weight.chunk(2)[0].unflatten(0, (self.heads, -1))
        scaled = queries.unflatten(-1, keys.shape[:2]) * keys.shape[1] ** -0.5
        return torch.einsum("...hs,hsw->...hw", scaled, keys)

    def as_values(self, states: Tensor) -> Tensor:
        """[..., heads, source width] to [..., W]: project each head's weighted mean of states."""
        values = self.key_value.weight.chunk(2)[1].unflatten(0, (self.heads, -1))
        mixed = torch.einsum("...hw,hsw->...hs", states, values).flatten(-2)
        return mixed + self.key_value.bias.chunk(2)[1]


def feed_forward(width: int, hidden: int, dropout: float) -> nn.Sequential:
    """Eq. 9, behind a LayerNorm."""
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Linear(width, hidden),
        nn.ReLU(),
        nn.Linear(hidden, width),
        Dropout(dropout),
    )
