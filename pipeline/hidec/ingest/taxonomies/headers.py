"""What a header says that its column holds."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from hidec.ingest.taxonomies.columns import Column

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
RANK = re.compile(
    "(?i)major|minor|broad|detailed|sector|section|division|segment|department|chapter|heading"
    "|group|categor|family|class"
)
"""What the levels of a classification are called."""


def usual_role(header: str) -> str | None:
    return next((role for role, x in _USUAL.items() if re.fullmatch(x, bare(header))), None)


def role_of(header: str) -> str | None:
    rank = _word_rank(header)
    return usual_role(header) or (None if rank is None else _WORDS[rank][0])


def usual(columns: Sequence[Column], role: str) -> list[Column]:
    """Those whose whole header names the role. Names may repeat, so parents' ids come first."""
    fitting = [column for column in columns if usual_role(column.header) == role]
    return sorted(
        fitting,
        key=lambda x: (bare(x.header) != role, role == "parent" and "name" in bare(x.header)),
    )


def likely(columns: Sequence[Column], role: str) -> list[Column]:
    """The usual ones, and then those with a word for the role: the surest first, English first."""
    worded = [x for x in columns if role_of(x.header) == role and not usual_role(x.header)]
    worded.sort(key=lambda x: (_word_rank(x.header), not is_english(x.header)))
    return usual(columns, role) + worded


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


def bare(header: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", header).casefold())


@lru_cache(1024)
def words(header: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", header))).casefold()


def _word_rank(header: str) -> int | None:
    if gloss_kind(header) == "synonyms":  # `alt label` holds no names
        return None
    return next((n for n, (_, x) in enumerate(_WORDS) if re.search(x, words(header))), None)
