"""The one place that decides what a taxonomy file's columns mean. The readers only obey it."""

import re
from dataclasses import replace

from hidec.core.errors import DataError, listing
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR
from hidec.ingest.guess import headers
from hidec.ingest.guess.marks import LONG_ARROWS, USUAL_SEPARATORS
from hidec.ingest.guess.survey import Column, Columns, first
from hidec.ingest.taxonomies import codes, evidence, parents
from hidec.ingest.taxonomies.building import Shape, is_total
from hidec.ingest.taxonomies.evidence import columns_of_labels, likely, usual
from hidec.ingest.taxonomies.outlines import INDENTATION, SETTLE, by_codes, by_depths
from hidec.ingest.taxonomies.paths import by_coded_levels, by_levels, by_paths

_SEPARATORS = (SEPARATOR, " / ", *LONG_ARROWS, ">", "|", *USUAL_SEPARATORS)


def choose_shape(columns: Columns) -> Shape:
    """The more plainly a file states its tree, the earlier that reading is tried."""
    if not any(column.filled for column in columns):
        raise DataError("the taxonomy has no labels")
    if len(columns) == 1:
        header = columns[0].header
        if header and not headers.role_of(header) and not columns_of_labels(columns)[0]:
            raise _unclear(columns)  # what passed for the header may be the first label
        return _of_names(columns[0])
    if not any(column.header for column in columns) and (shape := _without_header(columns)):
        return shape
    parent = first(likely(columns, "parent"))
    filled = [column for column in columns if column.filled]
    if not parent and (shape := _with_code_levels(filled)):
        return shape
    if not parent and (pairs := evidence.coded_levels(filled)):
        return by_coded_levels([name for _, name in pairs], [code for code, _ in pairs])
    paths, levels = columns_of_labels(_besides(columns, parent, *usual(columns, "id")))
    _refuse_nested(columns, parent, [*paths, *levels])
    if parent and _gives_the_tree(parent, columns, paths, levels):
        return _with_parents(parent, _besides(columns, parent))
    key = evidence.id_column(_besides(filled, *levels))
    if len(levels := levels or evidence.name_levels(filled)) > 1:
        return _with_name_levels(levels, key, _besides(filled, *levels))
    return _with_a_label_a_row(filled, [x for x in _besides(paths, key) if x.filled], key)


def _besides(columns: Columns, *taken: Column | None) -> list[Column]:
    return [column for column in columns if column not in taken]


def _of_names(column: Column) -> Shape:
    """A column without ids holds an outline, or else paths, which may all have one level."""
    if not any(isinstance(cell, str) and SEPARATOR in cell for cell in column.cells):
        column = column.at([n for n, text in enumerate(column.texts) if text])
        has_bullets = all(x != y for x, y in zip(column.names, column.texts, strict=True))
        if has_bullets or max(column.depths) > 1:
            return by_depths(None, column, column.depths, INDENTATION)
    return by_paths([column])


def _without_header(columns: Columns) -> Shape | None:
    """Each line holds an id and a path, or a parent and its children. None for codes and names."""
    heads, second = columns[:2]
    if any(text.casefold() == "root" for text in heads.texts):
        return parents.by_children(columns)
    if len(columns) == 2 and any(SEPARATOR in text for text in second.texts):
        return by_paths([second], heads) if second.holds_paths else None
    full = [column for column in columns if all(column.texts)]
    rows = {*zip(*(column.texts for column in columns), strict=True)}
    # Unlike an id, a parent would come again, or be some line's child.
    for key in (x for x in full if x.holds_codes and len(x.distinct) == len(rows)):
        is_named = any(not x.holds_codes and x.distinct.isdisjoint(key.distinct) for x in full)
        if is_named and (key is heads or codes.suggest_rule(key.ids)):
            return None
    if len(columns) > 2 and len(heads.distinct) < len(heads.cells):
        raise DataError(
            "is a line a path, or a parent and its children? For paths, put ' > ' between"
            " the names; for children, start with a line of Root and the top-level labels"
        )
    return parents.by_children(columns)


def _refuse_nested(columns: Columns, parent: Column | None, labels: Columns) -> None:
    """Where the rows give the tree themselves, a list of other objects is just a property."""
    if parent and len({*parent.texts}) > 1:
        return
    own = parent or first(labels)
    for column in columns:
        inner = (x for cell in column.cells if isinstance(cell, list) for x in cell)
        is_below = re.match("(?i)child|sub", column.header)
        if any(isinstance(x, dict) and (not own or own.header in x or is_below) for x in inner):
            raise DataError("its records are nested; give each one a row, with id and parent")


def _gives_the_tree(parent: Column, columns: Columns, paths: Columns, levels: Columns) -> bool:
    """Beside paths or levels, a header such as `Parent company` is a property."""
    has_names = bool(likely(columns, "name") or usual(columns, "child"))
    if headers.usual_role(parent.header):
        return has_names or not any(column.holds_paths for column in paths)
    return not (levels or any(x.holds_paths for x in paths)) and (has_names or not paths)


