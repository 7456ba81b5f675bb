"""What a column's header says about it. Headers are matched without case, spaces or punctuation."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_OF = "(?:product|item|article|listing|ticket|issue|document|doc|paper|short|long|full)"
_CLASS = "(?:labels?|categor(?:y|ies)|class(?:es)?|taxonomy|topics?|path|breadcrumbs?)"
HEADING = re.compile(f"{_OF}?(?:title|subject|headline|summary)|{_OF}name")
BARE_NAME = re.compile("name|product|item")
BODY = re.compile(f"{_OF}?(?:description|desc|body|abstract|content|message|question|text)")
TOKENS = re.compile(f"{_OF}?tokens?")
PATHS = re.compile(f"(?:google)?{_OF}?{_CLASS}(?:id|ids|paths?|tree|name|code)?")
MAYBE_PATHS = re.compile("levels|hierarchy|tags?|cats|choices|annotations?")
"""These serve only where no column has a surer header."""
LISTS_LEVELS = re.compile(".*(?:levels|path|breadcrumbs?|hierarchy)")
NUMBERED = re.compile(rf"((?:{_OF}?(?:{_CLASS}|cat))?(?:level|lvl|tier|l)?)(\d+)({_CLASS}|name)?")
CATEGORY_LEVELS = [
    re.compile(level)
    for level in (
        *("department", "(?:main|top|parent)category", "category"),
        *("subcategory1?", "subsubcategory|subcategory2", "subcategory3", "subcategory4"),
    )
]
ID = re.compile(
    r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))"
    r"(?i:id|sku|ean|upc|gtin|asin|isbn|mpn|uuid|guid|barcode|no|nr|number|url)[\W\d]*$"
    rf"|^(?i:{_OF}[\W_]?(?:id|sku|code|ref))$"
)
"""Unlike the others, it is searched for in the header as that is written."""

_RANKS = (
    *("kingdom", "phylum", "sector", "section", "division", "segment", "department"),
    *("chapter", "group", "category", "family", "class", "order", "genus", "species"),
    *("commodity", "brick", "topic"),
)
"""In their usual order. Schemes differ, so the cells have the last word."""
_SHORT = {"dept": "department", "div": "division", "cat": "category", "grp": "group"}
_RANK = re.compile(
    r"(?:product|item|article|merch)?(?:(?P<above>main|top|parent|master|super|major)|(?P<subs>"
    rf"(?:sub)*))(?P<word>{'|'.join([*_RANKS, *_SHORT])})"
    r"(?:(?P<name>name|title|desc|description)|(?P<id>id|no|nr|number|code))?"
)
DEPARTMENT = _RANKS.index("department")


class Rank(NamedTuple):
    word: int
    step: int
    """How far below the bare word it is: 1 for `Subclass`, and -1 for `Main class`."""


def bare(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


def matching(pattern: re.Pattern[str], headers: Iterable[str]) -> list[str]:
    return [header for header in headers if pattern.fullmatch(bare(header))]


def is_usual_header(header: str) -> bool:
    """Whether it is a usual one for a column of text or of labels."""
    numbered = NUMBERED.fullmatch(key := bare(header))
    patterns = (HEADING, BODY, PATHS, *CATEGORY_LEVELS)
    return bool(numbered and numbered[1]) or any(x.fullmatch(key) for x in patterns)


def rank_of(header: str) -> Rank | None:
    """For a header such as `Dept`, `Class` or `Subclass name`."""
    if not (match := _RANK.fullmatch(bare(header))):
        return None
    word = _RANKS.index(_SHORT.get(match["word"], match["word"]))
    return Rank(word, -1 if match["above"] else match["subs"].count("sub"))


def one_for_each_rank(headers: Iterable[str]) -> dict[str, Rank]:
    """From the top down. `Class name` goes before `Class`, and ids serve only without names."""
    found = {x: match for x in headers if (match := _RANK.fullmatch(bare(x)))}
    named = sorted((x for x in found if not found[x]["id"]), key=lambda x: bool(found[x]["name"]))
    best = {rank: x for x in named or found if (rank := rank_of(x))}
    return {best[rank]: rank for rank in sorted(best)}
