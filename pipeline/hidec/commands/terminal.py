"""Results on standard output. A user's text never acts on the terminal."""

import json
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from hidec.errors import printable


def show(line: str = "") -> None:
    print(printable(line))


def show_json(line: str) -> None:
    print("".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in line))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (x + " " * (width - cell_len(x)) for x, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())
