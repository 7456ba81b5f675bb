"""Which mark parts the levels of a path, and which joins the paths in a cell.

Any mark may do either, so the pieces that it cuts decide. Pieces that keep their places and share
their parents are levels. Pieces that also occur alone, or in another order, are several labels.
"""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import combinations
from typing import Any

from hidec.core.errors import DataError
from hidec.core.taxonomy import SEPARATOR, Steps, Taxonomy
from hidec.ingest.guess.trees import NEARLY_ALL, form_tree
from hidec.ingest.names import is_placeholder
from hidec.ingest.notation import ARROW, URI, Notation, attempt
from hidec.io.cells import PATH_JOINER
from hidec.io.columns import decoded

LONG_ARROWS = (">>>", ">>", "-->", "->", "=>")
USUAL_SEPARATORS = ("&gt;", "\u203a", "»", "→", "\uff1e", "::", "##", "--", "///", "//", "/", "\\")
"""These need less evidence than other marks."""
MOST_MARKS = 12
_MARK = re.compile(r"[^\w\s()\[\]{}\"'\u2018-\u201f]+|[\n\t ]")
_IN_WORDS = re.compile(r"[-\u2010-\u2015 ./\\:&+%!?=<>°$€£®™©\uff0f\u30fb]+")
_TAG = re.compile(r"[^\W\d][^\W_]*(?:[-._][^\W_]+)+")
"""Unlike the words of a name, `cs.AI`, `hep-th` and `top_up` have a mark inside."""
_WIDE_COMMAS = "\uff0c\u3001"
_COMMAS = f",{_WIDE_COMMAS}"


class Verdict(IntEnum):
    NO = 0
    MAYBE = 1
    YES = 2


class Ambiguous(DataError):
    def __init__(self, cell: str, readings: list[Notation]) -> None:
        super().__init__(f"is {cell[:200]!r} a path or a name? Write every path with ' > '")
        self.cell, self.readings = cell, readings


def suggest_notation(
    cells: Iterable[Any],
    known: Taxonomy | None,
    separator: str | None = None,
    joiner: str | None = None,
    likely: str | None = None,
) -> Notation:
    """`separator` and `joiner` are the user's, and `likely` is an earlier table's separator.
    Raises `Ambiguous` if a mark has several readings."""
    strings, items = _written(cells)

    def joined_by(mark: str) -> Notation:
        trial = Notation(separator or ARROW, mark, known)
        found = separator or _separator(trial, _paths(trial, strings, items), likely)
        return replace(trial, separator=found)

    notation = joined_by(joiner or PATH_JOINER)
    if not joiner and (found := _joiner(notation, _paths(notation, strings))):
        notation = joined_by(found)  # joined paths can hide their separator, or feign one

    # No mark that is left may have a meaning.
    paths = _paths(notation, strings)
    may_part = not separator and not any(notation.separator in path for path in paths)
    for mark in _marks(paths, notation) if may_part or not joiner else ():
        as_joiner = Verdict.NO if joiner else _joins(mark, notation, paths)
        as_levels = _parts_levels(mark, notation, paths) if may_part else Verdict.NO
        if as_joiner == Verdict.YES:
            raise DataError(
                f"both {notation.joiner!r} and {mark!r} seem to join labels; replace one by the"
                " other, or name the right one with --joiner"
            )
        if as_levels == Verdict.YES:
            return suggest_notation([*strings, [*items]], known, mark, joiner)
        if as_joiner or as_levels:
            readings = [replace(notation, joiner=mark)] * (not joiner)
            readings += [replace(notation, separator=mark)] * may_part
            raise Ambiguous(min(path for path in paths if mark in path), [*readings, notation])
    return notation


def suggest_arrow(cells: Iterable[Any], known: Taxonomy | None = None) -> Notation:
    """For labels that must be in the plain form, but for the kind of their arrow."""
    paths = _paths(plain := Notation(known=known), *_written(cells))
    return replace(plain, separator=_by_taxonomy(plain, paths, []) or _arrow(paths))


def suggest_separator(cells: Iterable[Any], known: Taxonomy | None = None) -> Notation:
    """For cells whose paths only ` | ` may join, as those of a taxonomy file."""
    paths = _paths(plain := Notation(known=known), *_written(cells))
    return replace(plain, separator=_separator(plain, paths, None))


def _written(cells: Iterable[Any]) -> tuple[set[str], set[str]]:
    """The different cells that are plain strings, and the strings inside the other cells."""
    strings, items = set[str](), set[str]()
    cells = list(cells)
    texts = {cell for cell in cells if isinstance(cell, str)}
    for cell in map(decoded, [*texts, *(x for x in cells if not isinstance(x, str))]):
        if isinstance(cell, str):
            strings.add(cell)
        elif isinstance(cell, list | dict):
            items.update(item for item in cell if isinstance(item, str))
    return strings, items


