"""How a delimited file is written. All guesses about that are made here, from its first lines."""

import csv
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from hidec.core.errors import DataError
from hidec.io.table import FENCE, HEADER_ROWS, Hints, find_header, is_remark
from hidec.io.text_file import TextFile

QUOTED = re.compile('"(?:[^"]++|"")*+"')
_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t|\s]*', re.IGNORECASE)
"""Excel's way to name the delimiter, on the first line."""
_AS_COMMAS = str.maketrans(";\t|", ",,,")
_TALLEST_ROW = 2000
"""In lines, while the header is looked for."""


class Dialect(NamedTuple):
    delimiter: str
    width: int
    """The number of cells in the header."""
    skipped: int
    """The number of lines above the header."""
    above_rows: int
    """The same if there is no header. A first row with empty cells is then no caption."""
    caption: list[list[str]]
    """The rows above the header."""
    quote: str
    is_spaced: bool
    """Whether a space follows the delimiter, as in `text, labels`."""
    is_unquoted: bool
    """Whether each line is a row. Many programs write TSV so, and a cell may start with a quote."""
    is_fenced: bool
    """Whether the table stands in a Markdown code block."""
    is_plainly_a_table: bool
    """Whether tabs or a header show that it is no mere list of texts."""


def sniff(file: TextFile, hints: Hints, prefers_tabs: bool) -> Dialect:
    """The delimiter is the one that shows the most known column names, and then the most rows of
    the header's width."""
    csv.field_size_limit(2**31 - 1)
    top = list(_first_rows(file))
    declared = _DECLARATION.fullmatch(top[0][0])
    top = top[bool(declared) :]
    if not (tabs := ["".join(lines).count("\t") for lines in top if lines[0].strip()]):
        raise DataError(f"{file.path} is empty")
    delimiters = declared[1] if declared else "\t,;|" if prefers_tabs else ",;\t|"
    if prefers_tabs and not declared and min(tabs) == max(tabs) > 0:
        delimiters = "\t"  # or a word between two commas of a text could pass for a column name

    def split(delimiter: str) -> list[list[str]]:
        return [next(csv.reader(x, delimiter=delimiter, skipinitialspace=True), []) for x in top]

    def merit(delimiter: str) -> tuple[int, int, int]:
        place, known_names = find_header(rows := split(delimiter), hints)
        width = len(rows[place])
        return known_names, sum(len(row) == width > 1 for row in rows[place:]), width

    delimiter = max(delimiters, key=merit)
    place, known_names = find_header(rows := split(delimiter), hints)
    width, start = len(rows[place]), place
    while start and len(above := rows[start - 1]) == width and any(above) and not is_remark(above):
        start -= 1
    skipped = bool(declared) + sum(map(len, top[:place]))
    # Below a caption, one usual name is too little: it may be a line of a list.
    has_header = known_names > (0 if all(map(is_remark, rows[:place])) else 1)
    quote = _quote(["".join(lines) for lines in top[place:]], delimiter)
    return Dialect(
        delimiter,
        width,
        skipped,
        above_rows=bool(declared) + sum(map(len, top[:start])),
        caption=rows[:place],
        quote=quote,
        is_spaced=f"{delimiter} " in QUOTED.sub("", "".join(top[place])),
        is_unquoted=delimiter == "\t" and quote == '"' and _has_even_tabs(file, skipped),
        is_fenced=sum(bool(FENCE.fullmatch("".join(row))) for row in rows[:place]) % 2 == 1,
        is_plainly_a_table=bool(declared) or has_header or 2 * sum(map(bool, tabs)) > len(tabs),
    )


def _quote(rows: list[str], delimiter: str) -> str:
    """A single one, if it encloses a cell in most rows and a double one starts none."""
    mark = re.escape(delimiter)
    single = re.compile(rf"(?:^|{mark}) ?'(?:[^']++|'')*+'(?:{mark}|\s*$)")
    has_double = any(re.search(rf'(?:^|{mark}) ?"', row) for row in rows)
    are_most = 2 * sum(bool(single.search(row)) for row in rows) > len(rows)
    return "'" if are_most and not has_double else '"'


def _first_rows(file: TextFile) -> Iterator[list[str]]:
    """Each as its lines, for a quoted cell may hold line breaks. The delimiter is not known yet,
    so any may border such a cell. A line with a stray quote is a row of its own."""
    lines = file.lines()
    for _ in range(HEADER_ROWS):
        lines, ahead = itertools.tee(lines)
        alike = (line.translate(_AS_COMMAS) for line in itertools.islice(ahead, _TALLEST_ROW))
        reader = csv.reader(alike, skipinitialspace=True, strict=True)
        try:
            next(reader)
        except StopIteration:
            return
        except csv.Error:
            yield [next(lines)]
        else:
            yield list(itertools.islice(lines, reader.line_num))


def _has_even_tabs(file: TextFile, skipped: int) -> bool:
    lines = itertools.islice(file.lines(), skipped, None)
    counts = {line.count("\t") for line in lines if line.strip()}
    return len(counts) == 1 and 0 not in counts
