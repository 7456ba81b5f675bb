"""hidec train."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from hidec.core.errors import DataError, SettingsError, counted
from hidec.core.groups import splittable
from hidec.core.logs import log
from hidec.core.progress import silent, single_bar
from hidec.core.split import draw
from hidec.evaluation.calibration import FEWEST_ROWS, Calibration
from hidec.ingest.columns import Columns
from hidec.ingest.groups import groups_of
from hidec.ingest.plain import UNSET, Labelled, Row, read_texts
from hidec.ingest.splits import read_splits
from hidec.ingest.taxonomy_files import TaxonomyFiles
from hidec.io.atomic import check_writable
from hidec.io.files import check_not_an_input
from hidec.io.formats import format_of, write_table
from hidec.io.table import Table
from hidec.models import cluster, folder
from hidec.models.ownership import model_files
from hidec.runs import identity
from hidec.runs.fit import HELD_OUT_SHARE, Training


def run(
    data: Path | None,
    val: Path | None,
    columns: Columns,
    known: TaxonomyFiles,
    training: Training,
    out: Path,
    hold_out: Path | None,
    group_column: str | None,
    unlabelled: Path | None,
) -> None:
    if not data and (val or hold_out):
        raise SettingsError("--val and --hold-out need a table of rows to train on")
    # What cannot be written is refused now, and not after the training.
    check_writable(out, as_folder=True)
    model_files(out)
    if hold_out:
        format_of(hold_out)
        check_writable(hold_out)
        check_not_an_input(hold_out, data, val, *known)
    taxonomy = known.read(columns.encoding)
    labelled = Labelled(Table(out, []), UNSET, [])
    if data:
        labelled = read_splits({"train": data, "val": val}, columns, taxonomy, group_column)
    rows = _with_test_rows(labelled, training.seed) if hold_out else labelled.rows
    texts = read_texts(unlabelled, columns, labelled.columns) if unlabelled else []
    workspace = Path(f"{out.resolve()}.unfinished")
    with cluster.joined(), single_bar("training") as report:
        leads = cluster.rank() == 0
        try:
            model = training.fit(
                rows,
                taxonomy,
                report if leads else silent,
                workspace,
                **({"unlabelled": texts} if texts else {}),
            )
        except KeyboardInterrupt:
            log.info(f"{out} is unchanged; run the same command to go on from the last checkpoint")
            raise
    if not leads:
        return
    model.columns = labelled.columns.model_dump(exclude_defaults=True)
    folder.save(model, out)
    identity.clear(workspace)
    kind = "several paths" if model.multi_label else "one path"
    log.info(f"wrote {out}: {counted(len(model.taxonomy.labels), 'label')}, {kind} a text")
    if not rows:
        log.warning(
            "warning: without labelled rows there is no calibration, so confidence is a rough"
            " guide, and --precision is refused"
        )
    elif model.calibration:
        _show_calibration(model.calibration)
    if hold_out:
        table = labelled.table
        records = zip(table.numbers, table.rows, rows, strict=False)  # --val's come last
        held = table.holding([(n, cells) for n, cells, row in records if row.split == "test"])
        write_table([held], hold_out)
        log.info(f"wrote {hold_out}: {counted(len(held.rows), 'row')} that it was not trained on")
    if hint := model.advice():
        log.info(hint)


def _show_calibration(found: Calibration) -> None:
    for own, kind in ((found, "without"), (found.with_copy, "with")):
        if own and own.rows:
            rows = f"{counted(own.rows, 'validation row')} {kind} a near copy in training"
            log.info(f"whole answers right: {own.exact_match:.1%} of {rows}")
    if found.rows < FEWEST_ROWS:
        log.warning(
            f"warning: {counted(found.rows, 'independent row')} could be held out, too few to tell"
            " how good the model is or to calibrate its confidence. A group of near copies counts"
            " once, and a text that repeats its label's name not at all"
        )


def _with_test_rows(labelled: Labelled, seed: int) -> list[Row]:
    """Near copies stay on one side."""
    if labelled.table.has("split"):
        raise DataError("--hold-out is for a table without a split column; mark test rows there")
    rows = list(labelled.rows)
    if usable := [
        number for number, row in enumerate(rows) if row.is_usable and row.split != "val"
    ]:
        own, rng = [rows[n] for n in usable], np.random.default_rng(abs(seed))
        groups = splittable(groups_of(own), (row.text for row in own))
        for number in np.array(usable)[draw(groups, round(HELD_OUT_SHARE * len(usable)), rng)]:
            rows[number] = replace(rows[number], split="test")
    return rows


def assignment(change: str) -> tuple[str, Any]:
    key, equals, value = change.partition("=")
    try:
        if equals:
            return key.strip(), yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise SettingsError(f"--set takes KEY=VALUE, such as train.epochs=10, not {change!r}")
