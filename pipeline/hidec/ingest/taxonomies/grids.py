"""From a table or from lines of text to columns, with a header only if the file has one."""

import re
from collections.abc import Sequence
from itertools import islice, takewhile
from typing import Any

from hidec.core.errors import DataError, listing
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR
from hidec.ingest.guess import headers
from hidec.ingest.guess.survey import Column, text_of
from hidec.ingest.names import URI_ID, are_codes
from hidec.ingest.taxonomies import codes
from hidec.io.cells import unguarded
from hidec.io.delimited import tabbed_cells
from hidec.io.table import FENCE, Table
from hidec.io.text_file import TextFile

Lines = dict[str, str]
"""By their places."""
_ID_FIRST = re.compile(r"(?P<id>\S+?)(?:\s+[-–:|]\s+|[:,;]\s+)(?P<rest>.+)")
_CODE_FIRST = re.compile(r"(?P<id>[\w.–-]+)(?:\s*[:,;|]|\s+[-–]\s|\s)\s*(?P<rest>.+)")
_CODE_LAST = re.compile(r"(?P<rest>.+)[;|]\s*(?P<id>[\w.-]+)")


def meaningful_lines(file: TextFile) -> Lines:
    lines = ((n, line.rstrip()) for n, line in enumerate(file.lines(), 1))
    return {
        f"line {n}": line
        for n, line in lines
        if line and line.lstrip()[0] != "#" and not FENCE.fullmatch(line)
    }


def have_header(lines: Lines) -> bool:
    rows = [re.split("[\t,;|]", line) for line in islice(lines.values(), 50)]
    above = enumerate(takewhile(lambda row: row[0].casefold() != "root", rows[:5]), 1)
    return any(_is_header(row, rows[n:]) for n, row in above if ">" not in "".join(row))


def from_lines(lines: Lines) -> list[Column]:
    """Tabs part the columns. Without tabs, there is a second column only if ids are evident."""
    places, texts = list(lines), list(lines.values())
    if any("\t" in text.lstrip() for text in texts):
        rows = [list(map(unguarded, tabbed_cells(text))) for text in texts]
        return _columns(_without_stairs(rows) or rows, places)
    first = [text.split(maxsplit=1) for text in texts[:50]]
    are_spaced = {*map(len, first)} == {2} and are_codes([row[0] for row in first[1:]])
    if are_spaced and _heads_ids(first[0], first[1:]):
        return _columns([text.split(maxsplit=1) for text in texts[1:]], places[1:], first[0])
    for pattern in (_ID_FIRST, _CODE_FIRST, _CODE_LAST):
        matches = list(takewhile(bool, map(pattern.fullmatch, texts)))
        pairs = [(match["id"], match["rest"]) for match in matches if match]
        if len(pairs) == len(texts) > 0 and _start_with_ids(pairs, pattern is _ID_FIRST):
            return _columns(pairs, places)
    return [Column("", texts, places)]


def from_table(table: Table) -> list[Column]:
    """Without blank rows, code fences, repeats of the header, and notes below the codes."""
    header, rows = list(map(text_of, table.header)), dict[str, list[Any]]()
    for place, row in zip(table.places, table.rows, strict=True):
        texts = list(map(text_of, row))
        if any(texts) and not FENCE.fullmatch("".join(texts)) and (texts != header or not row[1:]):
            rows[place] = list(map(_plain, header, row))
    columns = _without_notes(_columns(list(rows.values()), list(rows), header))
    if any(map(headers.usual_role, header)) or not columns:
        return columns
    return _with_first_rows(table, columns, [rows[place] for place in columns[0].places])


def _with_first_rows(table: Table, columns: list[Column], rows: list[list[Any]]) -> list[Column]:
    """What passed for the header may be a row, and so may the shorter ones right above it."""
    number = min(table.numbers, default=2) - 1
    rows, places = [table.header, *rows], [f"{table.unit} {number}", *columns[0].places]
    if shifted := _without_stairs(rows):
        return _columns(shifted, places)
    # Where the names move right with their codes, the header can only name the levels.
    if not any(all(x.texts) for x in columns) and (shifted := _without_stairs(rows[1:], least=2)):
        return _columns(shifted, places[1:])
    if not _is_row(columns):
        return columns
    for row in takewhile(lambda row: sum(map(bool, row)) > 1, reversed(table.caption)):
        rows, places = [list(row), *rows], [f"{table.unit} {(number := number - 1)}", *places]
    return _columns(rows, places)


def _plain(header: str, cell: Any) -> Any:
    """In a column of paths, a list of names is one path. Of several languages, English counts."""
    if cell and isinstance(cell, dict) and all(isinstance(x, str) for x in cell.values()):
        return cell[max(cell, key=headers.is_english)]
    is_listed = isinstance(cell, list) and "path" in header.lower() and ">" not in text_of(cell)
    return SEPARATOR.join(map(text_of, cell)) if is_listed else cell


def _columns(
    rows: Sequence[Sequence[Any]], places: Sequence[str], header: Sequence[str] = ()
) -> list[Column]:
    """Short rows are filled up. A column with neither a header nor a cell is left out."""
    columns = (
        Column(name.strip(), [row[n] if n < len(row) else "" for row in rows], places, n + 1)
        for n, name in enumerate(header or [""] * max(map(len, rows), default=0))
    )
    return [column for column in columns if column.header or column.is_filled]


