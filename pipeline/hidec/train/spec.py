"""From a profile's settings to the few that one model reads."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from hidec import __version__
from hidec.core.curve import Curve
from hidec.core.errors import TrainingError, full_install
from hidec.core.progress import Report
from hidec.core.settings import Settings, check_choice, flatten, override
from hidec.evaluation.metrics import all_scores
from hidec.models import cluster
from hidec.models.base import FitContext, Model, ignore_epoch
from hidec.models.pretrained import version_of
from hidec.models.registry import MODELS, model_class
from hidec.models.task import Task
from hidec.train.choices import Choices, needs_network
from hidec.train.identity import data_key, run_key
from hidec.train.used_code import Code, code_key

if TYPE_CHECKING:
    from hidec.text.lexicon import TextSettings

PRETRAINED = ("stack.encoder", "encoders.transformer.name")
"""The settings that name a pretrained model, whose files may change under the same name."""


class Spec(Settings):
    """A kind of model and its options: all that decides what a seed learns from a corpus."""

    kind: str
    options: dict[str, Any]

    @classmethod
    def choose(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Check every block, used or not, so that no misspelling passes; keep those in use."""
        choices = _choices(values).parse(values, where)
        check_choice("model", choices.model, [kind for kind in MODELS if kind != "blend"])
        chosen = choices.in_use(where)
        options = {key: chosen[key] for key in model_class(choices.model).Options.model_fields}
        if choices.ensemble == 1:
            return cls(kind=choices.model, options=options)
        return cls(
            kind="blend", options=choices.model_dump(include={"model", "ensemble"}) | options
        )

    @property
    def has_network(self) -> bool:
        return "encoder" in self.options

    @property
    def has_embeddings(self) -> bool:
        return bool(self.options.get("stack", {}).get("encoder"))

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
    def text(self) -> "TextSettings | None":
        """None for a model that reads the raw text."""
        if not self.has_network:
            return None
        from hidec.train.network_choices import text_settings

        return text_settings(self.options)

    @property
    def threads(self) -> int:
        return int(self.options.get("train", {}).get("threads", 1))

    @property
    def code(self) -> Code:
        """What `fit` calls, and the scores that the run store keeps beside a model."""
        used: list[Any] = [model_class, cluster.gather, all_scores]
        used += [model_class(self.kind), model_class(self.flat["model"])]
        if self.has_network:
            from hidec.neural.encoders import ENCODERS
            from hidec.neural.heads import HEADS

            used += [ENCODERS[self.options["encoder"]], HEADS[self.options["head"]]]
        return used

    def key(self, task: Task, seed: int, device: str = "cpu") -> str:
        flat = self.flat
        versions = {key: version_of(flat[key], key) for key in PRETRAINED if flat.get(key)}
        settings = [self.model_dump(), versions, device.partition(":")[0]]
        return run_key(settings, code_key(self.code, __name__), task, seed)

    def with_lexicon(self, task: Task) -> Task:
        if task.lexicon or not self.text:
            return task
        from hidec.text.lexicon import Lexicon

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


def _choices(values: Mapping[str, Any]) -> type[Choices]:
    if not needs_network(values):
        return Choices
    with full_install("a network, which this recipe or setting asks for,"):
        from hidec.train.network_choices import NetworkChoices

    return NetworkChoices
