"""`hidec train --hold-out`: the rows that are kept out of training, and their table."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hidec.core.errors import DataError
from hidec.core.groups import splittable
from hidec.core.split import draw
from hidec.ingest.decisions import LABELS
from hidec.ingest.export import verbatim, without_labels
from hidec.ingest.notation import written
from hidec.ingest.rows import groups_of
from hidec.ingest.sources import Dataset
from hidec.io.table import Table
from hidec.train.fit import HELD_OUT_SHARE


def with_test_rows(dataset: Dataset, seed: int) -> Dataset:
    """Near-duplicates stay on one side. Those of a correction train, as it must be learnt."""
    rows = [row for row in dataset.rows if row.is_usable and row.split != "val"]
    if dataset.sources[0].table.has("split") or any(row.split == "test" for row in rows):
        raise DataError("--hold-out is for a table without a split column; mark test rows there")
    if not rows:
        return dataset
    groups = splittable(groups_of(rows), (row.text for row in rows))
    free = np.flatnonzero(~np.isin(groups, groups[[row.is_correction for row in rows]]))
    if not len(free):
        raise DataError("--hold-out finds no row to keep out, as all are corrections")
    size, rng = round(HELD_OUT_SHARE * len(rows)), np.random.default_rng(abs(seed))
    held = {rows[number] for number in free[draw(groups[free], size, rng)]}
    return dataset._replace(
        rows=[replace(x, split="test") if x in held else x for x in dataset.rows]
    )


def table_of(dataset: Dataset, path: Path) -> Table:
    """Rows that are relabelled, or come from several tables, get `labels` in the model's terms."""
    held, first = [row for row in dataset.rows if row.split == "test"], dataset.sources[0]
    if all(row.source and row.source.table is first.table and not row.former for row in held):
        return verbatim(held, first.table)
    return without_labels(held, path).with_columns({LABELS: [written(row.paths) for row in held]})
