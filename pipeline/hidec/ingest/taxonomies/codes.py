"""Codes whose prefix is the parent: `01.1` of `01.1.2`, `21` of `211`, `2100` of `2110`."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from hidec.ingest.names import URI_ID, are_codes

_RANGE = re.compile(r"(\d{2,3}|[A-Z]\d\w\d?)[-–](\d{2,3}|[A-Z]\d\w\d?)")
_BLANKS = re.compile(r"()[-. ]?[xX]{2,}$")
_ZEROS = re.compile(r"(?:[-. ]00+)+$|^([1-9]\d?(?:\.\d+)??)(?:\.0)+$")
"""What stands for the missing levels in `11Axx`, and in `27-01-00` and `1.0`."""
_DIGITS = "0123456789"


class Rule(NamedTuple):
    """Where a code may be cut to give its parent. By default, only before a mark such as a dot."""

    anywhere: bool = False
    level_ends: tuple[int, ...] = ()
    """For codes that are filled up with zeros: after how many characters each level ends."""
    is_sure: bool = True
    """If not, the codes may as well be a flat list."""


def are_level_codes(cells: Sequence[str]) -> bool:
    """A top level may also have letters or Roman numerals."""
    are_letters = all(re.fullmatch("[A-Z]|[IVXL]+", cell) for cell in cells)
    return bool(cells) and (are_letters or are_codes(cells))


def suggest_rule(codes: Sequence[str]) -> Rule | None:
    """None for ids that merely happen to start alike."""
    codes = list(dict.fromkeys(codes))
    filled = _filled_rule(codes)
    return filled if filled and filled.is_sure else _prefix_rule(codes) or filled


def parents_of(codes: Sequence[str], rule: Rule | None) -> dict[str, str]:
    """Of the codes that have one."""
    if rule is None:
        return {}
    codes = list(dict.fromkeys(codes))
    found = (
        _under_zeros(codes, rule.level_ends) if rule.level_ends else _nearest(codes, rule.anywhere)
    )
    return _under_sections(codes) | found


def possible_ancestors(codes: Sequence[str]) -> dict[str, list[str]]:
    """Under any rule, the nearest first. Levels that are known choose among them."""
    codes = list(dict.fromkeys(codes))
    found = _prefixes(codes, anywhere=True)
    listed = {digits: code for code, digits in _fixed_width(codes).items()}
    for digits, code in listed.items():
        found[code] = _zeroed_prefixes(digits, listed) + found[code]
    return found


def orphans(codes: Sequence[str], parents: Mapping[str, str]) -> list[str]:
    """The codes that have no parent, though they are as long as one that extends its own."""
    sections = (code for code in parents.values() if not re.search(r"\d", code))
    stems, placed = _stems(codes), {*parents, *sections, *_ranges(codes)}
    lengths = (len(stems[x]) for x, y in parents.items() if x.startswith(stems[y]))
    shortest = min(lengths, default=math.inf)
    tops = (code for code in stems if code not in placed)
    return [code for code in tops if len(stems[code]) >= shortest]


def _prefix_rule(codes: list[str]) -> Rule | None:
    marked = _nearest(codes, anywhere=False)
    loose = _nearest(codes, True) if are_codes(codes) and not URI_ID.fullmatch(codes[0]) else marked
    endings = defaultdict[str, set[str]](set)
    for code, parent in loose.items():
        endings[parent].add(code[len(parent) :].lstrip("0"))
    # Children are numbered from 1, while a count goes on with 10. An only child may end in 0.
    starts = ["1" in own and "" not in own for own in endings.values() if own != {""}]
    anywhere = _are_positional(codes) or (not marked and 2 * sum(starts) > len(starts))
    parents = loose if anywhere else marked
    if not parents:
        # Ids with gaps often extend another id, but seldom all of them one of the next length.
        lengths = sorted({*map(len, codes)})
        steps = {*pairwise(lengths)}
        direct = sum((len(parent), len(code)) in steps for code, parent in loose.items())
        is_close = direct > 0.8 * sum(len(code) > lengths[0] for code in codes)
        is_doubtful = starts and is_close and 2 * len(loose) >= len(codes)
        return Rule(anywhere=True, is_sure=False) if is_doubtful else None
    placed = _under_sections(codes) | parents
    if 4 * len(orphans(codes, placed)) > len(placed):
        return Rule(anywhere, is_sure=False) if 2 * len(parents) >= len(codes) else None
    return Rule(anywhere)


def _are_positional(codes: list[str]) -> bool:
    """Whether they show what counted ids do not: ranges, leading zeros at several lengths, a letter
    above its numbers, `xx` for missing digits, or an outline of three levels without a gap."""
    listed, lengths = {*codes}, sorted({*map(len, codes)})
    padded = {len(code) for code in codes if re.search(r"(?<!\d)0\d", code)}
    is_outline = len(lengths) > 2 and codes == sorted(codes)
    is_whole = is_outline and {x[:-1] for x in codes if len(x) > lengths[0]} <= listed
    has_letters = any(x[0] in listed for x in codes if re.match(r"[A-Z]\d", x))
    has_blanks = any(map(_BLANKS.search, codes))
    return len(padded) > 1 or is_whole or has_letters or has_blanks or bool(_under_ranges(codes))


def _nearest(codes: Sequence[str], anywhere: bool) -> dict[str, str]:
    return {code: found[0] for code, found in _prefixes(codes, anywhere).items() if found}


def _prefixes(codes: Sequence[str], anywhere: bool) -> dict[str, list[str]]:
    """The codes that each one extends, the longest first, and then the range around it."""
    stems = _stems(codes)
    listed = {stem: code for code, stem in stems.items()}
    # A child may have its marks in other places than its parent, as 0101.21 has below 01.01.
    unmarked = {re.sub(r"\W", "", x): code for x, code in listed.items() if anywhere}
    counts, ranges, within = _counts(listed), _ranges(codes), _under_ranges(codes)

    def prefixes(code: str, stem: str) -> Iterator[str]:
        for cut in range(0 if code in ranges else min(len(stem) - 1, 200), 0, -1):
            head, rest = stem[:cut], stem[cut:]
            number = head + rest[: len(rest) - len(rest.lstrip(_DIGITS))]
            is_counted = number in listed and head.rstrip(_DIGITS) in counts
            is_in_count = is_counted and (head[-1] + rest[0]).isdecimal()
            may_cut = not rest[0].isalnum() or (anywhere and not is_in_count and not stem.isalpha())
            if may_cut and (found := listed.get(head) or unmarked.get(head)) and found != code:
                yield found
        if code in within:
            yield within[code]

    return {code: list(prefixes(code, stem)) for code, stem in stems.items()}


def _stems(codes: Sequence[str]) -> dict[str, str]:
    """Each code without its filler, unless that would make two alike, as `11` and `11.00` are."""
    filler = _BLANKS if any(map(_BLANKS.search, codes)) else _ZEROS
    stems = {code: filler.sub(r"\1", code.rstrip(".")) for code in codes}
    return stems if len({*stems.values()}) == len(stems) else {x: x.rstrip(".") for x in codes}


def _counts(codes: Collection[str]) -> set[str]:
    """The beginnings whose endings are a count, so that 12 is no child of 1."""
    endings = defaultdict(list)
    for code in codes:
        if (start := code.rstrip(_DIGITS)) != code:
            endings[start].append(code[len(start) :][:20])
    return {start for start, own in endings.items() if _is_count(own)}


def _is_count(digits: Sequence[str], step: int = 1) -> bool:
    """Whether they fill two thirds of their span, or two thirds of them run on past 10. A count is
    not padded to several lengths, as `0` and `01` are."""
    numbers, shortest = sorted({int(x) // step for x in digits}), min(map(len, digits))
    if len(numbers) < len(digits) or any(x[0] == "0" and len(x) > shortest for x in digits):
        return False
    most = len(numbers) * 2 // 3
    has_run = most >= 10 and numbers[most] - numbers[0] == most
    return has_run or len(numbers) > (numbers[-1] - numbers[0] + 1) * 2 / 3


def _fixed_width(codes: Sequence[str]) -> dict[str, str]:
    """Each code without its marks and check digit, if all then have one length and are no count."""
    has_check = all(re.fullmatch(r"\d{5,}-\d", code) for code in codes)
    plain = {code: re.sub(r"\W", "", code[:-2] if has_check else code) for code in codes}
    width = max(map(len, plain.values()), default=0)
    if width >= 6 and all(x.isdecimal() and len(x) >= width - 1 for x in codes):
        plain = {code: code.zfill(width) for code in codes}  # a spreadsheet drops a leading zero
    if {*map(len, plain.values())} != {width} or len({*plain.values()}) < len(codes) or width > 30:
        return {}
    numbers = [re.sub(r"\D", "", digits) or "0" for digits in plain.values()]
    step = math.gcd(*map(int, numbers)) or 1  # ids may also count in tens
    return {} if _is_count(numbers, step) else plain


def _filled_rule(codes: list[str]) -> Rule | None:
    listed = {*_fixed_width(codes).values()}
    if not listed or len(re.findall(r"\d\W", codes[0])) > 1:  # several marks tell the levels
        return None
    width, ends = len(min(listed)), _level_ends(listed)
    parents = _under_zeros(codes, ends)
    if 3 * len(parents) < len(codes) or len({*parents.values()}) < 2:
        return None
    # Two short levels, as in 400, 401 and 404, are as likely a flat list. So are many close
    # numbers, among which the round ones are listed by chance.
    is_deep = any(parent in parents for parent in parents.values())
    is_long = width > 3 and all(re.search(r"00(?:-\d)?$", x) for x in parents.values())
    numbers = [int(x) for x in listed if x.isdecimal()]
    are_close = len(numbers) > 20 and 4 * len(numbers) > max(numbers) - min(numbers)
    return Rule(level_ends=ends, is_sure=(is_deep or is_long) and not are_close)


def _level_ends(codes: set[str]) -> tuple[int, ...]:
    """A level may end where most codes, with zeros for the rest, give another code of the list.
    It must not be all zeros above a deeper one: the 0 in 3010 belongs to `30` or to `01`."""
    width, support = len(min(codes)), {}
    for end in range(1, width):
        heads = {code[:end] for code in codes if code[end:].strip("0")}
        support[end] = sum(head.ljust(width, "0") in codes for head in heads) / max(len(heads), 1)

    def is_level(start: int, end: int) -> bool:
        skips = sum(not x[start:end].strip("0") and bool(x[end:].strip("0")) for x in codes)
        return start == 0 or 200 * skips <= len(codes)

    def merit(ends: tuple[int, ...]) -> tuple[float, int]:
        """The most levels with the most support, and in a tie those of two digits."""
        return sum(support.get(end, 0) for end in ends), sum(end % 2 == 0 for end in ends)

    best: dict[int, tuple[int, ...]] = {0: ()}
    for end in [*(end for end, share in support.items() if share > 2 / 3), width]:
        best[end] = max(((*x, end) for start, x in best.items() if is_level(start, end)), key=merit)
    return best[width][:-1]


def _under_zeros(codes: Sequence[str], ends: Sequence[int]) -> dict[str, str]:
    """Where the list lacks the code of the level above, the nearest that it has is the parent."""
    listed, parents = {digits: code for code, digits in _fixed_width(codes).items()}, {}
    for digits, code in listed.items():
        above = [digits[:end].ljust(len(digits), "0") for end in ends if digits[end:].strip("0")]
        if above and (found := listed.get(above[-1])):
            parents[code] = found
        elif above and (others := _zeroed_prefixes(digits, listed, ends[0])):
            parents[code] = others[0]
    return parents


def _zeroed_prefixes(digits: str, listed: dict[str, str], shortest: int = 1) -> list[str]:
    ends = range(len(digits.rstrip("0")) - 1, shortest - 1, -1)
    heads = dict.fromkeys(digits[:end].ljust(len(digits), "0") for end in ends)
    return [listed[head] for head in heads if head in listed]


def _ranges(codes: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The ends of codes such as 31-33 and A00-B99. After a row for 10, 10-11 is its child."""
    row = {stem: n if stem == code else -1 for n, (code, stem) in enumerate(_stems(codes).items())}
    return {
        code: (ends[1], ends[2])
        for n, code in enumerate(codes)
        if (ends := _RANGE.fullmatch(code)) and len(ends[1]) == len(ends[2]) and ends[1] <= ends[2]
        if code[0].isalpha() or row.get(ends[1], n) >= n
    }


