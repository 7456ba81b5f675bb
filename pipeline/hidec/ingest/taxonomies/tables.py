"""A table with a header: of parents, of paths, of levels, of codes and names, or of names."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hidec.core.errors import DataError, counted, listing
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR, Steps, Taxonomy
from hidec.ingest.guess.headers import bare
from hidec.ingest.guess.label_columns import label_columns
from hidec.ingest.guess.layout import suggest_labels
from hidec.ingest.guess.survey import survey
from hidec.ingest.notation import attempt, tidy
from hidec.ingest.rows import label_parser
from hidec.ingest.taxonomies import lines, parents, titles
from hidec.ingest.taxonomies.building import Entry, are_names, from_paths, from_written
from hidec.ingest.taxonomies.codes import are_ids, with_parents
from hidec.ingest.taxonomies.glosses import glossed, glossed_entries
from hidec.ingest.taxonomies.parents import tidied
from hidec.io.cells import flattened
from hidec.io.table import Table


def read(table: Table) -> Taxonomy:
    table = _entries_only(table)
    header = table.header
    plain = [title for title in header if title and title not in titles.of_glosses(header)]
    if tree := _without_header(table):
        return tree
    keys = titles.usual(header, "id")[:1] or titles.likely(header, "id")
    key = keys[0] if len(keys) == 1 else None
    name, parent = titles.first(header, "name"), titles.first(header, "parent")
    columns = None if titles.usual(header, "parent") else _path_columns(table, key)
    has_paths = columns is not None and not _holds_names(table, columns)
    _refuse_nested(table, parent, columns)
    if parent and not has_paths and (name or not columns):
        return parents.read(table, parent)
    others = [x for x in header if x and x != key and x not in titles.usual(header, "depth")]
    name = name or (others[0] if key and len(others) == 1 else None)
    if name and others == [name] and not columns and bare(name).endswith("path"):
        return _from_paths(table, Layout(labels=[name]), None)
    entries = _coded(table, key, name) if key and name and not has_paths else []
    if any(entry.parent for entry in entries):
        log.info(f"the parents come from the codes in {key!r}, and the names from {name!r}")
        return glossed_entries(table, entries)
    if columns and len(header) == 1 and (tree := _from_outline(table, header[0])):
        return tree
    if columns:
        return _from_paths(table, columns, name)
    if entries:
        (log.warning if {*plain} - {key, name} else log.info)(
            f"the taxonomy is read as flat, with ids from {key!r} and names from {name!r};"
            " if it has levels, give each row's parent in a column titled parent"
        )
        return glossed_entries(table, entries)
    if tree := _untitled_codes(table):
        return tree
    if len(keys) < 2 and (tree := _from_names(table, key, [x for x in plain if x != key])):
        return tree
    doubt = f"the id could be {listing(map(repr, keys))}, so title one id; " * (len(keys) > 1)
    raise DataError(
        "it needs the columns id and parent, or parent and child, or code and name, or path, or"
        f" level 1, level 2 and so on; {doubt}{table.listed_columns()}"
    )


def _from_names(table: Table, key: str | None, others: list[str]) -> Taxonomy | None:
    """Beside descriptions or synonyms, the only other column holds them whatever its title."""
    has_glosses, named = titles.of_glosses(table.header), titles.usual(others, "name")
    name, *rivals = named[:1] or others or [key or ""]
    if not name or rivals or not (has_glosses or named == table.header):
        return None
    if unread := [title for title in others if title != name]:
        log.warning(
            f"warning: the taxonomy comes from {name!r}, and not from {listing(map(repr, unread))};"
            " if it has levels, give each row's parent in a column titled parent"
        )
    if key:
        return glossed_entries(table, _coded(table, key, name))
    return _from_outline(table, name) or _from_paths(table, Layout(labels=[name]), None)


def _from_outline(table: Table, title: str) -> Taxonomy | None:
    cells = zip(table.places, map(flattened, table.column(title)), strict=True)
    written = {place: cell for place, cell in cells if cell.strip()}
    if not lines.is_outline(written.values()):
        return None
    paths = dict(zip(written, lines.outline_paths(written.values()), strict=True))
    tree = Taxonomy.from_paths(paths.values())
    return glossed(tree, table, _owners(tree, paths))


def _owners(tree: Taxonomy, paths: dict[str, Steps]) -> dict[str, str]:
    return {at: tree.labels[tree.label[tree.node_index[path]]].id for at, path in paths.items()}


def _filled_down(table: Table, levels: list[str]) -> Table:
    """In an outline, a name stands once, and the cells below it are empty."""
    places = [table.header.index(title) for title in levels]
    rows, filled = list[list[Any]](), 0
    for row in map(list, table.rows):
        first = next((n for n, x in enumerate(places) if flattened(row[x]).strip()), 0)
        if rows and first:
            filled += 1
            for place in places[:first]:
                row[place] = rows[-1][place]
        rows.append(row)
    if filled:
        log.warning(
            f"warning: in {counted(filled, 'row')} of the taxonomy, empty levels before a name are"
            " taken from the row above"
        )
    return replace(table, rows=rows)


def _entries_only(table: Table) -> Table:
    """Without blank rows, code fences and repeats of the header."""
    cells = [[flattened(cell).strip() for cell in row] for row in table.rows]
    records = [
        (number, row)
        for number, row, texts in zip(table.numbers, table.rows, cells, strict=True)
        if any(texts) and not lines.FENCE.fullmatch("".join(texts))
        if len(texts) == 1 or texts != [title.strip() for title in table.header]
    ]
    if records and lines.FENCE.fullmatch("".join(table.header)):
        table = Table(table.path, list(map(flattened, records.pop(0)[1])), unit=table.unit)
    return table.holding(records)


def _refuse_nested(table: Table, parent: str | None, columns: Layout | None) -> None:
    """Where the rows give the tree themselves, a list of other objects is just a property."""
    if parent and len({*tidied(table, parent)}) > 1:
        return
    own = parent or (columns and [*columns.labels, *columns.levels][0])
    for row in table.rows:
        for title, cell in zip(table.header, row, strict=True):
            inner = [x for x in cell if isinstance(x, dict)] if isinstance(cell, list) else []
            if any(not own or own in x or re.match("(?i)child|sub", title) for x in inner):
                raise DataError("its records are nested; give each one a row, with id and parent")


def _without_header(table: Table) -> Taxonomy | None:
    """If what passed for the header is a path, or an id with its path or name."""
    places = [f"{table.unit} 1", *table.places]
    cells = [
        [flattened(x).strip() for x in xs] for xs in zip(table.header, *table.rows, strict=True)
    ]
    if len(cells) == 1:
        title, *paths = cells[0]
        if ">" in title or any(path.startswith(title + SEPARATOR) for path in paths):
            return from_written(places, [""] * len(places), cells[0])
    if len(cells) == 2 and are_ids(cells[0][:1]) and are_ids(cells[0]) and not are_ids(cells[1]):
        is_row = not any(map(titles.is_title, table.header)) and not cells[0][0][0].isalpha()
        if is_row and len({*cells[0]}) == len({*zip(*cells, strict=True)}):
            return lines.from_pairs(places, *cells)
    return None


def _untitled_codes(table: Table) -> Taxonomy | None:
    """If no title is known, as in another language: codes that form a tree, and then names. The
    first line is a row if its code is a parent."""
    if len(table.header) < 2:
        return None
    places = [f"{table.unit} 1", *table.places]
    codes, names = (
        [tidy(flattened(row[n])) for row in [table.header, *table.rows]] for n in (0, 1)
    )
    are_own = 2 * len({*names}) > len(names)  # unlike the top level of a path
    if not are_ids(codes) or are_ids(names) or not are_own or not all(codes[1:]):
        return None
    entries = list(map(Entry, places, codes, names))
    is_row = bool(re.fullmatch(r"[A-Z]|\S*\d\S*", codes[0]))
    coded = with_parents(entries) if is_row else []
    if not any(entry.parent == codes[0] for entry in coded):
        if is_row:
            return None  # a row with no children, or a title such as `ISCO08`
        coded = with_parents(entries[1:])
    if not any(entry.parent for entry in coded):
        return None
    log.info("the parents come from the codes in the first column, and the names from the second")
    return glossed_entries(table, coded)


def _path_columns(table: Table, key: str | None) -> Layout | None:
    with suppress(DataError):
        return label_columns(table, survey(table, [key] if key else []), of_texts=False)
    return None


def _holds_names(table: Table, columns: Layout) -> bool:
    cells, parse = label_parser(table, suggest_labels(table, columns.changed(joiner=" | ")))
    return not columns.levels and are_names([x for cell in cells for x in attempt(parse, cell)])


def _from_paths(table: Table, columns: Layout, name: str | None) -> Taxonomy:
    table = _filled_down(table, columns.levels)
    key = next(iter(titles.usual(table.header, "id")), None)
    beside = name if len(columns.labels) == 1 and columns.labels != [name] else None
    if beside and (tree := parents.from_their_paths(table, columns.labels[0], beside, key)):
        return tree
    cells, parse = label_parser(table, suggest_labels(table, columns.changed(joiner=" | ")))
    tree = from_paths(table.places, tidied(table, key), cells, parse)
    if any(SEPARATOR in x and tree.find((x.partition(SEPARATOR)[0],)) for x in columns.labels):
        raise DataError("its first line is a path; add a header, or end the file's name in .txt")
    if not key and columns.levels:
        tree = _with_level_ids(table, columns.levels) or tree
    if beside in titles.usual(table.header, "name"):
        names = {"", *(label.name for label in tree.labels)}
        if not names.issuperset(tidied(table, beside)):
            log.warning(
                f"warning: the taxonomy comes from {columns.labels[0]!r} alone, whose paths do not"
                f" end in the names of {name!r}. If they are the parents', title that column parent"
            )
    # Of several paths in a row, such as one in each level's column, it describes the deepest.
    rows = zip(table.places, map(parse, cells), strict=True)
    owners = _owners(tree, {place: max(paths, key=len) for place, paths in rows if paths})
    return glossed(tree, table.without(columns.labels), owners, columns.levels)


def _with_level_ids(table: Table, levels: list[str]) -> Taxonomy | None:
    """If each level has a column of codes too, and each code stands for one path. Children that
    are numbered anew under each parent have no ids."""
    keys = [titles.code_beside(table.header, title) for title in levels]
    if not all(keys):
        return None
    codes = zip(*(tidied(table, title) for title in keys), strict=True)
    paths = zip(*(tidied(table, title) for title in levels), strict=True)
    pairs = {
        (path[:n], code)
        for path, own in zip(paths, codes, strict=True)
        for n, code in enumerate(own, 1)
        if path[n - 1]
    }
    ids = dict(pairs)
    if not all(ids.values()) or not len(pairs) == len(ids) == len({*ids.values()}):
        return None
    log.info(f"the ids come from {listing(map(repr, keys))}")
    return Taxonomy.from_paths(ids, ids=ids)


def _is_note(entry: Entry) -> bool:
    return not entry.id or (" " in entry.id and not entry.name and not are_ids([entry.id]))


def _coded(table: Table, key: str, name: str) -> list[Entry]:
    entries = list(map(Entry, table.places, tidied(table, key), tidied(table, name)))
    depths = [re.search(r"\d+", x) for x in tidied(table, titles.first(table.header, "depth"))]
    notes = dict.fromkeys(x.place for x in entries if _is_note(x))
    rows = [(x, depth) for x, depth in zip(entries, depths, strict=True) if x.place not in notes]
    if notes and 2 * len(notes) < len(entries) and are_ids([entry.id for entry, _ in rows]):
        entries, depths = [entry for entry, _ in rows], [depth for _, depth in rows]
        log.warning(f"warning: the taxonomy leaves out rows that have no code: {listing(notes)}")
    levels = [int(depth[0]) for depth in depths if depth] if all(depths) else None
    return with_parents(entries, levels)
