"""A table's cells by the name of their column, which may be a key inside a column of objects, and
the texts that its columns are joined into, alike in training and in prediction."""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hidec.core.errors import DataError, listing
from hidec.core.layout import Layout
from hidec.io.cells import as_text, value_of
from hidec.io.table import Table, header_key

JOINED = "text"
"""The plain form's column, which holds a whole text."""
DEEPEST_KEY = 6
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_OPENING = re.compile(r'\s*(?:[\[({"]|c\()')
_NUMBER_OR_FLAG = re.compile(r"-?\d+(\.\d*)?|true|false", re.I)


def decoded(cell: Any) -> Any:
    """Every kind of list as a list, also where JSON, Python, NumPy or R has written it as text."""
    if isinstance(cell, str):
        return (_OPENING.match(cell) and _literal(cell.strip())) or cell
    cell = cell.tolist() if hasattr(cell, "tolist") else value_of(cell)
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    return list(cell) if isinstance(cell, tuple) else cell


def _literal(text: str) -> list[Any] | dict[str, Any] | None:
    """An empty list comes as `[""]`, so that it is told from None."""
    if text[0] in 'c"':  # R's `c("a", "b")`, or just `"a", "b"`
        text = f"[{text[2:-1] if text[0] == 'c' else text}]"
    inner, brackets = text[1:-1].strip(), text[0] + text[-1]
    values = inner.replace(",", " ").split()
    if brackets in ("[]", "{}") and all(map(_NUMBER_OR_FLAG.fullmatch, values)):
        return [re.sub(r"\.0*$", "", value) for value in values] or [""]
    # `(1, 2)` may be an interval, and `('A')` is no tuple.
    if not inner.lstrip("[({ \n").startswith(("'", '"')) or (brackets == "()" and "," not in inner):
        return None
    if re.fullmatch(rf"(?:\s*(?:{_QUOTED.pattern}))++", inner):  # NumPy leaves out the commas
        text = f"[{','.join(_QUOTED.findall(inner))}]"
    for read in (json.loads, ast.literal_eval):
        try:
            return decoded(read(text))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def keys_in(cell: Any, depth: int = DEEPEST_KEY) -> Iterator[str]:
    """The dotted keys that lead to a value, through any lists on the way."""
    if depth and isinstance(cell, list):
        for item in cell:
            yield from keys_in(item, depth - 1)
    elif depth and isinstance(cell, dict):
        for key, value in cell.items():
            yield from [f"{key}.{rest}" for rest in keys_in(value, depth - 1)] or [str(key)]


def under(cell: Any, keys: list[str]) -> Any:
    """A cell without objects stays, as tools write a lone label without the object around it."""
    if keys and isinstance(cell, dict):
        return under(cell.get(keys[0]), keys[1:])
    if keys and isinstance(cell, list) and any(isinstance(item, dict) for item in cell):
        found = (under(item, keys) for item in cell)
        values = (x for item in found for x in (item if isinstance(item, list) else [item]))
        return [value for value in values if value or value == 0]
    return cell


def has(table: Table, name: str) -> bool:
    if table.has(name) or not (nested := _nested(table, name)):
        return table.has(name)
    header, keys = nested
    return any(".".join(keys) in keys_in(decoded(cell)) for cell in table.column(header))


def _nested(table: Table, name: str) -> tuple[str, list[str]] | None:
    """The header and the keys of a dotted name."""
    steps = name.split(".")
    cuts = ((".".join(steps[:n]), steps[n:]) for n in range(len(steps) - 1, 0, -1))
    return next((cut for cut in cuts if table.has(cut[0])), None)


def cells_of(table: Table, name: str) -> list[list[Any]]:
    """The cells of each column with this name."""
    if table.has(name) or not (nested := _nested(table, name)):
        return table.columns(name)
    header, keys = nested
    return [[under(decoded(cell), keys) for cell in table.column(header)]]


def strings_of(table: Table, name: str) -> list[str]:
    """A column as text. A list of tokens is joined with spaces."""
    if table.has(name):
        return table.strings(name, joins_tokens=True)
    (cells,) = cells_of(table, name)
    if any(isinstance(cell, dict) for cell in cells):
        raise DataError(f"{table.path}: {name!r} holds objects; name one of their keys")
    return [" ".join(map(as_text, x)) if isinstance(x, list) else as_text(x) for x in cells]


def texts_of(table: Table, layout: Layout) -> list[str]:
    fields = zip(*(strings_of(table, name) for name in layout.text), strict=True)
    return ["\n".join(filter(None, row)) for row in fields]


def shortest_first(fields: Mapping[str, Sequence[str]]) -> list[str]:
    """The order in which training joins these columns. The stack weighs a text's first words most
    and a network reads only so many, so a title must not stand behind a long description."""

    def mean_length(name: str) -> float:
        lengths = [len(cell) for cell in fields[name] if cell]
        return sum(lengths) / len(lengths) if lengths else float("inf")

    return sorted(fields, key=mean_length)


def columns_to_join(
    table: Table, learnt: Sequence[str], named: Sequence[str] = (), place: str = ""
) -> list[str]:
    """The table's columns that give the text of a model that has `learnt` from those columns.
    The ones that the user has `named` win, but take the model's order. An error speaks of the
    `place`, or else of the table."""
    if named:
        return _in_order_of(learnt, named)
    if not (missing := [name for name in learnt or [JOINED] if not has(table, name)]):
        return list(learnt or [JOINED])
    if len(missing) == len(learnt) and table.has(JOINED):
        return [JOINED]
    raise DataError(
        f"{place or table.path} lacks {listing(map(repr, missing))}, which the model reads;"
        f" {table.listed_columns()}. To read only some or others, name them with --text-column"
        " (text_columns in Python and over HTTP)"
    )


def _in_order_of(learnt: Sequence[str], named: Sequence[str]) -> list[str]:
    """A name that the model does not know takes the place of the first one that is left out."""
    places = {header_key(name): place for place, name in enumerate(learnt)}
    keys = set(map(header_key, named))
    free = min((place for key, place in places.items() if key not in keys), default=len(places))
    return sorted(named, key=lambda name: places.get(header_key(name), free))


def are_same(names: list[str], others: list[str]) -> bool:
    return list(map(header_key, names)) == list(map(header_key, others))
