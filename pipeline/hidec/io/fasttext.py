"""fastText's training files: a text a line, in which each word with a prefix is a label."""

import itertools
import re
from collections.abc import Iterator

from hidec.io.table import HEADER_ROWS, Hints, Opened, Record, Table
from hidec.io.text_file import TextFile

PREFIX = "__label__"


def is_fasttext(file: TextFile, hints: Hints) -> bool:
    """Whether its first line has a label, or most lines do and the first is no header."""
    lines = list(filter(str.strip, itertools.islice(file.lines(), HEADER_ROWS)))
    labelled = [any(word.startswith(PREFIX) for word in line.split()) for line in lines]
    if not any(labelled):
        return False
    has_header = any(map(hints.knows, re.split("[\t,;|]", lines[0])))
    return labelled[0] or (2 * sum(labelled) > len(labelled) and not has_header)


def read(file: TextFile) -> Opened:
    def records() -> Iterator[Record]:
        for number, line in enumerate(file.lines(), 1):
            if words := line.split():
                labels = [word.removeprefix(PREFIX) for word in words if word.startswith(PREFIX)]
                yield number, [labels, " ".join(x for x in words if not x.startswith(PREFIX))]

    origin = f"fastText's lines, with {PREFIX} before each label"
    return Table(file.path, ["labels", "text"], origin=origin, lists_labels=True), records
