"""From one label cell to its paths, and back. A cell is read without a look at any other."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from hidec.core.errors import DataError
from hidec.core.taxonomy import MAX_DEPTH, SEPARATOR, Steps, Taxonomy
from hidec.ingest.names import SLASHED, is_placeholder
from hidec.io.cells import PATH_JOINER, as_text, flattened
from hidec.io.columns import decoded

ARROW = ">"
URI = re.compile(r"<[^<>\s]+>|\bhttps?://(?:(?!,\s|,http)[^<>\s;|])+")
_SLASHED_NAME = re.compile(rf"(?:^|/)(\s*(?:{SLASHED})\s*(?=/|$)|[^/]*)", re.I)
_BRACKETED = re.compile(r"\s*(?:\[([^\[\]]*)\]|\{([^{}]*)\})\s*")


@dataclass(frozen=True)
class Notation:
    """The default is the plain form, `A > B | C`."""

    separator: str = ARROW
    joiner: str = PATH_JOINER
    known: Taxonomy | None = None
    """Its ids and names stay whole, whatever marks they hold."""

    def paths(self, cell: Any) -> list[Steps]:
        cell = cell if isinstance(cell, str) and self.is_known(cell) else decoded(cell)
        if isinstance(cell, str):
            cell = self.parts(cell)
        elif isinstance(cell, dict):
            cell = _flagged(cell)
        items = cell if isinstance(cell, list) else [cell]
        return [path for item in items for path in self._of_item(item)]

    def parts(self, cell: str) -> list[str]:
        """A cell's paths, each still one string."""
        parts = [cell]
        if self.separator.strip() != PATH_JOINER.strip():
            parts = re.split(r"\s\|\s", cell)
        if self.joiner == PATH_JOINER:
            return parts
        return [x for part in parts for x in ([part] if self.is_whole(part) else self._cut(part))]

    def _cut(self, text: str) -> list[str]:
        """At the joiner, unless a backslash makes that a part of the name. Brackets around it all,
        as in `[a, b]`, `[a][b]` or PostgreSQL's `{a,"b c"}`, belong to the list."""
        if bracketed := _BRACKETED.fullmatch(text.replace("][", self.joiner)):
            inner, joiner = bracketed[1] or bracketed[2] or "", re.escape(self.joiner)
            found = re.findall(rf'\s*"([^"]*)"|((?:(?!{joiner}).)+)', inner, re.S)
            return [quoted or bare for quoted, bare in found]
        if "\\" in self.separator:
            return text.split(self.joiner)
        parts = re.split(rf"(?<!\\){re.escape(self.joiner)}", text)
        return [part.replace(f"\\{self.joiner}", self.joiner) for part in parts]

    def _of_item(self, item: Any) -> list[Steps]:
        """Within a list, a list of names is one path, whose names may hold any mark."""
        if isinstance(item, list | tuple) and all(isinstance(name, str) for name in item):
            return self._of_item(item[0]) if len(item) == 1 else from_levels(item)
        if not isinstance(item, str | Real | bytes | None):
            raise DataError("labels must be a path such as 'A > B', or a list of paths")
        text = as_text(None if item != item else item).strip()  # NaN is a gap
        if not URI.sub("", text).strip(" \t\r\n,;|"):
            return [self._uri(uri) for uri in URI.findall(text)]
        return [self.steps(text)]

    def _uri(self, uri: str) -> Steps:
        return (next(filter(self.is_known, (uri, uri.strip("<>"), f"<{uri}>")), uri),)

    def is_whole(self, text: str) -> bool:
        return self.is_known(text) or is_placeholder(text.strip())

    def is_known(self, text: str) -> bool:
        """Whether the taxonomy has it as it stands: an id, a name or a path in the plain form."""
        return bool(self.known and self.known.find(tuple(tidy(text).split(SEPARATOR))))

    def steps(self, path: str) -> Steps:
        whole = tidy(path)
        if SEPARATOR not in whole:
            # A spreadsheet or pandas writes the id 4 as 4.0.
            for form in (whole, re.sub(r"^(\d+)\.0+$", r"\1", whole)):
                if self.is_known(form):
                    return (form,)
        if is_placeholder(whole):
            return (whole,)
        names = list(map(tidy, self._names(path if self.separator.isspace() else whole)))
        while len(names) > 1 and not names[-1]:  # as a formula that joins the levels leaves them
            names.pop()
        return _checked(tuple(names), whole)

    def _names(self, path: str) -> list[str]:
        mark = self.separator.strip()
        if mark == "/" == self.separator:
            return _SLASHED_NAME.findall(path.strip("/"))
        # Beside ` > `, a bare `>` belongs to a name, as in `Age > >65`.
        if mark and (self.separator == f" {mark} " or (mark == ARROW and SEPARATOR in path)):
            return re.split(rf"(?<![^ ]){re.escape(mark)}(?![^ ])", path)
        return path.removeprefix("\\" * (mark == "\\")).split(self.separator)


