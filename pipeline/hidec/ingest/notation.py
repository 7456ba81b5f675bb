"""How a column writes its labels: what parts the names of a path, and what parts the paths."""

import ast
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from hidec.core.errors import DataError
from hidec.core.taxonomy import MAX_DEPTH, SEPARATOR, Steps, Taxonomy
from hidec.ingest.names import SLASHED, is_placeholder
from hidec.io.cells import PATH_JOINER, as_text, value_of

ARROW = ">"
LONG_ARROWS = (">>>", ">>", "-->", "->", "=>")
OTHER_SEPARATORS = ("&gt;", "\u203a", "»", "→", "\uff1e", "::", "##", "--", "///", "//", "/", "\\")
JOINERS = ("|", ";", "\n", ",")
_URI = re.compile(r"<[^<>\s]+>|\bhttps?://(?:(?!,\s|,http)[^<>\s;|])+")
_SLASHED_NAME = re.compile(rf"(?:^|/)(\s*(?:{SLASHED})\s*(?=/|$)|[^/]*)", re.I)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_VALUE = re.compile(r"-?\d+(\.\d*)?|true|false", re.I)


@dataclass(frozen=True)
class Notation:
    """The default is the plain form."""

    separator: str = ARROW
    joiner: str | None = None
    """Besides ` | `."""
    spaced_tops: frozenset[str] = frozenset()
    """The names that stand before a ` > `. A bare `>` separates too, unless these show that it
    belongs to a name, as in `Age >65` beside `Age > Child`."""
    known: Taxonomy | None = None
    """Its ids and names stay whole."""

    def paths(self, cell: Any) -> list[Steps]:
        return [self.steps(path) for path in self.written(cell)]

    def written(self, cell: Any) -> list[str]:
        """A cell's paths, each as one string."""
        if isinstance(cell, str):
            paths = literal_list(cell) or self._parted(cell)
        elif isinstance(cell, Iterable) and not isinstance(cell, dict | bytes):
            paths = list(cell.tolist() if hasattr(cell, "tolist") else cell)
        else:
            paths = [] if value_of(cell) is None else [cell]
        paths = list(map(self._as_one, paths))
        if not all(isinstance(path, str | Real | bytes | None) for path in paths):
            raise DataError("labels must be a path such as 'A > B', or a list of paths")
        texts = (self._tidied(as_text(value_of(path))) for path in paths)
        return [path for text in texts if text for path in _uris(text) or [text]]

    def _as_one(self, path: Any) -> Any:
        """Within a list, a list of names is one path. An array pads the shorter ones."""
        if isinstance(path, list) and all(isinstance(name, str) for name in path):
            return (SEPARATOR if self.separator == ARROW else self.separator).join(path)
        return path

    def _tidied(self, text: str) -> str:
        """A separator such as a line break or a tab is kept."""
        if not re.search(r"[^\S ]|  ", self.separator):
            return tidy(text)
        names = re.sub("\r\n?", "\n", text).strip().split(self.separator)
        return self.separator.join(map(tidy, names))

    def _parted(self, cell: str) -> list[str]:
        parts = [cell]
        if self.joiner and "\\" in self.separator:
            parts = cell.split(self.joiner)
        elif self.joiner:  # after a backslash, it belongs to a name
            parts = re.split(rf"(?<!\\){re.escape(self.joiner)}", cell)
            parts = [part.replace(f"\\{self.joiner}", self.joiner) for part in parts]
        if self.separator.strip() == PATH_JOINER.strip():
            return parts
        return [path for part in parts for path in self._tidied(part).split(PATH_JOINER)]

    def steps(self, path: str) -> Steps:
        if self.known and self.known.find((path,)) and SEPARATOR not in path:
            return (path,)
        if _URI.fullmatch(path):
            forms = (path.strip("<>"), f"<{path}>")
            return (next((x for x in forms if self.known and self.known.find((x,))), path),)
        if is_placeholder(path):
            return (path,)
        if self.separator == "/":
            names = _SLASHED_NAME.findall(path.strip("/"))
        elif self.separator == "\\":
            names = path.removeprefix("\\").split("\\")
        elif self.separator != ARROW:
            names = path.split(self.separator)
        elif SEPARATOR in path or (self.spaced_tops and not self._starts_bare(path)):
            names = re.split("(?<![^ ])>(?![^ ])", path)
        else:
            names = path.split(ARROW)
        while len(names) > 1 and not names[-1].strip():  # as a formula that joins levels leaves
            names.pop()
        return checked(tuple(name.strip() for name in names), path)

    def _starts_bare(self, path: str) -> bool:
        return path.partition(ARROW)[0].strip() in self.spaced_tops


def checked(steps: Steps, written: str) -> Steps:
    if len(steps) > MAX_DEPTH:
        raise DataError(f"the path has {len(steps):,} levels, and the limit is {MAX_DEPTH}")
    if not all(steps):
        raise DataError(f"the path {written[:200]!r} has an empty name")
    return steps


