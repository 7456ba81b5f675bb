"""How to read the tables after the first. They often come from elsewhere, so the options that
describe the first hold only as far as they fit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.core.taxonomy import Taxonomy
from hidec.ingest.clues import is_filled
from hidec.ingest.columns import find_columns, hints_of
from hidec.ingest.corrections import LABELS, decided_column
from hidec.ingest.plain import UNSET, Labelled, announce, rows_in, texts_of
from hidec.io.formats import read_table
from hidec.io.table import Table


def read(
    paths: Sequence[Path],
    first: Labelled,
    given: Layout,
    known: Taxonomy | None,
    id_column: str | None,
) -> Iterator[Labelled]:
    if paths and not known and (labels := {x for row in first.rows for x in row.paths}):
        known = Taxonomy.from_paths(labels)  # a few rows alone may not show their notation
    for path in paths:
        table = _table(path, first, given)
        if id_column and table.has(id_column) and len(table.header) == 2 and not table.has("text"):
            table = table.with_columns({"text": [""] * len(table.rows)})  # the ids will tell
        yield rows_in(table, _columns(table, first, given), known, first.columns)


def read_texts(path: Path, tables: Sequence[Labelled], given: Layout) -> list[str]:
    """Those of a table without labels, less the blank ones. It follows `tables`, if any."""
    first = tables[0] if tables else None
    table = _table(path, first, given) if first else read_table(path, hints_of(given, UNSET))
    own, earlier = (as_far_as_it_has(table, given), first.columns) if first else (given, UNSET)
    columns = find_columns(table, Layout(text=own.text), earlier, labelled=False)
    announce(table, columns)
    if not (texts := [text for text in texts_of(table, columns) if text.strip()]):
        raise DataError(f"{path} has no row with a text")
    return texts


def as_far_as_it_has(table: Table, given: Layout) -> Layout:
    """The separator and the joiner go with the label columns, if those are named."""
    if not all(map(table.has, given.text)):
        given = given.model_copy(update={"text": []})
    if not all(map(table.has, given.labels + given.levels)):
        given = _labelled_by(given, [])
    return given


def _columns(table: Table, first: Labelled, given: Layout) -> Layout:
    given = as_far_as_it_has(table, given)
    if title := decided_column(table):
        return _labelled_by(given, [title])
    if table.has(LABELS) and not first.table.has(LABELS) and is_filled(table, LABELS):
        return _labelled_by(given, [LABELS])
    return given if given.labels else given.model_copy(update={"separator": None})


def _labelled_by(given: Layout, titles: list[str]) -> Layout:
    return given.model_copy(
        update={"labels": titles, "levels": [], "separator": None, "joiner": None}
    )


def _table(path: Path, first: Labelled, given: Layout) -> Table:
    hints = hints_of(given, first.columns)._replace(encoding=None, code_page=given.encoding)
    if given.sheet and first.table.sheet:
        with suppress(DataError):
            return read_table(path, hints)
        hints = hints._replace(sheet=None)
    return read_table(path, hints)
