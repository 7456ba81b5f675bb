"""hidec train."""

from pathlib import Path

from hidec.cli import hold_out as holding_out
from hidec.cli import retraining, undecided
from hidec.core.errors import DataError, SettingsError, counted
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.progress import single_bar
from hidec.core.taxonomy import Taxonomy
from hidec.evaluation.calibration import FEWEST_ROWS, Calibration
from hidec.ingest.corrections import warn_of_conflicts
from hidec.ingest.relabelling.mapping import read_relabelling
from hidec.ingest.sources import Dataset, Tables, read_texts
from hidec.ingest.taxonomies.files import TaxonomyFiles
from hidec.io.outputs import Outputs
from hidec.models.trained import Summary
from hidec.neural.training.distributed import process_group
from hidec.train import identity, succession
from hidec.train.fit import Training


def run(
    tables: Tables,
    given: Layout,
    known: TaxonomyFiles,
    relabel: Path | None,
    unlabelled: Path | None,
    training: Training,
    out: Path,
    hold_out: Path | None,
    force: bool,
) -> None:
    if not tables.data and (tables.val or hold_out or relabel):
        raise SettingsError("--val, --hold-out and --relabel need a table of rows to train on")
    reads = [*tables.files, *known, relabel, unlabelled]
    outputs = Outputs("train", reads, tables=[hold_out])
    succession.claim(outputs, out)
    to_decide = undecided.claim(outputs, out) if relabel else None

    taxonomy = known.read(given.encoding)
    relabelling = read_relabelling(relabel, taxonomy, given.encoding) if relabel else None
    dataset = tables.read(given, taxonomy, relabelling, orders_text=True)
    warn_of_conflicts(dataset.rows, taxonomy)
    if hold_out:
        dataset = holding_out.with_test_rows(dataset, training.seed)
    texts = read_texts(unlabelled, given, *dataset.sources[:1]) if unlabelled else []
    if unlabelled and not texts:
        raise DataError(f"{unlabelled} has no row with a text")
    rows, taxonomy = dataset.rows, taxonomy or _with_choices(dataset)
    if tables.data and not rows:
        raise DataError("the corpus has no row with both a text and a label")

    def check(new: Summary) -> None:
        if not force:  # the rows that a mapping sets aside are not missing from the tables
            succession.check(
                out, new._replace(rows=(new.rows or 0) + len(dataset.set_aside)), relabelling
            )

    held = holding_out.table_of(dataset, hold_out) if hold_out else None
    workspace = Path(f"{out.resolve()}.unfinished")
    files = {"--val": tables.val, "--hold-out": hold_out, "--relabel": relabel}
    files |= {"--taxonomy": known.taxonomy, "--label-names": known.label_names}
    files |= {"--unlabelled": unlabelled}
    columns = {"--id-column": tables.id_column, "--group-column": tables.group_column}
    provenance = retraining.recorded(out, tables.data, files, columns, training.changes)
    with outputs:
        with process_group() as is_first, single_bar("training") as report:
            if not is_first:  # under torchrun, the other processes train but write nothing
                training.fit(rows, taxonomy, unlabelled=texts, check=check)
                return
            # The tables come first, so that one that cannot be written costs no training.
            if hold_out and held:
                outputs.table(hold_out, [held])
            if to_decide:
                undecided.write(outputs, dataset.undecided, to_decide)
            try:
                model = training.fit(
                    rows,
                    taxonomy,
                    report,
                    workspace,
                    texts,
                    check,
                    dataset.layout,
                    provenance,
                )
            except KeyboardInterrupt:
                log.info(
                    f"{out} is unchanged; run the same command to go on from the last checkpoint"
                )
                raise
        check(model.summary)  # only now is its accuracy known
        succession.write(outputs, model, out)
    identity.clear(workspace)

    kind = "several paths" if model.multi_label else "one path"
    log.info(f"wrote {out}: {counted(len(model.taxonomy.labels), 'label')}, {kind} a text")
    if not rows:
        log.warning(
            "warning: without labelled rows there is no calibration, so answers have no"
            " confidence, and --precision is refused"
        )
    elif model.calibration:
        _show_calibration(model.calibration)
    if held:
        log.info(f"wrote {hold_out}: {counted(len(held.rows), 'row')} that it was not trained on")
    if to_decide and dataset.undecided:
        undecided.announce(len(dataset.undecided), to_decide, out)
    if hint := model.model.advice():
        log.info(hint)


def _with_choices(dataset: Dataset) -> Taxonomy | None:
    """The parts of a split node have no rows yet, but a review can offer only the model's nodes."""
    choices = [path for row in dataset.undecided for path in row.choices or []]
    rows = (row for row in dataset.rows if row.is_usable and row.split != "test")
    return (
        Taxonomy.from_paths(choices + [x for row in rows for x in row.paths]) if choices else None
    )


def _show_calibration(found: Calibration) -> None:
    for own, kind in ((found, "without"), (found.with_duplicate, "with")):
        if own and own.rows:
            rows = f"{counted(own.rows, 'validation row')} {kind} a near-duplicate in training"
            # A percentage of a handful would look like a measurement.
            few = own.rows < FEWEST_ROWS
            right = round(own.exact_match * own.rows) if few else f"{own.exact_match:.1%}"
            log.info(f"exact match: {right} of {rows}")
    if FEWEST_ROWS <= found.rows < found.least_rows:
        log.info(f"answers have no confidence until there are {found.least_rows} such rows")
    if found.rows < FEWEST_ROWS:
        log.warning(
            f"warning: {counted(found.rows, 'independent row')} could be held out, too few to tell"
            " how good the model is or to calibrate its confidence. A group of near-duplicates"
            " counts once, and a text that repeats its label's name not at all"
        )
