"""`suggest_layout`: the user's flags, completed from what the table and the model show."""

from collections.abc import Sequence
from typing import Any

from hidec.core.errors import DataError, SettingsError
from hidec.core.layout import UNSET, Layout
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR, Steps, Taxonomy
from hidec.ingest import decisions
from hidec.ingest.guess.headers import LISTS_LEVELS, bare, is_usual_header
from hidec.ingest.guess.label_columns import label_columns, label_key
from hidec.ingest.guess.marks import Ambiguous, suggest_arrow, suggest_notation
from hidec.ingest.guess.survey import column_of, survey
from hidec.ingest.guess.text_columns import text_columns
from hidec.ingest.guess.trees import are_levels, keep_positions, refuse_vectors
from hidec.ingest.notation import Notation, attempt, from_levels
from hidec.io.cells import PATH_JOINER
from hidec.io.columns import are_same, cells_of, columns_to_join, decoded, has
from hidec.io.table import Hints, Table, header_key


def hints_for(given: Layout, earlier: Layout = UNSET) -> Hints:
    """What helps to find the table in its file."""
    known = set(map(header_key, earlier.text + earlier.label_columns))
    named = given.text + given.label_columns
    return Hints(
        lambda key: key in known or is_usual_header(key),
        named,
        given.sheet,
        encoding=given.encoding,
    )


def suggest_layout(
    table: Table, given: Layout = UNSET, earlier: Layout = UNSET, known: Taxonomy | None = None
) -> Layout:
    """`given` holds the user's flags, which always win. `earlier` is the layout of the model, or of
    the first table, and is preferred where it fits. If two readings are both plausible, the error
    gives the flags for each."""
    layout = _with_label_columns(table, given, earlier, known)
    layout = suggest_text(table, layout, earlier)
    if set(map(header_key, layout.text)) & set(map(header_key, layout.label_columns)):
        raise SettingsError("a column cannot hold both the text and the labels")
    return _with_notation(table, layout, earlier, known).changed(
        drop_labels=list(dict.fromkeys(earlier.drop_labels + given.drop_labels)),
        merge_spellings=earlier.merge_spellings or given.merge_spellings,
    )


def suggest_text(table: Table, given: Layout, earlier: Layout = UNSET) -> Layout:
    """Enough for a table whose labels, if it has any, are not read."""
    # Unicode is recognised for certain. Other encodings could be guessed otherwise from more rows.
    is_certain = (table.encoding or "utf").startswith("utf") and table.encoding != given.encoding
    layout = given.changed(sheet=table.sheet, encoding=None if is_certain else table.encoding)
    # Only a model's one text column may be found under another name.
    if given.text or earlier.text[1:] or _has_all(table, earlier.text):
        return layout.changed(text=columns_to_join(table, earlier.text, given.text))
    taken = [*given.label_columns, *earlier.label_columns, *decisions.answer_columns(table)]
    taken += [name.partition(".")[0] for name in given.labels]
    return layout.changed(text=text_columns(table, survey(table, taken)))


def _has_all(table: Table, names: list[str]) -> bool:
    return bool(names) and all(has(table, name) for name in names)


def _with_label_columns(
    table: Table, given: Layout, earlier: Layout, known: Taxonomy | None
) -> Layout:
    if given.label_columns:
        return given
    if name := decisions.decided_column(table):
        found = given.changed(labels=[name])
        if header_key(name) == decisions.LABELS and not (known or given.separator or given.joiner):
            # A review writes the plain form, in which no other mark means anything.
            return found.changed(separator=SEPARATOR, joiner=PATH_JOINER)
        return found
    if _has_all(table, earlier.label_columns):
        joiner = given.joiner or (None if earlier.joiner == PATH_JOINER else earlier.joiner)
        found = given.changed(labels=earlier.labels, levels=earlier.levels, joiner=joiner)
    else:
        with decisions.explaining_empty_corrections(table):
            columns = survey(table, (given.text or ["text"]) + decisions.unchecked_columns(table))
            own = label_columns(table, columns)
        found = given.changed(labels=own.labels, levels=own.levels)
    if found.levels and _last_level_serves_alone(table, found, earlier, known):
        return found.changed(labels=found.levels[-1:], levels=[])
    return found


