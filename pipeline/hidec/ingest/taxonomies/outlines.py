"""The shapes with a label on each row and no column of parents: an outline, and a code list."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hidec.core.errors import DataError, listing
from hidec.core.logs import log
from hidec.core.taxonomy import MAX_DEPTH, TOP, Steps
from hidec.ingest.taxonomies import codes
from hidec.ingest.taxonomies.building import Record
from hidec.ingest.taxonomies.columns import Column, sources
from hidec.ingest.taxonomies.paths import PathRow, path_records

INDENTATION = "indentation"
SETTLE = "add a column parent, left empty for a flat list"


class CodeList(NamedTuple):
    ids: Column
    names: Column
    rule: codes.Rule | None
    """None for a flat list."""

    def __str__(self) -> str:
        shape = "codes whose prefix is the parent" if self.rule else "a flat list"
        return sources(shape, ids=self.ids, names=self.names)

    def records(self) -> Iterator[Record]:
        parents = codes.parents_of(self.ids.ids, self.rule)
        is_filled = self.rule and self.rule.level_ends
        if not is_filled and (orphans := codes.orphans(self.ids.ids, parents)):
            log.warning(f"warning: codes with no parent are put at the top: {listing(orphans)}")
        return _records(self.ids, self.names, parents)


class Outline(NamedTuple):
    ids: Column | None
    names: Column
    depths: Sequence[int]
    """Only their order counts."""
    origin: str
    """Where the depths come from, in words."""

    def __str__(self) -> str:
        return sources(f"an outline by {self.origin}", ids=self.ids, names=self.names)

    def records(self) -> Iterator[Record]:
        if self.ids:
            return _records(self.ids, self.names, self._parents(self.ids.ids))
        if self._is_sorted_by_level():
            raise _unplaced(self.names.names[-1])
        paths = list[Steps]()
        for name, above in zip(self.names.names, self._rows_above(), strict=True):
            paths.append((name,) if above is None else (*paths[above][:MAX_DEPTH], name))
        return path_records(map(PathRow, self.names.places, paths))

    def _rows_above(self) -> list[int | None]:
        """For each row, the last one before it of a higher level."""
        found, open_rows = [], list[int]()
        for row, depth in enumerate(self.depths):
            while open_rows and self.depths[open_rows[-1]] >= depth:
                open_rows.pop()
            found.append(open_rows[-1] if open_rows else None)
            open_rows.append(row)
        return found

    def _is_sorted_by_level(self) -> bool:
        """Then every row would fall under the last of the level above, wherever it belongs."""
        upper = [depth for depth in self.depths if depth < self.depths[-1]]
        is_sorted = list(self.depths) == sorted(self.depths) and len({*upper}) < len(upper)
        return is_sorted and self.origin != INDENTATION

    def _parents(self, ids: Sequence[str]) -> dict[str, str]:
        """Codes that extend one of the level above tell their parents, in any order of the rows."""
        ranks = {depth: n for n, depth in enumerate(sorted({*self.depths}))}
        level = {key: ranks[depth] for key, depth in zip(ids, self.depths, strict=True)}
        lower = [key for key in level if level[key]]
        by_row = {ids[n]: ids[x] for n, x in enumerate(self._rows_above()) if x is not None}
        by_code = {
            key: higher[0]
            for key, found in codes.possible_ancestors(ids).items()
            if (higher := [x for x in found if level[x] < level[key]])
        }
        direct = {key: x for key, x in by_code.items() if level[x] == level[key] - 1}
        if 2 * len(direct) < len(lower):  # then the codes start alike by chance
            by_code = direct = {}
        agreeing = sum(by_row.get(key) == parent for key, parent in direct.items())
        if self._is_sorted_by_level() or agreeing < 0.8 * len(direct):
            by_row = {}
        parents = by_code | by_row | direct
        if unplaced := [key for key in lower if key not in parents]:
            raise _unplaced(unplaced[0])
        return parents


def _unplaced(label: str) -> DataError:
    return DataError(f"nothing tells the parent of {label!r}; put its row below that, or {SETTLE}")


def _records(ids: Column, names: Column, parents: Mapping[str, str]) -> Iterator[Record]:
    for place, key, name in zip(ids.places, ids.ids, names.names, strict=True):
        yield Record(place, key, name, [parents.get(key, TOP)])
