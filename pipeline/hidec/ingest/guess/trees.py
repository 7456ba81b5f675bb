"""Whether sequences of names are the levels of paths, several labels, or no labels at all."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from hidec.core.errors import DataError
from hidec.core.taxonomy import Steps, Taxonomy
from hidec.ingest.notation import Notation, attempt

NEARLY_ALL = 0.8
"""Real trees repeat a few names, such as `Other`, under several parents."""
_FLAG = re.compile(r"-?1(\.0*)?|0(\.\d*)?|true|false", re.I)
_NUMBER = re.compile(r"-?\d+(\.\d*)?")


def are_levels(rows: Sequence[Steps], known: Taxonomy | None, are_columns: bool = False) -> bool:
    """Whether each row's names are one path from the top down. `are_columns` is a sign from outside
    the names, such as their header, that their positions mean something."""
    if known:
        long = {row for row in rows if len(row) > 1}
        as_labels = sum(all(known.find((name,)) for name in row) for row in long)
        as_paths = sum(row in known.node_index for row in long)
        if as_labels or as_paths:
            return as_paths > as_labels
    return keep_positions(rows) and (are_columns or form_tree(rows))


def keep_positions(rows: Sequence[Steps]) -> bool:
    """Whether the names that come first hardly ever come later. Numbers are ids."""
    rows = [row for row in rows if row]
    tops = {row[0] for row in rows}
    if 2 * sum(len(row) > 1 for row in rows) <= len(rows) or all(map(str.isdecimal, tops)):
        return False
    fitting = [not tops.intersection(row[1:]) - {row[0]} for row in set(rows)]
    return sum(fitting) > NEARLY_ALL * len(fitting)


def form_tree(rows: Sequence[Steps]) -> bool:
    """Whether a later name tells the one before it, and not the other way round. One name that
    merely heads every list of two is too little."""
    long = [row for row in rows if len(row) > 1]
    parents = defaultdict[tuple[int, str], Counter[str]](Counter)
    for row in set(long):
        for level in range(1, len(row)):
            parents[level, row[level]][row[level - 1]] += 1
    tops, inner = {row[0] for row in long}, {name for row in long for name in row[:-1]}
    widens = 2 * len(parents) >= 3 * len(tops)
    branches = len(inner) > 1 and len(tops) < len(set(long)) and 2 * len(tops) <= len(long)
    usual = sum(max(counts.values()) for counts in parents.values())
    return widens and branches and usual > NEARLY_ALL * sum(x.total() for x in parents.values())


def nests(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Whether a name in the lower column nearly always tells the upper one, and there are more."""
    parents = defaultdict(set)
    for above, name in zip(upper, lower, strict=True):
        if name:
            parents[name].add(above)
    if any("" in x for x in parents.values()) or len(parents) <= len(set(upper) - {""}):
        return False
    # Names count, not rows: beside an upper name that most rows share, any column would nest.
    return sum(len(x) == 1 for x in parents.values()) > NEARLY_ALL * len(parents)


def are_flags(values: Iterable[str]) -> bool:
    return all(map(_FLAG.fullmatch, values))


def refuse_vectors(rows: Sequence[Sequence[Any]], known: Taxonomy | None) -> None:
    """Unlike lists of ids, vectors have one length, and hold only flags or repeat a number."""
    read, sample = Notation().paths, rows[:: len(rows) // 1000 + 1]
    names = (tuple(path[-1] for cell in row for path in attempt(read, cell)) for row in sample)
    vectors = [_numbers(row) for row in dict.fromkeys(names) if row]
    if len(set(map(len, vectors))) != 1 or len(vectors[0]) < 2:
        return
    values = {x for vector in vectors for x in vector}
    repeating = [x for x in vectors if len(set(x)) < len(x)]
    if are_flags(values) and (repeating or len(vectors) > 1):
        raise DataError(
            f"the labels are indicator vectors, such as [{', '.join(vectors[0]):.60}]; give each"
            " row the names or the numbers of the labels that it has"
        )
    are_known = known and all(known.find((x,)) for x in values)
    if repeating and all(map(_NUMBER.fullmatch, values)) and not are_known:
        raise DataError(
            f"the labels are vectors that repeat a number, such as [{', '.join(repeating[0]):.60}];"
            " list each label once, or, for levels, write 'A > B' or use --level-column"
        )


def _numbers(row: Steps) -> Sequence[str]:
    """A vector may have been written as one string, as in `0,1,0`."""
    parts = re.split(r"[\s,;|]+", row[0].strip("()")) if len(row) == 1 else row
    return parts if are_flags(parts) else row
