"""TextRCNN as HiAGM has it (Zhou et al., 2020): a bidirectional GRU, then convolutions.

The context matrix is the convolutions' output before any pooling.
"""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from hidec.core.settings import Count, Settings
from hidec.neural.encoders.base import Batch, Encoder, Words
from hidec.neural.encoders.fused_gru import gru_states


class TextRCNNOptions(Settings):
    hidden: Count = 64
    """The GRU's width in each direction."""
    windows: list[Count] = Field(default=[2, 3, 4], min_length=1)
    filters: Count = 22
    """For each window."""


class TextRCNN(Encoder):
    Options = TextRCNNOptions

    def __init__(self, options: TextRCNNOptions, words: Words) -> None:
        super().__init__(options, words)
        self.width = len(options.windows) * options.filters
        # Two GRUs with the padding last: on a CPU, torch's packed sequences are far slower.
        self.forwards = nn.GRU(words.width, options.hidden, batch_first=True)
        self.backwards = nn.GRU(words.width, options.hidden, batch_first=True)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(2 * options.hidden, options.filters, window) for window in options.windows
        )

    def forward(self, batch: Batch) -> Tensor:
        words = self.words(batch)
        left = gru_states(self.forwards, words, batch)
        right = batch.reverse(gru_states(self.backwards, batch.reverse(words), batch))
        states = torch.cat([left, right], dim=1)
        features = [convolve(layer, states, batch) for layer in self.convolutions]
        return batch.pack(torch.cat(features, dim=2)).relu()


def convolve(layer: Any, states: Tensor, batch: Batch) -> Tensor:
    """[N, inputs] to [B, T, filters], as a sum of shifted products: on a CPU, twice as fast as
    calling the layer."""
    window, longest = layer.kernel_size[0], batch.mask.shape[1]
    products = batch.pad(functional.linear(states, layer.weight.permute(2, 0, 1).flatten(0, 1)))
    taps = functional.pad(products, (0, 0, (window - 1) // 2, window // 2)).chunk(window, dim=2)
    return sum((tap[:, shift : shift + longest] for shift, tap in enumerate(taps)), layer.bias)
