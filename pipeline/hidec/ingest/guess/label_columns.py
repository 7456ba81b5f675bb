"""Which columns hold the labels, and whether as paths or as levels."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

from hidec.core.errors import DataError, listing
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.taxonomy import Taxonomy
from hidec.ingest.guess import headers
from hidec.ingest.guess.headers import MAYBE_PATHS, PATHS, RANK, Rank, bare, rank_of
from hidec.ingest.guess.survey import Column, Columns, matching, unclear
from hidec.ingest.guess.trees import NEARLY_ALL, are_flags, nests
from hidec.ingest.notation import Notation, attempt
from hidec.io.cells import flattened
from hidec.io.table import Table, header_key

_OPTIONS = "--label-column, or each level's with --level-column (or table.labels, table.levels)"
_ARROW = r"^[^<]*>"
_USUAL_KEY = re.compile(f"name|{PATHS.pattern}|{MAYBE_PATHS.pattern}")


def label_columns(table: Table, columns: Columns) -> Layout:
    if "labels" in (header_key(x.header) for x in columns):
        return Layout(labels=["labels"])
    if len(groups := label_groups(columns, of_texts=True)) != 1:
        names = [" + ".join(column.header for column in group) for group in groups]
        raise unclear(table, "labels", names, _OPTIONS)
    names = [column.header for column in groups[0]]
    _mention_other_ranks(columns, groups[0])
    _refuse_levels_without_header(table, names[-1])
    return Layout(labels=names) if are_paths(groups[0]) else Layout(levels=names)


def label_groups(columns: Columns, of_texts: bool) -> list[list[Column]]:
    """Each set of columns that may give the labels. `of_texts` is false for a taxonomy file, in
    which each row may have a name of its own."""
    usual, with_arrows = matching(PATHS, columns), [x for x in columns if x.mostly(_ARROW)]
    groups = _groups(columns, [x for x in usual or with_arrows if x.is_filled], of_texts)
    grouped = [column for group in groups for column in group]
    ranks = _ranks(grouped)  # `Class id` goes with `Class`
    groups += [[x] for x in usual if x not in grouped and rank_of(x.header) not in ranks]
    if not groups:
        others = with_arrows or matching(MAYBE_PATHS, columns) or filter(_names_labels, columns)
        groups = [[column] for column in others]
    return [group for group in groups if any(x.is_filled for x in group)] or groups


def are_paths(group: Columns) -> bool:
    """Whether each of these columns holds labels of its own, and not one level of a path."""
    if len(group) == 1 or group[0].mostly(_ARROW):
        return True
    upper, lower = group[:2]
    pairs = [(x, y) for x, y in zip(upper.texts, lower.texts, strict=True) if y]
    if 2 * sum(y.removeprefix(x).lstrip().startswith(">") for x, y in pairs) > len(pairs):
        return True  # each repeats its ancestors: `A`, then `A > B`
    say_levels = any(re.search(r"level|lvl|tier|sub|^l\d", bare(x.header)) for x in group)
    if say_levels or all(rank_of(column.header) for column in group):
        return False
    # The same names may stand under `label 1` and `label 2`, as they do not on two levels.
    are_tops = [y in upper.distinct for x, y in pairs if y != x]
    return are_flags(upper.distinct | lower.distinct) or 2 * sum(are_tops) > len(are_tops)


def label_key(table: Table, column: Column, known: Taxonomy | None) -> str:
    """The column itself, unless the labels stand under one of its objects' keys."""
    if not column.objects or column.holds_flags:
        return column.header
    inner, read = column.inner(), Notation(known=known).paths

    def are_known(x: Column) -> bool:
        paths = [path for cell in x.sample.cells for path in attempt(read, cell)]
        return bool(known and paths and all(map(known.find, paths)))

    usual = [x for x in inner if _USUAL_KEY.fullmatch(_key(x))]
    # Ids and names that the taxonomy both has mean the same, so either will do.
    found = [*filter(are_known, inner)][:1] or usual or inner
    if len(found := [x for x in found if x.is_filled] or found) > 1:
        raise unclear(table, "labels", [x.header for x in found], _OPTIONS)
    return found[0].header


def _key(inner: Column) -> str:
    return bare(inner.header.rpartition(".")[2])


def _names_labels(column: Column) -> bool:
    """Whether its objects do, whatever its own header is."""
    keys = map(_key, column.inner())
    return column.holds_flags or any(PATHS.fullmatch(key) or key == "choices" for key in keys)


def _ranks(columns: Columns) -> set[Rank]:
    return {rank for column in columns if (rank := rank_of(column.header))}


