"""What a column's title and first cells tell of it."""

import re
from typing import Any

from hidec.core.errors import DataError, listing
from hidec.io.cells import flattened
from hidec.io.table import Table

SAMPLE = 1000
"""So many rows show what a column holds."""
# Titles are matched in lower case, without spaces or punctuation.
OF = "(?:product|item|article|listing|ticket|issue|document|doc|paper|short|long|full)"
HEADING = re.compile(f"{OF}?(?:title|subject|headline|summary)|{OF}name")
BARE_NAME = re.compile("name|product|item")
BODY = re.compile(f"{OF}?(?:description|desc|body|abstract|content|message|question|text)")
TOKENS = re.compile(f"{OF}?tokens?")
_CLASS = "(?:labels?|categor(?:y|ies)|class(?:es)?|taxonomy|topics?|path|breadcrumbs?)"
PATHS = re.compile(f"(?:google)?{OF}?{_CLASS}(?:id|ids|paths?|tree|name|code)?")
NUMBERED = re.compile(rf"((?:{OF}?(?:{_CLASS}|cat))?(?:level|lvl|tier|l)?)(\d+)({_CLASS}|name)?")
RANKS = (
    *("department", "(?:main|top|parent)category", "category"),
    *("subcategory1?", "subsubcategory|subcategory2", "subcategory3", "subcategory4"),
)


def is_usual_title(title: str) -> bool:
    """Whether it is a usual one for a column of text or of labels."""
    key = bare(title)
    numbered = NUMBERED.fullmatch(key)
    patterns = (HEADING, BODY, PATHS, *RANKS)
    return bool(numbered and numbered[1]) or any(re.fullmatch(x, key) for x in patterns)


def bare(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())


def matching(pattern: re.Pattern[str], titles: list[str]) -> list[str]:
    return [title for title in titles if pattern.fullmatch(bare(title))]


def is_filled(table: Table, title: str) -> bool:
    return any(flattened(cell).strip() for column in table.columns(title) for cell in column)


def sample(table: Table, title: str) -> list[Any]:
    place = table.header.index(title)
    return [row[place] for row in table.rows[:SAMPLE]]


def mostly(table: Table, title: str, pattern: str) -> bool:
    cells = [text for cell in sample(table, title) if (text := flattened(cell).strip())]
    return 2 * sum(bool(re.search(pattern, cell)) for cell in cells) > len(cells)


def unclear(table: Table, what: str, candidates: list[str], option: str) -> DataError:
    doubt = f" (it could be {listing(candidates)})" if candidates else ""
    may_lack_header = table.delimiter == "\t" and not any(map(is_usual_title, table.header))
    advice = ", or add a header if the first line is a row" * may_lack_header
    return DataError(
        f"{table.path}: which column holds the {what}{doubt}? Name it with {option}{advice};"
        f" {table.listed_columns()}"
    )
