"""What a researcher would use in the SRU's place: `torch.nn.LSTM` of the same width and depth."""

from torch import Tensor, nn

from hidec.neural.encoders.base import Batch, Encoder, Words
from hidec.neural.encoders.sru import SRUOptions


class TorchLSTM(Encoder):
    """On its fastest path on a CPU, which is oneDNN's over a padded batch. Its backward direction
    then reads the padding too, so it does less than a correct one would have to."""

    Options = SRUOptions
    takes_bf16 = True

    def __init__(self, options: SRUOptions, words: Words) -> None:
        super().__init__(options, words)
        self.width = 2 * options.width
        self.lstm = nn.LSTM(words.width, options.width, options.layers, bidirectional=True)

    def forward(self, batch: Batch) -> Tensor:
        states, _ = self.lstm(batch.pad(self.words(batch)).transpose(0, 1))
        return batch.pack(states.transpose(0, 1))
