"""A user's rows: from a table's cells to texts and paths, and from those to a corpus."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from hidec.core.corpus import SPLITS, UNASSIGNED, Corpus
from hidec.core.errors import DataError, counted, listing
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR, Steps, Taxonomy, with_ancestors
from hidec.core.texts import Texts
from hidec.ingest.columns import find_columns, hints_of
from hidec.ingest.corrections import as_decided, check_not_unchecked
from hidec.ingest.doubts import warn_of_joined, warn_of_names
from hidec.ingest.label_cells import label_cells as label_cells
from hidec.ingest.label_cells import python_parser, with_levels_found
from hidec.ingest.names import cut, deepest, folded, node_sizes, respellings
from hidec.ingest.notation import ARROW, tidy
from hidec.ingest.taxonomies.numbered import NAMES_OPTION
from hidec.io.formats import read_table
from hidec.io.table import Table

SPLIT_NAMES = {
    **{name: name for name in (UNASSIGNED, *SPLITS)},
    **dict.fromkeys(("valid", "validation", "dev"), "val"),
    "training": "train",
    "testing": "test",
}
UNSET = Layout()
RELABEL_ADVICE = "If the taxonomy has changed, --relabel maps the old labels to the new"


@dataclass(frozen=True)
class Row:
    place: str
    """How to name the row to the user."""
    text: str
    paths: list[Steps]
    split: str = UNASSIGNED
    fault: str = ""
    """Why its labels or its split cannot be read."""
    group: str = ""
    """The user's name for the rows that belong with it."""
    is_correction: bool = False
    """Whether it overrides an earlier row's labels, so that the model must give its answer."""

    @property
    def is_usable(self) -> bool:
        return bool(self.paths and self.text.strip())


class Labelled(NamedTuple):
    table: Table
    columns: Layout
    rows: list[Row]


def read_labelled(
    path: Path, given: Layout = UNSET, known: Taxonomy | None = None, earlier: Layout = UNSET
) -> Labelled:
    """Says which columns it reads, and what labels it finds in them."""
    table, columns, rows = read_rows(path, given, known, earlier)
    describe(rows := cleaned(rows, columns, known), columns, known)
    return Labelled(table, columns, rows)


def read_rows(
    path: Path, given: Layout, known: Taxonomy | None, earlier: Layout = UNSET
) -> Labelled:
    return rows_in(read_table(path, hints_of(given, earlier)), given, known, earlier)


def rows_in(source: Table, given: Layout, known: Taxonomy | None, earlier: Layout) -> Labelled:
    """`known` and `earlier` help to find how."""
    table, given = as_decided(source, given)
    try:
        columns = find_columns(table, given, earlier, labelled=True)
    except DataError:
        check_not_unchecked(table, None, given)
        raise
    check_not_unchecked(table, columns, given)
    columns = with_levels_found(table, columns, given, earlier, known)
    columns, cells, parse = label_cells(table, columns, known, earlier.separator)
    splits = table.strings("split") if table.has("split") else None
    announce(table, columns)
    rows = _rows(table.places, texts_of(table, columns), cells, splits, parse)
    rows = [
        Row(row.place, row.text, []) if source.repeats_header(values) else row
        for row, values in zip(rows, source.rows, strict=True)
    ]
    return Labelled(source, columns, rows)


def cleaned(rows: list[Row], columns: Layout, known: Taxonomy | None) -> list[Row]:
    """With names dropped and merged as the columns ask."""
    if dropped := {folded(tidy(name)) for name in columns.drop_labels}:
        rows = _changed(rows, lambda path: cut(path, dropped), "dropped a name from")
    if columns.merge_spellings:
        new = respellings(node_sizes(row.paths for row in rows), known)
        rows = _changed(rows, lambda path: new.get(path, path), "merged a spelling in")
    return rows


def describe(rows: list[Row], columns: Layout, known: Taxonomy | None) -> None:
    show_shape(rows, columns, known)
    warn_of_names([row.paths for row in rows if row.is_usable], known, has_options=True)


def _changed(rows: list[Row], change: Callable[[Steps], Steps], done: str) -> list[Row]:
    new = [replace(row, paths=list(filter(None, map(change, row.paths)))) for row in rows]
    if count := sum(x.paths != y.paths for x, y in zip(rows, new, strict=True)):
        log.info(f"{done} the labels of {counted(count, 'row')}")
    return new


def show_shape(rows: list[Row], columns: Layout, known: Taxonomy | None) -> None:
    """So that a wrong reading of the labels is seen at once."""
    paths = dict.fromkeys(path for row in rows if row.is_usable for path in row.paths)
    are_numbers = bool(paths) and all(len(path) == 1 and path[0].isdecimal() for path in paths)
    if are_numbers and not (known and any(map(known.find, paths))):
        log.info(
            f"the labels are numbers without names; training takes the names from {NAMES_OPTION}"
        )
    if known or not paths:
        return
    log.info(shape_of(list(paths)))
    warn_of_joined(list(paths))
    if several := sum(len(deepest(row.paths)) > 1 for row in rows if row.paths[1:]):
        log.info(f"several paths in {counted(several, 'row')}")
    if max(map(len, paths)) > 1:
        return
    if several and columns.labels:
        log.info(
            "each name is read as a top-level label. If a row lists a label with its ancestors,"
            " give the tree with --taxonomy (or table.taxonomy); if it lists one path from the top"
            f" down, use --level-column {columns.labels[0]!r}"
        )
    else:
        log.info("if the labels have levels, see --separator, --level-column and --taxonomy")


