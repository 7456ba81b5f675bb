"""Taxonomy files: lines of paths, HiAGM's lines of children, or a table of edges or of paths."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from hidec.corpora.columns import Columns, bare, label_columns
from hidec.corpora.notation import find_notation, tidy
from hidec.corpora.plain import label_cells
from hidec.errors import DataError
from hidec.files import read_lines
from hidec.tables.formats import FORMATS, read_table, suffix_of
from hidec.tables.table import Hints, Table
from hidec.taxonomy import SEPARATOR, TOP, Label, Steps, Taxonomy

ROOT_NAME = "root"
NO_PARENT = ("", ROOT_NAME, "0", "-1", "null", "none")
"""What a table may give as a top-level label's parent, unless it is a label."""
_TITLES = {
    "parent": "parent(?:category|node)?(?:id|code|name)?",
    "id": "(?:category|node|label)?(?:id|code)",
    "child": "child(?:category|node)?(?:id|code|name)?",
    "name": "(?:category|node|label)?name|label|title|category",
}
_LANDMARKS = ("parent", "parent_id", "id", "child", "name", "path", "level 1")


def read_taxonomy(path: Path) -> Taxonomy:
    suffix = suffix_of(path)
    if suffix in FORMATS and suffix not in (".txt", ".tsv"):
        return _from_table(read_table(path, Hints(_LANDMARKS)))
    numbered = ((n, line.strip()) for n, line in enumerate(read_lines(path), 1))
    lines = {f"{path}, line {n}": line for n, line in numbered if line and line[0] != "#"}
    if not any("\t" in line for line in lines.values()):
        return _from_lines(lines)
    rows = [[tidy(cell) for cell in line.split("\t") if cell.strip()] for line in lines.values()]
    is_rooted = any(row[0].casefold() == ROOT_NAME for row in rows)
    has_header = any(_title(row, "parent") for row in rows[:5]) or _has_path_titles(rows[0])
    if has_header:
        return _from_table(read_table(path, Hints(_LANDMARKS)))
    if not is_rooted and max(map(len, rows)) > 2 and len({row[0] for row in rows}) < len(rows):
        raise DataError(
            f"{path}: is a line a path, or a parent and its children? For paths, put ' > ' between"
            " the names; for children, start with a line of Root and the top-level labels"
        )
    edges = [(row[0], child) for row in rows for child in row[1:]]
    return _from_edges(edges, (row[0] for row in rows))


def _has_path_titles(row: list[str]) -> bool:
    return any(re.fullmatch(r"(?:level|l|category)1|(?:category)?path", bare(x)) for x in row)


def _from_lines(lines: dict[str, str]) -> Taxonomy:
    """Google's lines start with an id. Numbered names do too, but then the numbers repeat."""
    matches = [re.fullmatch(r"(\d+) - (.+)", line) for line in lines.values()]
    ids = [match[1] for match in matches if match]
    cells = [match[2] for match in matches if match]
    if not (len(set(ids)) == len(lines) and any(SEPARATOR in cell for cell in cells)):
        ids, cells = [""] * len(lines), list(lines.values())
    # In lists, so that no ` | ` is taken to part two paths.
    listed = [[cell] for cell in cells]
    return _from_paths(list(lines), ids, listed, find_notation(listed).paths)


def _from_paths(
    places: list[str], ids: list[str], cells: list[Any], parse: Callable[[Any], list[Steps]]
) -> Taxonomy:
    paths: dict[Steps, str] = {}
    for place, key, cell in zip(places, ids, cells, strict=True):
        try:
            paths |= dict.fromkeys(parse(cell), tidy(key))
        except DataError as error:
            raise DataError(f"{place}: {error}") from None
    return Taxonomy.from_paths(paths, ids=paths)


def _from_edges(edges: Sequence[tuple[str, str]], names: Iterable[str]) -> Taxonomy:
    """Labels by their names. One that is nobody's child is at the top, or is the root."""
    parents: dict[str, list[str]] = {name: [] for name in names if name}
    for parent, child in edges:
        parents.setdefault(child, []).append(parent)
    roots = {TOP, *(x for x, above in parents.items() if x.casefold() == ROOT_NAME and not above)}
    return Taxonomy(
        Label(name, name, [TOP if parent in roots else parent for parent in above])
        for name, above in parents.items()
        if name not in roots
    )


def _title(header: Sequence[str], role: str) -> str | None:
    fitting = [title for title in header if re.fullmatch(_TITLES[role], bare(title))]
    return min(fitting, key=lambda title: bare(title) != role, default=None)


def _from_table(table: Table) -> Taxonomy:
    def tidied(title: str) -> list[str]:
        return list(map(tidy, table.strings(title)))

    parent, key, child, name = (_title(table.header, role) for role in _TITLES)
    places = [f"{table.path}, {place}" for place in table.places]
    if not parent:
        try:
            columns = Columns(**label_columns(table, [x for x in table.header if x != key]))
        except DataError:
            raise DataError(
                f"{table.path} needs the columns id and parent, or parent and child, or path, or"
                f" level 1, level 2 and so on; {table.listed_columns()}"
            ) from None
        ids = table.strings(key) if key else [""] * len(places)
        return _from_paths(places, ids, *label_cells(table, columns)[1:])
    if not key:
        children, parents = tidied(child or name or "child"), tidied(parent)
        return _from_edges([x for x in zip(parents, children, strict=True) if x[1]], parents)
    ids, labels = tidied(key), dict[str, Label]()
    tops = set(NO_PARENT) - {x.casefold() for x in ids if x}
    for place, *cells in zip(places, ids, tidied(parent), tidied(name or key), strict=True):
        own, above, title = cells
        if own:
            first = labels.get(own, Label(own, title or own, ()))
            above = TOP if above.casefold() in tops else above
            labels[own] = first._replace(parents=(*first.parents, above))
        elif above or title:
            raise DataError(f"{place}: the id is empty")
    return Taxonomy(labels.values())
