"""From a profile's settings to the few that one model reads."""

from collections.abc import Mapping
from typing import Any, Self

from hidec.encoders import ENCODERS
from hidec.encoders.base import WordSettings
from hidec.heads import HEADS
from hidec.models import MODELS
from hidec.models.base import Model, Task
from hidec.models.linear import SVMSettings
from hidec.settings import Settings, check_choice
from hidec.text.lexicon import TextSettings
from hidec.training.loop import TrainSettings
from hidec.training.progress import Report


class Choices(Settings):
    """The settings of every kind of model, and which kind, encoder and head to use."""

    model: str
    encoder: str
    head: str
    text: TextSettings
    words: WordSettings
    encoders: dict[str, dict[str, Any]]
    heads: dict[str, dict[str, Any]]
    train: TrainSettings
    linear: SVMSettings


class Spec(Settings):
    """A kind of model and its options: all that decides what a seed learns from a corpus."""

    kind: str
    options: dict[str, Any]

    @classmethod
    def choose(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Check every block, used or not, so that no misspelling passes; keep those in use."""
        choices = Choices.parse(values, where)
        check_choice("model", choices.model, MODELS)
        choices.text.files()
        chosen = choices.model_dump()
        parts: dict[str, Mapping[str, Any]] = {"encoder": ENCODERS, "head": HEADS}
        for part, classes in parts.items():
            name, blocks = chosen[part], {}
            for key, block in ({name: {}} | chosen[f"{part}s"]).items():
                check_choice(part, key, classes)
                place = f"{where}.{part}s.{key}".lstrip(".")
                blocks[key] = classes[key].Options.parse(block, place).model_dump()
            chosen[f"{part}s"] = {name: blocks[name]}
        used = MODELS[choices.model].Options.model_fields
        return cls(kind=choices.model, options={key: chosen[key] for key in used})

    @property
    def threads(self) -> int:
        return int(self.options.get("train", {}).get("threads", 1))

    def fit(self, task: Task, seed: int, device: str, report: Report) -> Model:
        kind = MODELS[self.kind]
        return kind.fit(kind.Options.parse(self.options), task, seed, device, report)
