"""Which column may have a role, by its header and its cells. `shapes` decides from the answers."""

import re
import statistics
from itertools import groupby, pairwise, takewhile

from hidec.ingest.guess import headers
from hidec.ingest.guess.label_columns import are_paths, label_groups
from hidec.ingest.guess.survey import Column, Columns, first
from hidec.ingest.names import URI_ID
from hidec.ingest.taxonomies import codes
from hidec.ingest.taxonomies.parents import identifier

MOST_LEVELS = 20


def usual(columns: Columns, role: str) -> list[Column]:
    """Those whose whole header names the role. Names may repeat, so parents' ids come first."""
    fitting = [column for column in columns if headers.usual_role(column.header) == role]
    return sorted(
        fitting,
        key=lambda x: (
            headers.bare(x.header) != role,
            role == "parent" and "name" in headers.bare(x.header),
        ),
    )


def likely(columns: Columns, role: str) -> list[Column]:
    """The usual ones, and then those with a word for the role: the surest first, English first."""
    worded = [
        x for x in columns if headers.role_of(x.header) == role and not headers.usual_role(x.header)
    ]
    worded.sort(key=lambda x: (headers.word_rank(x.header), not headers.is_english(x.header)))
    return usual(columns, role) + worded


def columns_of_labels(columns: Columns) -> tuple[list[Column], list[Column]]:
    """Those of paths, and those of levels, that a table of labelled rows would be read from.
    Beside a column such as `label`, one that holds whole paths wins."""
    groups = label_groups([column for column in columns if column.header], of_texts=False)
    if len(groups) > 1:
        groups = [x for x in groups if len(x) == 1 and x[0].holds_paths]
    if len(groups) != 1:
        return [], []
    return (groups[0], []) if are_paths(groups[0]) else ([], groups[0])


def _other_texts(columns: Columns) -> list[Column]:
    """Those that hold no codes, and whose header tells no role."""
    plain = (x for x in columns if not headers.gloss_kind(x.header) and not x.holds_codes)
    return [column for column in plain if not headers.role_of(column.header)]


def id_column(columns: Columns) -> Column | None:
    """One whose codes form a tree, or else the one whose header says so."""
    worded = likely(columns, "id")
    coded = [x for x in columns if x.holds_codes and not headers.usual_role(x.header)]
    coded = [column for column in coded if column not in worded]
    if worded and len(worded + coded) == 1:
        return worded[0]
    keys = [x for x in worded + coded if x.is_key and "path" not in x.header.lower()]
    rules = {column: codes.suggest_rule([*filter(None, column.ids)]) for column in keys}
    if tree := first(column for column, rule in rules.items() if rule and rule.is_sure):
        return tree
    if not any(column.header for column in columns):
        return first(columns)
    worded = [column for column in worded if column in keys]
    rivals = [x for x in worded if not URI_ID.fullmatch(x.filled[0])] or worded[:1]
    doubtful = [column for column, rule in rules.items() if rule and not worded]
    return first([*usual(columns, "id"), *rivals * (len(rivals) == 1), *doubtful])


def name_column(columns: Columns, beside_ids: bool = True) -> Column | None:
    """By its header, or else the first of text. Beside ids, `description` may give the names."""
    plain = [column for column in columns if not headers.gloss_kind(column.header)]
    texts = sorted(_other_texts(columns), key=lambda column: not headers.is_english(column.header))
    found = likely(columns if beside_ids else plain, "name") + texts
    most = max((len(column.distinct) for column in found), default=0)

    def is_doubtful(column: Column) -> bool:
        """A column such as `category` groups the rows if another has more values."""
        share = 0.8 if headers.RANK_WORD.search(column.header) else 0.5
        is_coded = column.holds_codes and not headers.usual_role(column.header)
        return is_coded or len(column.distinct) <= share * most

    return first(sorted(found, key=is_doubtful) or (columns if len(columns) == beside_ids else ()))


def referred_to(parent: Column, likely: Columns, columns: Columns) -> Column | None:
    """The column in which the parents are found. Only a likely one may repeat its values."""
    found = {}
    for column in dict.fromkeys([*likely, *columns]):
        if column in likely or len(column.distinct) == len(column.cells):
            own = {*column.ids} - {""}
            found[column] = len(own.intersection(map(identifier(own), parent.distinct)))
    most = max(found.values(), default=0)
    return first(column for column, count in found.items() if 2 * count > most)


def holds_parents(column: Column, own: Column) -> bool:
    """Whether, in most rows but not in all, it holds another row's value of `own`."""
    ids = {*own.ids}
    links = [x for x in zip(own.ids, map(identifier(ids), column.texts), strict=True) if x[1]]
    are_others = all(parent in ids and parent != child for child, parent in links)
    return are_others and len(own.ids) / 2 <= len(links) < len(own.ids)


