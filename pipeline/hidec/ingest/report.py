"""Says how a table was read, so that a wrong reading is seen at once."""

from collections.abc import Sequence

from hidec.core.errors import counted, listing
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR, Steps, Taxonomy, with_ancestors
from hidec.ingest import decisions
from hidec.ingest.names import alike, deepest, folded, node_sizes, placeholders, respellings
from hidec.ingest.rows import Row
from hidec.io.table import Table

MOST_COMPARED = 50_000
"""Among more nodes, the search for typos is left to `hidec check`."""


def announce(table: Table, layout: Layout) -> None:
    log.info(f"{table.path}: {'; '.join(filter(None, [table.origin, layout.flags]))}")
    if tally := decisions.tally(table, layout.labels):
        log.info(f"{table.path}: {tally}")


def shape_of(paths: Sequence[Steps]) -> str:
    nodes, longest = with_ancestors(paths), max(paths, key=len)
    example = SEPARATOR.join(repr(name[:60]) for name in longest)
    return f"{counted(len(nodes), 'node')} on {counted(len(longest), 'level')}, such as {example}"


def describe_labels(rows: Sequence[Row], layout: Layout, known: Taxonomy | None) -> None:
    rows = [row for row in rows if row.is_usable]
    paths = list(dict.fromkeys(path for row in rows for path in row.paths))
    are_numbers = bool(paths) and all(len(path) == 1 and path[0].isdecimal() for path in paths)
    if are_numbers and not (known and any(map(known.find, paths))):
        log.info(
            "the labels are numbers without names; training takes the names from --label-names"
            " (or table.label_names)"
        )
    if paths and not known:
        log.info(shape_of(paths))
        if several := sum(len(deepest(row.paths)) > 1 for row in rows if row.paths[1:]):
            log.info(f"several paths in {counted(several, 'row')}")
        if max(map(len, paths)) == 1:
            log.info(_how_to_get_levels(layout.labels if several else []))
    warn_of_names([row.paths for row in rows], known, has_options=True)


def _how_to_get_levels(lists: list[str]) -> str:
    if not lists:
        return "if the labels have levels, see --separator, --level-column and --taxonomy"
    return (
        "each name is read as a top-level label. If a row lists a label with its ancestors, give"
        " the tree with --taxonomy (or table.taxonomy); if it lists one path from the top down,"
        f" use --level-column {lists[0]!r}"
    )


def warn_of_names(rows: Sequence[list[Steps]], known: Taxonomy | None, has_options: bool) -> None:
    """`has_options` is false in Python, where the caller mends the labels."""
    sizes = node_sizes(rows)
    if missing := placeholders(sizes, known):
        count = sum(any(missing.intersection(path) for path in paths) for paths in rows)
        options = " ".join(f'--drop-label="{name}"' for name in sorted(missing))
        cure = f"drop them with {options} (or table.drop_labels)" if has_options else "remove them"
        log.warning(
            f"warning: the labels of {counted(count, 'row')} hold"
            f" {listing(map(repr, sorted(missing)))}, which count as categories. If they stand for"
            f" a missing value, {cure}"
        )
    changes = respellings(sizes, known).items()
    if pairs := dict.fromkeys(_beside(x, y) for x, y in changes if x[-1] != y[-1]):
        cure = "join them with --merge-spellings (or table.merge_spellings)"
        log.warning(
            "warning: names that differ only in case or in the kind of apostrophe or dash count as"
            f" different labels: {listing(pairs, 4)}. If they are the same,"
            f" {cure if has_options else 'spell them alike'}"
        )
    if known or len(sizes) > MOST_COMPARED:
        return
    if near := [_beside(x, y) for x, y in alike(sizes) if folded(x[-1]) != folded(y[-1])]:
        log.info(f"labels spelt almost alike, which `hidec check` lists: {listing(near, 4)}")


def _beside(one: Steps, other: Steps) -> str:
    return f"{one[-1]!r} beside {other[-1]!r}"
