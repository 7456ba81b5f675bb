"""Which columns hold the text."""

from hidec.ingest.guess.headers import BARE_NAME, BODY, HEADING, ID, TOKENS, bare
from hidec.ingest.guess.survey import Column, Columns, matching, unclear
from hidec.io.table import Table

_OPTION = "--text-column (or table.text)"
_UNSPACED_SCRIPT = r"[^\x00-\u0dff]{2}"


def text_columns(table: Table, columns: Columns) -> list[str]:
    """A heading and a body are joined. Without a usual header, it is the one column of prose, or
    else that of tokens."""
    if table.has("text"):
        return ["text"]
    headings = _fullest(matching(HEADING, columns) or matching(BARE_NAME, columns))
    bodies = _fullest(matching(BODY, columns))
    if len(headings) == len(bodies) == 1:
        return [headings[0].header, bodies[0].header]
    if not (headings or bodies) and (inner := _inside_objects(columns)):
        return inner
    likely = headings + bodies or list(filter(_holds_prose, columns))
    if len(found := likely or matching(TOKENS, columns) or columns) != 1:
        raise unclear(table, "text", [column.header for column in likely], _OPTION)
    if _holds_ids(found[0]):
        raise unclear(table, f"text ({found[0]} seems to hold ids)", [], _OPTION)
    return [found[0].header]


def _inside_objects(columns: Columns) -> list[str]:
    """A heading, a body or both, one key down, as in `data.text`."""
    for column in columns:
        keys = {bare(x.header.removeprefix(column.header)): x.header for x in column.inner()}
        found = [list(filter(pattern.fullmatch, keys)) for pattern in (HEADING, BODY)]
        if max(map(len, found)) == 1:
            return [keys[key] for own in found for key in own]
    return []


def _fullest(columns: Columns) -> list[Column]:
    """Of several, an empty one gives way, and a short form to a longer one."""

    def merit(column: Column) -> tuple[bool, bool, int]:
        key, filled = bare(column.header), len(column.sample.filled)
        length = key.startswith(("long", "full")) - key.startswith(("short", "summary"))
        return 2 * filled > len(column.sample.cells), filled > 0, length

    best = max(map(merit, columns), default=None)
    return [column for column in columns if merit(column) == best]


def _holds_prose(column: Column) -> bool:
    has_words = column.mostly(rf"\w\s+\w|{_UNSPACED_SCRIPT}")
    return has_words and not column.has_lists and not _holds_ids(column)


def _holds_ids(column: Column) -> bool:
    is_text = bare(column.header) == "name" or any(
        matching(pattern, [column]) for pattern in (HEADING, BODY, TOKENS)
    )
    if is_text or column.mostly(rf"[^\W\d]{{2}}\W*\s[^\W\d]{{2}}|{_UNSPACED_SCRIPT}"):
        return False
    are_codes = column.sample.holds_codes or column.mostly(r"^[A-Z\d]+(?:[-_][A-Z\d]+)+$")
    return are_codes or bool(ID.search(column.header.strip()))