def code_levels(columns: Columns) -> list[Column]:
    """Neighbouring columns of codes, if the rows end in different ones and each has its own."""

    def may_be_level(column: Column) -> bool:
        has_every_id = column.is_key and all(column.texts)
        return (
            codes.are_level_codes(column.filled)
            and not has_every_id
            and not usual([column], "depth")
        )

    for run in (list(group) for are_levels, group in groupby(columns, may_be_level) if are_levels):
        rows = {*zip(*(column.texts for column in run), strict=True)}
        ends = {max(n for n, code in enumerate(row) if code) for row in rows if any(row)}
        if len(ends) > 1 and len(rows) > max(0.8 * len(run[0].cells), 1.5 * len(run[0].distinct)):
            return run
    return []


def coded_levels(columns: Columns) -> list[tuple[Column, Column]]:
    """Pairs of a code and the name after it, from the top down, as far as each tells the last."""
    pairs = [
        (code, name)
        for code, name in pairwise(columns)
        if not name.holds_codes and codes_of(name, [code]) and not usual([code], "depth")
    ]
    for order in (pairs, pairs[::-1]):
        links = takewhile(lambda x: _tells(x[1][0], x[0][0]), pairwise(order))
        chain = [*order[:1], *(lower for _, lower in links)]
        if len(chain) < 2 or chain[0][0].is_key:
            continue
        # One pair above the labels' own may be any property, such as a status, unless it is a rank.
        is_meant = len(chain) > 2 or any(headers.RANK_WORD.search(x.header) for x in chain[0])
        last = chain[-1][0]
        rule = last.is_key and all(last.ids) and codes.suggest_rule(last.ids)
        if is_meant and not (rule and rule.is_sure):  # a tree of codes has every level itself
            return chain
    return []


def name_levels(columns: Columns) -> list[Column]:
    """Columns of text with unknown headers, if each row has one name or extends another row."""
    plain = [column for column in columns if not headers.gloss_kind(column.header)]
    texts = _other_texts(columns)
    paths = {tuple(filter(None, row)) for row in zip(*(x.texts for x in texts), strict=True)}
    are_nested = all(paths) and all(path[:-1] in paths for path in paths if len(path) > 1)
    return texts if are_nested and not likely(plain, "name") else []


def codes_of(level: Column, columns: Columns) -> Column | None:
    """The nearest column of codes that is filled in the same rows as the names, and tells them."""
    filled = list(map(bool, level.texts))
    found = [
        x for x in columns if codes.are_level_codes(x.filled) and list(map(bool, x.texts)) == filled
    ]
    found.sort(key=lambda x: (len(x.distinct), abs(x.number - level.number)))
    return first(column for column in found if _tells(column, level))


def depths_in(column: Column, key: Column | None) -> list[int] | None:
    """Each row's depth, if the column holds levels. Its header may say so of numbers. Of words, the
    codes must show it, or else the rows: one of a higher level is followed by one of the next."""
    if not all(column.texts) or not 1 < len(column.distinct) <= MOST_LEVELS:
        return None
    numbers = [int(x[0]) for text in column.texts if (x := re.search(r"\d{1,9}", text))]
    if usual([column], "depth") and len(numbers) == len(column.texts):
        return numbers
    values = list(map(headers.bare, column.texts))
    heights = {value: list[int]() for value in values}
    if key and key.holds_codes and not column.is_key:
        value_of = dict(zip(key.ids, values, strict=True))
        for code, found in codes.possible_ancestors(key.ids).items():
            heights[value_of[code]].append(len({value_of[x] for x in found} - {value_of[code]}))
    typical = {value: statistics.median_low(own or [0]) for value, own in heights.items()}
    order = sorted(typical, key=typical.__getitem__)  # values that tie keep the order of the rows
    depths = list(map(order.index, values))
    is_steady = sum(own.count(typical[value]) for value, own in heights.items()) > 0.9 * len(depths)
    # Sections such as A and B are no prefixes, so the first two levels may tie.
    if is_steady and len({*typical.values()}) >= max(2, len(order) - 1):
        return depths
    steps = [y - x for x, y in pairwise(depths) if x < len(order) - 1]
    is_outline = (
        depths[0] == 0 and max(steps, default=0) == 1 and steps.count(1) > 2 / 3 * len(steps)
    )
    is_meant = speaks_of_levels(column) or headers.role_of(column.header) == "depth"
    return depths if is_outline and is_meant else None


def speaks_of_levels(column: Column) -> bool:
    """By its header, or by values such as `Major` and `Minor`."""
    if not 1 < len(column.distinct) <= MOST_LEVELS or not all(column.texts):
        return False
    ranks = sum(bool(headers.RANK_WORD.search(x.split()[-1])) for x in column.distinct)
    return bool(usual([column], "depth")) or 2 * ranks > len(column.distinct)


def _tells(column: Column, other: Column) -> bool:
    """Whether each value of the column stands beside only one value of the other."""
    pairs = {pair for pair in zip(column.texts, other.texts, strict=True) if all(pair)}
    return len(pairs) == len(dict(pairs))
