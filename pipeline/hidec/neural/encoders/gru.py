"""The stacked one-way GRU of HDLTex (Kowsari et al., 2017)."""

from torch import Tensor, nn

from hidec.core.settings import Count, Settings, Share
from hidec.neural.encoders.base import Batch, Encoder, Words
from hidec.neural.encoders.fused_gru import gru_states
from hidec.neural.kernels.dropout import Dropout


class GRUOptions(Settings):
    width: Count = 64
    layers: Count = 1
    dropout: Share = 0.1
    """After each layer."""


class GRU(Encoder):
    Options = GRUOptions

    def __init__(self, options: GRUOptions, words: Words) -> None:
        super().__init__(options, words)
        self.width = options.width
        between = options.dropout if options.layers > 1 else 0
        self.gru = nn.GRU(
            words.width, self.width, options.layers, batch_first=True, dropout=between
        )
        self.dropout = Dropout(options.dropout)

    def forward(self, batch: Batch) -> Tensor:
        return self.dropout(gru_states(self.gru, self.words(batch), batch))
