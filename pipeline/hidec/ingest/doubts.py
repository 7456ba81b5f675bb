"""Warnings about labels that can be trained on, but may not mean what they were read as."""

import re
from collections.abc import Sequence

from hidec.core.errors import counted, listing
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR, Steps, Taxonomy
from hidec.ingest.names import alike, folded, node_sizes, placeholders, respellings

MOST_COMPARED = 50_000
"""Among more nodes, the search for typos is left to `check`."""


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
    """A top name at the end of an inner one shows two paths that were read as one."""
    tops = {path[0] for path in paths if len(path) > 1}
    for path in paths:
        for name in path[1:-1]:
            *before, last = re.split("([,;|])", name)
            if before and last.strip() in tops:
                log.warning(
                    f"warning: {SEPARATOR.join(path)[:200]!r} is read as one path."
                    f' If it is several, use --joiner "{before[-1]}"'
                )
                return
