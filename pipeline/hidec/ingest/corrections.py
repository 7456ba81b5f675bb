"""A later table corrects an earlier one: its row replaces all with the same id or text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hidec.core.corpus import SPLITS
from hidec.core.errors import DataError, counted, listing
from hidec.core.logs import log
from hidec.core.taxonomy import Steps, Taxonomy
from hidec.ingest.decisions import decided_column
from hidec.ingest.names import deepest
from hidec.ingest.notation import written
from hidec.ingest.rows import Row
from hidec.io.table import Table

SHOWN = 5


class Correction(NamedTuple):
    earlier: Row
    later: Row

    def __str__(self) -> str:
        old, new = (written(x.paths or x.former) for x in self)
        was = "undecided" if self.earlier.choices is not None else repr(old)
        return f"{self.later.text[:60]!r} was {was}, and is now {new!r}"


def corrected(
    table: Table, earlier: Sequence[Row], later: Sequence[Row], known: Taxonomy | None
) -> tuple[list[Row], list[Correction]]:
    """The rows that stay, and the changes of label. A row without a label replaces none."""
    by_key = defaultdict(list)
    for row in earlier:
        for key in row.keys:
            by_key[key].append(row)
    gone, winners, changes = set[Row](), [], []
    is_decided = bool(decided_column(table))  # to keep a label is a decision too
    for row in later:
        keys = row.keys if row.is_labelled else []
        losers = list(dict.fromkeys(x for key in keys for x in by_key.get(key, [])))
        gone.update(losers)
        others = [x for x in losers if x.is_labelled and _differ(x, row, known)]
        is_kept = is_decided and any(x.is_labelled for x in losers)
        winners.append(winner := _in_place_of(losers, row, bool(others) or is_kept))
        changes += [Correction(x, winner) for x in others]
    if strays := [x for x in winners if x.id and x.is_labelled and not x.text.strip()]:
        places = listing(f"{x.id!r} ({x.place})" for x in strays)
        raise DataError(
            f"no earlier row has the id of {counted(len(strays), 'row')} without a text: {places}"
            + "; have the ids lost their leading zeros?" * strays[0].id.isdecimal()
        )
    if gone:
        _report(table, len(gone), changes)
    return [x for x in earlier if x not in gone] + winners, changes


def _in_place_of(losers: list[Row], row: Row, is_change: bool) -> Row:
    """It takes from them what it lacks."""
    if not losers:
        return row
    # If the text stood in several splits, the held-out one wins, or it would flatter the scores.
    split = max((x.split for x in losers if x.split), key=SPLITS.index, default="")
    return replace(
        row,
        id=row.id or next((x.id for x in losers if x.id), ""),
        text=row.text if row.text.strip() else losers[0].text,
        split=row.split or split,
        group=row.group or next((x.group for x in losers if x.group), ""),
        is_correction=is_change or any(x.is_correction for x in losers),
    )


def _differ(one: Row, other: Row, known: Taxonomy | None) -> bool:
    return _meaning(one.paths, known) != _meaning(other.paths, known)


def _meaning(paths: Iterable[Steps], known: Taxonomy | None) -> frozenset[Steps]:
    """The same for an id and its path, and with or without the ancestors."""
    if known and all(nodes := [known.find(path) or 0 for path in paths]):
        paths = [known.paths[known.node_of_label[known.label[node]]] for node in nodes]
    return frozenset(deepest(paths))


def _report(table: Table, replaced: int, changes: list[Correction]) -> None:
    lines = [
        f"{table.path} replaces {counted(replaced, 'earlier row')}, and changes the"
        f" labels of {len({x.earlier for x in changes}):,}",
        *(f"  {x.later.place} over {x.earlier.place}: {x}" for x in changes[:SHOWN]),
    ]
    if len(changes) > SHOWN:
        lines.append(f"  and {len(changes) - SHOWN:,} more, which `hidec check` lists")
    log.info("\n".join(lines))


def warn_of_conflicts(rows: Sequence[Row], known: Taxonomy | None) -> None:
    """A user who appends a row to correct another expects it to win."""
    if conflicts := list(_conflicts(rows, known)):
        places = listing((f"{x.place} and {y.place}" for x, y in conflicts), 3)
        log.warning(
            f"warning: one table gives {counted(len(conflicts), 'text')} different labels in"
            f" different rows: {places}. All these rows are learnt, and none wins. To correct a"
            " row, put it in a second table, as in `hidec train rows.csv corrections.csv`"
        )


def _conflicts(rows: Sequence[Row], known: Taxonomy | None) -> Iterator[tuple[Row, Row]]:
    copies = defaultdict(list)
    for row in rows:
        if row.is_usable and row.split != "test":
            copies[id(row.source), row.keys[0]].append(row)
    for first, *others in copies.values():
        if other := next((x for x in others if _differ(first, x, known)), None):
            yield first, other
