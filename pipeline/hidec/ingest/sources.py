"""The tables of one command, or the lists of one program, read into one list of rows."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from hidec.core.corpus import Corpus
from hidec.core.errors import DataError, counted
from hidec.core.layout import UNSET, Layout
from hidec.core.logs import log
from hidec.core.taxonomy import Taxonomy
from hidec.ingest.corrections import Correction, corrected
from hidec.ingest.decisions import LABELS, decided_column
from hidec.ingest.guess.layout import hints_for, suggest_for_python, suggest_layout, suggest_text
from hidec.ingest.guess.survey import column_of
from hidec.ingest.names import node_sizes, respellings
from hidec.ingest.relabelling.mapping import Relabelling
from hidec.ingest.relabelling.migration import is_current, migrated, warn_of_unused
from hidec.ingest.report import announce, describe_labels, warn_of_names
from hidec.ingest.rows import Row, Source, corpus_of, parse
from hidec.io.columns import has, shortest_first, strings_of, texts_of
from hidec.io.formats import read_table
from hidec.io.table import Table


class Dataset(NamedTuple):
    sources: list[Source]
    """The first table to train on comes first."""
    rows: list[Row]
    set_aside: list[Row]
    """Those whose node a relabelling has dropped or split."""
    corrections: list[Correction]

    @property
    def layout(self) -> Layout:
        return self.sources[0].layout if self.sources else UNSET

    @property
    def undecided(self) -> list[Row]:
        """The rows that need new labels from a person."""
        return [row for row in self.set_aside if row.choices is not None and row.text.strip()]


@dataclass(frozen=True)
class Tables:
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
        given: Layout = UNSET,
        known: Taxonomy | None = None,
        relabelling: Relabelling | None = None,
        earlier: Layout = UNSET,
        orders_text: bool = False,
    ) -> Dataset:
        """`given` holds the user's flags, and `earlier` is the model's layout, if there is one.
        With `orders_text`, the shortest text column comes first, so the layout must be saved."""
        if not self.data:
            return Dataset([], [], [], [])
        readable = relabelling.both if relabelling else known
        sources, each = zip(*self._parsed(given, readable, earlier, orders_text), strict=True)
        self._check_columns([source.table for source in sources], given)
        if sources[0].layout.merge_spellings:
            each = _with_merged_spellings(each, readable)
        if relabelling:
            warn_of_unused([row for rows in each for row in rows], relabelling)
        first = {path for row in each[0] for path in row.paths}
        rows, corrections = list[Row](), list[Correction]()
        for number, (own, (table, _)) in enumerate(zip(each, sources, strict=True)):
            is_later = number > len(self._held)
            if relabelling and not (is_later and is_current(table, own, rows, first, relabelling)):
                own = migrated(table, own, relabelling)
            rows, changes = corrected(table, rows, own, known) if is_later else (rows + own, [])
            corrections += changes
        if self._held:
            rows = [row if row.split else replace(row, split="train") for row in rows]
        kept = [row for row in rows if not row.is_set_aside]
        describe_labels(kept, sources[0].layout, known)
        return Dataset(list(sources), kept, [x for x in rows if x.is_set_aside], corrections)

    def _parsed(
        self, given: Layout, known: Taxonomy | None, earlier: Layout, orders_text: bool
    ) -> Iterator[tuple[Source, list[Row]]]:
        table = read_table(self.data[0], hints_for(given, earlier))
        own = _as_far_as_it_fits(table, given) if self.data[1:] else given
        layout = suggest_layout(table, own, earlier, known)
        if orders_text and layout.text[1:]:
            fields = {name: strings_of(table, name) for name in layout.text}
            layout = layout.changed(text=shortest_first(fields))
        first = Source(table, layout)
        yield first, (rows := self._rows(first, known))
        if not known and self.files[1:] and (paths := {x for row in rows for x in row.paths}):
            known = Taxonomy.from_paths(paths)  # a few rows alone may not show their notation
        for side, path in [*self._held.items(), *(("", path) for path in self.data[1:])]:
            table = _read_later(path, first, given)
            if self.id_column and table.has(self.id_column) and len(table.header) == 2:
                table = table if table.has("text") else _with_blank_text(table)
            flags = own if side else _for_a_later_table(table, first.table, given)
            source = Source(table, suggest_layout(table, flags, _like(first, table), known))
            yield source, self._rows(source, known, side)

    def _rows(self, source: Source, known: Taxonomy | None, side: str = "") -> list[Row]:
        announce(*source)
        table, rows = source.table, parse(*source, known)
        for field, name in (("id", self.id_column), ("group", self.group_column)):
            if name and has(table, name):
                # A column of numbers with a gap is written as 4.0 where the other tables have 4.
                cells = (re.sub(r"^(\d+)\.0$", r"\1", x.strip()) for x in strings_of(table, name))
                pairs: Iterator[tuple[Row, Any]] = zip(rows, cells, strict=True)
                rows = [replace(row, **{field: cell}) for row, cell in pairs]
        if len(self.files) == 1:
            return rows
        names_differ = len({path.name for path in self.files}) == len(self.files)
        rows = [_marked(x, table.path.name if names_differ else table.path, side) for x in rows]
        if not any(row.is_usable or row.fault or (row.paths and row.id) for row in rows):
            raise DataError(f"{table.path} has no row with both a text and a label")
        return rows

    def _check_columns(self, tables: list[Table], given: Layout) -> None:
        """A column that the user has named holds where a table has it, and some table must."""
        keys = [name for name in (self.id_column, self.group_column) if name]
        for name in (*given.text, *given.label_columns, *keys):
            if not any(has(table, name) for table in tables):
                tables[0].column(name)  # refuses it, and lists the columns
        for table, name in itertools.product(tables, keys):
            if not has(table, name):
                log.info(f"{table.path} has no {name!r}, so its rows are known by their text alone")


def _read_later(path: Path, first: Source, given: Layout) -> Table:
    """It may come from elsewhere, so the encoding and the sheet hold only where they fit."""
    hints = hints_for(given, first.layout)._replace(encoding=None, code_page=given.encoding)
    if given.sheet and first.table.sheet:
        with suppress(DataError):
            return read_table(path, hints)
        hints = hints._replace(sheet=None)
    return read_table(path, hints)


def _like(first: Source, later: Table) -> Layout:
    """A later table must have all of the first's text columns, or else have its own."""
    shares_some = any(has(later, name) for name in first.layout.text)
    return first.layout if shares_some else first.layout.changed(text=[])