def _under_ranges(codes: Sequence[str]) -> dict[str, str]:
    """The narrowest range around each code, unless the ranges hold only each other."""
    ranges, parents, around = _ranges(codes), {}, list[str]()
    spans = [(*ranges.get(code, (code, code)), code) for code in codes if ranges]
    spans.sort(key=lambda x: (x[1], x[2] in ranges), reverse=True)  # the wider one first
    for _, last, code in sorted(spans, key=lambda x: x[0]):
        while around and last[: len(end := ranges[around[-1]][1])] > end:
            around.pop()
        if around and len(last) >= len(end):
            parents[code] = around[-1]
        if code in ranges:
            around.append(code)
    return parents if parents.keys() - ranges.keys() else {}


def _under_sections(codes: Sequence[str]) -> dict[str, str]:
    """Among numbers, sections such as A and B each head the rows that follow."""
    parents, section = {}, ""
    for code in codes:
        if not re.search(r"\d", code):
            section = code
        elif section:
            parents[code] = section
    # A lone section that heads rows may merely be the last of a list that is sorted by level.
    heads = {*parents.values()}
    is_first = heads == {codes[0]} and len(codes[0]) == 1 and codes[0].isalpha()
    return parents if are_codes(codes) and (len(heads) > 1 or is_first) else {}