def from_levels(cells: Sequence[Any]) -> list[Steps]:
    """The one path that has these names, if any. A lone cell may list them all."""
    values = decoded(cells[0]) if len(cells) == 1 else cells
    values = values if isinstance(values, list | tuple) else [values]
    if any(isinstance(value, list | dict) for value in values):
        raise DataError("a level must be a name")
    names = [tidy(as_text(None if value != value else value)) for value in values]
    while names and not names[-1]:
        names.pop()
    if "" in names:
        raise DataError(f"level {names.index('') + 1} is empty above {names[-1]!r}; fill it in")
    return [_checked(tuple(names), "")] if names else []


def is_flag(value: Any) -> bool:
    return value is None or (isinstance(value, Real) and value in (0, 1))


def _flagged(cell: dict[str, Any]) -> list[str]:
    if not all(map(is_flag, cell.values())):
        raise DataError(
            "an object must hold 0 or 1 for each label; if one of its keys holds the labels,"
            " name that with --label-column COLUMN.KEY"
        )
    return [name for name, flag in cell.items() if flag]


def _checked(steps: Steps, written: str) -> Steps:
    if len(steps) > MAX_DEPTH:
        raise DataError(f"the path has {len(steps):,} levels, and the limit is {MAX_DEPTH}")
    if not all(steps):
        raise DataError(f"the path {written[:200]!r} has an empty name")
    return steps


def tidy(name: str) -> str:
    """Names that look the same are the same."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def attempt(read: Any, cell: Any) -> Any:
    """A faulty cell has no paths. Whoever needs them names the fault, with its row."""
    try:
        return read(cell)
    except DataError:
        return []


def as_cell(paths: Iterable[Steps], known: Taxonomy | None = None) -> list[Any]:
    """A cell that reads back as these paths from every format. It lists them in the plain form, or
    as lists of names if a name holds one of that form's marks. Its reader has `known`, if given."""
    paths, read = list(paths), Notation(known=known).paths
    plain = list(map(SEPARATOR.join, paths))
    if attempt(read, plain) == attempt(read, flattened(plain)) == paths:
        return plain
    # An empty second name keeps a lone one from being read as a written path.
    return [[*path, ""][: max(len(path), 2)] for path in paths]


def written(paths: Iterable[Steps]) -> str:
    """In the plain form, or as JSON if a name holds one of that form's marks."""
    return flattened(as_cell(paths))


def readable_answers(columns: dict[str, list[Any]], tree: Taxonomy) -> dict[str, list[Any]]:
    """A model's answers, for a table that may be trained on. They differ from the plain form only
    if a name holds the separator, or looks like a list."""
    names = (label.name for label in tree.labels)
    if not any(SEPARATOR in f" {name} " or decoded(name) != name for name in names):
        return columns
    steps = {SEPARATOR.join(path): path for path in tree.paths}
    return columns | {
        name: [as_cell(map(steps.__getitem__, cell)) for cell in columns[name]]
        for name in columns.keys() & {"predicted", "best_guess"}
    }
