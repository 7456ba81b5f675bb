"""From the cells that hold a row's labels to its paths, whichever form they have."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from hidec.core.errors import DataError, counted
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR, Steps, Taxonomy
from hidec.ingest.columns import bare
from hidec.ingest.lists import are_levels, is_array, keep_positions, refuse_vectors
from hidec.ingest.notation import (
    ARROW,
    OTHER_SEPARATORS,
    Notation,
    attempt,
    checked,
    find_notation,
    literal_list,
    tidy,
)
from hidec.io.cells import as_text, value_of
from hidec.io.table import Table, title_key

Parser = Callable[[Any], list[Steps]]
_LEVELS_TITLE = re.compile(r".*(?:levels|path|breadcrumbs?|hierarchy)")


def label_cells(
    table: Table, columns: Layout, known: Taxonomy | None = None, likely: str | None = None
) -> tuple[Layout, list[Any], Parser]:
    """The columns with their notation, each row's cells, and how to turn those into paths."""
    if columns.levels:
        return columns, list(zip(*map(table.column, columns.levels), strict=True)), _from_levels
    cells = list(zip(*(x for title in columns.labels for x in table.columns(title)), strict=True))
    others = (*OTHER_SEPARATORS, likely) if likely else OTHER_SEPARATORS
    every = [cell for row in cells for cell in row]
    notation = find_notation(every, columns.separator, columns.joiner, known, others)
    if likely and not columns.separator and _is_overlooked(likely, notation, every):
        notation = find_notation(every, likely, columns.joiner, known)
    if not (columns.separator or columns.joiner):
        notation = _with_blank_separator(notation, every, likely)
    written = [[x for cell in row for x in attempt(notation.written, cell)] for row in cells]
    refuse_vectors(written, known)
    columns = columns.model_copy(
        update={"separator": notation.separator, "joiner": notation.joiner}
    )
    return columns, cells, lambda row: [path for cell in row for path in notation.paths(cell)]


def _is_overlooked(separator: str, found: Notation, cells: list[Any]) -> bool:
    """A few rows may be too little to show the separator that an earlier table had."""
    if found.separator != ARROW or separator.isspace():
        return False
    strings = [cell for cell in cells if isinstance(cell, str)]
    return any(separator in x for x in strings) and not any(ARROW in x for x in strings)


def _with_blank_separator(notation: Notation, cells: list[Any], likely: str | None) -> Notation:
    """A line break stands between levels if the lines form a tree. It may also just wrap a name."""
    mark = likely if likely and likely.isspace() else "\n"
    strings = [cell for cell in cells if isinstance(cell, str)]
    broken = [cell for cell in strings if mark in cell.strip()]
    if not broken or any(len(x) > 1 for cell in broken for x in attempt(notation.paths, cell)):
        return notation
    trial = replace(notation, separator=mark, joiner=None)
    rows = [path for cell in strings for path in attempt(trial.paths, cell)]
    if mark == likely or are_levels(rows, notation.known):
        return trial
    if not notation.joiner:
        log.warning(
            f"warning: line breaks in {counted(len(broken), 'label cell')} are read as spaces. If"
            r' they part levels, use --separator "\n"; if they part labels, --joiner "\n"'
        )
    return notation


def with_levels_found(
    table: Table, columns: Layout, given: Layout, earlier: Layout, known: Taxonomy | None
) -> Layout:
    """A column of lists may hold levels, and levels that were not asked for may be none."""
    if columns.levels and not given.levels and _last_serves_alone(table, columns, earlier, known):
        return columns.model_copy(update={"labels": columns.levels[-1:], "levels": []})
    is_settled = columns.joiner or table.lists_labels
    if len(columns.labels) != 1 or is_settled or columns.labels == earlier.labels:
        return columns
    (title,) = columns.labels
    cells, *others = table.columns(title)
    rows = [] if others else _listed_names(cells, find_notation(cells, columns.separator, " | "))
    was_so = list(map(title_key, earlier.levels)) == [title_key(title)]
    is_titled = bool(_LEVELS_TITLE.fullmatch(bare(title)))
    if rows and (was_so or are_levels(rows, known, is_titled)):
        log.info(
            f'each list in {title!r} is read as one path; for several labels, use --joiner "|"'
        )
        return columns.model_copy(update={"labels": [], "levels": [title]})
    return columns


def _last_serves_alone(
    table: Table, columns: Layout, earlier: Layout, known: Taxonomy | None
) -> bool:
    """It may hold written paths where training had lists, or else the taxonomy's ids."""
    _, cells, parse = label_cells(table, columns)
    if len(columns.levels) == 1:
        return any(isinstance(x, str) and SEPARATOR in x and not literal_list(x) for (x,) in cells)
    if not known or columns.levels == earlier.levels:
        return False
    paths = {path for row in cells for path in attempt(parse, row)}
    return all(known.find(x[-1:]) for x in paths) and not all(map(known.find, paths))


def python_parser(cells: list[Any], known: Taxonomy | None) -> Parser:
    notation = find_notation(cells, others=())
    refuse_vectors([attempt(notation.written, cell) for cell in cells], known)
    rows = _listed_names(cells, notation)
    longest = max(rows, key=len, default=())
    if are_levels(rows, known, is_array(cells)):
        if not known:
            log.warning(
                f"each row's labels are read as one path, such as"
                f" {SEPARATOR.join(longest)!r}; for several labels, write 'A | B'"
            )
        return lambda cell: _from_levels([cell])
    if not known and keep_positions(rows):
        log.warning(
            f"lists such as {list(longest)} are read as several labels;"
            " if they are the levels of a path, write 'A > B'"
        )
    return notation.paths


def _listed_names(cells: list[Any], notation: Notation) -> list[Steps]:
    """Each cell's names, if some cells are lists and all that they hold are single names."""
    if not any(isinstance(_unpacked(cell), list) for cell in cells):
        return []
    rows = []
    for cell in cells:
        paths = attempt(notation.paths, cell)
        if any(len(x) > 1 for x in paths) or (paths[1:] and not isinstance(_unpacked(cell), list)):
            return []
        rows.append(tuple(name for (name,) in paths))
    return rows


def _unpacked(cell: Any) -> Any:
    """Every kind of list as a list. A set has no order, and so holds no levels."""
    if isinstance(cell, str):
        return literal_list(cell) or cell
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    return list(cell) if isinstance(cell, tuple) else cell


def _from_levels(cells: Sequence[Any]) -> list[Steps]:
    """A list holds a name for each of several levels."""
    unpacked = [_unpacked(cells[0])] if len(cells) == 1 else cells
    values = [x for cell in unpacked for x in (cell if isinstance(cell, list) else [cell])]
    if any(isinstance(value, list | dict) for value in values):
        raise DataError("a level must be a name")
    names = [tidy(as_text(value_of(value))) for value in values]
    while names and not names[-1]:
        names.pop()
    if "" in names:
        raise DataError(f"level {names.index('') + 1} is empty above {names[-1]!r}; fill it in")
    return [checked(tuple(names), "")] if names else []
