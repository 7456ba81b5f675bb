"""Groups of a user's rows that no split may part: near copies, and those that a column names."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hidec.core.near_duplicates import NearDuplicateIndex
from hidec.core.taxonomy import Ints
from hidec.ingest.audit import Finding
from hidec.ingest.plain import Row


def groups_of(rows: Sequence[Row]) -> Ints:
    return NearDuplicateIndex.of(row.text for row in rows).groups([row.group for row in rows])


def group_findings(rows: Sequence[Row]) -> Iterator[Finding]:
    """The largest groups come first."""
    usable, members = [row for row in rows if row.is_usable], defaultdict(list)
    for row, group in zip(usable, groups_of(usable).tolist(), strict=True):
        members[group].append(row)
    for own in sorted((x for x in members.values() if len(x) > 1), key=len, reverse=True):
        subject = f"{len(own):,} rows like {own[0].text[:60]!r}"
        places, sides = [row.place for row in own], sorted({row.split for row in own} - {""})
        if len(sides) > 1:
            kind = "groups of near copies that span splits, which flatters the scores"
            yield Finding(kind, f"{subject} in {' and '.join(sides)}", places)
        else:
            yield Finding(
                "groups of near copies, each kept on one side of a split", subject, places
            )
