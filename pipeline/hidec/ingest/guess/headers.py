"""What a column's header says about it. Most patterns are for a header that is `bare`."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

_OF = "(?:product|item|article|listing|ticket|issue|document|doc|paper|short|long|full)"
_CLASS = "(?:labels?|categor(?:y|ies)|class(?:es)?|taxonomy|topics?|path|breadcrumbs?)"
HEADING = re.compile(f"{_OF}?(?:title|subject|headline|summary)|{_OF}name")
BARE_NAME = re.compile("name|product|item")
BODY = re.compile(f"{_OF}?(?:description|desc|body|abstract|content|message|question|text)")
TOKENS = re.compile(f"{_OF}?tokens?")
PATHS = re.compile(f"(?:google)?{_OF}?{_CLASS}(?:id|ids|paths?|tree|list|name|code)?")
MAYBE_PATHS = re.compile(
    "levels|hierarchy|tags?|cats|choices|accept|annotations?|intents?|sentiment|subject(?:uri)?s"
)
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
RANK = re.compile(
    r"(?:product|item|article|merch)?(?:(?P<above>main|top|parent|master|super|major)|(?P<subs>"
    rf"(?:sub)*))(?P<word>{'|'.join([*_RANKS, *_SHORT])})"
    r"(?:(?P<name>name|title|desc|description)|(?P<id>id|no|nr|number|code))?"
)
RANK_WORD = re.compile(
    "(?i)major|minor|broad|detailed|sector|section|division|segment|department|chapter|heading"
    "|group|categor|family|class"
)
"""The ranks that mean a level wherever they stand in a header or a cell."""
DEPARTMENT = _RANKS.index("department")

# The roles that the columns of a taxonomy file have.
_USUAL = {
    "parent": "parent(?:category|node)?(?:id|code|key|name)?",
    "id": "(?:unique|category|node|label)?(?:id|code|key)",
    "child": "child(?:category|node)?(?:id|code|name)?",
    "name": "(?:category|node|label)?name|label|title|category",
    "depth": "(?:hierarchy|hierarchical)?(?:level|lvl|tier|depth|indent)",
    "level": r"(?:level|lvl|tier|l)\d+",
}
"""Whole headers, in lower case and without spaces or punctuation."""
_WORDS = (
    ("parent", r"\b(?:parent|broader)\b"),
    ("id", r"code\b|\b(?:id|identifier)\b"),
    ("id", r"\b(?:uri|gid|notation)\b"),
    ("name", r"(?:title|name|label)\b|\bcategory$"),
    ("name", r"\b(?:description|desc|text|term|heading)\b"),
    ("depth", r"\b(?:level|depth|indent)$"),
)
"""Words in a header such as `Job code`. The first that fits counts, so `Parent code` is no id."""
_GLOSSES = {
    "description": "desc|descriptions?|definitions?|scope ?notes?",
    "synonyms": "synonyms?|alias(?:es)?|key ?words?|alt(?:ernate|ernative)? ?(?:label|name|term)s?",
}
"""The words that end a header, but for a language, as in `Category keywords (en-GB)`."""
_OF_OTHERS = re.compile(r"\b(?:parent|broader|negative|exclu)|\bid$")


class Rank(NamedTuple):
    word: int
    step: int
    """How far below the bare word it is: 1 for `Subclass`, and -1 for `Main class`."""


def bare(header: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", header).casefold())


def is_usual_header(header: str) -> bool:
    """Whether it is a usual one for a column of text or of labels."""
    numbered = NUMBERED.fullmatch(key := bare(header))
    patterns = (HEADING, BODY, PATHS, *CATEGORY_LEVELS)
    return bool(numbered and numbered[1]) or any(x.fullmatch(key) for x in patterns)


def rank_of(header: str) -> Rank | None:
    """For a header such as `Dept`, `Class` or `Subclass name`."""
    if not (match := RANK.fullmatch(bare(header))):
        return None
    word = _RANKS.index(_SHORT.get(match["word"], match["word"]))
    return Rank(word, -1 if match["above"] else match["subs"].count("sub"))


def usual_role(header: str) -> str | None:
    return next((role for role, x in _USUAL.items() if re.fullmatch(x, bare(header))), None)


def role_of(header: str) -> str | None:
    rank = word_rank(header)
    return usual_role(header) or (None if rank is None else _WORDS[rank][0])


def is_english(header: str) -> bool:
    return bool(re.search(r"\b(?:en|eng|english)\b", words(header)))


def gloss_kind(header: str) -> str | None:
    """`description`, `synonyms` or None."""
    for kind, ending in _GLOSSES.items():
        if re.search(rf"\b(?:{ending})(?: s)?(?: [a-z][a-z]){{0,2}}$", words(header)):
            return None if _OF_OTHERS.search(words(header)) else kind
    return None


def is_gloss(cell: str) -> bool:
    """Only as a whole header: a label's name or description may well end in `keywords`."""
    return any(re.fullmatch(ending, words(cell)) for ending in _GLOSSES.values())


def level_glossed(header: str, levels: Sequence[str]) -> int | None:
    """`Class definition` goes with `Class` or `Class name`. Levels count from 1."""
    own = re.sub(f"(?:{'|'.join(_GLOSSES.values())}).*", "", bare(header))
    stems = [re.sub("(?:name|title|desc|description)$", "", bare(level)) for level in levels]
    return stems.index(own) + 1 if own and own in stems else None


@lru_cache(1024)
def words(header: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", header))).casefold()


def word_rank(header: str) -> int | None:
    if gloss_kind(header) == "synonyms":  # `alt label` holds no names
        return None
    return next((n for n, (_, x) in enumerate(_WORDS) if re.search(x, words(header))), None)
