"""What is wrong or doubtful in labelled rows, before anything is trained on them."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hidec.core.split import text_key
from hidec.core.taxonomy import ROOT, SEPARATOR, Steps, Taxonomy
from hidec.ingest.names import alike, folded, placeholders
from hidec.ingest.rows import Row, groups_of

FEW_ROWS = 5
"""A leaf with fewer is rare."""
MOST_SUGGESTIONS = 200
UNREADABLE, UNKNOWN = "rows that cannot be read", "labels that are not in the taxonomy"
LEFT_OUT = "rows that training leaves out"
FATAL = (UNREADABLE, UNKNOWN)
"""Training refuses these."""


class Finding(NamedTuple):
    kind: str
    subject: str
    places: list[str]


def audit(rows: Sequence[Row], taxonomy: Taxonomy | None) -> Iterator[Finding]:
    yield from (Finding(UNREADABLE, row.fault, [row.place]) for row in rows if row.fault)
    usable = [row for row in rows if row.is_usable]
    if taxonomy:
        yield from _unknown(usable, taxonomy)
    lacking = defaultdict(list)
    for row in rows:
        if not (row.is_usable or row.fault):
            lacking["no label" if row.text.strip() else "no text"].append(row.place)
    yield from (Finding(LEFT_OUT, *item) for item in lacking.items())
    if not usable:
        return
    yield from _placeholders(usable, taxonomy)
    paths = {path for row in usable for path in row.paths}
    tree = taxonomy.extended(paths) if taxonomy else Taxonomy.from_paths(paths)
    sets = tree.sets_of_paths(row.paths for row in usable)
    yield from _duplicates(usable, tree.paths_of(sets))
    members: list[list[str]] = [[] for _ in tree.paths]
    for row, node in zip(*sets.nonzero(), strict=True):
        members[node].append(usable[row].place)
    yield from _spellings(tree, members)
    for node in sorted(tree.node_of_label, key=lambda node: (len(members[node]), tree.paths[node])):
        (name,), parent = tree.names([node]), tree.parent[node]
        if not members[node] and (parent == ROOT or members[parent]):
            below = ", and all below it" if tree.child_count[node] else ""
            yield Finding("nodes without rows", name + below, [])
        elif 0 < len(members[node]) < FEW_ROWS and not tree.child_count[node]:
            yield Finding(f"leaves with under {FEW_ROWS} rows", name, members[node])
    yield from _near_duplicates(usable)


def _unknown(rows: list[Row], tree: Taxonomy) -> Iterator[Finding]:
    strays = defaultdict[Steps, list[str]](list)
    for row in rows:
        for path in row.paths:
            if not tree.find(path):
                strays[path].append(row.place)
    for number, (path, places) in enumerate(strays.items()):
        last = max(tree.node_index.get(path[:n], ROOT) for n in range(len(path)))
        names = {tree.paths[x][-1].casefold(): x for x in tree.children(last)}
        name = path[tree.level[last]].casefold()
        near = difflib.get_close_matches(name, names, 1, 0.75) if number < MOST_SUGGESTIONS else []
        hint = f" (there is {tree.names([names[near[0]]])[0]})" if near else ""
        yield Finding(UNKNOWN, SEPARATOR.join(path) + hint, places)


def _duplicates(rows: list[Row], labels: list[list[str]]) -> Iterator[Finding]:
    groups = defaultdict(list)
    for number, row in enumerate(rows):
        groups[text_key(row.text)].append(number)
    for numbers in (group for group in groups.values() if len(group) > 1):
        text, places = repr(rows[numbers[0]].text[:80]), [rows[n].place for n in numbers]
        if len(answers := Counter(" | ".join(labels[n]) for n in numbers)) > 1:
            subject = f"{text} is {' and '.join(map(repr, answers))}"
            yield Finding("texts with conflicting labels", subject, places)
        if len(sides := sorted({rows[n].split for n in numbers} - {""})) > 1:
            yield Finding("texts shared between splits", f"{text} in {' and '.join(sides)}", places)


def _placeholders(rows: list[Row], known: Taxonomy | None) -> Iterator[Finding]:
    places = defaultdict(list)
    for row in rows:
        for name in sorted(placeholders(row.paths, known)):
            places[name].append(row.place)
    for name, own in places.items():
        subject = f"{name!r} (--drop-label drops it)"
        yield Finding("labels that seem to stand for a missing value", subject, own)


def _spellings(tree: Taxonomy, members: list[list[str]]) -> Iterator[Finding]:
    for rare, common in alike(dict(zip(tree.paths[1:], map(len, members[1:]), strict=True))):
        hint = " (--merge-spellings joins them)" * (folded(rare[-1]) == folded(common[-1]))
        subject = f"{SEPARATOR.join(rare)} beside {common[-1]!r}{hint}"
        yield Finding("labels spelt almost alike", subject, members[tree.node_index[rare]])


def _near_duplicates(usable: Sequence[Row]) -> Iterator[Finding]:
    """The largest groups come first."""
    members = defaultdict(list)
    for row, group in zip(usable, groups_of(usable).tolist(), strict=True):
        members[group].append(row)
    for own in sorted((x for x in members.values() if len(x) > 1), key=len, reverse=True):
        subject = f"{len(own):,} rows like {own[0].text[:60]!r}"
        places, sides = [row.place for row in own], sorted({row.split for row in own} - {""})
        if len(sides) > 1:
            kind = "groups of near-duplicates that span splits, which flatters the scores"
            yield Finding(kind, f"{subject} in {' and '.join(sides)}", places)
        else:
            yield Finding(
                "groups of near-duplicates, each kept on one side of a split", subject, places
            )
