"""Which columns hold the text."""

from hidec.ingest.guess.headers import BARE_NAME, BODY, HEADING, ID, TOKENS, bare, matching
from hidec.ingest.guess.survey import Column, Columns, unclear
from hidec.io.table import Table

_OPTION = "--text-column (or table.text)"
_CODE = r"(?a)^(?:(?=\S*\d)[\w./#:-]+|[A-Z\d]+(?:[-_][A-Z\d]+)+)$"
_UNSPACED_SCRIPT = r"[^\x00-\u0dff]{2}"


def text_columns(table: Table, columns: Columns) -> list[str]:
    """A heading and a body are joined. Without a usual header, it is the one column of prose, or
    else that of tokens."""
    if table.has("text"):
        return ["text"]
    headings = matching(HEADING, columns) or matching(BARE_NAME, columns)
    headings, bodies = (_fullest(columns, x) for x in (headings, matching(BODY, columns)))
    if len(headings) == len(bodies) == 1:
        return headings + bodies
    if not (headings or bodies) and (inner := _inside_objects(columns)):
        return inner
    prose = [
        name
        for name, x in columns.items()
        if not x.has_lists and x.mostly(rf"\w\s+\w|{_UNSPACED_SCRIPT}") and not _holds_ids(x)
    ]
    if len(found := headings + bodies or prose or matching(TOKENS, columns) or [*columns]) != 1:
        raise unclear(table, "text", headings + bodies or prose, _OPTION)
    if _holds_ids(columns[found[0]]):
        raise unclear(table, f"text ({found[0]!r} seems to hold ids)", [], _OPTION)
    return found


def _inside_objects(columns: Columns) -> list[str]:
    """A heading, a body or both, one key down, as in `data.text`."""
    for column in columns.values():
        keys = {x.name.removeprefix(f"{column.name}."): x.name for x in column.inner()}
        found = [matching(pattern, keys) for pattern in (HEADING, BODY)]
        if max(map(len, found)) == 1:
            return [keys[key] for own in found for key in own]
    return []


def _fullest(columns: Columns, names: list[str]) -> list[str]:
    """Of several, an empty one gives way, and a short form to a longer one."""

    def merit(name: str) -> tuple[bool, bool, int]:
        key, share = bare(name), columns[name].filled_share
        length = key.startswith(("long", "full")) - key.startswith(("short", "summary"))
        return share > 0.5, share > 0, length

    best = max(map(merit, names), default=None)
    return [name for name in names if merit(name) == best]


def _holds_ids(column: Column) -> bool:
    key = bare(column.name)
    if key == "name" or any(pattern.fullmatch(key) for pattern in (HEADING, BODY, TOKENS)):
        return False
    has_words = column.mostly(rf"[^\W\d]{{2}}\W*\s[^\W\d]{{2}}|{_UNSPACED_SCRIPT}")
    return bool(ID.search(column.name.strip()) and not has_words) or column.mostly(_CODE)
