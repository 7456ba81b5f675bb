"""Which columns hold the labels, and whether as paths or as levels."""

import itertools
import re
from collections import Counter, defaultdict

from hidec.core.errors import DataError, listing
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.taxonomy import Taxonomy
from hidec.ingest.guess import headers
from hidec.ingest.guess.headers import PATHS, bare, matching, rank_of
from hidec.ingest.guess.survey import Column, Columns, unclear
from hidec.ingest.guess.trees import NEARLY_ALL, are_flags, nests
from hidec.ingest.notation import Notation, attempt
from hidec.io.cells import flattened
from hidec.io.table import Table, header_key

_OPTIONS = "--label-column, or each level's with --level-column (or table.labels, table.levels)"


def label_columns(table: Table, columns: Columns, of_texts: bool = True) -> Layout:
    """`of_texts` is false for a taxonomy file, in which each row may have a name of its own."""
    if "labels" in map(header_key, columns):
        return Layout(labels=["labels"])
    with_arrows = [name for name, x in columns.items() if x.mostly(r"(?s)^[^<]*>")]
    rivals = [x for x in matching(PATHS, columns) or with_arrows if columns[x].is_filled]
    groups = _groups(columns, rivals, of_texts)
    grouped = {name for group in groups for name in group}
    ranks = set(map(rank_of, grouped)) - {None}  # `Class id` goes with `Class`
    groups += [
        [x] for x in matching(PATHS, columns) if x not in grouped and rank_of(x) not in ranks
    ]
    if not groups:
        others = with_arrows or matching(headers.MAYBE_PATHS, columns)
        groups = [[x] for x in others or [name for name in columns if _names_labels(columns[name])]]
    if len(groups) > 1:
        groups = [x for x in groups if any(columns[name].is_filled for name in x)] or groups
    if len(groups) != 1:
        raise unclear(table, "labels", [" + ".join(group) for group in groups], _OPTIONS)
    (group,) = groups
    if of_texts:
        _mention_other_ranks(columns, group)
        _refuse_levels_without_header(table, group[-1])
    are_paths = len(group) == 1 or group[0] in with_arrows or _are_paths(columns, group)
    return Layout(labels=group) if are_paths else Layout(levels=group)


def label_key(table: Table, column: Column, known: Taxonomy | None) -> str:
    """The column itself, unless the labels stand under one of its objects' keys."""
    if not column.objects or column.holds_flags:
        return column.name
    inner = column.inner()

    def are_known(x: Column) -> bool:
        paths = [path for cell in x.sample for path in attempt(Notation(known=known).paths, cell)]
        return bool(known and paths and all(map(known.find, paths)))

    # Ids and names that the taxonomy both has mean the same, so either will do.
    found = [*filter(are_known, inner)][:1] or [*filter(_has_label_header, inner)] or inner
    found = [x for x in found if x.is_filled] or found
    if len(found) > 1:
        raise unclear(table, "labels", [x.name for x in found], _OPTIONS)
    return found[0].name


def _has_label_header(column: Column) -> bool:
    key = bare(column.name.rpartition(".")[2])
    return key == "name" or bool(PATHS.fullmatch(key) or headers.MAYBE_PATHS.fullmatch(key))


def _names_labels(column: Column) -> bool:
    """Whether its objects do, whatever its own header is."""
    keys = (x.name.rpartition(".")[2] for x in column.inner())
    return column.holds_flags or any(PATHS.fullmatch(x) or x == "choices" for x in keys)


def _groups(columns: Columns, rivals: list[str], of_texts: bool) -> list[list[str]]:
    """Columns that belong together, in order: `level 1`, `level 2`; `category`, `subcategory`.
    Ranks give way to `rivals`, such as `label`, unless one of these is among them."""
    numbered = defaultdict(list)
    for name in columns:
        if (match := headers.NUMBERED.fullmatch(bare(name))) and match[1]:
            numbered[match[1], match[3]].append((int(match[2]), name))
    groups = [_from_the_top(columns, sorted(group)) for group in numbered.values()]
    usual = [name for level in headers.CATEGORY_LEVELS for name in matching(level, columns)]
    if len(usual) > 1 or not groups:
        wider = _ranked(columns, of_texts)
        if not rivals or {*map(rank_of, rivals)} & {*map(rank_of, wider)}:
            usual = wider if len(usual) < 2 or set(wider) > set(usual) else usual
    return [*groups, usual] if len(usual) > 1 else groups


