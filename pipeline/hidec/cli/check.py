"""hidec check."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from hidec.cli.terminal import show
from hidec.core.errors import DataError, counted, listing
from hidec.core.layout import Layout
from hidec.core.logs import log, noting_warnings
from hidec.ingest.audit import FATAL, LEFT_OUT, UNKNOWN, Finding, audit
from hidec.ingest.notation import written
from hidec.ingest.relabelling.mapping import read_relabelling
from hidec.ingest.rows import RELABEL_ADVICE
from hidec.ingest.sources import Dataset, Tables
from hidec.ingest.taxonomies.files import TaxonomyFiles
from hidec.io.outputs import Outputs
from hidec.io.table import Table

SHOWN = 10
UNDECIDED = "rows that need a new label, which training lists for review"


def run(
    tables: Tables, given: Layout, known: TaxonomyFiles, relabel: Path | None, out: Path | None
) -> None:
    outputs = Outputs("check", reads=[*tables.files, *known, relabel], tables=[out])
    with noting_warnings() as warnings:
        tree = known.read(given.encoding)
        relabelling = read_relabelling(relabel, tree, given.encoding) if relabel else None
        dataset = tables.read(given, tree, relabelling)
    rows, kinds = dataset.rows, defaultdict(list)
    for finding in [*audit(rows, tree), *_changes(dataset)]:
        kinds[finding.kind].append(finding)
    usable = [row for row in rows if row.is_usable]
    show(f"{counted(len(rows), 'row')}, {len(usable):,} with a text and a label")
    for kind, findings in kinds.items():
        show()
        count = (
            sum(len(x.places) for x in findings) if kind in (LEFT_OUT, UNDECIDED) else len(findings)
        )
        show(f"{kind}: {count:,}" + " (these stop training)" * (kind in FATAL))
        for _, subject, places in findings[:SHOWN]:
            show(f"  {subject}: {listing(places, 6)}" if places else f"  {subject}")
        if len(findings) > SHOWN:
            show(f"  and {len(findings) - SHOWN:,} more" + "; --out FILE lists all" * (not out))
    if not kinds:
        show("nothing to report" + f" but {counted(len(warnings), 'warning')}" * bool(warnings))
    if out:
        listed = [x for findings in kinds.values() for x in findings]
        cells = [[x.kind, x.subject, place] for x in listed for place in x.places or [""]]
        table = Table(out, ["finding", "about", "where"]).holding([*enumerate(cells)])
        with outputs:
            outputs.table(out, [table])
        log.info(f"wrote {out}")
    data = " + ".join(map(str, tables.files))
    if fatal := [kind for kind in FATAL if kind in kinds]:
        advice = f". {RELABEL_ADVICE}" * (UNKNOWN in fatal)
        raise DataError(f"{data} has {' and '.join(fatal)}{advice}")
    if not usable:
        raise DataError(f"{data} has no row with both a text and a label")


def _changes(dataset: Dataset) -> Iterator[Finding]:
    for correction in dataset.corrections:
        places = [row.place for row in correction]
        yield Finding("rows whose labels a later table changes", str(correction), places)
    undecided = defaultdict(list)
    for row in dataset.undecided:
        undecided[written(row.former)].append(row.place)
    yield from (Finding(UNDECIDED, *item) for item in undecided.items())
