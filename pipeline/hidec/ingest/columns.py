"""Which columns of a user's table hold the text and the labels: as told, or as is obvious."""

import re
from collections import defaultdict
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from hidec.core.errors import DataError, SettingsError, listing
from hidec.core.settings import Settings
from hidec.io.cells import flattened
from hidec.io.table import Hints, Table, title_key
from hidec.io.text_file import codec_name

SAMPLE = 1000
"""So many rows show what a column holds."""
# Titles are matched in lower case, without spaces or punctuation.
_OF = "(?:product|item|article|listing|ticket|issue|document|doc|paper|short|long|full)"
_HEADING = re.compile(f"{_OF}?(?:title|subject|headline|summary)|{_OF}name")
_BARE_NAME = re.compile("name|product|item")
_BODY = re.compile(f"{_OF}?(?:description|desc|body|abstract|content|message|question|text)")
_TOKENS = re.compile(f"{_OF}?tokens?")
_CLASS = "(?:labels?|categor(?:y|ies)|class(?:es)?|taxonomy|topics?|path|breadcrumbs?)"
_PATHS = re.compile(f"(?:google)?{_OF}?{_CLASS}(?:id|ids|paths?|tree|name|code)?")
_NUMBERED = re.compile(rf"((?:{_OF}?(?:{_CLASS}|cat))?(?:level|lvl|tier|l)?)(\d+)({_CLASS}|name)?")
_RANKS = (
    *("department", "(?:main|top|parent)category", "category"),
    *("subcategory1?", "subsubcategory|subcategory2", "subcategory3", "subcategory4"),
)
_LABEL_OPTIONS = (
    "--label-column, or each level's with --level-column (or table.labels, table.levels)"
)

Titles = Annotated[list[str], BeforeValidator(lambda x: [x] if isinstance(x, str) else x or [])]


class Columns(Settings):
    """How to read a table. What is left empty is found."""

    text: Titles = Field(default_factory=list)
    """These are joined."""
    labels: Titles = Field(default_factory=list)
    """Each holds paths or ids."""
    levels: Titles = Field(default_factory=list)
    """Each holds one name of a path, from the top down."""
    separator: Annotated[str, Field(min_length=1)] | None = None
    """Between the names of a path."""
    joiner: Annotated[str, Field(min_length=1)] | None = None
    """Between the paths in a cell."""
    sheet: str | None = None
    encoding: Annotated[str, AfterValidator(codec_name)] | None = None
    """Of a text table, and of a taxonomy file that is not Unicode."""

    def hints(self, earlier: "Columns") -> Hints:
        known = set(map(title_key, earlier.text + earlier.labels + earlier.levels))
        named = self.text + self.labels + self.levels
        return Hints(
            lambda key: key in known or is_usual_title(key),
            named,
            self.sheet,
            encoding=self.encoding,
        )


def is_usual_title(title: str) -> bool:
    """Whether it is a usual one for a column of text or of labels."""
    key = bare(title)
    numbered = _NUMBERED.fullmatch(key)
    patterns = (_HEADING, _BODY, _PATHS, *_RANKS)
    return bool(numbered and numbered[1]) or any(re.fullmatch(x, key) for x in patterns)


def find_columns(table: Table, given: Columns, earlier: Columns, labelled: bool) -> Columns:
    """`earlier` are those that a model was trained from. Without `labelled`, only the text's."""
    found = given.model_dump()
    if given.labels and given.levels:
        raise SettingsError("name columns of paths or columns of levels, not both")
    if labelled and not (given.labels or given.levels):
        if _has_all(table, earlier.labels + earlier.levels):
            found |= earlier.model_dump(include={"labels", "levels"})
            found["joiner"] = given.joiner or earlier.joiner
        else:
            found |= label_columns(table, _besides(table, given.text))
    if not given.text:
        others = _besides(
            table, found["labels"] + found["levels"] + earlier.labels + earlier.levels
        )
        found["text"] = earlier.text if _has_all(table, earlier.text) else _text(table, others)
    if set(map(title_key, found["text"])) & set(map(title_key, found["labels"] + found["levels"])):
        raise SettingsError("a column cannot hold both the text and the labels")
    return Columns(**found)


