"""What a taxonomy table's titles say that its columns hold."""

import re
from collections.abc import Sequence

from hidec.ingest.guess.headers import bare
from hidec.ingest.taxonomies.codes import are_ids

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
    "name": [r"(?:title|name|label)\b|\bcategory$", r"\b(?:description|desc|text|term|heading)\b"],
}
"""Words in a title such as `ISCO 08 Code` or `Description_EN`, the surest first."""
_GLOSSES = {
    "description": "desc|descriptions?|definitions?|scope ?notes?",
    "synonyms": "synonyms?|alias(?:es)?|key ?words?|alt(?:ernate|ernative)? ?(?:label|name|term)s?",
}
"""The words that end a title, but for a language, as in `Category keywords (en)`."""
_OF_OTHERS = re.compile(r"\b(?:parent|broader|negative|exclu)|\bid$")


def usual(header: Sequence[str], role: str) -> list[str]:
    fitting = [title for title in header if re.fullmatch(_USUAL[role], bare(title))]
    return sorted(fitting, key=lambda title: (bare(title) != role, _is_parents_name(title)))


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


def of_glosses(header: Sequence[str], *kinds: str) -> list[str]:
    """Those of descriptions, of synonyms, or by default of both."""
    pattern = rf"\b(?:{'|'.join(_GLOSSES[x] for x in kinds or _GLOSSES)})(?: s)?(?: [a-z][a-z])?$"
    fitting = [x for x in dict.fromkeys(header) if re.search(pattern, _words(x))]
    return [title for title in fitting if not _OF_OTHERS.search(_words(title))]


def is_gloss(cell: str) -> bool:
    """Only as a whole title: a label's name or description may well end in `keywords`."""
    return any(re.fullmatch(words, _words(cell)) for words in _GLOSSES.values())


def level_glossed(title: str, levels: Sequence[str]) -> int | None:
    """`Class definition` goes with `Class` or `Class name`. Levels count from 1."""
    own = re.sub(f"(?:{'|'.join(_GLOSSES.values())}).*", "", bare(title))
    return next((n for n, level in enumerate(levels, 1) if own and own == _stem(level)), None)


def code_beside(header: Sequence[str], title: str) -> str | None:
    """`Class code`, or else `Class`, goes with `Class name`."""
    stem, others = _stem(title), {bare(x): x for x in header if x != title}
    return next(filter(None, (others.get(stem + end) for end in ("code", "id", ""))), None)


def is_title(cell: str) -> bool:
    return any(first([cell], role) for role in _USUAL)


def is_header(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    paths = any(re.fullmatch(r"(?:level|l|category)1|(?:category)?path", bare(x)) for x in row)
    is_sure = usual(row, "parent") or paths or [*map(bare, row[:2])] == ["tier1", "tier2"]
    return len(row) > 1 and bool(is_sure or heads_ids(row, below) or _heads_glosses(row, below))


def heads_ids(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Labels such as `Dress code` and `Job title` look like titles, so the cells must agree."""
    key = first(row, "id")
    if not key or not (first(row, "name") or first(row, "parent") or usual(row, "level")):
        return False
    ids = [x[row.index(key)] for x in below if len(x) > max(row.index(key), 1)]
    are_codes = bool(usual(row, "id")) or are_ids(ids) or all(map(str.isupper, ids))
    return are_codes and 2 * len(ids) > len(below)


def _heads_glosses(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    glosses = of_glosses(row)
    others = [title for title in row if title not in glosses]
    has_names = usual(row, "name") or usual(row, "id") or "term" in map(bare, row)
    has_gloss = any(is_gloss(title) or level_glossed(title, others) for title in glosses)
    return bool(has_names) and has_gloss and any(len(x) > 1 for x in below)


def _stem(title: str) -> str:
    return re.sub("(?:name|title|desc|description)$", "", bare(title))


def _is_parents_name(title: str) -> bool:
    """Names may repeat, so a column of the parents' ids goes before it."""
    return bool(re.fullmatch("parent.*name", bare(title)))


def _words(title: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", title))).casefold()