def _with_parents(parent: Column, columns: Columns) -> Shape:
    key, child, name = (first(usual(columns, role)) for role in ("id", "child", "name"))
    if child and not (key and name):
        return parents.by_links(parent, child)
    worded = likely(columns, "id")
    coded = [column for column in columns if column.holds_codes and column.is_key]
    own = evidence.referred_to(parent, [x for x in [key, name, *worded] if x], columns)
    if name and own in (name, None) and (shape := _below_paths(parent, key, name, shortest=2)):
        return shape
    if not (key := key if own in (name, None) else own) and name and (own or not worded):
        return parents.by_links(parent, name)
    if not (key := key or first(worded if parent.filled else [*worded, *coded, *columns])):
        raise DataError(
            f"no column holds the values of {parent}; call the labels' own column id or child;"
            f" its columns are: {listing([parent, *columns], 40)}"
        )
    levels = usual(columns, "level")
    if not name and not levels and key.holds_codes:
        name = evidence.name_column(_besides(columns, key, *likely(columns, "parent")))
    return parents.by_parents(parent, key, name, by_name=bool(own and own is name), levels=levels)


def _below_paths(column: Column, key: Column | None, name: Column, shortest: int) -> Shape | None:
    """If most of the column's paths, from `shortest` levels, lead to another row of the table."""

    def leading(separator: str) -> int:
        listed = {*(paths := parents.paths_below([column], separator, name))}
        deep = [path for path in paths if len(path) > shortest]
        found = sum(path[:-1] in listed and path[-1] != path[-2] for path in deep)
        return found * (2 * found > len(deep))

    best = max(_separators(column), key=leading)
    return parents.by_parent_paths([column], best, key, name) if leading(best) else None


def _separators(column: Column) -> list[str]:
    text = "\n".join(column.distinct)
    return [separator for separator in _SEPARATORS if separator in text] or [SEPARATOR]


def _with_code_levels(columns: Columns) -> Shape | None:
    """A column of codes for each level, and one of names. A row has only its own code, or also
    those above it."""
    levels = evidence.code_levels(columns)
    if not levels:
        return None
    name = evidence.name_column([x for x in _besides(columns, *levels) if not x.holds_codes])
    rows = list(zip(*(level.texts for level in levels), strict=True))
    if any(sum(map(bool, row)) > 1 for row in rows):
        return by_levels(levels, names=name) if name else None
    header = " + ".join(filter(None, (level.header for level in levels)))
    key = replace(levels[0], header=header, cells=list(map("".join, rows)))
    kept = _rows_of_labels(key, name := name or key)
    depths = [rows[n].index(key.cells[n]) for n in kept]
    return by_depths(key.at(kept), name.at(kept), depths, "each code's column")


def _with_name_levels(levels: Columns, key: Column | None, others: Columns) -> Shape:
    levels = [x for n, x in enumerate(levels) if any(lower.filled for lower in levels[n:])]
    own = list(dict.fromkeys(filter(None, (evidence.codes_of(level, others) for level in levels))))
    if len(own) == len(levels) > 1:
        return by_coded_levels(levels, own)
    are_codes = all(level.holds_codes for level in levels)
    name = evidence.name_column(_besides(others, key), beside_ids=are_codes)
    if name and are_codes:
        return by_levels(levels, names=name)
    paths = {*zip(*(level.texts for level in levels), strict=True)}
    if key and name and headers.role_of(name.header) and len(paths) < 0.8 * len(name.distinct):
        return parents.by_parent_paths(
            levels, SEPARATOR, key, name
        )  # the levels only group the rows
    return by_levels(levels, ids=key)


def _with_a_label_a_row(columns: Columns, paths: Columns, key: Column | None) -> Shape:
    """Each row has a path or a name, and perhaps an id."""
    written = first(column for column in paths if column.holds_paths)
    others = _besides(columns, key, written, *usual(columns, "depth"))
    name = evidence.name_column(others, beside_ids=bool(key and not written))
    # Without ids, a `title` beside a `category` is that of a labelled row, and names no label.
    is_own = bool(name and (key or name in paths or "name" in name.header.lower()))
    if written and name and is_own and len(paths) == 1 and headers.usual_role(name.header):
        return _with_paths_and_names(written, key, name)
    if written or len(paths) > 1 or (paths and not is_own):
        return by_paths(paths, key)
    ids, name = likely(columns, "id"), name or key
    unread = [x for x in _besides(columns, key, name) if not headers.gloss_kind(x.header)]
    if not name or (not key and len(ids) > 1):
        raise _unclear(columns)
    # In a name, only ` > ` is taken for a separator, as `HIV/AIDS` and `And/or` are common.
    may_be_paths = "path" in name.header.lower() or any(SEPARATOR in x for x in name.texts)
    if may_be_paths and name.holds_paths:
        return by_paths([name], key)
    if shape := _with_names(key, name, unread):
        return shape
    if any(not headers.role_of(name.header) or headers.RANK_WORD.search(x.header) for x in unread):
        raise _unclear(columns)  # the other columns may be levels
    return _of_names(name)


