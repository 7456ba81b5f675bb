"""The shape of paths: written in one cell, or with a column for each level."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from hidec.core.errors import DataError, listing
from hidec.core.logs import log
from hidec.core.taxonomy import MAX_DEPTH, SEPARATOR, TOP, Steps, with_ancestors
from hidec.ingest.guess.marks import suggest_separator
from hidec.ingest.guess.survey import Column, Columns
from hidec.ingest.taxonomies.building import Record, Shape


class PathRow(NamedTuple):
    place: str
    path: Steps
    id: str = ""
    name: str = ""
    """If it is not the path's last step."""


def by_paths(columns: Columns, ids: Column | None = None, names: Column | None = None) -> Shape:
    records = path_records(_written_rows(columns, ids, names))
    return Shape("paths", records, paths=columns, ids=ids, names=names)


def by_levels(levels: Columns, ids: Column | None = None, names: Column | None = None) -> Shape:
    """`names` has the name of each row's last level, where the levels hold only codes."""
    paths, places = _filled_down(levels), levels[0].places
    nodes = with_ancestors(paths) if names else set()
    are_ids = len({node[-1] for node in nodes}) == len(nodes)  # as codes that never repeat are
    rows = [PathRow("", node, node[-1]) for node in nodes if are_ids]
    rows += (PathRow(places[n], x, *_id_and_name(ids, names, n)) for n, x in enumerate(paths))
    return Shape("paths", path_records(rows), levels=levels, ids=ids, names=names)


def by_coded_levels(levels: Columns, ids: Columns) -> Shape:
    """Each level has a column of names and one of ids."""
    lines = zip(levels[0].places, _filled_down(ids), _filled_down(levels), strict=True)
    rows = (
        PathRow(place if n == len(path) else "", codes[:n], code, name)
        for place, codes, path in lines
        for n, (code, name) in enumerate(zip(codes, path, strict=True), 1)
    )
    return Shape("paths", path_records(rows), levels=levels, ids=ids)


def _written_rows(columns: Columns, ids: Column | None, names: Column | None) -> Iterator[PathRow]:
    cells = [column.cells if column.header else column.texts for column in columns]
    every = (cell for column in cells for cell in column)
    parse = suggest_separator(every).paths if columns[0].header else _line_parser(cells[0])
    for n, (place, *row) in enumerate(zip(columns[0].places, *cells, strict=True)):
        try:
            *others, own = sorted((x for cell in row for x in parse(cell)), key=len) or [()]
        except DataError as error:
            raise DataError(f"{place}: {error}") from None
        # Of several paths, such as one in each level's column, the row describes the deepest.
        yield from (PathRow("", path) for path in others)
        yield PathRow(place, own, *_id_and_name(ids, names, n))


def path_records(rows: Iterable[PathRow]) -> Iterator[Record]:
    """For each path and all above it, sorted by name. Without an id, the path itself is the id."""
    ids, names, every_id = dict[Steps, str](), dict[Steps, str](), set[str]()
    places = defaultdict[Steps, list[str]](list)
    for place, path, key, name in rows:
        places[path].append(place)
        if key:
            ids[path] = key
            every_id.add(key)
        if name:
            names[path] = name
    ids.pop((), None)
    if lost := sorted(every_id.difference(ids.values())):
        log.warning(
            "warning: the taxonomy leaves out ids that have no path, or whose path a later row"
            f" repeats: {listing(lost)}. Columns id, parent and name keep them apart"
        )

    def by_name(path: Steps) -> list[tuple[str, str]]:
        return [(names.get(path[:n], step), step) for n, step in enumerate(path, 1)]

    for path in sorted(with_ancestors(places), key=by_name if names else None):
        key, above = ids.get(path) or SEPARATOR.join(path), path[:-1]
        parents = (ids.get(above) or SEPARATOR.join(above) or TOP,)
        for place in places.get(path, [""]):
            yield Record(place or SEPARATOR.join(path), key, names.get(path, path[-1]), parents)


def _line_parser(lines: Sequence[str]) -> Callable[[str], list[Steps]]:
    """A line is one path, whatever it holds. Working out a notation takes most of the time for a
    large file, so lines that plainly use ` > ` are just split."""
    steps = [line.count(SEPARATOR) for line in lines]
    is_plain = sum(steps) == sum(line.count(">") for line in lines) and max(steps) < MAX_DEPTH
    if is_plain and 2 * sum(map(bool, steps)) > len(lines):
        return lambda line: [tuple(line.split(SEPARATOR))] if line else []
    parse = suggest_separator([lines]).paths
    return lambda line: parse([line])


def _id_and_name(ids: Column | None, names: Column | None, row: int) -> tuple[str, str]:
    return ids.ids[row] if ids else "", names.texts[row] if names else ""


def _filled_down(levels: Columns) -> list[Steps]:
    """Each row's path. In an outline, a name stands once, and the cells below it are empty."""
    rows = list(zip(*(x.ids if x.holds_codes else x.texts for x in levels), strict=True))
    starts = [next((n for n, cell in enumerate(row) if cell), 0) for row in rows]
    repeats = sum(bool(row[0]) and row[0] == above[0] for above, row in pairwise(rows))
    may_fill = repeats <= sum(map(bool, starts))
    paths = list[Steps]()
    for place, row, start in zip(levels[0].places, rows, starts, strict=True):
        above = paths[-1][:start] if paths and may_fill else ()
        path = [*above, *[""] * (start - len(above)), *row[start:]]
        while path and not path[-1]:
            path.pop()
        if "" in path:
            raise DataError(
                f"{place}: level {path.index('') + 1} is empty above {path[-1]!r}; fill it in"
            )
        paths.append(tuple(path))
    return paths
