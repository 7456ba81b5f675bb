"""The bidirectional SRU encoder of Section 3.1 (Lei et al., 2018).

All of a layer's matrix products happen at once, over packed tokens. Only the element-wise
recurrence is sequential, and `backend` chooses who runs it. On a GPU the widths are padded with
zeros, which changes no result: a unit whose weights are all zero stays at zero.
"""

from typing import Literal

import torch
from torch import Tensor, nn

from hidec.core.settings import Count, Settings, Share
from hidec.neural.devices import aligned
from hidec.neural.encoders.base import Batch, Encoder, Words
from hidec.neural.encoders.recurrence import BACKENDS
from hidec.neural.kernels.dropout import Dropout
from hidec.neural.kernels.onednn import linear


class SRUOptions(Settings):
    width: Count = 64
    layers: Count = 1
    dropout: Share = 0.0
    """Between layers."""
    backend: Literal["fused", "torch", "sru"] = "fused"
    """Numba on a CPU and Triton on a GPU, plain torch, or the `sru` package."""


class SRULayer(nn.Module):
    """Eq. 1: both directions, then a projection back to `width`."""

    def __init__(self, inputs: int, width: int, backend: str) -> None:
        super().__init__()
        self.recurrence = BACKENDS[backend]
        self.gates = nn.Linear(inputs, 2 * 3 * width, bias=False)
        self.skip = None if inputs == 2 * width else nn.Linear(inputs, 2 * width, bias=False)
        self.peephole = nn.Parameter(torch.empty(2, 2, width))
        self.bias = nn.Parameter(torch.zeros(2, 2, width))
        self.projection = nn.Linear(2 * width, width)
        self._initialise(inputs)

    @torch.no_grad()
    def _initialise(self, inputs: int) -> None:
        """As the `sru` package: unit variance for u, x and each gate's two terms together."""
        for layer in filter(None, (self.gates, self.skip)):
            nn.init.uniform_(layer.weight, -((3 / inputs) ** 0.5), (3 / inputs) ** 0.5)
        self.gates.weight.view(2, 3, -1)[:, 1:] *= 0.5**0.5
        nn.init.uniform_(self.peephole, -(1.5**0.5), 1.5**0.5)
        # A layer halves the variance; torch's default would leave a fortieth after two.
        nn.init.kaiming_uniform_(self.projection.weight)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        """[N, inputs] to [N, width], both aligned."""
        width, inputs = self.projection.out_features, self.gates.in_features
        skip = self.skip.weight if self.skip else torch.eye(inputs, device=x.device)
        both = torch.cat([self.gates.weight.view(2, 3, width, -1), skip.view(2, 1, width, -1)], 1)
        gates = linear(x, aligned(both, 2, 3).flatten(0, 2)).view(len(x), 2, 4, -1)
        states = self.recurrence(gates, aligned(self.peephole, 2), aligned(self.bias, 2), batch)
        projection = aligned(self.projection.weight.view(width, 2, width), 0, 2).flatten(1)
        return linear(states.flatten(1), projection, aligned(self.projection.bias, 0))


class SRU(Encoder):
    Options = SRUOptions
    takes_bf16 = True

    def __init__(self, options: SRUOptions, words: Words) -> None:
        super().__init__(options, words)
        self.width = options.width
        inputs = [words.width] + [options.width] * (options.layers - 1)
        self.layers = nn.ModuleList(SRULayer(n, options.width, options.backend) for n in inputs)
        self.dropout = Dropout(options.dropout)

    def forward(self, batch: Batch) -> Tensor:
        states = aligned(self.words(batch), 1)
        for index, layer in enumerate(self.layers):
            states = layer(self.dropout(states) if index else states, batch)
        return states if states.shape[1] == self.width else states[:, : self.width]
