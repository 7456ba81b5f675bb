"""`hidec train --hold-out`: the rows that are kept out of training, and their table."""

from pathlib import Path

import numpy as np

from hidec.core.errors import DataError
from hidec.core.groups import splittable
from hidec.core.split import draw
from hidec.ingest.corrections import LABELS
from hidec.ingest.entries import verbatim, without_labels, written
from hidec.ingest.groups import groups_of
from hidec.ingest.sources import Gathered
from hidec.io.table import Table
from hidec.train.fit import HELD_OUT_SHARE


def with_test_rows(gathered: Gathered, seed: int) -> Gathered:
    """Near copies stay on one side. That of a correction is training, as it must be learnt."""
    usable = [x for x in gathered.entries if x.row.is_usable and x.row.split != "val"]
    if gathered.tables[0].table.has("split") or any(x.row.split == "test" for x in usable):
        raise DataError("--hold-out is for a table without a split column; mark test rows there")
    if not (rows := [entry.row for entry in usable]):
        return gathered
    groups = splittable(groups_of(rows), (row.text for row in rows))
    free = np.flatnonzero(~np.isin(groups, groups[[row.is_correction for row in rows]]))
    if not len(free):
        raise DataError("--hold-out finds no row to keep out, as all are corrections")
    size, rng = round(HELD_OUT_SHARE * len(rows)), np.random.default_rng(abs(seed))
    held = {usable[number] for number in free[draw(groups[free], size, rng)]}
    entries = [x.changed(split="test") if x in held else x for x in gathered.entries]
    return gathered._replace(entries=entries)


def table_of(gathered: Gathered, path: Path) -> Table:
    """Rows that are relabelled, or come from several tables, get `labels` in the model's terms."""
    held, first = [x for x in gathered.kept if x.row.split == "test"], gathered.tables[0]
    if all(x.source is first and not x.former for x in held):
        return verbatim(held, first)
    labels = [written(entry.row.paths) for entry in held]
    return without_labels(held, path).with_columns({LABELS: labels})
