"""The plain data form: `text`, `labels` and optionally `split`, and the taxonomy beside it."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from hidec.corpora.corpus import SPLITS, UNASSIGNED, Corpus, Texts
from hidec.corpora.table import FORMATS, PATH_JOINER, read_table
from hidec.errors import DataError, listing, say
from hidec.files import read_text
from hidec.taxonomy import SEPARATOR, TOP, Label, Taxonomy

Steps = tuple[str, ...]


@dataclass(frozen=True)
class Row:
    place: str
    """How to name the row to the user."""
    text: str
    labels: Any
    split: str = UNASSIGNED


def read_rows(path: Path) -> list[Row]:
    table = read_table(path)
    texts, labels = table.strings("text"), table.column("labels")
    splits = table.strings("split") if table.has("split") else [UNASSIGNED] * len(texts)
    return [
        Row(f"line {line}", text, cell, split.strip().lower())
        for line, text, cell, split in zip(table.lines, texts, labels, splits, strict=True)
    ]


def read_corpus(path: Path) -> Corpus:
    return corpus_of(read_rows(path))


def corpus_of(rows: Sequence[Row], taxonomy: Taxonomy | None = None) -> Corpus:
    """Without a taxonomy, the labels make one. Rows that lack a text or a label are named."""
    for row in rows:
        if row.split not in (UNASSIGNED, *SPLITS):
            raise DataError(f"{row.place}: the split {row.split!r} is none of {listing(SPLITS)}")
    labelled = list(zip(rows, parse_labels(rows), strict=True))
    if unusable := [row.place for row, paths in labelled if not (paths and row.text.strip())]:
        say(f"left out {len(unusable):,} rows without text or label: {listing(unusable)}")
    labelled = [(row, paths) for row, paths in labelled if paths and row.text.strip()]
    if not labelled:
        raise DataError("the corpus has no row with both a text and a label")
    taxonomy = taxonomy or Taxonomy.from_paths(path for _, paths in labelled for path in paths)
    nodes = [[_node(taxonomy, path, row) for path in paths] for row, paths in labelled]
    rows = [row for row, _ in labelled]
    return Corpus.of(
        taxonomy,
        (row.place for row in rows),
        Texts.of(row.text for row in rows),
        taxonomy.sets_of_nodes(nodes),
        [row.split for row in rows],
    )


def parse_labels(rows: Sequence[Row]) -> list[list[Steps]]:
    """Each row's paths. A bare `>` separates too, unless the other labels show that it belongs to
    a name, as in `Age >65` beside `Age > Child`."""
    written = [_written_paths(row) for row in rows]
    tops = {p.partition(SEPARATOR)[0] for paths in written for p in paths if SEPARATOR in p}

    def steps(path: str, row: Row) -> Steps:
        bare = SEPARATOR not in path and (not tops or path.partition(">")[0] in tops)
        names = tuple(
            name.strip() for name in re.split(">" if bare else "(?<![^ ])>(?![^ ])", path)
        )
        if not all(names):
            raise DataError(f"{row.place}: the path {path!r} has an empty name")
        return names

    return [[steps(path, row) for path in paths] for row, paths in zip(rows, written, strict=True)]


def _written_paths(row: Row) -> list[str]:
    cell = row.labels
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return []
    if isinstance(cell, str):
        paths = _tidy(cell).split(PATH_JOINER)
    else:
        paths = list(cell) if isinstance(cell, Iterable) and not isinstance(cell, dict) else [cell]
    if not all(isinstance(path, str | Integral) for path in paths):
        raise DataError(f"{row.place}: labels must be a path such as 'A > B', or a list of paths")
    return [tidy for path in paths if (tidy := _tidy(str(path)))]


def _tidy(name: str) -> str:
    """Names that look the same are the same."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def _node(taxonomy: Taxonomy, path: Steps, row: Row) -> int:
    if node := taxonomy.find(path):
        return node
    raise DataError(f"{row.place}: the label {SEPARATOR.join(path)!r} is not in the taxonomy")


def read_taxonomy(path: Path) -> Taxonomy:
    """One path a line, or a table of `id`, `parent` and optionally `name`, a row for each edge."""
    if not set(FORMATS) & {suffix.lower() for suffix in path.suffixes}:
        lines = enumerate(read_text(path).splitlines(), 1)
        rows = [Row(f"{path}, line {n}", "", [line]) for n, line in lines if line[:1] != "#"]
        return Taxonomy.from_paths(steps for paths in parse_labels(rows) for steps in paths)
    table = read_table(path, landmark="parent")
    columns = ("id", "parent", "name" if table.has("name") else "id")
    labels: dict[str, Label] = {}
    for line, *cells in zip(table.lines, *map(table.strings, columns), strict=True):
        key, parent, name = map(_tidy, cells)
        if key:
            first = labels.get(key, Label(key, name or key, ()))
            labels[key] = first._replace(parents=(*first.parents, parent or TOP))
        elif parent or name:
            raise DataError(f"{path}, line {line}: the id is empty")
    return Taxonomy(labels.values())
