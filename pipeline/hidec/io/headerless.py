"""Labelled lines without a header: fastText's and LibMultiLabel's."""

import re
from collections.abc import Iterator

from hidec.core.errors import DataError, counted
from hidec.io.delimited import first_lines, tabbed_cells
from hidec.io.table import Hints, Opened, Record, Table, title_key
from hidec.io.text_file import TextFile

MARK = "__label__"
LONGEST_TITLE = 100


def read(file: TextFile, hints: Hints) -> Opened | None:
    """None if the file is of neither kind."""
    lines = [line for line in first_lines(file) if line.strip()]
    if _is_marked(lines, hints):
        return _read_marked(file)
    if _is_tabbed(file, lines, hints):
        return _read_tabbed(file, len(tabbed_cells(lines[0])))
    return None


def _lines(file: TextFile) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(file.lines(), 1) if line.strip())


def _is_title(cell: str, hints: Hints) -> bool:
    return title_key(cell) in map(title_key, hints.named) or bool(hints.is_title(title_key(cell)))


def _is_marked(lines: list[str], hints: Hints) -> bool:
    marked = [any(word.startswith(MARK) for word in line.split()) for line in lines]
    has_header = any(_is_title(cell, hints) for cell in re.split("[\t,;|]", lines[0]))
    return marked[0] or (2 * sum(marked) > len(marked) and not has_header)


def _read_marked(file: TextFile) -> Opened:
    """A word with the mark is a label, wherever in the line it stands."""

    def records() -> Iterator[Record]:
        for number, line in _lines(file):
            words = line.split()
            labels = [word.removeprefix(MARK) for word in words if word.startswith(MARK)]
            yield number, [labels, " ".join(word for word in words if not word.startswith(MARK))]

    origin = f"fastText's lines, with {MARK} before each label"
    return _table(file, ["labels", "text"], origin), records


def _is_tabbed(file: TextFile, lines: list[str], hints: Hints) -> bool:
    """Whether names stand before a longer text, in a first line that cannot be a header."""
    first = tabbed_cells(lines[0])
    if len(first) not in (2, 3) or len(first[-1].split()) < 2 or _is_title(first[-1], hints):
        return False
    rows = [row for line in lines if len(row := tabbed_cells(line)) == len(first)]
    names, words = ([word for row in rows for word in row[n].split()] for n in (-2, -1))
    if ">" in names or len(names) >= len(words):
        return False
    if first[0].isdecimal() or len(first[-1]) > LONGEST_TITLE:
        return True
    # A title's words do not come again below it, as labels do.
    unseen, below = set(first[-2].split()), (tabbed_cells(line) for _, line in _lines(file))
    next(below)
    while unseen and (row := next(below, [])):
        unseen -= set("".join(row[-2:-1]).split())
    return not unseen


def _read_tabbed(file: TextFile, width: int) -> Opened:
    header = ["id", "labels", "text"][-width:]

    def records() -> Iterator[Record]:
        for number, line in _lines(file):
            if len(cells := tabbed_cells(line)) != width:
                raise DataError(
                    f"{file.path}, line {number}: {counted(len(cells), 'cell')}, but the first line"
                    f" has {width} ({', '.join(header)}); tabs must stand between these only"
                )
            yield number, [*cells[:-2], cells[-2].split(), cells[-1]]

    origin = "LibMultiLabel's lines, with no header and spaces between the labels"
    return _table(file, header, origin), records


def _table(file: TextFile, header: list[str], origin: str) -> Table:
    return Table(file.path, header, origin=origin, lists_labels=True)
