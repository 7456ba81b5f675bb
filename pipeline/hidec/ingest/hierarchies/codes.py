"""A list of codes and names with no column of parents: the codes themselves tell them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from hidec.core.errors import DataError, listing
from hidec.core.logs import log
from hidec.core.taxonomy import TOP
from hidec.ingest.hierarchies.building import Entry

URI = re.compile(r"<\S+>|(?:\w+://|urn:)\S+")
_DIGITS = "0123456789"


def are_ids(cells: Sequence[str]) -> bool:
    """Whether most look like no name."""
    ids = sum(bool(URI.fullmatch(x) or re.fullmatch(r"\S*\d\S*", x)) for x in cells)
    return 2 * ids > len(cells)


def with_parents(
    entries: Sequence[Entry], levels: Sequence[int] | None = None, are_titled_codes: bool = False
) -> list[Entry]:
    """Ids that merely happen to start alike get none."""
    codes = list(dict.fromkeys(entry.id for entry in entries))
    if levels:
        parents = _by_levels({entry.id: n for entry, n in zip(entries, levels, strict=True)})
    else:
        parents = _by_prefixes(codes, are_titled_codes)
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


def _by_prefixes(codes: list[str], are_titled_codes: bool) -> dict[str, str]:
    prefixes = _prefixes(codes, anywhere=False)
    if _are_positional(codes, are_titled_codes and not any(prefixes.values())):
        prefixes = _prefixes(codes, anywhere=True)
    parents = {code: found[0] for code, found in prefixes.items() if found}
    shortest = min(map(len, parents), default=0)
    parents = _under_headings(codes) | parents
    orphans = [x for x in codes if x not in parents and len(x) >= shortest and not _span(x)]
    if not shortest or 4 * len(orphans) > len(parents):
        return {}
    if orphans:
        log.warning(f"warning: codes with no parent are put at the top: {listing(orphans)}")
    return parents


def _are_positional(codes: list[str], is_likely: bool) -> bool:
    """Whether each character is a level, as leading zeros or the order 1, 11, 2 show."""
    if not are_ids(codes) or URI.fullmatch(codes[0]):
        return False
    counting = sorted(codes, key=lambda x: re.sub(r"\d+", lambda n: n[0].zfill(20), x))
    is_padded = any(re.search(r"(?<!\d)0\d", code) for code in codes)
    return is_likely or is_padded or codes == sorted(codes) != counting


def _prefixes(codes: list[str], anywhere: bool) -> dict[str, list[str]]:
    """The codes that each one extends, the longest first. Unless a code may be cut `anywhere`,
    a prefix ends before a mark such as a dot."""
    listed = {code.rstrip("."): code for code in codes}
    spans = {code: span for code in codes if (span := _span(code)) and span[0] not in listed}
    listed = {prefix: code for code, span in spans.items() for prefix in span} | listed
    unmarked = {re.sub(r"\W", "", x): x for x in codes if anywhere}  # 01.01 heads 0101.21
    counted = _counted_stems(codes)

    def prefixes(code: str) -> Iterator[str]:
        for cut in range(len(code.rstrip(".")) - 1, 0, -1):
            head, rest = code[:cut], code[cut:]
            is_in_count = (head[-1] + rest[0]).isdecimal() and head.rstrip(_DIGITS) in counted
            may_cut = not rest[0].isalnum() or (anywhere and not is_in_count)
            if may_cut and (found := listed.get(head) or unmarked.get(head)) and found != code:
                yield found

    return {code: [] if code in spans else list(prefixes(code)) for code in codes}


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


def _span(code: str) -> list[str]:
    """The prefixes that a code such as 31-33 stands for."""
    match = re.fullmatch(r"(\d\d)[-–](\d\d)|(\d{3})[-–](\d{3})", code)
    first, last = filter(None, match.groups()) if match else ("1", "0")
    return [str(n).zfill(len(first)) for n in range(int(first), int(last) + 1)]


def _under_headings(codes: list[str]) -> dict[str, str]:
    """Among numbers, sections such as A and B each head the rows that follow."""
    parents, heading = {}, TOP
    for code in codes:
        if code.isalpha():
            heading = code
        elif heading:
            parents[code] = heading
    return parents if are_ids(codes) and len(set(parents.values())) > 1 else {}
