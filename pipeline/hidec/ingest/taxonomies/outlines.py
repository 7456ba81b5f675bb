"""The shapes with a label on each row and no column of parents: an outline, and a code list."""

from collections.abc import Iterator, Mapping, Sequence

from hidec.core.errors import DataError, listing
from hidec.core.logs import log
from hidec.core.taxonomy import MAX_DEPTH, TOP, Steps
from hidec.ingest.guess.survey import Column
from hidec.ingest.taxonomies import codes
from hidec.ingest.taxonomies.building import Record, Shape
from hidec.ingest.taxonomies.paths import PathRow, path_records

INDENTATION = "indentation"
SETTLE = "add a column parent, left empty for a flat list"


def by_codes(ids: Column, names: Column, rule: codes.Rule | None) -> Shape:
    """Without a rule, the list is flat."""
    parents = codes.parents_of(ids.ids, rule)
    if not (rule and rule.level_ends) and (orphans := codes.orphans(ids.ids, parents)):
        log.warning(f"warning: codes with no parent are put at the top: {listing(orphans)}")
    kind = "codes whose prefix is the parent" if rule else "a flat list"
    return Shape(kind, _records(ids, names, parents), ids=ids, names=names)


def by_depths(ids: Column | None, names: Column, depths: Sequence[int], origin: str) -> Shape:
    """Only the order of the depths counts. `origin` says in words where they come from."""
    # If the rows are sorted by level, each would fall under the last of the level above.
    upper = [depth for depth in depths if depth < depths[-1]]
    is_sorted = list(depths) == sorted(depths) and len({*upper}) < len(upper)
    has_order = origin == INDENTATION or not is_sorted
    if ids:
        records = _records(ids, names, _parents(ids.ids, depths, has_order))
    elif has_order:
        paths = list[Steps]()
        for name, above in zip(names.names, _rows_above(depths), strict=True):
            paths.append((name,) if above is None else (*paths[above][:MAX_DEPTH], name))
        records = path_records(map(PathRow, names.places, paths))
    else:
        raise _unplaced(names.names[-1])
    return Shape(f"an outline by {origin}", records, ids=ids, names=names)


def _rows_above(depths: Sequence[int]) -> Iterator[int | None]:
    """For each row, the last one before it of a higher level."""
    open_rows = list[int]()
    for row, depth in enumerate(depths):
        while open_rows and depths[open_rows[-1]] >= depth:
            open_rows.pop()
        yield open_rows[-1] if open_rows else None
        open_rows.append(row)


def _parents(ids: Sequence[str], depths: Sequence[int], has_order: bool) -> dict[str, str]:
    """Codes that extend one of the level above tell their parents, in any order of the rows."""
    ranks = {depth: n for n, depth in enumerate(sorted({*depths}))}
    level = {key: ranks[depth] for key, depth in zip(ids, depths, strict=True)}
    lower = [key for key in level if level[key]]
    by_row = {ids[n]: ids[x] for n, x in enumerate(_rows_above(depths)) if x is not None}
    by_code = {
        key: higher[0]
        for key, found in codes.possible_ancestors(ids).items()
        if (higher := [x for x in found if level[x] < level[key]])
    }
    direct = {key: x for key, x in by_code.items() if level[x] == level[key] - 1}
    if 2 * len(direct) < len(lower):  # then the codes start alike by chance
        by_code = direct = {}
    agreeing = sum(by_row.get(key) == parent for key, parent in direct.items())
    parents = by_code | (by_row if has_order and agreeing >= 0.8 * len(direct) else {}) | direct
    if unplaced := [key for key in lower if key not in parents]:
        raise _unplaced(unplaced[0])
    return parents


def _unplaced(label: str) -> DataError:
    return DataError(f"nothing tells the parent of {label!r}; put its row below that, or {SETTLE}")


def _records(ids: Column, names: Column, parents: Mapping[str, str]) -> Iterator[Record]:
    for place, key, name in zip(ids.places, ids.ids, names.names, strict=True):
        yield Record(place, key, name, [parents.get(key, TOP)])
