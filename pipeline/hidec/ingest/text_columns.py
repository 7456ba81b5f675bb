"""Which columns hold the text, where the user has not said."""

import re

from hidec.ingest.clues import (
    BARE_NAME,
    BODY,
    HEADING,
    OF,
    TOKENS,
    bare,
    matching,
    mostly,
    sample,
    unclear,
)
from hidec.io.cells import flattened
from hidec.io.table import Table

_ID_TITLE = re.compile(
    r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))"
    r"(?i:id|sku|ean|upc|gtin|asin|isbn|mpn|uuid|guid|barcode|no|nr|number|url)[\W\d]*$"
    rf"|^(?i:{OF}[\W_]?(?:id|sku|code|ref))$"
)
_CODE = r"(?a)^(?:(?=\S*\d)[\w./#:-]+|[A-Z\d]+(?:[-_][A-Z\d]+)+)$"
_WORDS = r"[^\W\d]{2}\W*\s[^\W\d]{2}|[^\x00-\u0dff]{2}"


def text_columns(table: Table, titles: list[str]) -> list[str]:
    """A heading and a body are joined. With no usual title, it is the one column of prose,
    or else that of tokens."""
    if table.has("text"):
        return ["text"]
    headings = _fullest(table, matching(HEADING, titles) or matching(BARE_NAME, titles))
    bodies = _fullest(table, matching(BODY, titles))
    option = "--text-column (or table.text)"
    single = [x for x in titles if not any(isinstance(c, list) for c in sample(table, x))]
    if len(headings) == len(bodies) == 1:
        return headings + bodies
    prose = [x for x in single if mostly(table, x, r"\w\s+\w|[^\x00-\u0dff]{2}")]
    prose = [x for x in prose if not _holds_ids(table, x)]
    if len(candidates := headings + bodies or prose or matching(TOKENS, titles) or titles) != 1:
        raise unclear(table, "text", headings + bodies or prose, option)
    if _holds_ids(table, candidates[0]):
        raise unclear(table, f"text ({candidates[0]!r} seems to hold ids)", [], option)
    return candidates


def _fullest(table: Table, titles: list[str]) -> list[str]:
    """Of several, an empty one gives way, and a short form to a longer one."""

    def merit(title: str) -> tuple[bool, bool, int]:
        filled = [bool(flattened(cell).strip()) for cell in sample(table, title)]
        key = bare(title)
        length = key.startswith(("long", "full")) - key.startswith(("short", "summary"))
        return 2 * sum(filled) > len(filled), any(filled), length

    best = max(map(merit, titles), default=None)
    return [title for title in titles if merit(title) == best]


def _holds_ids(table: Table, title: str) -> bool:
    if re.fullmatch(f"{HEADING.pattern}|{BODY.pattern}|{TOKENS.pattern}|name", bare(title)):
        return False
    is_titled = bool(_ID_TITLE.search(title.strip())) and not mostly(table, title, _WORDS)
    return is_titled or mostly(table, title, _CODE)
