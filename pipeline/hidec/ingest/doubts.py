"""Warnings about labels that can be trained on, but may not mean what they were read as."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from hidec.core.errors import counted, listing
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR, Steps, Taxonomy
from hidec.ingest.names import alike, folded, node_sizes, placeholders, respellings

MOST_COMPARED = 50_000
"""Among more nodes, the search for typos is left to `check`."""
_JOINER = re.compile("([,;|])")


def warn_of_names(rows: Sequence[list[Steps]], known: Taxonomy | None, has_options: bool) -> None:
    """`has_options` is false in Python, where the caller mends the labels."""
    sizes = node_sizes(rows)
    if missing := sorted(placeholders(sizes, known)):
        marked = set(missing)
        count = sum(any(marked.intersection(path) for path in paths) for paths in rows)
        options = " ".join(f'--drop-label="{name}"' for name in missing)
        cure = f"drop them with {options} (or table.drop_labels)" if has_options else "remove them"
        log.warning(
            f"warning: the labels of {counted(count, 'row')} hold {listing(map(repr, missing))},"
            f" which count as categories. If they stand for a missing value, {cure}"
        )
    changes = respellings(sizes, known).items()
    if pairs := {f"{x[-1]!r} beside {y[-1]!r}": 0 for x, y in changes if x[-1] != y[-1]}:
        cure = "join them with --merge-spellings (or table.merge_spellings)"
        log.warning(
            "warning: names that differ only in case or in the kind of apostrophe or dash count as"
            f" different labels: {listing(pairs, 4)}. If they are the same,"
            f" {cure if has_options else 'spell them alike'}"
        )
    if known or len(sizes) > MOST_COMPARED:
        return
    if near := [f"{x[-1]!r} beside {y[-1]!r}" for x, y in alike(sizes) if _differ(x, y)]:
        log.info(f"labels spelt almost alike, which `hidec check` lists: {listing(near, 4)}")


def _differ(one: Steps, other: Steps) -> bool:
    return folded(one[-1]) != folded(other[-1])


def warn_of_joined(paths: Sequence[Steps]) -> None:
    if found := next(chain(_top_inside(paths), _same_addition(paths), _bare_mark(paths)), None):
        path, mark = found
        levels = f'; if the mark parts levels, --separator "{mark}"' * (len(path) == 1)
        log.warning(
            f"warning: {SEPARATOR.join(path)[:200]!r} is read as one path."
            f' If it is several, use --joiner "{mark}"{levels}'
        )


def _top_inside(paths: Sequence[Steps]) -> Iterator[tuple[Steps, str]]:
    """A top name at the end of an inner one shows two paths that were read as one."""
    tops = {path[0] for path in paths if len(path) > 1}
    for path in paths:
        for name in path[1:-1]:
            *before, last = _JOINER.split(name)
            if before and last.strip() in tops:
                yield path, before[-1]


def _same_addition(paths: Sequence[Steps]) -> Iterator[tuple[Steps, str]]:
    """So does one name before or after several paths that also stand without it, as `Sale` does
    in `Home > Mugs, Sale` and `Tools > Saws, Sale`."""
    nodes = {path[:n] for path in paths for n in range(1, len(path) + 1)}
    first: dict[tuple[str, str], Steps] = {}
    for path in paths:
        readings = []
        if len(end := _JOINER.split(path[-1], maxsplit=1)) > 1:
            readings.append(((*path[:-1], end[0].strip()), end[1], end[2]))
        if len(start := _JOINER.split(path[0], maxsplit=1)) > 1:
            readings.append(((start[2].strip(),), start[1], start[0]))
        for rest, mark, added in readings:
            if rest in nodes and first.setdefault((mark, added.strip()), rest) != rest:
                yield path, mark


def _bare_mark(paths: Sequence[Steps]) -> Iterator[tuple[Steps, str]]:
    """In a name, a space follows a semicolon, unless that ends an entity such as `&amp;`."""
    for path in paths:
        for name in path:
            if found := re.search(r"\S([;|])\S", html.unescape(name)):
                yield path, found[1]