def _last_level_serves_alone(
    table: Table, layout: Layout, earlier: Layout, known: Taxonomy | None
) -> bool:
    """It may hold written paths where training had lists, or else the taxonomy's ids."""
    rows = list(zip(*(cells_of(table, name)[0] for name in layout.levels), strict=True))
    if len(layout.levels) == 1:
        return any(isinstance(cell := decoded(x), str) and SEPARATOR in cell for (x,) in rows)
    if not known or layout.levels == earlier.levels:
        return False
    paths = {path for row in rows for path in attempt(from_levels, row)}
    return all(known.find(path[-1:]) for path in paths) and not all(map(known.find, paths))


def _with_notation(table: Table, layout: Layout, earlier: Layout, known: Taxonomy | None) -> Layout:
    """How the cells of the layout's label columns are written."""
    if layout.levels:
        return layout.changed(separator=None, joiner=None)
    names = [label_key(table, column_of(table, name), known) for name in layout.labels]
    columns = [cells for name in names for cells in decisions.label_cells(table, name)]
    cells = [cell for column in columns for cell in column]
    refuse_vectors(list(zip(*columns, strict=True)), known)
    try:
        notation = suggest_notation(
            cells, known, layout.separator, layout.joiner, earlier.separator
        )
    except Ambiguous as doubt:
        raise DataError(f"{table.path}: {_choices(doubt)}") from None
    is_settled = layout.joiner or table.lists_labels or layout.labels == earlier.labels
    if len(columns) == 1 and not is_settled and (lists := _listed_names(cells, notation)):
        says_so = bool(LISTS_LEVELS.fullmatch(bare(names[0])))
        if are_same(earlier.levels, names) or are_levels(lists, known, says_so):
            return layout.changed(labels=[], levels=names, separator=None)
    return layout.changed(labels=names, separator=notation.separator, joiner=notation.joiner)


def _choices(doubt: Ambiguous) -> str:
    lines = [f"the label {doubt.cell[:200]!r} can be read in several ways. Add one of these:"]
    for reading in doubt.readings:
        paths = attempt(reading.paths, doubt.cell)
        shown = " and ".join(SEPARATOR.join(repr(name[:60]) for name in x) for x in paths[:4])
        flags = Layout(separator=reading.separator, joiner=reading.joiner).flags
        lines += [f"  {flags}  for {shown}"] * bool(paths)
    return "\n".join([*lines, "In the pipeline, these are table.separator and table.joiner."])


def _listed_names(cells: Sequence[Any], notation: Notation) -> list[Steps]:
    """Each cell's names, if some cells are ordered lists and all that they hold are lone names."""
    are_lists = [isinstance(decoded(x), list) and not _is_set(x) for x in cells]
    rows = []
    for cell, is_list in zip(cells, are_lists, strict=True) if any(are_lists) else ():
        paths = attempt(notation.paths, cell)
        if any(len(path) > 1 for path in paths) or (paths[1:] and not is_list):
            return []
        rows.append(tuple(name for (name,) in paths))
    return rows


def _is_set(cell: Any) -> bool:
    return isinstance(cell, set | frozenset) or (isinstance(cell, str) and cell.startswith("{"))


def suggest_for_python(cells: Sequence[Any], known: Taxonomy | None) -> Layout:
    """Labels that a program passes are in the plain form, or are lists of levels."""
    refuse_vectors([(cell,) for cell in cells], known)
    notation = suggest_arrow(cells)
    lists = _listed_names(cells, notation)
    longest = max(lists, key=len, default=())
    shapes = {getattr(cell, "shape", ()) for cell in cells}
    if are_levels(lists, known, are_columns=len(shapes) == 1 and len(shapes.pop()) == 1):
        if not known:
            log.warning(
                f"each row's labels are read as one path, such as {SEPARATOR.join(longest)!r};"
                " for several labels, write 'A | B'"
            )
        return Layout(text=["text"], levels=["labels"])
    if not known and keep_positions(lists):
        log.warning(
            f"lists such as {list(longest)} are read as several labels;"
            " if they are the levels of a path, write 'A > B'"
        )
    return Layout(text=["text"], labels=["labels"], separator=notation.separator)
