"""hidec check."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from hidec.cli.terminal import show
from hidec.core.errors import DataError, counted, listing
from hidec.core.logs import log, noting_warnings
from hidec.ingest.audit import FATAL, LEFT_OUT, audit
from hidec.ingest.columns import Columns
from hidec.ingest.groups import group_findings
from hidec.ingest.splits import read_splits
from hidec.ingest.taxonomy_files import TaxonomyFiles
from hidec.io.files import check_not_an_input
from hidec.io.formats import format_of, write_table
from hidec.io.table import Table

SHOWN = 10


def run(
    files: Mapping[str, Path | None],
    columns: Columns,
    known: TaxonomyFiles,
    out: Path | None,
    group_column: str | None,
) -> None:
    """`files` are the tables, by their split."""
    if out:
        format_of(out)
        check_not_an_input(out, *files.values(), *known)
    with noting_warnings() as warnings:
        tree = known.read(columns.encoding)
        rows = read_splits(files, columns, tree, group_column).rows
    kinds = defaultdict(list)
    for finding in [*audit(rows, tree), *group_findings(rows)]:
        kinds[finding.kind].append(finding)
    usable = [row for row in rows if row.is_usable]
    show(f"{counted(len(rows), 'row')}, {len(usable):,} with a text and a label")
    for kind, findings in kinds.items():
        show()
        count = sum(len(x.places) for x in findings) if kind == LEFT_OUT else len(findings)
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
        write_table([Table(out, ["finding", "about", "where"]).holding([*enumerate(cells)])], out)
        log.info(f"wrote {out}")
    data = " + ".join(str(path) for path in files.values() if path)
    if fatal := [kind for kind in FATAL if kind in kinds]:
        raise DataError(f"{data} has {' and '.join(fatal)}")
    if not usable:
        raise DataError(f"{data} has no row with both a text and a label")