def _besides(table: Table, taken: list[str]) -> list[str]:
    keys = {*map(title_key, taken), "split"}
    return [title for title in table.header if title_key(title) not in keys]


def _has_all(table: Table, titles: list[str]) -> bool:
    return bool(titles) and all(map(table.has, titles))


def _text(table: Table, titles: list[str]) -> list[str]:
    """A heading and a body are joined. With no usual title, it is the one column of prose,
    or else that of tokens."""
    if table.has("text"):
        return ["text"]
    headings = _matching(_HEADING, titles) or _matching(_BARE_NAME, titles)
    bodies = _matching(_BODY, titles)
    if len(headings) < 2 and len(bodies) < 2 and headings + bodies:
        return headings + bodies
    single = [x for x in titles if not any(isinstance(c, list) for c in _sample(table, x))]
    prose = [x for x in single if _mostly(table, x, r"\w\s+\w|[^\x00-\u0dff]{2}")]
    if len(candidates := headings + bodies or prose or _matching(_TOKENS, titles) or titles) == 1:
        return candidates
    raise _unclear(table, "text", headings + bodies or prose, "--text-column (or table.text)")


def label_columns(table: Table, titles: list[str]) -> dict[str, Any]:
    if "labels" in map(title_key, titles):
        return {"labels": ["labels"]}
    titles = list(dict.fromkeys(titles))
    groups = _groups(titles)
    grouped = {title for group in groups for title in group}
    groups += [[title] for title in _matching(_PATHS, titles) if title not in grouped]
    with_paths = [title for title in titles if _mostly(table, title, r"(?s)^[^<]*>")]
    groups = groups or [[title] for title in with_paths]
    if len(groups) > 1:
        groups = [x for x in groups if any(_is_filled(table, title) for title in x)] or groups
    if len(groups) != 1:
        candidates = [" + ".join(group) for group in groups]
        raise _unclear(table, "labels", candidates, _LABEL_OPTIONS)
    (group,) = groups
    are_paths = len(group) == 1 or group[0] in with_paths or _are_tags(table, group)
    return {"labels" if are_paths else "levels": group}


def _are_tags(table: Table, group: list[str]) -> bool:
    """Under `label 1` and `label 2` may stand the same names, which two levels' are not."""
    if any(re.search(r"level|lvl|tier|sub|^l\d", bare(title)) for title in group):
        return False
    first, second = (table.strings(title) for title in group[:2])
    tops, others = set(first), [y for x, y in zip(first, second, strict=True) if y and y != x]
    return 2 * sum(name in tops for name in others) > len(others)


def _groups(titles: list[str]) -> list[list[str]]:
    """Columns that belong together, in order: `level 1`, `level 2`; `category`, `subcategory`."""
    ranked = [title for rank in _RANKS for title in _matching(re.compile(rank), titles)]
    numbered = defaultdict(list)
    for title in titles:
        if (match := _NUMBERED.fullmatch(bare(title))) and match[1]:
            numbered[match[1], match[3]].append((int(match[2]), title))
    groups = [[title for _, title in sorted(group)] for group in numbered.values()]
    return [*groups, ranked] if len(ranked) > 1 else groups


def bare(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())


def _matching(pattern: re.Pattern[str], titles: list[str]) -> list[str]:
    return [title for title in titles if pattern.fullmatch(bare(title))]


def _is_filled(table: Table, title: str) -> bool:
    return any(flattened(cell).strip() for column in table.columns(title) for cell in column)


def _sample(table: Table, title: str) -> list[Any]:
    place = table.header.index(title)
    return [row[place] for row in table.rows[:SAMPLE]]


def _mostly(table: Table, title: str, pattern: str) -> bool:
    cells = [text for cell in _sample(table, title) if (text := flattened(cell).strip())]
    return 2 * sum(bool(re.search(pattern, cell)) for cell in cells) > len(cells)


def _unclear(table: Table, what: str, candidates: list[str], option: str) -> DataError:
    doubt = f" (it could be {listing(candidates)})" if candidates else ""
    may_lack_header = table.delimiter == "\t" and not any(map(is_usual_title, table.header))
    advice = ", or add a header if the first line is a row" * may_lack_header
    return DataError(
        f"{table.path}: which column holds the {what}{doubt}? Name it with {option}{advice};"
        f" {table.listed_columns()}"
    )
