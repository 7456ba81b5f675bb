"""Results on standard output. A user's text never acts on the terminal."""

import codecs
import json
import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from hidec.core.logs import printable


def show(line: str = "") -> None:
    print(printable(line).encode(_encoding(), "backslashreplace").decode(_encoding()))


def show_json(line: str) -> None:
    """JSON is read as UTF-8. A pipe on Windows is not, and gets nothing but ASCII."""
    last = chr(sys.maxunicode) if _encoding() == "utf-8" else "~"
    print("".join(c if c <= last and c.isprintable() else json.dumps(c)[1:-1] for c in line))


def _encoding() -> str:
    return codecs.lookup(sys.stdout.encoding or "utf-8").name


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (x + " " * (width - cell_len(x)) for x, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())
