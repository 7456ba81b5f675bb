"""Encoders turn text into a context matrix. A new one is a file and a line in ENCODERS."""

from hidec.encoders.base import Encoder
from hidec.encoders.bilstm import BiLSTM
from hidec.encoders.gru import GRU
from hidec.encoders.sru import SRU
from hidec.encoders.textrcnn import TextRCNN
from hidec.encoders.transformer import Transformer

ENCODERS: dict[str, type[Encoder]] = {
    "sru": SRU,
    "textrcnn": TextRCNN,
    "gru": GRU,
    "bilstm": BiLSTM,
    "transformer": Transformer,
}
