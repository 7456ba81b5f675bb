"""TextRCNN as HiAGM has it (Zhou et al., 2020): a bidirectional GRU, then convolutions.

The context matrix is the convolutions' output before any pooling.
"""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from hidec.encoders.base import Batch, Encoder, Words
from hidec.settings import Count, Settings


class TextRCNNOptions(Settings):
    hidden: Count
    """The GRU's width in each direction."""
    windows: list[Count] = Field(min_length=1)
    filters: Count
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
        self.margins = [((window - 1) // 2, window // 2) for window in options.windows]

    def forward(self, batch: Batch) -> Tensor:
        words = self.words(batch)
        left = batch.pack(self.forwards(batch.pad(words))[0])
        right = batch.reverse(batch.pack(self.backwards(batch.pad(batch.reverse(words)))[0]))
        states = batch.pad(torch.cat([left, right], dim=1)).transpose(1, 2)
        features = [
            convolution(functional.pad(states, margins))
            for convolution, margins in zip(self.convolutions, self.margins, strict=True)
        ]
        return batch.pack(torch.cat(features, dim=1).transpose(1, 2)).relu()
