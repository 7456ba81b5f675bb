"""The shape of child and parent: a row for each link, or for each parent with all its children."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from hidec.core.errors import DataError, counted, listing
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR, TOP, Steps, with_ancestors
from hidec.ingest.taxonomies.building import Record, build
from hidec.ingest.taxonomies.columns import Column, sources

NO_PARENT = {"", "root", "0", "-1", "null", "none", "nan", "na", "n/a", "-", "\\n", "#"}
"""What a table may give as a top-level label's parent, unless it is a label."""
_SHAPE = "child and parent"


class Children(NamedTuple):
    """HiAGM's lines: a parent, and then its children."""

    columns: Sequence[Column]

    def __str__(self) -> str:
        return "a parent and its children on each line"

    def records(self) -> Iterator[Record]:
        rows = [[*filter(None, x)] for x in zip(*(x.texts for x in self.columns), strict=True)]
        links = [
            (place, child, parent)
            for place, (parent, *children) in zip(self.columns[0].places, rows, strict=True)
            for child in children
        ]
        return _by_own_names(links, [row[0] for row in rows], {"root", "null"})


class Parents(NamedTuple):
    parents: Column
    ids: Column | None
    """Without them, the names are the ids, and a parent needs no row of its own."""
    names: Column | None
    by_name: bool = False
    """Whether the parents are given by name, though the labels have ids."""
    levels: Sequence[Column] = ()
    """Columns that give the tree a second time."""

    def __str__(self) -> str:
        return sources(_SHAPE, parents=self.parents, ids=self.ids, names=self.names)

    def records(self) -> Iterable[Record]:
        places, above = self.parents.places, self.parents.texts
        names = self.names.texts if self.names else [""] * len(places)
        if not self.ids:
            names = self.names.ids if self.names else names
            above = list(map(identifier({*names}), above))
            return _by_own_names(list(zip(places, names, above, strict=True)), above, ())
        rows = list(zip(places, self.ids.ids, names, above, strict=True))
        if self.by_name:
            rows = _with_parents_ids(rows)
        identify = identifier({*self.ids.ids})
        records = [Record(place, key, name, [identify(x)]) for place, key, name, x in rows]
        if self.levels:
            return _beside_levels(records, self.levels)
        return [record for record in records if record.id or record.name or any(record.parents)]


class ParentPaths(NamedTuple):
    """Each row has a name, and the path of its parent."""

    columns: Sequence[Column]
    separator: str
    ids: Column | None
    names: Column

    def __str__(self) -> str:
        return sources(_SHAPE, parents=self.columns, ids=self.ids, names=self.names)

    def paths(self) -> list[Steps]:
        cells = map(self.separator.join, zip(*(x.texts for x in self.columns), strict=True))
        return [
            (*filter(None, map(str.strip, cell.split(self.separator))), name)
            for cell, name in zip(cells, self.names.texts, strict=True)
        ]

    def records(self) -> Iterator[Record]:
        paths = self.paths()
        keys = self.ids.ids if self.ids else [""] * len(paths)
        rows = [row for row in zip(self.names.places, keys, paths, strict=True) if row[2][-1]]
        rows += [("", "", x) for x in sorted(with_ancestors(x[2] for x in rows) - {*paths})]
        ids = {path: key or SEPARATOR.join(path) for _, key, path in reversed(rows)}
        for place, key, path in rows:
            yield Record(place, key or SEPARATOR.join(path), path[-1], [ids.get(path[:-1], TOP)])


def identifier(ids: Collection[str]) -> Callable[[str], str]:
    """From a parent's cell to its id. A column that passed for numbers spells 007 as 7 or 7.0."""

    def number(text: str) -> str:
        return re.sub(r"^0*(-?\d+)(\.0+)?$", r"\1", text)

    tops = NO_PARENT - {key.casefold() for key in ids if key}
    spellings = Counter(map(number, ids))
    by_number = {number(key): key for key in ids if spellings[number(key)] == 1}

    def identify(cell: str) -> str:
        if cell in ids:
            return cell
        return TOP if number(cell).casefold() in tops else by_number.get(number(cell), cell)

    return identify


def _by_own_names(
    links: Sequence[tuple[str, str, str]], parents: Iterable[str], roots: Collection[str]
) -> Iterator[Record]:
    """Each link is a place, a child and its parent. A parent that is nobody's child is at the top,
    unless it is called as one of the `roots`."""
    parents, children = dict.fromkeys(parents), {child for _, child, _ in links}
    tops = {TOP, *(x for x in parents if x.casefold() in roots and x not in children)}
    yield from (Record("", parent) for parent in parents if parent not in tops)
    for place, child, parent in links:
        if child:
            yield Record(place, child, child, [TOP if parent in tops else parent])
        elif parent:
            yield Record(place, parent)


def _with_parents_ids(rows: list[tuple[str, str, str, str]]) -> list[tuple[str, str, str, str]]:
    ids = defaultdict[str, set[str]](set)
    for _, key, name, _ in rows:
        ids[name].add(key)
    ids.pop("", None)
    for place, _, _, parent in rows:
        if len(ids.get(parent, ())) > 1:
            raise DataError(f"{place}: several labels are named {parent!r}; give the parent's id")
    return [(*row[:3], min(ids.get(row[3], [row[3]]))) for row in rows]


def _beside_levels(records: list[Record], levels: Sequence[Column]) -> list[Record]:
    """The tree is given twice. The parents count, unless they have a fault that the levels mend."""
    paths = [tuple(filter(None, row)) for row in zip(*(x.texts for x in levels), strict=True)]
    rows = [
        (record._replace(name=record.name or "".join(path[-1:])), path)
        for record, path in zip(records, paths, strict=True)
        if path or record.id or record.name
    ]
    uses = Counter(key for key, _ in {(record.id, record.name) for record, _ in rows})
    if shared := [key for key in uses if key and uses[key] > 1]:
        log.warning(
            f"warning: ids that stand for several labels cannot be used: {listing(shared)};"
            " give those labels by their paths"
        )
    # A shared id goes to neither label, so that a row which uses it is refused and not misread.
    ids = [f"{x.id} ({x.name})" if x.id in shared else x.id or SEPARATOR.join(y) for x, y in rows]
    owner = {path: key for key, (_, path) in reversed([*zip(ids, rows, strict=True)])} | {(): TOP}
    given, mended = [record for record, _ in rows], []
    for key, (record, path) in zip(ids, rows, strict=True):
        is_placed = path and path[:-1] in owner and (owner[path] == key or path[-1] == record.name)
        parents = [owner[path[:-1]]] if is_placed else record.parents
        mended.append(record._replace(id=key, parents=parents))
    are_sound = _are_sound(given)
    if moved := [x.place for x, y in zip(given, mended, strict=True) if x.parents != y.parents]:
        log.warning(
            f"warning: the taxonomy's parents and levels disagree in {counted(len(moved), 'row')},"
            f" and the {'parents' if are_sound else 'levels'} are followed: {listing(moved)}"
        )
    return given if are_sound else mended


def _are_sound(records: list[Record]) -> bool:
    try:
        build(records)
    except DataError:
        return False
    return not any(record.id in record.parents for record in records)
