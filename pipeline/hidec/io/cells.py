"""One cell: its value, and its text."""

import datetime
import json
import math
import re
from typing import Any, NamedTuple

PATH_JOINER = " | "
ABSENT = object()
"""The cell of a JSON row that lacks the key."""
_SIGNED_NUMBER = re.compile(r"[-+][\d.,]*([eE][-+]?\d+)?%?")
_TEXT_FORMULA = re.compile('="((?:[^"]|"")*)"')


class Formatted(NamedTuple):
    """A workbook's number or date, with the pattern that shows it."""

    value: Any
    pattern: str


def value_of(cell: Any) -> Any:
    """None for every kind of missing value. An id shown as 007 is "007", and 01.10 is "01.10"."""
    if isinstance(cell, Formatted):
        return _padded(cell) or cell.value
    return None if cell is ABSENT or (isinstance(cell, float) and math.isnan(cell)) else cell


def _padded(cell: Formatted) -> str | None:
    """The number as it is shown, if its pattern has leading zeros and hides no digit."""
    value, pattern = cell
    if not re.fullmatch(r"00+(\.0+)?", pattern):
        return None
    if decimals := len(pattern.partition(".")[2]):
        is_exact = isinstance(value, int | float) and round(value, decimals) == value
        return f"{value:0{len(pattern)}.{decimals}f}" if is_exact else None
    return str(value).zfill(len(pattern)) if isinstance(value, int) else None


def as_text(value: Any) -> str:
    """7.0 gives "7", because pandas turns a column of ids into floats if one is missing."""
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, which no encoding can hold.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime) and not value.tzinfo:
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=as_text)


def as_json(value: Any) -> str:
    """JSON has only finite numbers, so NaN becomes null, and an infinity becomes its name."""
    text = _ENCODER.encode(value)
    if "NaN" not in text and "Infinity" not in text:
        return text
    finite = json.loads(text, parse_constant=lambda name: None if name == "NaN" else name)
    return json.dumps(finite, ensure_ascii=False)


def flattened(cell: Any) -> str:
    """A cell as one string, for the formats whose cells hold no lists."""
    if isinstance(cell, str):
        return as_text(cell)
    if isinstance(value := value_of(cell), float) and math.isfinite(value):
        return float.__repr__(value)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        # An item that holds the joiner would come back as two.
        return as_json(value) if any(PATH_JOINER in x for x in value) else PATH_JOINER.join(value)
    if isinstance(value, (bool, float)):
        return json.dumps(value)
    return as_json(value) if isinstance(value, (list, dict)) else as_text(value)


def spreadsheet_cell(cell: Any) -> str:
    """As text that a spreadsheet will not run: what could be a formula gets an apostrophe."""
    text = flattened(cell)
    bare = text.lstrip("'")  # so that an apostrophe of the user's own is not taken for this one
    could_run = bare.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if could_run and not _SIGNED_NUMBER.fullmatch(bare) else text


def unguarded(text: str) -> str:
    """The text of a CSV cell that is protected from spreadsheets: by the apostrophe that
    `spreadsheet_cell` adds, or as `="01"`, with which exports keep leading zeros."""
    if text.startswith('="') and (formula := _TEXT_FORMULA.fullmatch(text)):
        return formula[1].replace('""', '"')
    return text[1:] if text.startswith("'") and spreadsheet_cell(text[1:]) == text else text
