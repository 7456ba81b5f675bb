"""The tables of one command, read into one list of rows."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.taxonomy import Taxonomy
from hidec.ingest import later_tables
from hidec.ingest.columns import hints_of
from hidec.ingest.entries import Entry
from hidec.ingest.migration import is_current, migrated, warn_of_unused
from hidec.ingest.overriding import Override, overridden
from hidec.ingest.plain import UNSET, Labelled, Row, cleaned, describe, read_rows, rows_in
from hidec.ingest.relabelling import Relabelling
from hidec.io.formats import read_table


class Gathered(NamedTuple):
    tables: list[Labelled]
    """As they were read. The first to train on comes first."""
    entries: list[Entry]
    overrides: list[Override]

    @property
    def columns(self) -> Layout:
        return self.tables[0].columns if self.tables else UNSET

    @property
    def kept(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.is_set_aside]

    @property
    def rows(self) -> list[Row]:
        return [entry.row for entry in self.kept]

    @property
    def undecided(self) -> list[Entry]:
        """The rows that need new labels from a person."""
        return [x for x in self.entries if x.choices is not None and x.row.text.strip()]


@dataclass(frozen=True)
class Sources:
    data: Sequence[Path]
    """The later ones correct the earlier ones, and also `val` and `test`."""
    val: Path | None = None
    test: Path | None = None
    id_column: str | None = None
    group_column: str | None = None

    @property
    def files(self) -> list[Path]:
        """In the order in which they are read."""
        return [*self.data[:1], *self._held.values(), *self.data[1:]]

    @property
    def _held(self) -> dict[str, Path]:
        return {side: path for side, path in (("val", self.val), ("test", self.test)) if path}

    def read(
        self,
        given: Layout,
        known: Taxonomy | None,
        relabelling: Relabelling | None = None,
        earlier: Layout = UNSET,
    ) -> Gathered:
        """`earlier` are the columns that a model was trained from."""
        if not self.data:
            return Gathered([], [], [])
        readable = relabelling.both if relabelling else known
        tables = list(self._tables(given, readable, earlier))
        self._check_columns(tables, given)
        each = _cleaned(list(self._entries(tables)), tables[0].columns, readable)
        if relabelling:
            warn_of_unused([x for entries in each for x in entries], relabelling)
        first = {path for entry in each[0] for path in entry.row.paths}
        entries, overrides = list[Entry](), list[Override]()
        for number, own in enumerate(each):
            is_later = number > len(self._held)
            if relabelling and not (is_later and is_current(own, entries, first, relabelling)):
                own = migrated(own, relabelling)
            entries, changes = overridden(entries, own, known) if is_later else (entries + own, [])
            overrides += changes
        if self._held:
            entries = [x if x.row.split else x.changed(split="train") for x in entries]
        gathered = Gathered(tables, entries, overrides)
        describe(gathered.rows, gathered.columns, known)
        return gathered

    def _tables(self, given: Layout, known: Taxonomy | None, earlier: Layout) -> Iterator[Labelled]:
        table = read_table(self.data[0], hints_of(given, earlier))
        own = later_tables.as_far_as_it_has(table, given) if self.data[1:] else given
        yield (first := rows_in(table, own, known, earlier))
        # A small file may be too little to find the separator from.
        alike = own.model_copy(update={"separator": first.columns.separator})
        yield from (read_rows(path, alike, known, first.columns) for path in self._held.values())
        yield from later_tables.read(self.data[1:], first, given, known, self.id_column)

    def _check_columns(self, tables: list[Labelled], given: Layout) -> None:
        """A column that the user has named holds where a table has it, and some table must."""
        others = [title for title in (self.id_column, self.group_column) if title]
        for title in (*given.text, *given.labels, *given.levels, *others):
            if not any(table.has(title) for table, _, _ in tables):
                tables[0].table.column(title)  # refuses it, and lists the columns
        for (table, _, _), title in itertools.product(tables, others):
            if not table.has(title):
                log.info(
                    f"{table.path} has no {title!r}, so its rows are known by their text alone"
                )

    def _entries(self, tables: list[Labelled]) -> Iterator[list[Entry]]:
        names_differ = len({path.name for path in self.files}) == len(tables)
        sides = ["", *self._held] + [""] * len(self.data[1:])
        for labelled, side in zip(tables, sides, strict=True):
            table, _, rows = labelled
            ids, groups = (_cells(labelled, x) for x in (self.id_column, self.group_column))
            if self.group_column:
                rows = [replace(row, group=x) for row, x in zip(rows, groups, strict=True)]
            if len(tables) > 1:
                name = table.path.name if names_differ else str(table.path)
                rows = [_marked(row, name, side) for row in rows]
                pairs = zip(rows, ids, strict=True)
                if not any(x.is_usable or x.fault or (x.paths and key) for x, key in pairs):
                    raise DataError(f"{table.path} has no row with both a text and a label")
            yield [Entry(row, labelled, index, ids[index]) for index, row in enumerate(rows)]


def _cells(labelled: Labelled, title: str | None) -> list[str]:
    if title and labelled.table.has(title):
        return [cell.strip() for cell in labelled.table.strings(title)]
    return [""] * len(labelled.rows)


def _marked(row: Row, file: str, side: str) -> Row:
    """Only the tables to train on, which have no `side`, may set some of their rows aside."""
    if side and row.split not in ("", side):
        row = replace(row, paths=[], fault=f"it is marked {row.split} in the {side} file")
    return replace(row, place=f"{file} {row.place}", split=row.split or side)


def _cleaned(each: list[list[Entry]], columns: Layout, known: Taxonomy | None) -> list[list[Entry]]:
    """All together, as the commonest spelling is that of all tables."""
    if not (columns.drop_labels or columns.merge_spellings):
        return each
    rows = iter(cleaned([x.row for entries in each for x in entries], columns, known))
    return [[replace(entry, row=next(rows)) for entry in entries] for entries in each]
