"""The settings of one model. They are a union that is told apart by `model`: that key names a kind
in the registry, whose `Options` declare the rest. A recipe and a study's row both become a `Spec`.

The union is resolved through the registry, and not declared as a type, because a network's settings
import torch, and the other kinds must train without it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from hidec.core.curve import Curve
from hidec.core.errors import SettingsError, full_install
from hidec.core.progress import Report
from hidec.core.settings import Count, Settings, check_choice, flatten, override
from hidec.evaluation.metrics import all_scores
from hidec.models.base import FitContext, Model, ignore_epoch
from hidec.models.outside import PARTS, block_name
from hidec.models.pretrained import version_of
from hidec.models.registry import MODELS, model_class
from hidec.models.task import Task
from hidec.train.finish import finish
from hidec.train.identity import run_key
from hidec.train.used_code import Code, code_key

if TYPE_CHECKING:
    from hidec.text.lexicon import TextSettings

PRETRAINED = ("stack.encoder", "encoders.transformer.name")
"""The settings that name a pretrained model, whose files may change under the same name."""
WITHOUT_NETWORK = ("stack", "linear")
"""Each of these kinds has one block of settings, which has the kind's name."""


class Choice(Settings):
    model: str
    ensemble: Count = 1
    """Above 1, the model is the mean of so many, each from a seed of its own."""


def network_keys(values: Mapping[str, Any]) -> list[str]:
    """The keys that no model without a network has."""
    return [key for key in values if key not in (*Choice.model_fields, *WITHOUT_NETWORK)]


class Spec(Settings):
    """A kind of model and its options: all that decides what a seed learns from a corpus."""

    kind: str
    options: dict[str, Any]

    @classmethod
    def choose(cls, values: Mapping[str, Any], where: str = "", others: Iterable[str] = ()) -> Self:
        """Keep the settings that the chosen kind reads. A profile also holds those of the other
        kinds, which are checked too, so that no misspelling passes.

        others: the import paths of further classes that may have a block in `values`.
        """
        choice = Choice.parse(_only(Choice, values), where)
        check_choice("model", choice.model, [kind for kind in MODELS if kind != "ensemble"])
        checked: dict[str, Any] = {}
        for kind in WITHOUT_NETWORK:
            checked |= _options(kind, values, where)
        if network_keys(values) or choice.model not in WITHOUT_NETWORK:
            checked |= _network_options(values, where, others)
        options = _only(model_class(choice.model).Options, checked)
        alone = cls(kind=choice.model, options=options)
        if choice.model == "per-parent" and not alone.text:
            raise SettingsError(f"per-parent cannot take a {options['encoder']} for every parent")
        if choice.ensemble == 1:
            return alone
        return cls(kind="ensemble", options=choice.model_dump() | options)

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
        return f"heads.{block_name(self.options['head'])}.threshold" if self.has_network else None

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self.model_copy(update={"options": override(self.options, changes)})

    @property
    def text(self) -> "TextSettings | None":
        """None for a model that reads the raw text."""
        if not self.has_network:
            return None
        from hidec.train.network_parts import text_settings

        return text_settings(self.options)

    @property
    def threads(self) -> int:
        return int(self.options.get("train", {}).get("threads", 1))

    @property
    def code(self) -> Code:
        """What `fit` calls, and what calibrates and scores a run before it is stored."""
        used: list[Any] = [model_class, finish, all_scores]
        return [*used, model_class(self.kind), model_class(self.flat["model"]), *self.parts]

    @property
    def parts(self) -> Code:
        """The classes of its encoder and its head, if it has a network."""
        if not self.has_network:
            return []
        from hidec.neural.parts import part_class

        return [part_class(part, self.options[part]) for part in PARTS]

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
        kind = model_class(self.kind)
        fitting = FitContext(seed, device, report, workspace and workspace / key, on_epoch, key)
        return kind.fit(kind.Options.parse(self.options), task, fitting)


def _only(settings: type[Settings], values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: values[key] for key in settings.model_fields if key in values}


def _options(kind: str, values: Mapping[str, Any], where: str) -> dict[str, Any]:
    settings = model_class(kind).Options
    return settings.parse(_only(settings, values), where).model_dump()


def _network_options(
    values: Mapping[str, Any], where: str, others: Iterable[str]
) -> dict[str, Any]:
    with full_install("a network, which this recipe or setting asks for,"):
        from hidec.train.network_parts import with_chosen_parts

    known = [*Choice.model_fields, *WITHOUT_NETWORK, *model_class("neural").Options.model_fields]
    if unknown := [key for key in values if key not in known]:
        place = f"{where}.{unknown[0]}".lstrip(".")
        raise SettingsError(f"{place} is not a setting; choose from: {', '.join(known)}")
    options = _options("neural", {"encoders": {}, "heads": {}, **values}, where)
    return with_chosen_parts(options, where, others)
