"""The encoder and the head that a network's settings choose. Importing this imports torch."""

from collections.abc import Iterable, Mapping
from typing import Any

from hidec.core.settings import Settings
from hidec.models.outside import PARTS, block_name
from hidec.neural.parts import part_class
from hidec.text.lexicon import TextSettings


def with_chosen_parts(
    options: Mapping[str, Any], where: str, others: Iterable[str]
) -> dict[str, Any]:
    """Check the block of every encoder and head, and keep only those of the chosen two."""
    TextSettings.parse(options["text"]).files()
    chosen = dict(options)
    for part in PARTS:
        parts, name, blocks = f"{part}s", block_name(options[part]), {}
        for key, block in ({name: {}} | options[parts]).items():
            settings = options_of_block(part, key, [options[part], *others])
            blocks[key] = settings.parse(block, f"{where}.{parts}.{key}".lstrip(".")).model_dump()
        chosen[parts] = {name: blocks[name]}
    return chosen


def options_of_block(part: str, key: str, names: Iterable[str]) -> type[Settings]:
    """A block belongs to the first of the named classes that has its key, or else to the built-in
    class or entry point of that name."""
    return part_class(part, next((x for x in names if block_name(x) == key), key)).Options


def text_settings(options: Mapping[str, Any]) -> TextSettings | None:
    """None for an encoder that reads the raw text."""
    is_needed = part_class("encoder", options["encoder"]).needs_lexicon
    return TextSettings.parse(options["text"]) if is_needed else None