def _with_names(key: Column | None, name: Column, unread: Columns) -> Shape | None:
    """The tree may be in a column of levels, in the codes, or in a column of parents."""
    if key:
        kept = _rows_of_labels(key, name)
        key, name, unread = key.at(kept), name.at(kept), [column.at(kept) for column in unread]
    rule = codes.suggest_rule(key.ids) if key and all(key.ids) else None
    if shape := _with_depths(key, name, unread, rule) or (key and _with_prefixes(key, name, rule)):
        return shape
    for column in unread:
        if shape := _with_unnamed_parents(column, key, name):
            return shape
    return by_codes(key, name, None) if key else None


def _unclear(columns: Columns) -> DataError:
    ids = likely(columns, "id")
    doubt = f"the id could be {listing(ids)}, so call one id; " * (len(ids) > 1)
    return DataError(
        "it needs the columns id and parent, or parent and child, or code and name, or path, or"
        f" level 1, level 2 and so on; {doubt}its columns are: {listing(columns, 40)}"
    )


def _with_paths_and_names(paths: Column, key: Column | None, name: Column) -> Shape:
    """The paths lead to each row's parent, or to the row itself."""
    if shape := _below_paths(paths, key, name, shortest=1):
        return shape
    if 2 * sum(map(str.endswith, paths.texts, name.texts)) > len(name.texts):
        return by_paths([paths], key)
    if len(paths.distinct) < 0.8 * len(name.distinct):
        return parents.by_parent_paths([paths], _separators(paths)[0], key, name)
    # They are made of ids or slugs if the table also has rows for the paths above them.
    listed = {*paths.paths}
    if 2 * sum(path[:-1] in listed for path in listed) >= sum(len(path) > 1 for path in listed):
        return by_paths([paths], key, name)
    raise DataError(
        f"the paths in {paths} do not end in the names in {name}. If they lead to each row's"
        f" parent, call that column parent; if to the row itself, remove {name}"
    )


def _rows_of_labels(key: Column, name: Column) -> list[int]:
    """All but a total, and a few rows without a code among rows with one."""
    rows = [n for n, x in enumerate(zip(key.ids, name.texts, strict=True)) if not is_total(*x)]
    blank = [key.places[n] for n in rows if not key.ids[n]]
    if not blank or not key.holds_codes or 2 * len(blank) >= len(rows):
        return rows
    log.warning(f"warning: the taxonomy leaves out rows that have no code: {listing(blank)}")
    return [n for n in rows if key.ids[n]]


def _with_depths(
    key: Column | None, name: Column, others: Columns, rule: codes.Rule | None
) -> Shape | None:
    """An outline, if a column gives each row's level. Against codes that form a tree, only one
    that says so counts."""
    stated = [column for column in others if evidence.speaks_of_levels(column)]
    for column in stated if rule and rule.is_sure else [*stated, *_besides(others, *stated)]:
        if depths := evidence.depths_in(column, key):
            return by_depths(key, name, depths, str(column))
        if column in stated and not rule:
            raise DataError(
                f"{column} may give each row's level, though the rows do not stand below their"
                f" parents, or the list may be flat. To settle it, {SETTLE}"
            )
    return None


def _with_prefixes(key: Column, name: Column, rule: codes.Rule | None) -> Shape | None:
    """The codes tell the parents, unless indentation tells more of them."""
    by_prefix = codes.parents_of(key.ids, rule)
    depths = max(key.depths, name.depths, key=sum)
    indented = sum(depth > 1 for depth in depths)
    if indented > max(len(depths) / 4, len(by_prefix) if rule and rule.is_sure else 0):
        return by_depths(key, name, depths, INDENTATION)
    if rule and not rule.is_sure:
        child, parent = next(iter(by_prefix.items()))
        raise DataError(
            f"the codes in {key} may form a tree, with {child!r} under {parent!r}, or be a flat"
            f" list whose codes start alike by chance. To settle it, {SETTLE}"
        )
    return by_codes(key, name, rule) if rule else None


def _with_unnamed_parents(column: Column, key: Column | None, name: Column) -> Shape | None:
    """A list is not flat if this column holds its rows' names or ids, or puts them in groups."""
    if evidence.holds_parents(column, name):
        if not key:
            return parents.by_links(column, name)
        return parents.by_parents(column, key, name, by_name=True)
    if key and evidence.holds_parents(column, key):
        if all(code.isdecimal() and len(code) <= len(str(len(key.ids))) for code in key.ids):
            raise DataError(
                f"{column} may hold each row's parent, or just small numbers. To settle it, call it"
                f" parent, or {SETTLE}"
            )
        return parents.by_parents(column, key, name)
    if "path" in column.header.lower():
        return _below_paths(column, key, name, shortest=1)
    are_groups = all(column.texts) and 1 < len(column.distinct) < 0.8 * len(column.texts)
    if are_groups and headers.RANK_WORD.search(column.header) and not column.holds_codes:
        return parents.by_parent_paths([column], SEPARATOR, key, name)
    return None
