"""Taxonomy files: paths, an outline, HiAGM's lines of children, or a table of edges or paths."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from hidec.core.errors import DataError
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR, TOP, Label, Steps, Taxonomy
from hidec.ingest.columns import Columns, bare, is_usual_title, label_columns
from hidec.ingest.notation import find_notation, tidy
from hidec.ingest.numbered import NAMES_OPTION, from_children, numbered, read_names
from hidec.ingest.plain import label_cells, shape_of
from hidec.io import pickles
from hidec.io.formats import FORMATS, read_table, suffix_of
from hidec.io.table import Hints, Table
from hidec.io.text_file import TextFile

ROOT_NAME = "root"
NO_PARENT = ("", ROOT_NAME, "0", "-1", "null", "none")
"""What a table may give as a top-level label's parent, unless it is a label."""
_TITLES = {
    "parent": "parent(?:category|node)?(?:id|code|key|name)?",
    "id": "(?:unique|category|node|label)?(?:id|code|key)",
    "child": "child(?:category|node)?(?:id|code|name)?",
    "name": "(?:category|node|label)?name|label|title|category",
}
_HINTS = Hints(
    lambda key: is_usual_title(key) or any(_title([key], role) for role in _TITLES),
    likely_sheet="taxonom|hierarch|categories|tree",
)


class TaxonomyFiles(NamedTuple):
    taxonomy: Path | None = None
    label_names: Path | None = None

    def read(self, code_page: str | None = None) -> Taxonomy | None:
        """What they tell, if either is given."""
        taxonomy, label_names = self
        if not label_names:
            return read_taxonomy(taxonomy, code_page) if taxonomy else None
        names = read_names(label_names, code_page)
        if taxonomy and suffix_of(taxonomy) == pickles.SUFFIX:
            build = partial(from_children, names, pickles.read(taxonomy))
        else:
            build = partial(
                numbered, names, read_taxonomy(taxonomy, code_page) if taxonomy else None
            )
        files = f"{label_names} with {taxonomy}" if taxonomy else label_names
        try:
            tree = build()
        except DataError as error:
            raise DataError(f"{files}: {error}") from None
        log.info(f"{files}: {shape_of(tree.paths)}; label {min(names)} is {names[min(names)]!r}")
        if tree.depth == 1 and not taxonomy:
            log.info("if the labels have levels, give the tree with --taxonomy (or table.taxonomy)")
        return tree


def read_taxonomy(path: Path, code_page: str | None = None) -> Taxonomy:
    """It says what it read, so that a wrong reading is seen at once."""
    if suffix_of(path) == pickles.SUFFIX:
        raise DataError(f"{path}: a tree of numbers needs their names; give {NAMES_OPTION}")
    known = FORMATS.get(suffix_of(path))
    file = TextFile(path, code_page=code_page) if not known or known.is_text else None
    lines = _lines(file) if file and suffix_of(path) not in (".csv", ".json", ".jsonl") else None
    hints = _HINTS._replace(encoding=file.encoding if file else None)
    table = read_table(path, hints) if lines is None or _has_header(lines) else None
    origin = table.origin if table else f"read as {hints.encoding}"
    try:
        tree = _from_table(table) if table else _from_text(lines or {})
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    log.info(f"{path}: {'; '.join(filter(None, [origin, shape_of(tree.paths)]))}")
    return tree


def _lines(file: TextFile) -> dict[str, str]:
    lines = ((n, line.rstrip()) for n, line in enumerate(file.lines(), 1))
    return {f"line {n}": line for n, line in lines if line and line.lstrip()[0] != "#"}


def _has_header(lines: dict[str, str]) -> bool:
    rows = [re.split("[\t,;]", line) for line in list(lines.values())[:5] if ">" not in line]
    return any(len(row) > 1 and (_title(row, "parent") or _has_path_titles(row)) for row in rows)


