"""Validated settings. Each block is declared beside the code that uses it, and gets its values
from params.yaml or recipes.yaml."""

import copy
import typing
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, Self

import pydantic
from pydantic import Field

from hidec.core.errors import SettingsError

Count = Annotated[int, Field(gt=0)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Settings(pydantic.BaseModel):
    """A block of settings: immutable, and strict about names."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def parse(cls, values: Any, where: str = "") -> Self:
        """Validate, naming each faulty key by its dotted path below `where`."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            faults = [cls._explain(fault, where) for fault in error.errors()]
            raise SettingsError("\n".join(faults)) from None

    @classmethod
    def _explain(cls, fault: Mapping[str, Any], where: str) -> str:
        key = ".".join(str(step) for step in (where, *fault["loc"]) if step != "")
        if fault["type"] == "missing":
            return f"{key} is missing"
        if fault["type"] == "extra_forbidden":
            known = ", ".join(_block_at(cls, fault["loc"][:-1]).model_fields)
            return f"{key} is not a setting; choose from: {known}"
        if fault["type"] == "value_error":
            return f"{key}: {fault['ctx']['error']}".removeprefix(": ")
        return f"{key or 'the settings'} cannot be {fault['input']!r}: {fault['msg']}"


def _block_at(block: Any, steps: tuple[str, ...]) -> type[Settings]:
    for step in steps:
        keyed = typing.get_args(block)  # dict[str, Block]: the step is a key, not a field
        block = keyed[-1] if keyed else block.model_fields[step].annotation
    return typing.cast(type[Settings], block)


def check_choice(what: str, name: object, choices: Collection[str]) -> None:
    if not isinstance(name, str) or name not in choices:
        raise SettingsError(f"unknown {what} {name!r}; choose from: {', '.join(choices)}")


def override(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of nested values with changes, which are nested too or have dotted keys."""
    result = copy.deepcopy(dict(values))
    for key, change in changes.items():
        key, dotted, rest = str(key).partition(".")
        change = {rest: change} if dotted else change
        if isinstance(change, Mapping):
            before = result.get(key)
            change = override(before if isinstance(before, Mapping) else {}, change)
        result[key] = change
    return result


def extended(what: str, blocks: Mapping[str, Mapping[str, Any]], name: Any) -> dict[str, Any]:
    """A recipe, a profile or a row, laid over the one that it `extends`."""
    check_choice(what, name, blocks)
    values = override({}, blocks[name])
    if "extends" not in values:
        return values
    others = {key: block for key, block in blocks.items() if key != name}
    return override(extended(what, others, values.pop("extends")), values)


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested values under dotted keys."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