def tidy(name: str) -> str:
    """Names that look the same are the same."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def find_notation(
    cells: Sequence[Any],
    separator: str | None = None,
    joiner: str | None = None,
    known: Taxonomy | None = None,
    others: Sequence[str] = OTHER_SEPARATORS,
) -> Notation:
    """The one that these cells use, as far as it is not given. `others` are the separators to
    consider besides arrows; with none, no other joiner is considered either."""
    notation = Notation(separator or ARROW, joiner, known=known)
    paths = {path for cell in cells for path in attempt(notation.written, cell)}
    paths = {path for path in paths if not (_URI.fullmatch(path) or is_placeholder(path))}
    tops = frozenset(path.partition(SEPARATOR)[0] for path in paths if SEPARATOR in path)
    notation = replace(notation, spaced_tops=tops)
    if separator is None:
        notation = replace(notation, separator=_separator(notation, paths, others))
    if joiner or not others:
        return notation
    strings = {cell for cell in cells if isinstance(cell, str)}
    trials = (replace(notation, joiner=x) for x in JOINERS)
    return next((trial for trial in trials if _joins(trial, strings)), notation)


def _separator(plain: Notation, paths: set[str], others: Sequence[str]) -> str:
    if known := plain.known:

        def recognised(separator: str) -> int:
            steps = replace(plain, separator=separator).steps
            return sum(bool(known.find(tuple(attempt(steps, path)))) for path in paths)

        best = max((ARROW, *LONG_ARROWS, *others), key=recognised)
        if recognised(best):
            return best
    single = sum(ARROW in path for path in paths)
    for arrow in LONG_ARROWS:
        if 2 * sum(arrow in path for path in paths) > single:
            return arrow
    for separator in others:
        # A hierarchy shares its top names, as `HIV/AIDS` and `N/A` among flat labels do not.
        tops = [path.lstrip("/\\").partition(separator)[0].strip() for path in paths]
        holders = sum(separator in path for path in paths)
        if 2 * holders >= len(paths) > len(set(tops)) and single * 20 < holders:
            # Where it mostly has spaces around it, a bare one belongs to a name.
            spaced = sum(f" {separator} " in path for path in paths)
            return f" {separator} " if 2 * spaced > holders else separator
    return ARROW


def _joins(notation: Notation, cells: set[str]) -> bool:
    """Whether the joiner nearly always stands between whole paths, and not inside a name."""
    joiner, known = str(notation.joiner), notation.known
    joined = [x for x in cells if joiner in x.strip().replace(PATH_JOINER, "")]
    if not joined or joiner in notation.separator:
        return False
    tops = {paths[0][0] for x in cells - set(joined) if (paths := attempt(notation.paths, x))}
    readings = [attempt(notation.paths, cell) for cell in joined]
    tops |= {paths[0][0] for paths in readings if paths and len(paths[0]) > 1}
    tops |= {x[0] for paths in readings for x in paths if len(x) > 1 and x[:1] in paths}

    def is_whole(path: Steps) -> bool:
        return bool(known.find(path)) if known else path[0] in tops

    def is_sure(paths: list[Steps]) -> bool:
        """Names so often hold a comma that a lone top name counts only beside a path below it."""
        heads = {path[0] for path in paths if len(path) > 1}
        return bool(known) or joiner != "," or all(path[0] in heads for path in paths)

    whole = [paths for paths in readings if paths and all(map(is_whole, paths))]
    return len(whole) > 0.8 * len(readings) and any(map(is_sure, whole))


def attempt(read: Any, cell: Any) -> Any:
    """A faulty cell is no evidence. It is named later, with its row."""
    try:
        return read(cell)
    except DataError:
        return []


def _uris(text: str) -> list[str]:
    """Those of a text that holds nothing else, as in `<urn:a> <urn:b>`."""
    return [] if _URI.sub("", text).strip(" ,;|") else _URI.findall(text)


def literal_list(cell: str) -> list[Any] | None:
    """A list as pandas, NumPy and JSON write one into a cell."""
    cell = cell.strip()
    if cell[:1] + cell[-1:] not in ("[]", "()"):
        return None
    inner = cell[1:-1].strip()
    values = inner.replace(",", " ").split()
    if all(map(_VALUE.fullmatch, values)) and cell[0] == "[":  # `(1, 2)` may be an interval
        return [re.sub(r"\.0*$", "", value) for value in values] or [""]
    if not inner.lstrip("[{ ").startswith(("'", '"')) or (cell[0] == "(" and "," not in inner):
        return None
    if re.fullmatch(rf"(?:\s*(?:{_QUOTED.pattern}))++", inner):  # NumPy leaves out the commas
        inner = ",".join(_QUOTED.findall(inner))
    try:
        return list(ast.literal_eval(f"[{inner}]"))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
