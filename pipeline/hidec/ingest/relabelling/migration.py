"""Rows follow a change of taxonomy. Those that cannot are set aside for a person to decide."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from hidec.core.errors import counted
from hidec.core.logs import log
from hidec.core.taxonomy import Steps
from hidec.ingest.names import deepest, folded, listed, node_sizes
from hidec.ingest.relabelling.mapping import Relabelling
from hidec.ingest.rows import Row
from hidec.io.table import Table


def migrated(table: Table, rows: Sequence[Row], relabelling: Relabelling) -> list[Row]:
    """It says what it did to the rows."""
    new_paths = cache(relabelling.paths)

    def migrate(row: Row) -> Row:
        if all(new_paths(path) == [path] for path in row.paths):
            return row
        # An ancestor that is listed beside a node must not stay behind when that node moves.
        lowest = deepest(map(relabelling.resolved, row.paths))
        former = [path for path in row.paths if relabelling.resolved(path) in lowest]
        each = list(map(new_paths, former))
        paths = list(dict.fromkeys(path for own in each for path in own))
        # The row's other paths are not learnt alone, as that would teach that it has no more.
        if any(len(own) > 1 or (relabelling.old and not own) for own in each):
            return replace(row, paths=[], former=former, choices=paths)
        return replace(row, paths=paths, former=former)

    result = list(map(migrate, rows))
    if rows:
        _report(table, result, relabelling)
    return result


def _report(table: Table, rows: list[Row], relabelling: Relabelling) -> None:
    undecided = sum(x.choices is not None for x in rows)
    aside = sum(x.is_set_aside for x in rows)
    moved = sum(bool(x.former) for x in rows) - aside
    cause = "whose id is gone" if relabelling.old else "of a split node"
    parts = [f"new labels for {moved:,} of {counted(len(rows), 'row')}"]
    parts += [f"{aside - undecided:,} left out as `new` is empty"] * (aside > undecided)
    parts += [f"{undecided:,} {cause} left out until decided"] * bool(undecided)
    log.info(f"{table.path}, by {relabelling.file}: {'; '.join(parts)}")


def is_current(
    table: Table,
    later: Sequence[Row],
    earlier: Sequence[Row],
    first: set[Steps],
    relabelling: Relabelling,
) -> bool:
    """Whether a later table is in the new taxonomy's terms, where that matters: after a swap, or
    a split that keeps the old name, a path is valid in both. `first` are the first table's."""
    paths = {path for row in later for path in row.paths}
    changed = {path for path in paths if relabelling.paths(path) != [path]}
    if not changed or not all(map(relabelling.is_valid_now, changed)):
        return False
    undecided = {key for row in earlier if row.choices is not None for key in row.keys}
    decides = all(undecided.intersection(x.keys) for x in later if x.is_labelled)
    is_new = decides or any(map(relabelling.is_new, paths - changed - first))
    doubt = f"{table.path} has labels that both taxonomies have, {listed(changed)}"
    if is_new:
        log.info(f"{doubt}; the table is in the new one's terms, so they stay")
    else:
        log.warning(f"warning: {doubt}; they are read as the old one's, and so are changed")
    return is_new


def warn_of_unused(rows: Sequence[Row], relabelling: Relabelling) -> None:
    """Such an `old` is often misspelt."""
    used = node_sizes(row.paths for row in rows)
    if relabelling.old or not (unused := [old for old in relabelling.rules if old not in used]):
        return
    spellings = {tuple(map(folded, old)) for old in unused}
    alike = [path for path in used if tuple(map(folded, path)) in spellings]
    log.warning(
        f"warning: {counted(len(unused), 'old label')} of {relabelling.file} matched no row:"
        f" {listed(unused)}" + f". The rows have another spelling: {listed(alike)}" * bool(alike)
    )