def _groups(columns: Columns, rivals: Columns, of_texts: bool) -> list[list[Column]]:
    """Columns that belong together, in order: `level 1`, `level 2`; `category`, `subcategory`.
    Ranks give way to `rivals`, such as `label`, unless one of these is among them."""
    numbered = defaultdict(list)
    for place, column in enumerate(columns):
        if (match := headers.NUMBERED.fullmatch(bare(column.header))) and match[1]:
            numbered[match[1], match[3]].append((int(match[2]), place))
    groups = [_from_the_top(columns, sorted(group)) for group in numbered.values()]
    usual = [column for level in headers.CATEGORY_LEVELS for column in matching(level, columns)]
    if len(usual) > 1 or not groups:
        wider = _ranked(matching(RANK, columns), of_texts)
        if not rivals or _ranks(rivals) & _ranks(wider):
            usual = wider if len(usual) < 2 or set(wider) > set(usual) else usual
    return [*groups, usual] if len(usual) > 1 else groups


def _from_the_top(columns: Columns, numbered: list[tuple[int, int]]) -> list[Column]:
    """From each column's number and place. The first level may lack its number, as in
    `Main category`, `Level 2`, `Level 3`."""
    number, start = numbered[0]
    before = matching(RANK, columns[:start][-1:]) if number == 2 else []
    return [x for x in before if not _has_separators(x)] + [columns[n] for _, n in numbered]


def _ranked(columns: Columns, of_texts: bool) -> list[Column]:
    """The ranks that are levels, from the top down. The headers suffice for a pair such as `Class`
    and `Subclass`, and for a department beside it. Any other rank must nest."""
    if len(columns) < 2 or any(map(_has_separators, columns)):
        return []
    ranks = _one_for_each_rank([column for column in columns if column.is_filled])
    words = Counter(rank.word for rank in ranks.values())
    paired = [column for column, rank in ranks.items() if words[rank.word] > 1]
    sure = [x for x in ranks if paired and (x in paired or ranks[x].word == headers.DEPARTMENT)]
    likely = [column for column in ranks if column in sure or _divides(column, of_texts)]
    for order in (likely, sorted(likely, key=lambda column: len(column.distinct))):
        # Beside a column that would do alone, one more rank often nests by chance.
        usual, pairs = matching(PATHS, order), pairwise(order)
        are_enough = len(usual) > 1 or len({*order} - {*usual, *paired}) > 1
        if are_enough and all({x, y} <= {*sure} or nests(x.texts, y.texts) for x, y in pairs):
            return order
    return sure


def _one_for_each_rank(columns: Columns) -> dict[Column, Rank]:
    """From the top down. `Class name` goes before `Class`, and ids serve only without names."""
    found = {x: match for x in columns if (match := RANK.fullmatch(bare(x.header)))}
    named = sorted((x for x in found if not found[x]["id"]), key=lambda x: bool(found[x]["name"]))
    best = {rank: x for x in named or found if (rank := rank_of(x.header))}
    return {best[rank]: rank for rank in sorted(best)}


def _divides(column: Column, of_texts: bool) -> bool:
    """One value for all texts, or nearly one for each, would nest with anything. Numbers are as
    likely those of orders or pages."""
    names = [text for text in column.filled if not text.isdecimal()]
    return 1 < len(set(names)) <= (NEARLY_ALL if of_texts else 1) * len(names)


def _has_separators(column: Column) -> bool:
    return column.has_lists or column.mostly(r"\w\s*(?:[-=]?>+|/|\\|::|--|»)\s*\w")


def _mention_other_ranks(columns: Columns, taken: Columns) -> None:
    ranks = _ranks(taken)
    words = {rank.word for rank in ranks}

    def may_be_level(name: str) -> bool:
        """`Order` and `Group id` so often mean something else."""
        rank, is_vague = rank_of(name), re.search("order|(id|no|nr|number|code)$", bare(name))
        return bool(rank and rank not in ranks and (rank.word in words or not is_vague))

    others = [x for x in columns if ranks and may_be_level(x.header) and x.is_filled]
    if others and not _has_separators(taken[0]):
        log.warning(
            f"warning: the labels come from {listing(taken)} alone. If the path includes"
            f" {listing(others)}, name each level with --level-column (or table.levels)"
        )


def _refuse_levels_without_header(table: Table, name: str) -> None:
    """A header that is merged over several columns stands in the first of them."""
    after = table.header.index(name) + 1
    if table.header[after : after + 1] == [""]:
        filled = sum(bool(flattened(row[after]).strip()) for row in table.rows)
        if 2 * filled > len(table.rows):
            raise DataError(
                f"{table.path}: the column after {name!r} has no header. If it holds the next"
                " level, head the levels' columns level 1, level 2 and so on; if not, add"
                f" {Layout(labels=[name]).flags}"
            )