def _with_blank_text(table: Table) -> Table:
    """For corrections that name their rows by id alone."""
    return table.with_columns({"text": [""] * len(table.rows)})


def _as_far_as_it_fits(table: Table, given: Layout) -> Layout:
    """The separator and the joiner go with the label columns, if those are named."""
    if not all(has(table, name) for name in given.text):
        given = given.changed(text=[])
    if not all(has(table, name) for name in given.label_columns):
        given = _labelled_by(given, [])
    return given


def _for_a_later_table(table: Table, first: Table, given: Layout) -> Layout:
    """A person's decisions, or a new column `labels`, win over the label columns that are named."""
    given = _as_far_as_it_fits(table, given)
    if name := decided_column(table):
        return _labelled_by(given, [name])
    if table.has(LABELS) and not first.has(LABELS) and column_of(table, LABELS).is_filled:
        return _labelled_by(given, [LABELS])
    return given if given.labels else given.changed(separator=None)


def _labelled_by(given: Layout, names: list[str]) -> Layout:
    return given.changed(labels=names, levels=[], separator=None, joiner=None)


def _marked(row: Row, file: object, side: str) -> Row:
    """Only the tables to train on, which have no `side`, may mark their rows for another."""
    if side and row.split not in ("", side):
        row = replace(row, paths=[], fault=f"it is marked {row.split} in the {side} file")
    return replace(row, place=f"{file} {row.place}", split=row.split or side)


def _with_merged_spellings(
    each: Sequence[list[Row]], known: Taxonomy | None
) -> tuple[list[Row], ...]:
    """The commonest spelling is that of all tables together."""
    rows = [row for own in each for row in own]
    new = respellings(node_sizes(row.paths for row in rows), known)
    if count := sum(any(path in new for path in row.paths) for row in rows):
        log.info(f"merged a spelling in the labels of {counted(count, 'row')}")
    return tuple([replace(x, paths=[new.get(y, y) for y in x.paths]) for x in own] for own in each)


def read_corpus(path: Path, taxonomy: Taxonomy | None = None, given: Layout = UNSET) -> Corpus:
    return corpus_of(Tables([path]).read(given, taxonomy).rows, taxonomy)


def read_texts(path: Path, given: Layout, first: Source | None = None) -> list[str]:
    """Those of a table whose labels do not matter, less the blank ones. It may follow another."""
    table = _read_later(path, first, given) if first else read_table(path, hints_for(given))
    named = Layout(text=(_as_far_as_it_fits(table, given) if first else given).text)
    announce(table, layout := suggest_text(table, named, _like(first, table) if first else UNSET))
    return [text for text in texts_of(table, layout) if text.strip()]


def rows_of_lists(
    texts: list[str],
    labels: list[Any],
    splits: list[str] | None = None,
    known: Taxonomy | None = None,
) -> list[Row]:
    """From a program's values."""
    columns = {"text": texts, "labels": labels} | ({} if splits is None else {"split": splits})
    for name, values in columns.items():
        if len(values) != len(texts):
            found = counted(len(values), name.removesuffix("s"))
            raise DataError(f"there are {counted(len(texts), 'text')}, {found}")
    cells = list(map(list, zip(*columns.values(), strict=True)))
    table = Table(Path("the data"), list(columns), cells, list(range(len(texts))), unit="row")
    rows = parse(table, suggest_for_python(labels, known), known)
    warn_of_names([row.paths for row in rows], known, has_options=False)
    return rows
