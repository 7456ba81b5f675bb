"""What a taxonomy table's titles say that its columns hold."""

import re
from collections.abc import Sequence

from hidec.ingest.columns import bare

_USUAL = {
    "parent": "parent(?:category|node)?(?:id|code|key|name)?",
    "id": "(?:unique|category|node|label)?(?:id|code|key)",
    "child": "child(?:category|node)?(?:id|code|name)?",
    "name": "(?:category|node|label)?name|label|title|category",
    "depth": "(?:hierarchy|hierarchical)?(?:level|lvl|tier|depth)",
    "level": r"(?:level|lvl|tier|l)\d+",
}
"""Whole titles, in lower case and without spaces or punctuation."""
_WORDS = {
    "parent": [r"\b(?:parent|broader)\b"],
    "id": [r"code\b|\b(?:id|identifier)\b", r"\b(?:uri|gid|notation)\b"],
    "name": [r"(?:title|name|label)\b|\bcategory$", r"\b(?:description|desc|text|term)\b"],
}
"""Words in a title such as `ISCO 08 Code` or `Description_EN`, the surest first."""


def usual(header: Sequence[str], role: str) -> list[str]:
    fitting = [title for title in header if re.fullmatch(_USUAL[role], bare(title))]
    return sorted(fitting, key=lambda title: bare(title) != role)


def likely(header: Sequence[str], role: str) -> list[str]:
    """A title has the first role that fits it, so `Parent code` is not the id."""
    for other, patterns in _WORDS.items():
        found = [[x for x in header if re.search(words, _words(x))] for words in patterns]
        if other == role:
            return next(filter(None, found), [])
        header = [title for title in header if not any(title in x for x in found)]
    return []


def first(header: Sequence[str], role: str) -> str | None:
    return next(iter(usual(header, role) or likely(header, role)), None)


def is_title(cell: str) -> bool:
    return any(first([cell], role) for role in _USUAL)


def is_header(row: Sequence[str]) -> bool:
    has_paths = any(
        re.fullmatch(r"(?:level|tier|l|category)1|(?:category)?path", bare(x)) for x in row
    )
    has_ids = first(row, "id") and (first(row, "name") or first(row, "parent"))
    return len(row) > 1 and bool(usual(row, "parent") or has_paths or has_ids)


def _words(title: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", title))).casefold()