def _from_text(lines: dict[str, str]) -> Taxonomy:
    if not any("\t" in line.lstrip() for line in lines.values()):
        is_indented = any(line.startswith(("  ", "\t")) for line in lines.values())
        if is_indented and not any(SEPARATOR in line for line in lines.values()):
            return _from_outline(lines.values())
        return _from_lines({place: line.strip() for place, line in lines.items()})
    rows = [[tidy(cell) for cell in line.split("\t") if cell.strip()] for line in lines.values()]
    if all(len(row) == 2 for row in rows) and any(SEPARATOR in row[1] for row in rows):
        return _from_written(list(lines), *zip(*rows, strict=True))
    is_rooted = any(row[0].casefold() == ROOT_NAME for row in rows)
    if not is_rooted and max(map(len, rows)) > 2 and len({row[0] for row in rows}) < len(rows):
        raise DataError(
            "is a line a path, or a parent and its children? For paths, put ' > ' between"
            " the names; for children, start with a line of Root and the top-level labels"
        )
    edges = [(row[0], child) for row in rows for child in row[1:]]
    return _from_edges(edges, (row[0] for row in rows))


def _has_path_titles(row: list[str]) -> bool:
    return any(re.fullmatch(r"(?:level|l|category)1|(?:category)?path", bare(x)) for x in row)


def _from_outline(lines: Iterable[str]) -> Taxonomy:
    """A name is the child of the last one that is indented less."""
    paths, above = [], list[tuple[int, str]]()
    for line in map(str.expandtabs, lines):
        indent = len(line) - len(line.lstrip())
        above = [*(x for x in above if x[0] < indent - 1), (indent, tidy(line))]
        paths.append([name for _, name in above])
    return Taxonomy.from_paths(paths)


def _from_lines(lines: dict[str, str]) -> Taxonomy:
    """Google's lines start with an id. Numbered names do too, but then the numbers repeat."""
    matches = [re.fullmatch(r"(\d+) - (.+)", line) for line in lines.values()]
    ids = [match[1] for match in matches if match]
    cells = [match[2] for match in matches if match]
    if not (len(set(ids)) == len(lines) and any(SEPARATOR in cell for cell in cells)):
        ids, cells = [""] * len(lines), list(lines.values())
    return _from_written(list(lines), ids, cells)


def _from_written(places: list[str], ids: Sequence[str], paths: Sequence[str]) -> Taxonomy:
    # In lists, so that no ` | ` is taken to part two paths.
    listed = [[path] for path in paths]
    return _from_paths(places, ids, listed, find_notation(listed).paths)


def _from_paths(
    places: list[str], ids: Sequence[str], cells: list[Any], parse: Callable[[Any], list[Steps]]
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
    tops = (name for name, above in parents.items() if not above)
    roots = {TOP, *(name for name in tops if name.casefold() in (ROOT_NAME, "null"))}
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
    if not parent:
        return _from_table_of_paths(table, key)
    if not key or (child and not name):
        children, parents = tidied(child or name or "child"), tidied(parent)
        return _from_edges([x for x in zip(parents, children, strict=True) if x[1]], parents)
    ids, labels = tidied(key), dict[str, Label]()
    tops = set(NO_PARENT) - {x.casefold() for x in ids if x}
    for place, *cells in zip(table.places, ids, tidied(parent), tidied(name or key), strict=True):
        own, above, title = cells
        if own:
            first = labels.get(own, Label(own, title or own, ()))
            if title and title != first.name:
                raise DataError(f"{place}: the id {own!r} is both {first.name!r} and {title!r}")
            above = TOP if above.casefold() in tops else above
            labels[own] = first._replace(parents=(*first.parents, above))
        elif above or title:
            raise DataError(f"{place}: the id is empty")
    return Taxonomy(labels.values())


def _from_table_of_paths(table: Table, key: str | None) -> Taxonomy:
    if len(table.header) == 1:
        (title,), paths = table.header, table.strings(table.header[0])
        if ">" in title or any(path.startswith(title + SEPARATOR) for path in paths):  # no header
            places = [f"{table.unit} 1", *table.places]
            return _from_written(places, [""] * len(places), [title, *paths])
    try:
        columns = Columns(**label_columns(table, [x for x in table.header if x != key]))
    except DataError:
        raise DataError(
            "it needs the columns id and parent, or parent and child, or path, or level 1, level 2"
            f" and so on; {table.listed_columns()}"
        ) from None
    ids = table.strings(key) if key else [""] * len(table.rows)
    return _from_paths(table.places, ids, *label_cells(table, columns)[1:])
