"""Lines without a header: paths, ids before paths or names, an outline, or HiAGM's children."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile

from hidec.core.errors import DataError
from hidec.core.taxonomy import SEPARATOR, Steps, Taxonomy
from hidec.ingest.notation import tidy
from hidec.ingest.taxonomies import titles
from hidec.ingest.taxonomies.building import (
    ROOT_NAME,
    Entry,
    are_names,
    from_edges,
    from_entries,
    from_written,
)
from hidec.ingest.taxonomies.codes import URI, are_ids, with_parents
from hidec.io.text_file import TextFile

Lines = dict[str, str]
"""By their places."""
FENCE = re.compile(r"\s*(?:```|~~~)[`~]*\s*[\w-]*\s*")
"""What a text keeps around it when it is copied from Markdown."""
_BULLET = re.compile(r"^(\s*)[-*+•]\s+")
_AFTER_ID = re.compile(r"(\S+?)(?:\s+[-–:|]\s+|[:,;]\s+)(.+)")
_AFTER_CODE = re.compile(r"([\w.-]+)(?:\s*[:,;|]|\s+[-–]\s|\s)\s*(.+)")


def meaningful(file: TextFile) -> Lines:
    lines = ((n, line.rstrip()) for n, line in enumerate(file.lines(), 1))
    return {
        f"line {n}": line
        for n, line in lines
        if line and line.lstrip()[0] != "#" and not FENCE.fullmatch(line)
    }


def have_header(lines: Lines) -> bool:
    rows = [re.split("[\t,;|]", line) for line in list(lines.values())[:50]]
    above = enumerate(takewhile(lambda row: row[0].casefold() != ROOT_NAME, rows[:5]), 1)
    return any(titles.is_header(row, rows[n:]) for n, row in above if ">" not in "".join(row))


def read(lines: Lines) -> Taxonomy:
    if all(map(_BULLET.match, lines.values())):
        lines = {place: _BULLET.sub(r"\1", line) for place, line in lines.items()}
    if any("\t" in line.lstrip() for line in lines.values()):
        return _from_tabbed(lines)
    if is_outline(lines.values()):
        return Taxonomy.from_paths(outline_paths(lines.values()))
    return _from_plain(list(lines), [line.strip() for line in lines.values()])


def from_pairs(places: Sequence[str], ids: Sequence[str], cells: Sequence[str]) -> Taxonomy:
    """After each id stands a path or a name."""
    if are_names([tuple(cell.split(SEPARATOR)) for cell in cells]):
        entries = with_parents(list(map(Entry, places, ids, map(tidy, cells))))
        if any(entry.parent for entry in entries) or not any(SEPARATOR in x for x in cells):
            return from_entries(entries)
    return from_written(places, ids, cells)


def _from_tabbed(lines: Lines) -> Taxonomy:
    rows = [[tidy(cell) for cell in line.split("\t") if cell.strip()] for line in lines.values()]
    if min(map(len, rows)) > 1:
        ids, cells = [row[0] for row in rows], [row[1] for row in rows]
        are_pairs = max(map(len, rows)) == 2
        if are_pairs and any(SEPARATOR in cell for cell in cells):
            return from_pairs(list(lines), ids, cells)
        # A parent would come again, or be some line's child. A notation may follow a URI's name.
        are_keys = len({*ids}) == len({*map(tuple, rows)}) and {*ids}.isdisjoint(cells)
        is_vocabulary = all(map(URI.fullmatch, ids)) and not any(map(URI.fullmatch, cells))
        if is_vocabulary or (are_pairs and are_keys and are_ids(ids) and not are_ids(cells)):
            return from_pairs(list(lines), ids, cells)
    is_rooted = any(row[0].casefold() == ROOT_NAME for row in rows)
    if not is_rooted and max(map(len, rows)) > 2 and len({row[0] for row in rows}) < len(rows):
        raise DataError(
            "is a line a path, or a parent and its children? For paths, put ' > ' between"
            " the names; for children, start with a line of Root and the top-level labels"
        )
    edges = [(row[0], child) for row in rows for child in row[1:]]
    return from_edges(edges, (row[0] for row in rows))


def is_outline(lines: Collection[str]) -> bool:
    is_indented = any(line.startswith(("  ", "\t")) for line in lines)
    return is_indented and not any(SEPARATOR in line for line in lines)


def outline_paths(lines: Iterable[str]) -> list[Steps]:
    """A name is the child of the last one that is indented less."""
    paths, above = [], list[tuple[int, str]]()
    for line in map(str.expandtabs, lines):
        indent = len(line) - len(line.lstrip())
        above = [*(x for x in above if x[0] < indent - 1), (indent, tidy(line))]
        paths.append(tuple(name for _, name in above))
    return paths


def _from_plain(places: list[str], lines: list[str]) -> Taxonomy:
    """Lines may start with an id. Numbered names do too, but then the numbers repeat."""
    if tree := _below_header(places, lines):
        return tree
    matches = [match for line in lines if (match := _AFTER_ID.fullmatch(line))]
    ids, cells = [match[1] for match in matches], [match[2] for match in matches]
    are_keys = len(matches) == len(lines) and len({*ids}) == len({*zip(ids, cells, strict=True)})
    if are_keys and any(SEPARATOR in cell for cell in cells):
        tops = {cell.partition(SEPARATOR)[0] for cell in cells if SEPARATOR in cell}
        if are_ids(ids) or tops <= {*cells}:  # which `Men - Shoes > Boots` is not
            return from_written(places, ids, cells)
    if are_keys and ids and all(map(URI.fullmatch, ids)):
        return from_pairs(places, ids, cells)
    return _from_coded(places, lines) or from_written(places, [""] * len(lines), lines)


def _below_header(places: list[str], lines: list[str]) -> Taxonomy | None:
    """A space follows each id, and the first line has their titles."""
    rows = [line.split(maxsplit=1) for line in lines]
    are_spaced = {*map(len, rows)} == {2} and are_ids([row[0] for row in rows[1:]])
    if are_spaced and titles.heads_ids(rows[0], rows[1:]):
        return from_pairs(places[1:], *zip(*rows[1:], strict=True))
    return None


def _from_coded(places: list[str], lines: list[str]) -> Taxonomy | None:
    """A code before each name, if the codes form a tree. Otherwise they belong to the names."""
    matches = [match for line in lines if (match := _AFTER_CODE.fullmatch(line))]
    codes, names = [match[1] for match in matches], [tidy(match[2]) for match in matches]
    if len({*codes}) < len(lines) or not are_ids(codes):
        return None
    if not are_names([tuple(name.split(SEPARATOR)) for name in names]):
        return None
    entries = with_parents(list(map(Entry, places, codes, names)))
    has_tree = 2 * sum(bool(entry.parent) for entry in entries) >= len(entries)
    return from_entries(entries) if has_tree else None
