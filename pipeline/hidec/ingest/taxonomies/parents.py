"""A table that gives each row's parent: by its id, its name or its path."""

from collections import Counter
from contextlib import suppress

from hidec.core.errors import DataError, counted, listing
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR, TOP, Steps, Taxonomy
from hidec.ingest.guess.marks import LONG_ARROWS, USUAL_SEPARATORS
from hidec.ingest.notation import ARROW, tidy
from hidec.ingest.taxonomies import titles
from hidec.ingest.taxonomies.building import NO_PARENT, Entry, from_edges, from_entries, identifier
from hidec.ingest.taxonomies.codes import are_ids
from hidec.ingest.taxonomies.glosses import glossed, glossed_entries
from hidec.io.cells import flattened
from hidec.io.table import Table


def tidied(table: Table, title: str | None) -> list[str]:
    return list(map(tidy, table.strings(title))) if title else [""] * len(table.rows)


def read(table: Table, parent: str) -> Taxonomy:
    header = [title for title in table.header if title != parent]
    key, child, name = (next(iter(titles.usual(header, x)), None) for x in ("id", "child", "name"))
    above = tidied(table, parent)
    if child and not (key and name):
        return _from_names(table, above, child)
    own = _referred_to(table, above, [key, name, *titles.likely(header, "id")], header)
    if name and own in (name, None) and (tree := from_their_paths(table, parent, name, key, 2)):
        return tree
    if not (key := key if own in (name, None) else own) and name:
        return _from_names(table, above, name)
    if not (key := key or titles.first(header, "id")):
        raise DataError(
            f"no column holds the values of {parent!r}; title the labels' own column id or child;"
            f" {table.listed_columns()}"
        )
    ids, levels = tidied(table, key), titles.usual(header, "level")
    if not name and not levels and are_ids(ids):
        name = titles.first([title for title in header if title != key], "name")
    entries = list(map(Entry, table.places, ids, tidied(table, name), above))
    if own and own == name:
        entries = _by_names(entries)
    if levels:
        return _beside_levels(table, entries, levels)
    return glossed_entries(table, [entry for entry in entries if any(entry[1:])])


def _referred_to(
    table: Table, above: list[str], likely: list[str | None], header: list[str]
) -> str | None:
    """The column in which the parents are found. Only a likely one may repeat its values."""
    wanted = {x for cell in above for x in (cell, cell.removesuffix(".0"))} - {*NO_PARENT}
    found = {}
    for title in dict.fromkeys(filter(None, [*likely, *header])):
        cells = [tidy(flattened(cell)) for cell in table.columns(title)[0]]
        if title in likely or len({*cells}) == len(cells):
            found[title] = len(wanted.intersection(cells))
    most = max(found.values(), default=0)
    return next((title for title, count in found.items() if 2 * count > most), None)


def _from_names(table: Table, above: list[str], title: str) -> Taxonomy:
    names = tidied(table, title)
    floats = {f"{name}.0": name for name in names if name.isdecimal()} | {x: x for x in names}
    above = [floats.get(parent, parent) for parent in above]
    tree = from_edges([edge for edge in zip(above, names, strict=True) if edge[1]], above)
    rows = zip(table.places, above, names, strict=True)
    return glossed(tree, table, {place: name or parent for place, parent, name in rows})


def _by_names(entries: list[Entry]) -> list[Entry]:
    ids: dict[str, set[str]] = {}
    for entry in filter(lambda entry: entry.name, entries):
        ids.setdefault(entry.name, set()).add(entry.id)
    for place, _, _, parent in entries:
        if len(ids.get(parent, ())) > 1:
            raise DataError(f"{place}: several labels are named {parent!r}; give the parent's id")
    return [entry._replace(parent=min(ids.get(entry.parent, [entry.parent]))) for entry in entries]


def _beside_levels(table: Table, entries: list[Entry], levels: list[str]) -> Taxonomy:
    """The tree is given twice. The parents count, unless they have a fault that the levels mend."""
    columns = zip(*(tidied(table, title) for title in levels), strict=True)
    paths = [tuple(filter(None, row)) for row in columns]
    rows = [
        (entry._replace(name=entry.name or "".join(path[-1:])), path)
        for entry, path in zip(entries, paths, strict=True)
        if path or any(entry[1:])
    ]
    entries = [entry for entry, _ in rows]
    uses = Counter(key for key, _ in {(entry.id, entry.name) for entry in entries})
    # A shared id goes to neither label, so that a row which uses it is refused and not misread.
    shared = [key for key in uses if key and uses[key] > 1]
    rows = [
        (
            x._replace(id=f"{x.id} ({x.name})" if x.id in shared else x.id or SEPARATOR.join(path)),
            path,
        )
        for x, path in rows
    ]
    owner = {path: entry.id for entry, path in reversed(rows)} | {(): TOP}
    mended = [
        x._replace(parent=owner.get(path[:-1], x.parent))
        if path and (owner[path] == x.id or path[-1] == x.name)
        else x
        for x, path in rows
    ]
    identify = identifier({*uses})
    moved = [
        x.place for x, y in zip(entries, mended, strict=True) if identify(x.parent) != y.parent
    ]
    tree = None
    if not any(entry.id == entry.parent for entry in entries):
        with suppress(DataError):
            tree = from_entries(entries)
    if moved:
        log.warning(
            f"warning: the taxonomy's parents and levels disagree in {counted(len(moved), 'row')},"
            f" and the {'parents' if tree else 'levels'} are followed: {listing(moved)}"
        )
    if shared:
        log.warning(
            f"warning: ids that stand for several labels cannot be used: {listing(shared)};"
            " give those labels by their paths"
        )
    owners = {entry.place: entry.id for entry in (entries if tree else mended)}
    return glossed(tree or from_entries(mended), table, owners, levels)


def from_their_paths(
    table: Table, column: str, name: str, key: str | None, shortest: int = 1
) -> Taxonomy | None:
    """If most of the column's paths, from `shortest` levels, lead to another row of the table."""
    cells = [tidy(flattened(cell)) for cell in table.columns(column)[0]]
    names = tidied(table, name)

    def read(separator: str) -> tuple[int, list[Steps]]:
        above = [tuple(filter(None, map(str.strip, cell.split(separator)))) for cell in cells]
        paths = [(*path, name) for path, name in zip(above, names, strict=True)]
        listed = set(paths)
        deep = [path for path in paths if len(path) > shortest]
        found = sum(path[:-1] in listed and path[-1] != path[-2] for path in deep)
        return found * (2 * found > len(deep)), paths

    separators = (SEPARATOR, ARROW, *LONG_ARROWS, " / ", *USUAL_SEPARATORS, "|")
    found, paths = max(map(read, separators), key=lambda reading: reading[0])
    if not found:
        return None
    log.info(f"{column!r} holds each parent's path, and {name!r} the name below it")
    rows = zip(table.places, tidied(table, key), paths, strict=True)
    own = [(place, key or SEPARATOR.join(path), path) for place, key, path in rows if path[-1]]
    unlisted = {path[:n] for *_, path in own for n in range(1, len(path))} - {*paths}
    own += [("a path", SEPARATOR.join(path), path) for path in sorted(unlisted)]
    ids = {path: key for _, key, path in reversed(own)}
    entries = [Entry(at, key, x[-1], ids.get(x[:-1], TOP)) for at, key, x in own]
    return glossed_entries(table.without([column]), entries)
