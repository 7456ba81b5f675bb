"""Which columns hold the labels, and whether as paths or as levels, where the user has not said."""

import re
from collections import defaultdict
from typing import Any

from hidec.core.errors import listing
from hidec.core.logs import log
from hidec.ingest.clues import (
    NUMBERED,
    PATHS,
    RANKS,
    bare,
    is_filled,
    matching,
    mostly,
    sample,
    unclear,
)
from hidec.ingest.lists import are_flags
from hidec.ingest.ranks import left_over, rank_of, ranked
from hidec.io.cells import flattened
from hidec.io.table import Table, title_key

_LABEL_OPTIONS = (
    "--label-column, or each level's with --level-column (or table.labels, table.levels)"
)


def label_columns(table: Table, titles: list[str], of_texts: bool = False) -> dict[str, Any]:
    """`of_texts` is for labelled rows, and not for a taxonomy file."""
    if "labels" in map(title_key, titles):
        return {"labels": ["labels"]}
    titles = list(dict.fromkeys(titles))
    with_paths = [title for title in titles if mostly(table, title, r"(?s)^[^<]*>")]
    rivals = [x for x in matching(PATHS, titles) or with_paths if is_filled(table, x)]
    groups = _groups(table, titles, rivals, of_texts)
    grouped = {title for group in groups for title in group}
    ranks = {rank_of(title) for title in grouped} - {None}  # `Class id` goes with `Class`
    lone = [x for x in matching(PATHS, titles) if x not in grouped]
    groups += [[title] for title in lone if rank_of(title) not in ranks]
    groups = groups or [[x] for x in with_paths or matching(re.compile("levels|hierarchy"), titles)]
    if len(groups) > 1:
        groups = [x for x in groups if any(is_filled(table, title) for title in x)] or groups
    if len(groups) != 1:
        candidates = [" + ".join(group) for group in groups]
        raise unclear(table, "labels", candidates, _LABEL_OPTIONS)
    (group,) = groups
    _mention_ranks(table, titles, group)
    _mention_untitled(table, group[-1])
    are_paths = len(group) == 1 or group[0] in with_paths
    are_paths = are_paths or _are_tags(table, group) or _repeat_ancestors(table, group)
    return {"labels" if are_paths else "levels": group}


def _mention_ranks(table: Table, titles: list[str], taken: list[str]) -> None:
    others = [x for x in left_over(titles, taken) if is_filled(table, x)]
    if others and not _holds_paths(table, taken[0]):
        log.warning(
            f"warning: the labels come from {listing(map(repr, taken))} alone. If the path includes"
            f" {listing(map(repr, others))}, name each level with --level-column (or table.levels)"
        )


def _mention_untitled(table: Table, title: str) -> None:
    """A title that is merged over several columns stands in the first of them."""
    after = table.header.index(title) + 1
    if table.header[after : after + 1] == [""]:
        filled = sum(bool(flattened(row[after]).strip()) for row in table.rows)
        if 2 * filled > len(table.rows):
            log.warning(
                f"warning: the column after {title!r} has no title, and is not read. If it holds"
                " the next level, title the levels' columns level 1, level 2 and so on"
            )


def _repeat_ancestors(table: Table, group: list[str]) -> bool:
    """Whether each column holds the whole path down to its level: `A`, then `A > B`."""
    first, second = (table.strings(title) for title in group[:2])
    pairs = [(x.strip(), y.strip()) for x, y in zip(first, second, strict=True) if y.strip()]
    repeating = sum(y.startswith(x) and y[len(x) :].lstrip().startswith(">") for x, y in pairs)
    return 2 * repeating > len(pairs)


def _are_tags(table: Table, group: list[str]) -> bool:
    """Under `label 1` and `label 2` may stand the same names, which two levels' are not."""
    if any(re.search(r"level|lvl|tier|sub|^l\d", bare(title)) for title in group):
        return False
    if all(rank_of(title) for title in group):
        return False
    first, second = (table.strings(title) for title in group[:2])
    if are_flags([x for x in {*first, *second} if x]):
        return True
    tops, others = set(first), [y for x, y in zip(first, second, strict=True) if y and y != x]
    return 2 * sum(name in tops for name in others) > len(others)


def _groups(table: Table, titles: list[str], rivals: list[str], of_texts: bool) -> list[list[str]]:
    """Columns that belong together, in order: `level 1`, `level 2`; `category`, `subcategory`.
    Ranks give way to `rivals`, such as `label`, unless one of these is among them."""
    numbered = defaultdict(list)
    for title in titles:
        if (match := NUMBERED.fullmatch(bare(title))) and match[1]:
            numbered[match[1], match[3]].append((int(match[2]), title))
    groups = [_from_the_top(table, titles, sorted(group)) for group in numbered.values()]
    usual = [title for rank in RANKS for title in matching(re.compile(rank), titles)]
    if len(usual) > 1 or not groups:
        wider = _ranked(table, titles, of_texts)
        if not rivals or {*map(rank_of, rivals)} & {*map(rank_of, wider)}:
            usual = wider if len(usual) < 2 or set(wider) > set(usual) else usual
    return [*groups, usual] if len(usual) > 1 else groups


def _from_the_top(table: Table, titles: list[str], numbered: list[tuple[int, str]]) -> list[str]:
    """The first may lack its number, as in `Main category`, `Level 2`, `Level 3`."""
    group = [title for _, title in numbered]
    before = [x for x in titles[: titles.index(group[0])][-1:] if rank_of(x)]
    if numbered[0][0] == 2 and before and not _holds_paths(table, before[0]):
        return before + group
    return group


def _ranked(table: Table, titles: list[str], of_texts: bool) -> list[str]:
    """None are levels if one of them holds whole paths."""
    titles = list(filter(rank_of, titles))
    if len(titles) < 2 or any(_holds_paths(table, title) for title in titles):
        return []
    cells = {title: [flattened(x).strip() for x in table.columns(title)[0]] for title in titles}
    return ranked(cells, of_texts)


def _holds_paths(table: Table, title: str) -> bool:
    are_lists = any(isinstance(cell, list) for cell in sample(table, title))
    return are_lists or mostly(table, title, r"\w\s*(?:[-=]?>+|/|\\|::|--|»)\s*\w")
