"""A user's rows: from a table and its layout to texts and paths, and from those to a corpus."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from hidec.core.corpus import SPLITS, UNASSIGNED, Corpus
from hidec.core.errors import DataError, counted, listing
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.near_duplicates import NearDuplicateIndex
from hidec.core.split import text_key
from hidec.core.taxonomy import SEPARATOR, Ints, Steps, Taxonomy
from hidec.core.texts import Texts
from hidec.ingest.decisions import label_cells
from hidec.ingest.names import TOTAL, cut, folded
from hidec.ingest.notation import ARROW, Notation, from_levels, tidy
from hidec.io.cells import PATH_JOINER
from hidec.io.columns import cells_of, texts_of
from hidec.io.table import Table, header_key

SPLIT_NAMES = {
    **{name: name for name in (UNASSIGNED, *SPLITS)},
    **dict.fromkeys(("valid", "validation", "dev"), "val"),
    "training": "train",
    "testing": "test",
}
RELABEL_ADVICE = "If the taxonomy has changed, --relabel maps the old labels to the new"
_DECLINED = ("reject", "ignore")
"""In a column `answer`, an annotator says with these that the row's label does not hold."""


class Source(NamedTuple):
    table: Table
    layout: Layout


@dataclass(frozen=True, eq=False, slots=True)
class Row:
    place: str
    """How to name the row to the user."""
    text: str
    paths: list[Steps]
    split: str = UNASSIGNED
    fault: str = ""
    """Why its labels or its split cannot be read."""
    group: str = ""
    """The user's name for the rows that no split may part from it."""
    is_correction: bool = False
    """Whether it overrides an earlier row's labels, so that the model must give its answer."""
    id: str = ""
    former: Sequence[Steps] = ()
    """Its paths in the old taxonomy, if a relabelling has changed them."""
    choices: Sequence[Steps] | None = None
    """The likely new paths, if a person must choose among them."""
    source: Source | None = field(default=None, repr=False)
    index: int = 0
    """Among the rows of its source, from which it can be written out again."""

    @property
    def is_usable(self) -> bool:
        return bool(self.paths and self.text.strip())

    @property
    def is_labelled(self) -> bool:
        """In its table, whatever has become of these labels."""
        return bool(self.paths or self.former)

    @property
    def is_set_aside(self) -> bool:
        """Its node was dropped or split."""
        return bool(self.former) and not self.paths

    @property
    def keys(self) -> list[bytes | str]:
        """What another table may know it by."""
        return [key for key in (self.text.strip() and text_key(self.text), self.id) if key]


def parse(table: Table, layout: Layout, known: Taxonomy | None = None) -> list[Row]:
    """Each row is read by the layout alone, so no row changes what another means."""
    source, (labels, paths_of) = Source(table, layout), _label_parser(table, layout, known)
    splits = table.strings("split") if table.has("split") else [UNASSIGNED] * len(labels)
    texts = texts_of(table, layout)
    is_reviewed = table.has("answer") and "answer" not in map(header_key, layout.label_columns)
    answers = table.columns("answer")[0] if is_reviewed else [""] * len(labels)

    def row(index: int, place: str) -> Row:
        paths, side, fault = list[Steps](), UNASSIGNED, ""
        try:
            if not table.repeats_header(table.rows[index]) and answers[index] not in _DECLINED:
                side = _side(splits[index])
                paths = paths_of(labels[index])
        except DataError as error:
            fault = str(error)
        paths = [] if _is_total(texts[index], paths) else paths
        return Row(place, texts[index], paths, side, fault, source=source, index=index)

    return [row(index, place) for index, place in enumerate(table.places)]


def _label_parser(
    table: Table, layout: Layout, known: Taxonomy | None = None
) -> tuple[list[tuple[Any, ...]], Callable[[tuple[Any, ...]], list[Steps]]]:
    """Each row's label cells, and the function that turns those into its paths."""
    notation = Notation(layout.separator or ARROW, layout.joiner or PATH_JOINER, known)
    names = layout.label_columns
    dropped = {folded(tidy(name)) for name in layout.drop_labels}

    def read(cells: tuple[Any, ...]) -> list[Steps]:
        if layout.levels:
            paths = from_levels(cells)
        else:
            paths = [path for cell in cells for path in notation.paths(cell)]
        return [own for path in paths if (own := cut(path, dropped))] if dropped else paths

    remembered = cache(read)  # most rows repeat another's labels

    def paths_of(cells: tuple[Any, ...]) -> list[Steps]:
        return remembered(cells) if all(isinstance(x, str) for x in cells) else read(cells)

    if layout.levels:
        columns = [table.column(x) if table.has(x) else cells_of(table, x)[0] for x in names]
    else:
        columns = [cells for name in names for cells in label_cells(table, name)]
    return list(zip(*columns, strict=True)), paths_of


def _side(split: str) -> str:
    if (side := SPLIT_NAMES.get(split.strip().lower())) is None:
        raise DataError(f"the split {split!r} is none of {listing(SPLITS)}")
    return side


def _is_total(text: str, paths: list[Steps]) -> bool:
    """A spreadsheet's last row may have that word and a count, where others have text and label."""
    if len(text) > 30 or len(paths) != 1:
        return False
    words = [x for x in (*text.split("\n"), *paths[0]) if not re.fullmatch(r"[\d.,\s]*", x)]
    return bool(words) and all(TOTAL.fullmatch(word.strip()) for word in words)


def groups_of(rows: Sequence[Row]) -> Ints:
    """A number for each row, shared by its near-duplicates and by the rest of its group."""
    return NearDuplicateIndex.of(row.text for row in rows).groups([row.group for row in rows])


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
