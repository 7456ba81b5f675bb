"""A list of codes and names with no column of parents: the codes themselves tell them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from hidec.core.errors import DataError, listing
from hidec.core.logs import log
from hidec.core.taxonomy import TOP
from hidec.ingest.taxonomies.building import Entry

URI = re.compile(r"<\S+>|(?:\w+://|urn:)\S+")
_DIGITS = "0123456789"
_RANGE = re.compile(r"(\d{2,3}|[A-Z]\d\w\d?)[-–](\d{2,3}|[A-Z]\d\w\d?)")


def are_ids(cells: Sequence[str]) -> bool:
    """Whether most look like no name."""
    ids = sum(bool(URI.fullmatch(x) or re.fullmatch(r"\S*\d\S*|\d+(?: \d+)+", x)) for x in cells)
    return 2 * ids > len(cells)


def with_parents(entries: Sequence[Entry], levels: Sequence[int] | None = None) -> list[Entry]:
    """Ids that merely happen to start alike get none."""
    codes = list(dict.fromkeys(entry.id for entry in entries))
    if levels:
        parents = _by_levels({entry.id: n for entry, n in zip(entries, levels, strict=True)})
    else:
        parents = _by_prefixes(codes)
    return [entry._replace(parent=parents.get(entry.id, TOP)) for entry in entries]


def _by_levels(level: dict[str, int]) -> dict[str, str]:
    """A prefix of a higher level is the parent, or else the last row of a higher level."""
    top = min(level.values())
    lower = [code for code in level if level[code] > top]
    parents = {
        code: higher[0]
        for code, prefixes in _prefixes(list(level), anywhere=True).items()
        if (higher := [x for x in prefixes if level[x] < level[code]])
    }
    if 2 * len(parents) < len(lower):
        parents = {}
    is_outline = list(level.values()) != sorted(level.values())
    last: dict[int, str] = {}
    for code, depth in level.items():
        above = {n: x for n, x in last.items() if n < depth}
        if depth > top and code not in parents:
            if not above or not (is_outline or len(level) - len(lower) == 1):
                raise DataError(f"nothing tells the parent of {code!r}; add a column parent")
            parents[code] = above[max(above)]
        last = above | {depth: code}
    return parents


def _by_prefixes(codes: list[str]) -> dict[str, str]:
    parents, loose = (
        {code: found[0] for code, found in _prefixes(codes, anywhere).items() if found}
        for anywhere in (False, are_ids(codes) and not URI.fullmatch(codes[0]))
    )
    if _are_positional(codes) or (not parents and _start_at_one(loose)):
        parents = loose
    elif not parents and 2 * len(loose) >= len(codes) > 0:
        log.warning(
            "warning: the taxonomy is read as flat, as its codes may start alike by chance:"
            f" {listing(loose)}. To settle it, add a column titled parent, empty for a flat list"
        )
    shortest = min(map(len, parents), default=0)
    parents = _under_headings(codes) | parents
    placed = {*parents, *_ranges(codes)}
    orphans = [x for x in codes if x not in placed and len(x) >= shortest]
    if not shortest or 4 * len(orphans) > len(parents):
        return {}
    if orphans:
        log.warning(f"warning: codes with no parent are put at the top: {listing(orphans)}")
    return parents


def _are_positional(codes: list[str]) -> bool:
    """Whether they show what counted ids do not: ranges, leading zeros at several lengths, or an
    outline of three levels with no step missing."""
    padded = {len(code) for code in codes if re.search(r"(?<!\d)0\d", code)}
    lengths = sorted({*map(len, codes)})
    is_outline = len(lengths) > 2 and codes == sorted(codes)
    is_whole = is_outline and {x[:-1] for x in codes if len(x) > lengths[0]} <= {*codes}
    return len(padded) > 1 or is_whole or bool(_under_ranges(codes))


def _start_at_one(parents: dict[str, str]) -> bool:
    """Children are numbered from 1, while a count goes on with 10. An only child may end in 0."""
    endings = defaultdict(set)
    for code, parent in parents.items():
        endings[parent].add(code[len(parent) :].lstrip("0"))
    starts = ["1" in x and "" not in x for x in endings.values() if x != {""}]
    return 2 * sum(starts) > len(starts)


def _prefixes(codes: list[str], anywhere: bool) -> dict[str, list[str]]:
    """The codes that each one extends, the longest first, and then its range. Unless a code may
    be cut `anywhere`, a prefix ends before a mark such as a dot."""
    listed = {code.rstrip("."): code for code in codes}
    unmarked = {re.sub(r"\W", "", x): x for x in codes if anywhere}  # 01.01 heads 0101.21
    counted, ranges, within = _counted_stems(codes), _ranges(codes), _under_ranges(codes)

    def prefixes(code: str) -> Iterator[str]:
        for cut in range(0 if code in ranges else len(code.rstrip(".")) - 1, 0, -1):
            head, rest = code[:cut], code[cut:]
            is_in_count = (head[-1] + rest[0]).isdecimal() and head.rstrip(_DIGITS) in counted
            may_cut = not rest[0].isalnum() or (anywhere and not is_in_count)
            if may_cut and (found := listed.get(head) or unmarked.get(head)) and found != code:
                yield found
        if code in within:
            yield within[code]

    return {code: list(prefixes(code)) for code in codes}


def _counted_stems(codes: list[str]) -> set[str]:
    """Those whose endings run 1, 2, 3 with few gaps, so that 12 is no child of 1."""
    endings = defaultdict(list)
    for code in (code.rstrip(".") for code in codes):
        if (stem := code.rstrip(_DIGITS)) != code:
            endings[stem].append(int(code[len(stem) :][:20]))
    return {
        stem
        for stem, numbers in endings.items()
        if len(set(numbers)) == len(numbers) > (max(numbers) - min(numbers) + 1) * 2 / 3
    }


def _ranges(codes: list[str]) -> dict[str, tuple[str, str]]:
    """The ends of codes such as 31-33 and A00-B99. After a row for 10, 10-11 is its child."""
    place = {code: n for n, code in enumerate(codes)}
    return {
        code: (ends[1], ends[2])
        for code, n in place.items()
        if (ends := _RANGE.fullmatch(code)) and len(ends[1]) == len(ends[2]) and ends[1] <= ends[2]
        if code[0].isalpha() or place.get(ends[1], n) >= n
    }


def _under_ranges(codes: list[str]) -> dict[str, str]:
    """The narrowest range around each code, unless the ranges hold only each other."""
    ranges, parents, around = _ranges(codes), {}, list[str]()
    spans = [(*ranges.get(code, (code, code)), code) for code in codes]
    spans.sort(key=lambda x: (x[1], x[2] in ranges), reverse=True)  # the wider one first
    for _, last, code in sorted(spans, key=lambda x: x[0]):
        while around and last[: len(end := ranges[around[-1]][1])] > end:
            around.pop()
        if around and len(last) >= len(end):
            parents[code] = around[-1]
        if code in ranges:
            around.append(code)
    return parents if parents.keys() - ranges.keys() else {}


def _under_headings(codes: list[str]) -> dict[str, str]:
    """Among numbers, sections such as A and B each head the rows that follow."""
    parents, heading = {}, TOP
    for code in codes:
        if code.isalpha():
            heading = code
        elif heading:
            parents[code] = heading
    return parents if are_ids(codes) and len(set(parents.values())) > 1 else {}
