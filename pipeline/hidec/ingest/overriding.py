"""A later table corrects an earlier one: its row replaces all with the same id or text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hidec.core.corpus import SPLITS
from hidec.core.errors import DataError, counted, listing
from hidec.core.logs import log
from hidec.core.taxonomy import Steps, Taxonomy
from hidec.ingest.entries import Entry, written
from hidec.ingest.names import deepest

SHOWN = 5


class Override(NamedTuple):
    earlier: Entry
    later: Entry

    def __str__(self) -> str:
        old, new = (written(x.row.paths or x.former) for x in self)
        was = "undecided" if self.earlier.choices is not None else repr(old)
        return f"{self.later.row.text[:60]!r} was {was}, and is now {new!r}"


def overridden(
    earlier: Sequence[Entry], later: Sequence[Entry], known: Taxonomy | None
) -> tuple[list[Entry], list[Override]]:
    """The rows that stay, and the changes of label. A row without a label replaces none."""
    by_key = defaultdict(list)
    for entry in earlier:
        for key in entry.keys:
            by_key[key].append(entry)
    gone, winners, changes = set[Entry](), [], []
    for entry in later:
        keys = entry.keys if entry.is_labelled else []
        losers = list(dict.fromkeys(x for key in keys for x in by_key.get(key, [])))
        gone.update(losers)
        others = [x for x in losers if x.is_labelled and _differ(x, entry, known)]
        winners.append(winner := _in_place_of(losers, entry, bool(others)))
        changes += [Override(x, winner) for x in others]
    if strays := [x for x in winners if x.id and x.is_labelled and not x.row.text.strip()]:
        places = listing(f"{x.id!r} ({x.row.place})" for x in strays)
        raise DataError(
            f"no earlier row has the id of {counted(len(strays), 'row')} without a text: {places}"
            + "; have the ids lost their leading zeros?" * strays[0].id.isdecimal()
        )
    if gone:
        _report(later[0], len(gone), changes)
    return [x for x in earlier if x not in gone] + winners, changes


def _in_place_of(losers: list[Entry], entry: Entry, is_change: bool) -> Entry:
    row, rows = entry.row, [x.row for x in losers]
    if not rows:
        return entry
    # If the text stood in several splits, the held-out one wins, or it would flatter the scores.
    split = max((x.split for x in rows if x.split), key=SPLITS.index, default="")
    entry = replace(entry, id=entry.id or next((x.id for x in losers if x.id), ""))
    return entry.changed(
        text=row.text if row.text.strip() else rows[0].text,
        split=row.split or split,
        group=row.group or next((x.group for x in rows if x.group), ""),
        is_correction=is_change or any(x.is_correction for x in rows),
    )


def _differ(one: Entry, other: Entry, known: Taxonomy | None) -> bool:
    return _meaning(one.row.paths, known) != _meaning(other.row.paths, known)


def _meaning(paths: Iterable[Steps], known: Taxonomy | None) -> frozenset[Steps]:
    """The same for an id and its path, and with or without the ancestors."""
    if known and all(nodes := [known.find(path) or 0 for path in paths]):
        paths = [known.paths[known.node_of_label[known.label[node]]] for node in nodes]
    return frozenset(deepest(paths))


def _report(first: Entry, replaced: int, changes: list[Override]) -> None:
    lines = [
        f"{first.source.table.path} replaces {counted(replaced, 'earlier row')}, and changes the"
        f" labels of {len({x.earlier for x in changes}):,}",
        *(f"  {x.later.row.place} over {x.earlier.row.place}: {x}" for x in changes[:SHOWN]),
    ]
    if len(changes) > SHOWN:
        lines.append(f"  and {len(changes) - SHOWN:,} more, which `hidec check` lists")
    log.info("\n".join(lines))


def warn_of_conflicts(entries: Sequence[Entry], known: Taxonomy | None) -> None:
    """A user who appends a row to correct another expects it to win."""
    if conflicts := list(_conflicts(entries, known)):
        places = listing((f"{x.row.place} and {y.row.place}" for x, y in conflicts), 3)
        log.warning(
            f"warning: one table gives {counted(len(conflicts), 'text')} different labels in"
            f" different rows: {places}. All these rows are learnt, and none wins. To correct a"
            " row, put it in a second table, as in `hidec train rows.csv corrections.csv`"
        )


def _conflicts(entries: Sequence[Entry], known: Taxonomy | None) -> Iterator[tuple[Entry, Entry]]:
    copies = defaultdict(list)
    for entry in entries:
        if entry.row.is_usable and entry.row.split != "test":
            copies[entry.source.table.path, entry.keys[0]].append(entry)
    for first, *others in copies.values():
        if other := next((x for x in others if _differ(first, x, known)), None):
            yield first, other
