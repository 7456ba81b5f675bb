"""Columns that are titled with the ranks of a hierarchy, such as `Dept`, `Class`, `Subclass`."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hidec.ingest.clues import PATHS, bare, matching
from hidec.ingest.lists import NEARLY_ALL

_WORDS = (
    *("kingdom", "phylum", "sector", "section", "division", "segment", "department"),
    *("chapter", "group", "category", "family", "class", "order", "genus", "species"),
    *("commodity", "brick", "topic"),
)
"""In their usual order. Schemes differ, so the cells have the last word."""
_SHORT = {"dept": "department", "div": "division", "cat": "category", "grp": "group"}
_ABOVE = {"main": -1, "top": -1, "parent": -1, "master": -1, "super": -1, "major": -1}
_RANK = re.compile(
    rf"(?:product|item|article|merch)?({'|'.join(_ABOVE)}|(?:sub)*)({'|'.join([*_WORDS, *_SHORT])})"
    r"(?:(name|title|desc|description)|(id|no|nr|number|code))?"
)


class Rank(NamedTuple):
    word: int
    step: int
    """How far below the bare word: 1 for `Subclass`."""


def rank_of(title: str) -> Rank | None:
    if not (match := _RANK.fullmatch(bare(title))):
        return None
    word = _WORDS.index(_SHORT.get(match[2], match[2]))
    return Rank(word, _ABOVE.get(match[1], match[1].count("sub")))


def ranked(columns: Mapping[str, Sequence[str]], of_texts: bool) -> list[str]:
    """The titles of those that are levels, from the top down. Titles suffice for a pair such
    as `Class` and `Subclass`, and a department beside it; any other rank must nest."""
    ranks = _one_each([key for key, cells in columns.items() if any(cells)])
    words = Counter(rank.word for rank in ranks.values())
    paired = [key for key, rank in ranks.items() if words[rank.word] > 1]
    department = _WORDS.index("department")
    sure = [x for x in ranks if paired and (x in paired or ranks[x].word == department)]
    likely = [key for key in ranks if key in sure or _divides(columns[key], of_texts)]
    for order in (likely, sorted(likely, key=lambda key: len(set(columns[key]) - {""}))):
        pairs = list(itertools.pairwise(order))
        # Beside a column that would do alone, one more rank often nests by chance.
        usual = matching(PATHS, order)
        are_enough = len(usual) > 1 or len({*order} - {*usual, *paired}) > 1
        if are_enough and all(
            {x, y} <= {*sure} or _nests(columns[x], columns[y]) for x, y in pairs
        ):
            return order
    return sure


def left_over(titles: list[str], taken: list[str]) -> list[str]:
    """Those that look like further levels. `Order` and `Group id` so often mean something else."""
    ranks = set(filter(None, map(rank_of, taken)))
    words = {rank.word for rank in ranks}
    named = [x for x in titles if not re.search("order|(id|no|nr|number|code)$", bare(x))]
    others = {x: rank for x in titles if (rank := rank_of(x)) and ranks and rank not in ranks}
    return [x for x, rank in others.items() if x in named or rank.word in words]


def _one_each(titles: list[str]) -> dict[str, Rank]:
    """`Class name` goes before `Class`. Ids serve only where there are no names at all."""
    found = {x: match for x in titles if (match := _RANK.fullmatch(bare(x)))}
    named = sorted((x for x in found if not found[x][4]), key=lambda x: bool(found[x][3]))
    best = {rank: x for x in named or found if (rank := rank_of(x))}
    return {best[rank]: rank for rank in sorted(best)}


def _divides(cells: Sequence[str], of_texts: bool) -> bool:
    """One value for all texts, or nearly one for each, would nest with anything. Numbers are as
    likely those of orders or pages."""
    filled = [cell for cell in cells if cell and not cell.isdecimal()]
    return 1 < len(set(filled)) <= (NEARLY_ALL if of_texts else 1) * len(filled)


def _nests(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Whether a lower name nearly always tells the upper one, and there are more of them."""
    parents = defaultdict[str, Counter[str]](Counter)
    for above, name in zip(upper, lower, strict=True):
        if name:
            parents[name][above] += 1
    if any("" in x for x in parents.values()) or len(parents) <= len(set(upper) - {""}):
        return False
    # Beside an upper name that most rows share, any column would seem to nest.
    return sum(len(x) == 1 for x in parents.values()) > NEARLY_ALL * len(parents)
