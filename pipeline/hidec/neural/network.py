"""An encoder under a head, as one torch module."""

from typing import Any

import torch
from torch import nn

from hidec.core.settings import Settings
from hidec.core.taxonomy import Ints, Taxonomy
from hidec.core.texts import Tokens
from hidec.models.outside import block_name
from hidec.neural.devices import has_bf16
from hidec.neural.encoders.base import Context, Encoder, Reader, WordSettings
from hidec.neural.heads.base import Head
from hidec.neural.parts import part_class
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
        encoder = part_class("encoder", self.encoder)
        return encoder, encoder.Options.parse(self.encoders[block_name(self.encoder)])

    def chosen_head(self) -> tuple[type[Head], Any]:
        head = part_class("head", self.head)
        return head, head.Options.parse(self.heads[block_name(self.head)])


class Network(nn.Module):
    def __init__(
        self, options: NeuralOptions, taxonomy: Taxonomy, multi_label: bool, words: Reader
    ) -> None:
        super().__init__()
        encoder, encoder_options = options.chosen_encoder()
        self.options, self.encoder = options, encoder(encoder_options, words)
        rate = words.pretrained_rate or options.train.learning_rate
        self.encoder.learning_rate = rate * options.train.encoder_rate_ratio
        head, head_options = options.chosen_head()
        self.head = head(head_options, self.encoder.width, taxonomy, multi_label)

    def context(self, tokens: Tokens, rows: Ints) -> Context:
        batch = self.encoder.batch(tokens, rows)
        return Context(self.encoder(batch), batch)

    def autocast(self) -> torch.autocast:
        device = self.encoder.device
        wanted = self.options.train.precision == "bf16" and self.encoder.takes_bf16
        return torch.autocast(device.type, torch.bfloat16, wanted and has_bf16(device))