def _from_the_top(columns: Columns, numbered: list[tuple[int, str]]) -> list[str]:
    """The first level may lack its number, as in `Main category`, `Level 2`, `Level 3`."""
    group, names = [name for _, name in numbered], list(columns)
    before = [x for x in names[: names.index(group[0])][-1:] if rank_of(x)]
    if numbered[0][0] == 2 and before and not _holds_paths(columns[before[0]]):
        return before + group
    return group


def _ranked(columns: Columns, of_texts: bool) -> list[str]:
    """The ranks that are levels, from the top down. The headers suffice for a pair such as `Class`
    and `Subclass`, and for a department beside it. Any other rank must nest."""
    named = list(filter(rank_of, columns))
    if len(named) < 2 or any(_holds_paths(columns[name]) for name in named):
        return []
    cells = {name: columns[name].strings for name in named}
    ranks = headers.one_for_each_rank(name for name in named if any(cells[name]))
    words = Counter(rank.word for rank in ranks.values())
    paired = [name for name, rank in ranks.items() if words[rank.word] > 1]
    sure = [x for x in ranks if paired and (x in paired or ranks[x].word == headers.DEPARTMENT)]
    likely = [name for name in ranks if name in sure or _divides(cells[name], of_texts)]
    for order in (likely, sorted(likely, key=lambda name: len(set(cells[name]) - {""}))):
        # Beside a column that would do alone, one more rank often nests by chance.
        usual, pairs = matching(PATHS, order), itertools.pairwise(order)
        are_enough = len(usual) > 1 or len({*order} - {*usual, *paired}) > 1
        if are_enough and all({x, y} <= {*sure} or nests(cells[x], cells[y]) for x, y in pairs):
            return order
    return sure


def _divides(cells: list[str], of_texts: bool) -> bool:
    """One value for all texts, or nearly one for each, would nest with anything. Numbers are as
    likely those of orders or pages."""
    filled = [cell for cell in cells if cell and not cell.isdecimal()]
    return 1 < len(set(filled)) <= (NEARLY_ALL if of_texts else 1) * len(filled)


def _holds_paths(column: Column) -> bool:
    return column.has_lists or column.mostly(r"\w\s*(?:[-=]?>+|/|\\|::|--|»)\s*\w")


def _are_paths(columns: Columns, group: list[str]) -> bool:
    """Whether each of these columns holds labels of its own, and not one level of a path."""
    first, second = (columns[name].strings for name in group[:2])
    pairs = [(x, y) for x, y in zip(first, second, strict=True) if y]
    if 2 * sum(y.removeprefix(x).lstrip().startswith(">") for x, y in pairs) > len(pairs):
        return True  # each repeats its ancestors: `A`, then `A > B`
    say_levels = any(re.search(r"level|lvl|tier|sub|^l\d", bare(name)) for name in group)
    if say_levels or all(map(rank_of, group)):
        return False
    # The same names may stand under `label 1` and `label 2`, as they do not on two levels.
    tops, others = set(first), [y for x, y in pairs if y != x]
    return are_flags({*first, *second} - {""}) or 2 * sum(x in tops for x in others) > len(others)


def _mention_other_ranks(columns: Columns, taken: list[str]) -> None:
    ranks = set(filter(None, map(rank_of, taken)))
    words = {rank.word for rank in ranks}

    def may_be_level(name: str) -> bool:
        """`Order` and `Group id` so often mean something else."""
        rank, is_vague = rank_of(name), re.search("order|(id|no|nr|number|code)$", bare(name))
        return bool(rank and rank not in ranks and (rank.word in words or not is_vague))

    others = [x for x in columns if ranks and may_be_level(x) and columns[x].is_filled]
    if others and not _holds_paths(columns[taken[0]]):
        log.warning(
            f"warning: the labels come from {listing(map(repr, taken))} alone. If the path includes"
            f" {listing(map(repr, others))}, name each level with --level-column (or table.levels)"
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