def shape_of(paths: Sequence[Steps]) -> str:
    nodes, longest = with_ancestors(paths), max(paths, key=len)
    example = SEPARATOR.join(repr(name[:60]) for name in longest)
    return f"{counted(len(nodes), 'node')} on {counted(len(longest), 'level')}, such as {example}"


def texts_of(table: Table, columns: Layout) -> list[str]:
    parts = zip(*(table.strings(title, joins_tokens=True) for title in columns.text), strict=True)
    return ["\n".join(filter(None, row)) for row in parts]


def announce(table: Table, columns: Layout) -> None:
    def quoted(titles: list[str], between: str) -> str:
        return between.join(map(repr, titles))

    parts = [table.origin, f"text from {quoted(columns.text, ' + ')}"]
    if columns.levels:
        parts.append(f"one level each from {quoted(columns.levels, ', ')}")
    if columns.labels:
        parts.append(f"labels from {quoted(columns.labels, ' and ')}")
        parts.append(f"{columns.separator!r} between levels" * (columns.separator != ARROW))
        parts.append(f"{columns.joiner!r} between paths" * bool(columns.joiner))
    log.info(f"{table.path}: {'; '.join(filter(None, parts))}")


def plain_rows(
    texts: list[str],
    cells: list[Any],
    splits: list[str] | None = None,
    known: Taxonomy | None = None,
) -> list[Row]:
    """From Python's values, whose labels are in the plain form or are lists of levels. `known`
    tells which, where the lists alone are too few."""
    for noun, values in (("label", cells), ("split", splits)):
        if values is not None and len(values) != len(texts):
            raise DataError(
                f"there are {counted(len(texts), 'text')}, {counted(len(values), noun)}"
            )
    places = [f"row {number}" for number in range(len(texts))]
    rows = _rows(places, texts, cells, splits, python_parser(cells, known))
    warn_of_names([row.paths for row in rows], known, has_options=False)
    return rows


def _rows(
    places: list[str],
    texts: list[str],
    cells: list[Any],
    splits: list[str] | None,
    parse: Callable[[Any], list[Steps]],
) -> list[Row]:
    def row(place: str, text: str, cell: Any, split: str) -> Row:
        if (side := SPLIT_NAMES.get(split.strip().lower())) is None:
            return Row(place, text, [], fault=f"the split {split!r} is none of {listing(SPLITS)}")
        try:
            return Row(place, text, parse(cell), side)
        except DataError as error:
            return Row(place, text, [], side, str(error))

    return list(map(row, places, texts, cells, splits or [UNASSIGNED] * len(texts)))


def read_corpus(path: Path, taxonomy: Taxonomy | None = None, columns: Layout = UNSET) -> Corpus:
    return corpus_of(read_labelled(path, columns, taxonomy).rows, taxonomy)


def check_readable(rows: Iterable[Row]) -> None:
    _refuse([(row.place, row.fault) for row in rows if row.fault])


def check_not_all_test(rows: Iterable[Row]) -> None:
    if {row.split for row in rows if row.is_usable} == {"test"}:
        raise DataError(
            "every labelled row is marked test, so none is left to train on;"
            " mark some as train, or remove the split column"
        )


def usable(rows: Sequence[Row]) -> list[Row]:
    """Rows that lack a text or a label are named, and faulty ones refused."""
    check_readable(rows)
    if others := [row.place for row in rows if not row.is_usable]:
        log.warning(
            f"left out {counted(len(others), 'row')} without text or label: {listing(others)}"
        )
    if len(others) == len(rows):
        raise DataError("the corpus has no row with both a text and a label")
    return [row for row in rows if row.is_usable]


def corpus_of(rows: Sequence[Row], taxonomy: Taxonomy | None = None) -> Corpus:
    """Without a taxonomy, the labels make one."""
    rows = usable(rows)
    tree = taxonomy or Taxonomy.from_paths(path for row in rows for path in row.paths)
    strays = ((row.place, path) for row in rows for path in row.paths if not tree.find(path))
    faults = [(at, f"the label {SEPARATOR.join(x)!r} is not in the taxonomy") for at, x in strays]
    _refuse(faults, f". {RELABEL_ADVICE}")
    return Corpus.of(
        tree,
        (row.place for row in rows),
        Texts.of(row.text for row in rows),
        tree.sets_of_paths(row.paths for row in rows),
        [row.split for row in rows],
    )


def _refuse(faults: list[tuple[str, str]], advice: str = "") -> None:
    if faults:
        more = f"; `hidec check` lists all {len(faults):,}" if len(faults) > 1 else ""
        raise DataError(": ".join(faults[0]) + more + advice)