def _paths(notation: Notation, strings: Iterable[str], items: Iterable[str] = ()) -> set[str]:
    """The written paths in which a mark may mean something, as it cannot in a URI."""
    paths = {path.strip() for path in set(items).union(*map(notation.parts, strings))}
    return {path for path in paths if URI.sub("", path).strip(" \n,;|")}


def _marks(cells: Collection[str], notation: Notation) -> list[str]:
    """Those that stand inside the cells and have no meaning yet, the commonest first."""
    counts = Counter(
        mark
        for cell in cells
        if not notation.is_whole(cell)
        for name in re.split(re.escape(notation.separator), html.unescape(cell))
        for mark in set(_MARK.findall(re.sub(r"^\W+|\W+$", "", name)))
    )
    marks = sorted(counts, key=lambda mark: (mark == " ", -counts[mark], mark))
    return [x for x in marks if x != notation.joiner and ARROW not in x][:MOST_MARKS]


def _separator(plain: Notation, paths: set[str], likely: str | None) -> str:
    others = [*([likely] if likely else []), *USUAL_SEPARATORS]
    if found := _by_taxonomy(plain, paths, [*others, *_marks(paths, plain)]):
        return found
    paths = {path for path in paths if not is_placeholder(path)}
    arrows = sum(ARROW in path for path in paths)
    if likely and not arrows and any(likely in path for path in paths):
        return likely  # a few rows are too little to show it
    for mark in USUAL_SEPARATORS:
        holders = [path for path in paths if mark in path]
        if 2 * len(holders) >= len(paths) and 20 * arrows < len(holders):
            # Where it mostly has spaces around it, a bare one belongs to a name.
            spaced = sum(f" {mark} " in path for path in holders)
            trial = replace(plain, separator=f" {mark} " if 2 * spaced > len(holders) else mark)
            if _share_tops([steps for path in paths if (steps := attempt(trial.steps, path))]):
                return trial.separator
    return _arrow(paths)


def _share_tops(paths: list[Steps]) -> bool:
    """A hierarchy's paths do, as `HIV/AIDS` and `TV/Video` among flat labels do not. And its top
    names seldom come again lower down, as labels that are joined do."""
    long = [path for path in paths if len(path) > 1]
    parents, tops = {path[0] for path in long}, {path[0] for path in paths}
    is_shared = len(parents) < len(long) or set(paths) >= {(top,) for top in parents}
    return bool(long) and is_shared and _share(x[0] != x[1] in tops for x in long) < 1 / 2


def _by_taxonomy(plain: Notation, paths: set[str], marks: Sequence[str]) -> str | None:
    """The separator with which the taxonomy recognises the most paths, if it recognises any."""
    if not (known := plain.known):
        return None

    def recognised(separator: str) -> int:
        steps = replace(plain, separator=separator).steps
        return sum(bool(known.find(tuple(attempt(steps, path)))) for path in paths)

    present = [x for x in (*LONG_ARROWS, SEPARATOR, *marks) if any(x in path for path in paths)]
    counts = {separator: recognised(separator) for separator in (ARROW, *present)}
    best = max(counts, key=counts.__getitem__)
    # Top-level names are recognised with any separator, and so are no evidence for the arrow.
    is_shown = counts[best] > sum(plain.is_known(x) and SEPARATOR not in x for x in paths)
    return best if is_shown or counts[best] == len(paths) else None


def _arrow(paths: set[str]) -> str:
    holders = [path for path in paths if ARROW in path]
    for arrow in LONG_ARROWS:
        if 2 * sum(arrow in path for path in holders) > len(holders):
            return arrow
    # Beside `Age > Child`, `Age>Adult` is a path, but `Weight >5kg` is a name.
    tops = {path.partition(SEPARATOR)[0] for path in holders if SEPARATOR in path}
    bare = {x: x.partition(ARROW)[0].strip() in tops for x in holders if SEPARATOR not in x}
    if tops and len(set(bare.values())) > 1:
        doubtful = min(path for path, has_top in bare.items() if not has_top)
        raise Ambiguous(doubtful, [Notation(ARROW), Notation(SEPARATOR)])
    return SEPARATOR if tops and bare and not any(bare.values()) else ARROW


def _joiner(notation: Notation, pieces: set[str]) -> str | None:
    marks = [x for x in _marks(pieces, notation) if _joins(x, notation, pieces) == Verdict.YES]
    if not marks and pieces and all(x[0] + x[-1] in ("[]", "{}") for x in pieces):
        # Every cell is a list, though none may hold two labels, and no label may recur.
        return next((x for x in ";|" if any(x in piece for piece in pieces)), ",")
    return marks[0] if marks else None


