"""The settings of every kind of model, and which encoder and head to use."""

from collections.abc import Mapping, Sequence
from typing import Any

from hidec.core.errors import SettingsError
from hidec.core.settings import Settings, check_choice
from hidec.neural.encoders import ENCODERS
from hidec.neural.encoders.base import WordSettings
from hidec.neural.heads import HEADS
from hidec.neural.training.rarity import RaritySettings
from hidec.neural.training.settings import TrainSettings
from hidec.text.lexicon import TextSettings
from hidec.train.choices import Choices

_PARTS: dict[str, Mapping[str, Any]] = {"encoders": ENCODERS, "heads": HEADS}


class NetworkChoices(Choices):
    encoder: str
    head: str
    text: TextSettings
    words: WordSettings
    encoders: dict[str, dict[str, Any]]
    heads: dict[str, dict[str, Any]]
    train: TrainSettings
    rare: RaritySettings = RaritySettings()

    def in_use(self, where: str) -> dict[str, Any]:
        """Every encoder's and head's block is checked, and the chosen ones are kept."""
        self.text.files()
        chosen = self.model_dump()
        for parts, classes in _PARTS.items():
            part = parts.removesuffix("s")
            name, blocks = chosen[part], {}
            for key, block in ({name: {}} | chosen[parts]).items():
                check_choice(part, key, classes)
                place = f"{where}.{parts}.{key}".lstrip(".")
                blocks[key] = classes[key].Options.parse(block, place).model_dump()
            chosen[parts] = {name: blocks[name]}
        if self.model == "per-parent" and not ENCODERS[self.encoder].needs_lexicon:
            raise SettingsError(f"per-parent cannot take a {self.encoder} for every parent")
        return chosen


def block_at(steps: Sequence[str], where: str) -> type[Settings]:
    """The block of settings under these keys, such as `heads`, `hidec`."""
    match steps:
        case [parts, name] if name in _PARTS.get(parts, {}):
            return _PARTS[parts][name].Options
        case [name] if name not in _PARTS and name in NetworkChoices.model_fields:
            block: Any = NetworkChoices.model_fields[name].annotation
            if issubclass(block, Settings):
                return block
    raise SettingsError(f"{where} is not a setting")


def text_settings(options: Mapping[str, Any]) -> TextSettings | None:
    """None for an encoder that reads the raw text."""
    is_needed = ENCODERS[options["encoder"]].needs_lexicon
    return TextSettings.parse(options["text"]) if is_needed else None
