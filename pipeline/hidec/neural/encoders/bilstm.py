"""The multi-layer bidirectional LSTM of Gao and Oates (2018), Section 3.

Each direction of each layer is a one-way `nn.LSTM` over texts with their padding last. That way
both cuDNN and oneDNN can run it, though oneDNN takes no packed sequences.
"""

import torch
from torch import Tensor, nn
from torch.func import functional_call

from hidec.core.settings import Count, Settings, Share
from hidec.neural.encoders.base import Batch, Encoder, Words
from hidec.neural.kernels.dropout import Dropout, dropout


class BiLSTMOptions(Settings):
    hidden: Count = 32
    """The paper's L: the width in each direction."""
    layers: Count = 1
    dropout: Share = 0.1
    """Between layers."""
    drop_connect: Share = 0.1
    """On the hidden-to-hidden weights."""


class Direction(nn.Module):
    def __init__(self, inputs: int, options: BiLSTMOptions) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, options.hidden, batch_first=True)
        self.drop_connect = options.drop_connect

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        """DropConnect draws one mask for all steps and documents, so the kernel is untouched."""
        whole = self.lstm.get_parameter("weight_hh_l0")
        recurrent = dropout(whole, self.drop_connect, self.training)
        states, _ = functional_call(self.lstm, {"weight_hh_l0": recurrent}, batch.pad(x))
        return batch.pack(states)


class BiLSTM(Encoder):
    Options = BiLSTMOptions

    def __init__(self, options: BiLSTMOptions, words: Words) -> None:
        super().__init__(options, words)
        self.width = 2 * options.hidden
        inputs = [words.width] + [self.width] * (options.layers - 1)
        self.forwards = nn.ModuleList(Direction(n, options) for n in inputs)
        self.backwards = nn.ModuleList(Direction(n, options) for n in inputs)
        self.dropout = Dropout(options.dropout)

    def forward(self, batch: Batch) -> Tensor:
        x = self.words(batch)
        for layer, (left, right) in enumerate(zip(self.forwards, self.backwards, strict=True)):
            x = self.dropout(x) if layer else x
            x = torch.cat([left(x, batch), batch.reverse(right(batch.reverse(x), batch))], dim=1)
        return x