def _joins(mark: str, notation: Notation, cells: set[str]) -> Verdict:
    """Whether the mark stands between labels, and not inside one."""
    trial, known = replace(notation, joiner=mark), notation.known
    readings = [paths for cell in cells if (paths := attempt(trial.paths, cell))]
    if not (joined := [paths for paths in readings if len(paths) > 1]):
        return Verdict.NO
    if known and _share(all(map(known.find, paths)) for paths in joined) > NEARLY_ALL:
        return Verdict.YES
    parts = [path for paths in joined for path in paths]
    alone = {paths[0] for paths in readings if len(paths) == 1}
    pairs = {pair for paths in joined for pair in combinations(paths[:10], 2)}
    reordered = sum(a < b and (b, a) in pairs for a, b in pairs)
    is_habit = len(joined) > 2 or reordered > 0
    if _IN_WORDS.fullmatch(mark):
        return _joins_despite_names(mark, parts, alone, is_habit, reordered)

    # The names that are seen to start a path: alone, above another, or both first and later.
    tops = {path[0] for path in alone} | {x[0][0] for x in joined if len(x[0]) > 1}
    tops |= {x[0][0] for x in joined} & {path[0] for x in joined for path in x[1:]}
    later = [path for paths in joined for path in paths[1:]]
    whole = _share(path[0] in tops or bool(known and known.find(path)) for path in parts)
    # Names so often hold a comma that one cell is enough only if it has paths on both sides.
    has_paths = any({x[0] for x in own} == {x[0] for x in own if x[1:]} for own in joined)
    if whole > NEARLY_ALL and (is_habit or has_paths or mark not in _COMMAS):
        return Verdict.YES
    # Among many rare labels, fewer are seen twice. But a mark that is not part of the names, and
    # does not part levels either, can only join.
    is_foreign = _is_foreign(mark, cells)
    if is_foreign and is_habit and _share(path[0] in tops for path in later) > 1 / 3:
        return Verdict.YES
    counts = Counter(path for paths in readings for path in set(paths))
    recur = _share(counts[path] > 1 for path in parts) > 2 / 3
    stand_alone = _share(not alone.isdisjoint(paths) for paths in joined) > 1 / 2
    path_follows = any(len(path) > 1 and path[0] in tops for path in later)
    is_plausible = recur or stand_alone or path_follows or is_foreign
    return Verdict.MAYBE if is_plausible else Verdict.NO


def _joins_despite_names(
    mark: str, parts: list[Steps], alone: set[Steps], is_habit: bool, reordered: int
) -> Verdict:
    """`Home & Garden` is a name, unless its pieces are labels too. `1.2` is always one."""
    if mark != " " and all(path[0].isdecimal() for path in parts):
        return Verdict.NO
    seen_alone = _share(path in alone for path in parts)
    are_tags = mark == " " and _share(bool(_TAG.fullmatch(x[0])) for x in parts) > NEARLY_ALL
    if is_habit and (are_tags or seen_alone > (1 / 2 if reordered > 2 else NEARLY_ALL)):
        return Verdict.YES
    return Verdict.MAYBE if seen_alone > NEARLY_ALL and mark != " " else Verdict.NO


def _is_foreign(mark: str, cells: set[str]) -> bool:
    """Whether many cells hold a mark that names hardly do. In a name, a space follows a comma."""
    pattern = re.compile(rf"{mark}[^\s\d]" if mark in ",;" else re.escape(mark))
    holders = sum(bool(pattern.search(html.unescape(cell))) for cell in cells)
    return mark not in _WIDE_COMMAS and holders > len(cells) / (10 if holders > 1 else 2)


def _parts_levels(mark: str, notation: Notation, cells: set[str]) -> Verdict:
    """For a mark that is not a usual separator, or that few labels hold."""
    trial = replace(notation, separator=mark)
    paths = [path for cell in cells for path in attempt(trial.paths, cell)]
    if mark in USUAL_SEPARATORS:
        children = defaultdict(set)
        for path in paths:
            children[path[0]].add(path[1:2])
        is_shared = 2 * sum(len(x) > 1 for x in paths) >= len(paths) > len(children)
        return Verdict.MAYBE if is_shared or form_tree(paths) else Verdict.NO
    if _IN_WORDS.fullmatch(mark) or not form_tree(paths):
        return Verdict.NO
    is_sure = 2 * sum(len(path) > 1 for path in paths) > len(paths) and mark not in _COMMAS
    return Verdict.YES if is_sure else Verdict.MAYBE


def _share(flags: Iterable[bool]) -> float:
    counted = Counter(flags)
    return counted[True] / counted.total()
