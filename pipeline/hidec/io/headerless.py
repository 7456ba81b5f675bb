"""Whether a file of texts has no header, and what its columns are then called.

A header differs from the rows below it, and a first row does not. So each column votes by comparing
its first cell with the others: 3 or 2 for strong evidence, and 1 for weak. Without a majority for a
row, the first line is the header.
"""

import re
import statistics
from collections import Counter
from collections.abc import Sequence

from hidec.io.table import Hints, header_key

LONGEST_NAME = 100
"""In characters. A longer cell is hardly a column's name."""
_NUMBER = re.compile(r"^[-+]?\d[\d.,]*$")
_NOTATION = re.compile(r"[^\w\s.,()'\"?!-]")
"""Marks such as > and :, which paths and URIs have and a column's name seldom has."""
_PATH_OR_URI = re.compile(r"^[^<>]+>|^<?[a-z]+:\S+(\s+<?[a-z]+:\S+)*$")
_JOINED = re.compile(r"[>|]|[,;] | [/&] ")


def made_up_header(rows: Sequence[Sequence[str]], hints: Hints) -> list[str] | None:
    """None if the first of these rows is the header itself."""
    first = rows[0]
    if {*map(header_key, first)} & {*map(header_key, hints.named)}:
        return None
    # Files that were joined end to end repeat their header, which is no evidence for a row.
    below = [row for row in rows[1:] if len(row) == len(first) and row != first]
    columns = [[cell.strip()[:300] for cell in cells] for cells in zip(first, *below, strict=True)]
    text = max(range(len(columns)), key=lambda place: _likeness_to_text(columns[place]))
    if hints.knows(first[text]):
        return None
    votes = [_value_vote(column, hints) for place, column in enumerate(columns) if place != text]
    # Three words may be a name or a text, so they count only where no other column can tell.
    votes.append(_text_vote(columns[text], hints, fewest_words=4 if votes else 3))
    return _names(columns, text) if sum(votes) > 0 else None


def has_spaced_labels(header: list[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether tab-separated rows are LibMultiLabel's, in which spaces separate the labels."""
    is_layout = header[-2:] == ["labels", "text"]
    return is_layout and not any(_JOINED.search("".join(row[-2:-1])) for row in rows)


def _likeness_to_text(column: Sequence[str]) -> tuple[bool, int]:
    """Labels repeat, and ids have digits, so the text has the most letters in different words."""
    is_notation = _share(column, _PATH_OR_URI) > 0.5
    words = {word for cell in column for word in cell.split()}
    return not is_notation, sum(len(word) for word in words if not re.search(r"\d", word))


def _text_vote(column: Sequence[str], hints: Hints, fewest_words: int) -> int:
    """Positive if the first cell reads like a text, and negative if it reads like a name."""
    first, *below = column
    if first.endswith(("?", ":")):  # a form's export names its columns by its questions
        return 0
    if len(first) > LONGEST_NAME:
        return 2
    words, usual = first.split(), statistics.median([len(x.split()) for x in below] or [0])
    if len(words) < 2 <= usual:
        return -2
    if len(words) < fewest_words or any(map(hints.knows, words)):  # as in "Full text of the call"
        return 0
    return int(2 * len(words) >= usual > 0)


def _value_vote(column: Sequence[str], hints: Hints) -> int:
    """Positive if the first cell is like the ids or labels below it, and negative if it is not."""
    first, below = column[0], [cell for cell in column[1:] if cell]
    counts, words = Counter(word for cell in below for word in cell.split()), first.split()
    recurs = 2 * sum(word in counts for word in words) > len(words)
    if _NUMBER.match(first):
        return 2 if not below or _share(below, _NUMBER) > 0.5 else 0
    if any(2 * sum(mark in x for x in below) > len(below) for mark in _NOTATION.findall(first)):
        return 3
    if any({*words} == {*cell.split()} for cell in below):
        return 3
    if recurs and len({*below}) < len(below):  # labels with spaces between them
        return 2
    if hints.knows(first) or _share(below, _NUMBER) > 0.9:
        return -2
    if _shape(first) != "a" and 2 * sum(_shape(x) == _shape(first) for x in below) > len(below):
        return 2
    # Where few values occur only once, a row seldom brings a new one (the Good-Turing estimate).
    is_closed_set = 5 * sum(count == 1 for count in counts.values()) < counts.total()
    return -1 if first and (is_closed_set or _share(below, _NOTATION) > 0.9) else 0


def _names(columns: Sequence[Sequence[str]], text: int) -> list[str]:
    """`text`, `labels` and `id` where the columns are plainly those, or else their numbers."""
    names = {text: "text"}
    if len(columns) > 2 and not any(columns[-1]):  # each line ends in a delimiter
        names[len(columns) - 1] = ""
    others = [place for place in range(len(columns)) if place not in names]
    if ids := [place for place in others if _holds_ids(columns, place, others)]:
        names[ids[0]] = "id"
    if len(rest := [place for place in others if place not in names]) > 1:
        return [f"column {place + 1}" for place in range(len(columns))]
    names |= dict.fromkeys(rest, "labels")
    return [names[place] for place in range(len(columns))]


def _holds_ids(columns: Sequence[Sequence[str]], place: int, candidates: list[int]) -> bool:
    cells = columns[place]
    if not all(len(cell.split()) == 1 for cell in cells):
        return False
    values = len({*cells})
    if len(candidates) == 1:  # in a few rows, labels may happen to be all different too
        return values == len(cells) >= 10 and not _share(cells, _PATH_OR_URI)
    is_leading_number = place == 0 and _share(cells, _NUMBER) == 1
    is_most_varied = all(values >= len({*columns[other]}) for other in candidates)
    return values == len(cells) or (is_leading_number and is_most_varied)


def _shape(cell: str) -> str:
    """`SKU-12` gives `a-9`, and any words give `a`."""
    return re.sub(r"(?:[^\W\d]|\s)+", "a", re.sub(r"\d+", "9", cell))


def _share(cells: Sequence[str], pattern: re.Pattern[str]) -> float:
    return sum(bool(pattern.search(cell)) for cell in cells) / max(len(cells), 1)
