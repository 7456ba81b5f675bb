"""From a profile's settings to the few that one model reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from hidec import __version__
from hidec.core.curve import Curve
from hidec.core.errors import SettingsError, TrainingError
from hidec.core.progress import Report
from hidec.core.settings import Count, Settings, check_choice, flatten, override
from hidec.models import cluster
from hidec.models.base import FitContext, Model, ignore_epoch
from hidec.models.linear import SVMSettings
from hidec.models.registry import MODELS, model_class
from hidec.models.stack.settings import StackSettings
from hidec.models.task import Task
from hidec.neural.encoders import ENCODERS
from hidec.neural.encoders.base import WordSettings
from hidec.neural.heads import HEADS
from hidec.neural.training.rarity import RaritySettings
from hidec.neural.training.settings import TrainSettings
from hidec.runs.identity import data_key, run_key
from hidec.text.lexicon import Lexicon, TextSettings


class Choices(Settings):
    """The settings of every kind of model, and which kind, encoder and head to use."""

    model: str
    encoder: str
    head: str
    ensemble: Count = 1
    """How many seeds' models are blended."""
    text: TextSettings
    words: WordSettings
    encoders: dict[str, dict[str, Any]]
    heads: dict[str, dict[str, Any]]
    train: TrainSettings
    rare: RaritySettings = RaritySettings()
    linear: SVMSettings
    stack: StackSettings = StackSettings()


class Spec(Settings):
    """A kind of model and its options: all that decides what a seed learns from a corpus."""

    kind: str
    options: dict[str, Any]

    @classmethod
    def choose(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Check every block, used or not, so that no misspelling passes; keep those in use."""
        choices = Choices.parse(values, where)
        check_choice("model", choices.model, [kind for kind in MODELS if kind != "blend"])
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
        if choices.model == "per-parent" and not ENCODERS[choices.encoder].needs_lexicon:
            raise SettingsError(f"per-parent cannot take a {choices.encoder} for every parent")
        options = {key: chosen[key] for key in model_class(choices.model).Options.model_fields}
        if choices.ensemble == 1:
            return cls(kind=choices.model, options=options)
        return cls(
            kind="blend", options=choices.model_dump(include={"model", "ensemble"}) | options
        )

    @staticmethod
    def block_at(steps: Sequence[str], where: str) -> type[Settings]:
        """The block of settings under these keys, such as `heads`, `hidec`."""
        parts: dict[str, Mapping[str, Any]] = {"encoders": ENCODERS, "heads": HEADS}
        match steps:
            case [part, name] if name in parts.get(part, {}):
                return parts[part][name].Options
            case [name] if name not in parts and name in Choices.model_fields:
                block: Any = Choices.model_fields[name].annotation
                if issubclass(block, Settings):
                    return block
        raise SettingsError(f"{where} is not a setting")

    @property
    def flat(self) -> dict[str, Any]:
        """The options under dotted keys, with the kind of model or of its members as `model`."""
        return {"model": self.kind} | dict(flatten(self.options))

    @property
    def threshold_key(self) -> str | None:
        return f"heads.{self.options['head']}.threshold" if "head" in self.options else None

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self.model_copy(update={"options": override(self.options, changes)})

    @property
    def text(self) -> TextSettings | None:
        """None for a model that reads the raw text."""
        if "text" in self.options and ENCODERS[self.options["encoder"]].needs_lexicon:
            return TextSettings.parse(self.options["text"])
        return None

    @property
    def threads(self) -> int:
        return int(self.options.get("train", {}).get("threads", 1))

    def key(self, task: Task, seed: int, device: str = "cpu") -> str:
        return run_key([self.model_dump(), device.partition(":")[0]], task, seed)

    def with_lexicon(self, task: Task) -> Task:
        if task.lexicon or not self.text:
            return task
        return replace(task, lexicon=Lexicon.build(self.text, task.train.texts, task.val.texts))

    def fit(
        self,
        task: Task,
        seed: int,
        device: str,
        report: Report,
        workspace: Path | None = None,
        on_epoch: Callable[[Curve, int], None] = ignore_epoch,
    ) -> Model:
        """With a workspace, it keeps checkpoints there and resumes from its own."""
        report(0, "learning the words")
        task = self.with_lexicon(task)
        key = self.key(task, seed, device)
        if len(set(cluster.gather(key))) > 1:
            raise TrainingError("the training processes differ in their settings, data or code")
        kind = model_class(self.kind)
        fitting = FitContext(seed, device, report, workspace and workspace / key, on_epoch)
        model = kind.fit(kind.Options.parse(self.options), task, fitting)
        model.calibrate(task)
        data = data_key(task.train, task.val)
        model.provenance = {"recipe": None, "seed": int(seed), "version": __version__, "data": data}
        return model
