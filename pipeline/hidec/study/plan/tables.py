"""From a profile's block `tables` to the plan of each row, and of the experiment."""

import contextlib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import Field

from hidec.core.errors import SettingsError
from hidec.core.settings import Settings, check_choice, extended, flatten, override
from hidec.models.linear import LinearOptions
from hidec.models.outside import PARTS, UnusableClass
from hidec.neural.hybrid import HybridOptions
from hidec.study.plan.marks import is_start, without_marks
from hidec.study.plan.rows import ROWS, TABLES
from hidec.study.runs.planned import RowPlan, TuningPlan
from hidec.study.runs.tuning import TuningSettings
from hidec.study.stages import TUNING
from hidec.train.network_parts import options_of_block
from hidec.train.spec import Spec
from hidec.train.used_code import outside_key

IDENTITY = ("model", "encoder", "head", "ensemble")
DEFAULT_MODEL = dict(zip(IDENTITY, ("neural", "sru", "hidec", 1), strict=True))


class RowSettings(Settings):
    """What a row may say besides its model's settings."""

    title: str
    table: str
    train_share: Annotated[float, Field(gt=0, le=1)] = 1.0
    tuning: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class Profile:
    name: str
    values: dict[str, Any]
    """The settings of the models, without a choice among them."""
    tuning: dict[str, Any]
    has_marks: bool
    """Whether it writes tuning's starting points as `about 0.01`. If not, every number is one."""
    outside: Collection[str] = ()
    """The import paths that the study names. Their classes may have blocks in the profile."""

    def spec(self, changes: Mapping[str, Any], where: str) -> Spec:
        values = without_marks(override(self.values | DEFAULT_MODEL, changes))
        return Spec.choose(values, where, self.outside)

    def pinned(self, changes: Mapping[str, Any], spec: Spec, settings: TuningSettings) -> list[str]:
        """The settings that would be tuned, but are given as plain numbers."""
        searched = {*settings.space(spec), spec.threshold_key} if self.has_marks else set()
        given = flatten(override(self.values, changes))
        return [key for key, value in given if key in searched and not is_start(value)]

    def rows(
        self, part: str, corpus: str, given: Mapping[str, Mapping[str, Any]], seeds: list[int]
    ) -> dict[str, RowPlan]:
        place, rows = f"profiles.{self.name}.tables.{part}", {}
        for name, changes in given.items():
            _check_row(part, name, override({}, changes), place)
        for name in ROWS[part] | dict(given):
            values, where = _row_values(part, given, name), f"{place}.{name}"
            about = {key: values.pop(key) for key in RowSettings.model_fields if key in values}
            row = RowSettings.parse({"title": name, "table": TABLES[part][0]} | about, where)
            check_choice(f"table in {where}", row.table, TABLES[part])
            spec = self.spec(values, where)
            # The SVM's problem is convex, so more seeds would only repeat the first.
            own = seeds[:1] if spec.kind == "linear" else seeds
            shown = row.model_dump(exclude={"tuning"})
            tuning = self.tuning_plan(part, corpus, name, spec, row.tuning, values)
            rows[name] = row_plan(spec, seeds=own, tuning=tuning, **shown)
        return rows

    def tuning_plan(
        self,
        part: str,
        corpus: str,
        row: str,
        spec: Spec,
        changes: Mapping[str, Any],
        chosen: Mapping[str, Any],
    ) -> TuningPlan | None:
        """`chosen` is what the row changes in the profile's models, and `changes` in its tuning."""
        where = f"profiles.{self.name}" + f".tables.{part}.{row}" * bool(changes)
        settings = TuningSettings.parse(override(self.tuning, changes), f"{where}.tuning")
        for key in (*settings.factors, *settings.ranges):
            _check_searchable(key, f"{where}.tuning", self.outside)
        if not settings.trials:
            return None
        pinned = [*settings.pinned, *self.pinned(chosen, spec, settings)]
        settings = settings.model_copy(update={"pinned": pinned})
        if settings.epochs and spec.has_network:
            spec = spec.changed({"train.epochs": min(settings.epochs, spec.flat["train.epochs"])})
        name = row.replace(":", ".")  # of an import path; Windows allows no colon in a file's name
        file = TUNING / self.name / f"{part}.{PurePath(corpus).name}" / f"{name}.json"
        profile = self.spec({key: chosen[key] for key in IDENTITY if key in chosen}, where).flat
        return TuningPlan(file=file.as_posix(), spec=spec, profile=profile, settings=settings)