def _without_stairs(rows: Sequence[Sequence[Any]], least: int = 1) -> list[list[str]] | None:
    """If each row holds just a name, or a code and a name, empty cells before them indent it."""
    shifted, starts = list[list[str]](), []
    for row in rows:
        texts = list(map(text_of, row))
        cells = list(filter(None, texts))
        if not least <= len(cells) <= 2 or (shifted and len(cells) != len(shifted[0])):
            return None
        starts.append(texts.index(cells[0]))
        shifted.append(["  " * starts[-1] + cells[0], *cells[1:]])
    has_names = len(shifted[0]) == 1 or are_codes([row[0].strip() for row in shifted])
    return shifted if has_names and starts[0] == min(starts) < max(starts) else None


def _without_notes(columns: list[Column]) -> list[Column]:
    """A note is a row whose only cell is a sentence in a column of codes."""
    alone = [sum(map(bool, row)) == 1 for row in zip(*(x.texts for x in columns), strict=True)]
    notes = set[int]()
    for column in columns if len(columns) > 1 else ():
        lone = {n for n, x in enumerate(column.texts) if alone[n] and " " in x}
        others = [x for n, x in enumerate(column.texts) if lone and x and n not in lone]
        if codes.are_level_codes(others):
            notes |= {n for n in lone if not are_codes([column.texts[n]])}
    if not notes or 2 * len(notes) >= len(alone):
        return columns
    places = (columns[0].places[n] for n in sorted(notes))
    log.info(f"the taxonomy leaves out notes: {listing(places)}")
    return [column.at([n for n in range(len(alone)) if n not in notes]) for column in columns]


def _is_row(columns: list[Column]) -> bool:
    """Whether what passed for the header is a path, or a code and its name."""

    def form(code: str) -> str:
        return re.sub(r"[^\W\d]", "A", re.sub(r"\d", "9", code))

    if len(columns) == 1:
        name, paths = columns[0].header, columns[0].filled
        return ">" in name or any(path.startswith(name + SEPARATOR) for path in paths)
    if SEPARATOR in columns[0].header:
        raise DataError("its first line is a path; add a header, or end the file's name in .txt")
    return not all(column.holds_codes for column in columns) and any(
        re.fullmatch(rf"[A-Z]|\d[\d.-]*|{URI_ID.pattern}", x.header)
        or (re.search(r"\d", x.header) and form(x.header) in map(form, x.filled))
        for x in columns
        if x.holds_codes and x.is_key
    )


def _start_with_ids(pairs: list[tuple[str, str]], may_be_paths: bool) -> bool:
    """Before paths, ids must not repeat as the numbers in names do. Before names, they must be URIs
    or form a tree, or else they belong to the names, as in `3D films`."""
    ids, cells = [key for key, _ in pairs], Column("", [cell for _, cell in pairs], ())
    if len({*ids}) < len({*pairs}):
        return False
    tops = {cell.partition(SEPARATOR)[0] for cell in cells.cells if SEPARATOR in cell}
    if may_be_paths and tops and (are_codes(ids) or tops <= cells.distinct):
        return True  # which `Men - Shoes > Boots` is not
    if all(map(URI_ID.fullmatch, ids)):
        return True
    if not are_codes(ids) or (tops and cells.holds_paths):
        return False
    return 2 * len(codes.parents_of(ids, codes.suggest_rule(ids))) >= len(ids)


def _is_header(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Labels such as `Dress code` and `Job title` look like headers, so the cells must agree."""
    names, roles = list(map(headers.bare, row)), list(map(headers.usual_role, row))
    has_paths = any(re.fullmatch(r"(?:level|l|category)1|(?:category)?path", x) for x in names)
    is_sure = "parent" in roles or has_paths or names[:2] == ["tier1", "tier2"]
    others = [cell for cell in row if not headers.gloss_kind(cell)]
    glosses = [cell for cell in row if cell not in others]
    has_gloss = any(headers.is_gloss(x) or headers.level_glossed(x, others) for x in glosses)
    has_names = "name" in roles or "id" in roles or "term" in names
    is_table = has_names and (has_gloss or "depth" in roles) and any(len(x) > 1 for x in below)
    is_evident = is_sure or is_table or _heads_ids(row, below) or _heads_codes(row, below)
    return len(row) > 1 and is_evident


def _heads_codes(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """In any language: it has no code, while each row below has a code and a name."""

    def kinds(cells: Sequence[str]) -> set[bool]:
        return {codes.are_level_codes([cell.strip()]) for cell in cells if cell.strip()}

    if len(below) < 2 or below[0][0].startswith(row[0] or "\n"):  # as `hg-1` does below `hg`
        return False
    return kinds(row) == {False} and all(len(kinds(cells)) == 2 for cells in below)


def _heads_ids(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    roles = list(map(headers.role_of, row))
    if "id" not in roles or {"name", "parent", "level"}.isdisjoint(roles):
        return False
    ids = [x[roles.index("id")] for x in below if len(x) > max(roles.index("id"), 1)]
    is_usual = "id" in map(headers.usual_role, row)
    return (is_usual or are_codes(ids) or all(map(str.isupper, ids))) and 2 * len(ids) > len(below)
