"""An encoder under a head, as one torch module."""

from typing import Any

import torch
from torch import nn

from hidec.core.settings import Settings
from hidec.core.taxonomy import Ints, Taxonomy
from hidec.core.texts import Tokens
from hidec.neural.devices import has_bf16
from hidec.neural.encoders import ENCODERS
from hidec.neural.encoders.base import Context, Encoder, Reader, WordSettings
from hidec.neural.heads import HEADS
from hidec.neural.training.rarity import RaritySettings
from hidec.neural.training.settings import TrainSettings
from hidec.text.lexicon import TextSettings


class NeuralOptions(Settings):
    encoder: str
    head: str
    encoders: dict[str, dict[str, Any]]
    heads: dict[str, dict[str, Any]]
    text: TextSettings
    words: WordSettings
    train: TrainSettings
    rare: RaritySettings = RaritySettings()

    def chosen_encoder(self) -> tuple[type[Encoder], Settings]:
        encoder = ENCODERS[self.encoder]
        return encoder, encoder.Options.parse(self.encoders[self.encoder])


class Network(nn.Module):
    def __init__(
        self, options: NeuralOptions, taxonomy: Taxonomy, multi_label: bool, words: Reader
    ) -> None:
        super().__init__()
        (encoder, encoder_options), head = options.chosen_encoder(), HEADS[options.head]
        self.options, self.encoder = options, encoder(encoder_options, words)
        rate = words.pretrained_rate or options.train.learning_rate
        self.encoder.learning_rate = rate * options.train.encoder_rate_ratio
        head_options = head.Options.parse(options.heads[options.head])
        self.head = head(head_options, self.encoder.width, taxonomy, multi_label)

    def context(self, tokens: Tokens, rows: Ints) -> Context:
        batch = self.encoder.batch(tokens, rows)
        return Context(self.encoder(batch), batch)

    def autocast(self) -> torch.autocast:
        device = self.encoder.device
        wanted = self.options.train.precision == "bf16" and self.encoder.takes_bf16
        return torch.autocast(device.type, torch.bfloat16, wanted and has_bf16(device))