def row_plan(spec: Spec, **fields: Any) -> RowPlan:
    return RowPlan(spec=spec, outside_code=outside_key(spec.parts), **fields)


def import_paths_in(*blocks: Mapping[str, Any]) -> Iterator[str]:
    """The values of `encoder` and `head`, at any depth, that are import paths."""
    for block in blocks:
        for key, value in flatten(block):
            is_part = key.rpartition(".")[2] in PARTS and not key.endswith("stack.encoder")
            if is_part and ":" in str(value):
                yield value


def matching_row(spec: Spec, rows: Mapping[str, RowPlan]) -> RowPlan | None:
    """The first with this model, whatever its training. An ensemble goes by its members."""

    def model(spec: Spec) -> list[Any]:
        return [spec.flat["model"], *map(spec.options.get, (*PARTS, "encoders", "heads", "text"))]

    whole = (row for row in rows.values() if row.train_share == 1)
    return next((row for row in whole if model(row.spec) == model(spec)), None)


def _row_values(part: str, given: Mapping[str, Mapping[str, Any]], name: str) -> dict[str, Any]:
    """A row that `extends` another takes its model and its changes, but not its title."""
    if name in ROWS[part]:  # a paper's row keeps its own model
        changes = extended("row", {row: {} for row in ROWS[part]} | dict(given), name)
        return override(ROWS[part][name], changes)
    blocks = {row: override(ROWS[part].get(row, {}), changes) for row, changes in given.items()}
    blocks = ROWS[part] | blocks
    return extended("row", blocks, name) | {"title": blocks[name].get("title", name)}


def _check_row(part: str, name: str, changes: Mapping[str, Any], where: str) -> None:
    if name in ROWS[part]:
        if fixed := changes.keys() & {*IDENTITY, "table"}:
            raise SettingsError(f"{where}.{name} cannot change {', '.join(sorted(fixed))}")
    elif not changes.keys() & {*IDENTITY, "extends", "title"}:
        raise SettingsError(
            f"unknown row of {where} {name!r}; choose from: {', '.join(ROWS[part])}. A new row"
            " names its model, encoder or head, or a row that it extends"
        )
    elif not re.fullmatch(r"[\w-]+", name):
        raise SettingsError(f"{where}: a row's name has letters, digits and -, unlike {name!r}")


def _check_searchable(key: str, where: str, outside: Collection[str]) -> None:
    """A misspelt key would otherwise be passed over, as one of another model is."""
    *blocks, name = key.split(".")
    if blocks[:1] == ["text"]:
        raise SettingsError(f"{where}: {key} cannot be tuned, as the embed stage comes first")
    if name not in _settings_in(blocks, outside):
        raise SettingsError(f"{where}: {key} is not a setting")


def _settings_in(steps: list[str], outside: Collection[str]) -> Collection[str]:
    """The names in the block under these keys, such as `heads`, `hidec`, if there is one."""
    block: Any = None
    fields = HybridOptions.model_fields | LinearOptions.model_fields
    match steps:
        case ["encoders" | "heads" as parts, name]:
            with contextlib.suppress(UnusableClass):
                block = options_of_block(parts.removesuffix("s"), name, outside)
        case [name] if name in fields:
            block = fields[name].annotation
    return getattr(block, "model_fields", ())
