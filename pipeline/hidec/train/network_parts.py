"""The encoder and the head that a network's settings choose. Importing this imports torch."""

from collections.abc import Mapping
from typing import Any

from hidec.core.settings import check_choice
from hidec.neural.encoders import ENCODERS
from hidec.neural.heads import HEADS
from hidec.text.lexicon import TextSettings

PARTS: dict[str, Mapping[str, Any]] = {"encoders": ENCODERS, "heads": HEADS}


def with_chosen_parts(options: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Check the block of every encoder and head, and keep only those of the chosen two."""
    TextSettings.parse(options["text"]).files()
    chosen = dict(options)
    for parts, classes in PARTS.items():
        part = parts.removesuffix("s")
        name, blocks = options[part], {}
        for key, block in ({name: {}} | options[parts]).items():
            check_choice(part, key, classes)
            place = f"{where}.{parts}.{key}".lstrip(".")
            blocks[key] = classes[key].Options.parse(block, place).model_dump()
        chosen[parts] = {name: blocks[name]}
    return chosen


def text_settings(options: Mapping[str, Any]) -> TextSettings | None:
    """None for an encoder that reads the raw text."""
    is_needed = ENCODERS[options["encoder"]].needs_lexicon
    return TextSettings.parse(options["text"]) if is_needed else None
