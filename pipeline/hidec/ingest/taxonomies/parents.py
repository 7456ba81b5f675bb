"""The shape of child and parent: a row for each link, or for each parent with all its children."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from hidec.core.errors import DataError, counted, listing
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR, TOP, Steps, with_ancestors
from hidec.ingest.guess.survey import Column, Columns
from hidec.ingest.names import NULL
from hidec.ingest.taxonomies.building import Record, Shape, build

_NO_PARENT = re.compile(rf"|root|0|-1|#|{NULL.pattern}", re.I)
"""What a table may give as a top-level label's parent, unless it is a label."""
_SHAPE = "child and parent"


def by_children(columns: Columns) -> Shape:
    """HiAGM's lines: a parent, and then its children."""
    rows = [[*filter(None, row)] for row in zip(*(x.texts for x in columns), strict=True)]
    links = [
        (place, child, parent)
        for place, (parent, *children) in zip(columns[0].places, rows, strict=True)
        for child in children
    ]
    records = _by_own_names(links, [row[0] for row in rows], {"root", "null"})
    return Shape("a parent and its children on each line", records)


def by_links(parents: Column, children: Column) -> Shape:
    """The names are the ids, and a parent needs no row of its own."""
    above = list(map(identifier({*children.ids}), parents.texts))
    records = _by_own_names(list(zip(parents.places, children.ids, above, strict=True)), above, ())
    return Shape(_SHAPE, records, parents=parents, names=children)


def by_parents(
    parents: Column, ids: Column, names: Column | None, by_name: bool = False, levels: Columns = ()
) -> Shape:
    """The parents are given by id, or else `by_name`. `levels` give the tree a second time."""
    above = _ids_of(parents, ids, names) if by_name and names else parents.texts
    texts, identify = names.texts if names else [""] * len(above), identifier({*ids.ids})
    records = list(map(Record, parents.places, ids.ids, texts, ([identify(x)] for x in above)))
    if levels:
        records = _beside_levels(records, levels)
    kept = [record for record in records if record.id or record.name or any(record.parents)]
    return Shape(_SHAPE, kept, parents=parents, ids=ids, names=names, levels=levels)


def by_parent_paths(columns: Columns, separator: str, ids: Column | None, names: Column) -> Shape:
    """Each row has a name, and the path of its parent."""
    paths = paths_below(columns, separator, names)
    keys = ids.ids if ids else [""] * len(paths)
    rows = [row for row in zip(names.places, keys, paths, strict=True) if row[2][-1]]
    rows += [("", "", x) for x in sorted(with_ancestors(x[2] for x in rows) - {*paths})]
    owner = {path: key or SEPARATOR.join(path) for _, key, path in reversed(rows)}
    records = (
        Record(place, key or SEPARATOR.join(path), path[-1], [owner.get(path[:-1], TOP)])
        for place, key, path in rows
    )
    return Shape(_SHAPE, records, parents=columns, ids=ids, names=names)


def paths_below(columns: Columns, separator: str, names: Column) -> list[Steps]:
    cells = map(separator.join, zip(*(column.texts for column in columns), strict=True))
    return [
        (*filter(None, map(str.strip, cell.split(separator))), name)
        for cell, name in zip(cells, names.texts, strict=True)
    ]


def identifier(ids: Collection[str]) -> Callable[[str], str]:
    """From a parent's cell to its id. A column that passed for numbers spells 007 as 7 or 7.0."""

    def number(text: str) -> str:
        return re.sub(r"^0*(-?\d+)(\.0+)?$", r"\1", text)

    taken = {key.casefold() for key in ids if key}
    spellings = Counter(map(number, ids))
    by_number = {number(key): key for key in ids if spellings[number(key)] == 1}

    def identify(cell: str) -> str:
        if cell in ids:
            return cell
        is_top = _NO_PARENT.fullmatch(key := number(cell)) and key.casefold() not in taken
        return TOP if is_top else by_number.get(key, cell)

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


def _ids_of(parents: Column, ids: Column, names: Column) -> list[str]:
    named = defaultdict[str, set[str]](set)
    for key, name in zip(ids.ids, names.texts, strict=True):
        named[name].add(key)
    named.pop("", None)
    for place, parent in zip(parents.places, parents.texts, strict=True):
        if len(named.get(parent, ())) > 1:
            raise DataError(f"{place}: several labels are named {parent!r}; give the parent's id")
    return [min(named.get(parent, [parent])) for parent in parents.texts]


def _beside_levels(records: list[Record], levels: Columns) -> list[Record]:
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
