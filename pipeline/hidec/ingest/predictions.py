"""Another system's answers: a table with a row's id, and its labels in the column `predicted`.

Labels are written as `hidec predict` writes them, as paths or as the taxonomy's ids. Nothing is
guessed and nothing is left out, since either would change the system's score.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hidec.core.errors import DataError, counted, listing
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR, NodeSets, Steps, Taxonomy
from hidec.ingest.decisions import PREDICTED
from hidec.ingest.notation import Notation
from hidec.ingest.rows import Source
from hidec.io.columns import has, strings_of, texts_of
from hidec.io.formats import read_table
from hidec.io.table import Hints, Table, header_key

ID = "id"
MOST_EXAMPLES = 5


@dataclass(frozen=True)
class Predictions:
    table: Table

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(read_table(path, Hints({ID, PREDICTED}.__contains__, may_lack_header=False)))

    def by_id(self, ids: Sequence[str], column: str = ID, unscored: Collection[str] = ()) -> Self:
        """The rows with these ids, in their order. The file may also have the `unscored` ones."""
        if repeated := _repeated(ids):
            raise DataError(f"the rows to score repeat {_examples(repeated)}")
        given = ids_of(self.table, column)
        index, known = {key: n for n, key in enumerate(given)}, {*ids, *unscored}
        faults = {
            "lacks {}": [key for key in ids if key not in index],
            "repeats {}": _repeated(key for key in given if key not in unscored),
            "has {}, which no row to score has": [key for key in index if key not in known],
        }
        if found := [text.format(_examples(x)) for text, x in faults.items() if x]:
            raise DataError(f"{self.table.path} {'; it '.join(found)}")
        return self._take(index[key] for key in ids)

    def by_position(self, source: Source, rows: Sequence[int]) -> Self:
        """These rows of a table without ids. The texts must show that the file has its order."""
        (table, layout), path = source, self.table.path
        advice = f"give both a column {ID!r}, or name theirs with --id-column"
        if len(table.rows) != len(self.table.rows) or not all(
            has(self.table, name) for name in layout.text
        ):
            raise DataError(f"{path} does not have the rows and texts of {table.path}; {advice}")
        pairs = zip(table.places, *(texts_of(x, layout) for x in (table, self.table)), strict=True)
        if moved := [place for place, text, own in pairs if text.split() != own.split()]:
            raise DataError(f"{path} has other texts than {table.path}: {listing(moved)}; {advice}")
        return self._take(rows)

    def sets(self, tree: Taxonomy, advice: str = "") -> NodeSets:
        """Each row's labels with their ancestors. `advice` is for labels that the tree lacks."""
        table, read = self.table, _cell_reader(tree)
        rows, unknown = list[list[Steps]](), dict[Steps, str]()
        for place, cell in zip(table.places, table.column(self._header), strict=True):
            try:
                rows.append(paths := read(cell))
            except DataError as error:
                raise DataError(f"{table.path}, {place}: {error}") from None
            for path in paths:
                if not tree.find(path):
                    unknown.setdefault(path, place)
        if unknown:
            shown = (f"{SEPARATOR.join(path)[:200]!r} in {at}" for path, at in unknown.items())
            raise DataError(
                f"{table.path} has {counted(len(unknown), 'unknown label')}:"
                f" {listing(shown, MOST_EXAMPLES)}. A label is a whole path, such as 'A > B', or"
                f" an id of the taxonomy{advice}"
            )
        if empty := rows.count([]):
            log.info(
                f"{table.path} has no answer for {counted(empty, 'row')}, which counts as wrong"
            )
        return tree.sets_of_paths(rows)

    @property
    def _header(self) -> str:
        """If a table had the column already, `hidec predict` has added a numbered one after it."""
        pattern = re.compile(rf"{PREDICTED}( \(\d+\))?")
        found = (x for x in reversed(self.table.header) if pattern.fullmatch(header_key(x)))
        return next(found, PREDICTED)

    def _take(self, rows: Iterable[int]) -> Self:
        table = self.table
        return type(self)(table.holding([(table.numbers[n], table.rows[n]) for n in rows]))


def ids_of(table: Table, column: str) -> list[str]:
    return [key.strip() for key in strings_of(table, column)]


def _cell_reader(tree: Taxonomy) -> Callable[[Any], list[Steps]]:
    """It remembers its results, as most rows repeat another's answer."""
    notation, seen = Notation(known=tree), dict[str, list[Steps]]()

    def read(cell: Any) -> list[Steps]:
        if (key := repr(cell)) not in seen:
            seen[key] = notation.paths(cell)
        return seen[key]

    return read


def _repeated(ids: Iterable[str]) -> list[str]:
    return [key for key, count in Counter(ids).items() if count > 1]


def _examples(ids: Sequence[str]) -> str:
    return f"{counted(len(ids), 'id')} ({listing(map(repr, ids), MOST_EXAMPLES)})"
