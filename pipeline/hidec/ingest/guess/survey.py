"""What the cells of a column look like, in a table of texts or in a taxonomy file."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from hidec.core.errors import DataError, listing
from hidec.core.taxonomy import SEPARATOR, Steps
from hidec.ingest.guess.headers import bare, is_usual_header
from hidec.ingest.guess.marks import suggest_separator
from hidec.ingest.names import are_codes
from hidec.ingest.notation import attempt, is_flag, tidy
from hidec.io.cells import as_text, flattened, value_of
from hidec.io.columns import cells_of, decoded, keys_in, under
from hidec.io.table import Table, header_key

SAMPLE = 1000
"""So many rows show what a column holds."""
MOST_KEYS = 100
_FLOAT = re.compile(r"\d+\.0")
_INDENTATION = re.compile(r"([\s│├└─]*)((?:[-–—*+•]+\s+)*)")
_UNSPACED_INDENTATION = re.compile(r"(\s*)([-–—]+|\.\.+|)\s*")


@dataclass(frozen=True, eq=False)
class Column:
    header: str
    """Empty if it has none."""
    cells: Sequence[Any]
    places: Sequence[str] = ()
    """How to name each row of a taxonomy file to the user."""
    number: int = 1

    def __str__(self) -> str:
        return repr(self.header) if self.header else f"column {self.number}"

    def at(self, rows: Sequence[int]) -> "Column":
        cells, places = [self.cells[n] for n in rows], [self.places[n] for n in rows]
        return replace(self, cells=cells, places=places)

    @cached_property
    def texts(self) -> list[str]:
        return list(map(text_of, self.cells))

    @cached_property
    def filled(self) -> list[str]:
        return list(filter(None, self.texts))

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.filled)

    @cached_property
    def sample(self) -> "Column":
        """Spread over the whole column, as tables are often sorted."""
        return Column(self.header, self.cells[:: len(self.cells) // SAMPLE + 1])

    @property
    def is_filled(self) -> bool:
        return any(map(text_of, self.cells))

    @property
    def is_key(self) -> bool:
        """Whether it tells the rows apart, allowing for a few gaps and repeats."""
        filled = len(self.filled)
        return len(self.distinct) > 0.8 * filled and 2 * filled > len(self.cells)

    @property
    def has_lists(self) -> bool:
        return any(isinstance(cell, list | dict) for cell in self.sample.cells)

    def mostly(self, pattern: str) -> bool:
        texts = self.sample.filled
        return 2 * sum(bool(re.search(pattern, text)) for text in texts) > len(texts)

    @cached_property
    def holds_codes(self) -> bool:
        return are_codes(self.filled)

    @cached_property
    def ids(self) -> list[str]:
        """Without footnote marks, or the `.0` that a spreadsheet gives to every whole number."""
        ids = [re.sub(r"(?<=\d) ?[*†‡]+$", "", text) for text in self.texts]
        if all(_FLOAT.fullmatch(key) for key in ids if key[:1].isdecimal()):
            ids = [key[:-2] if _FLOAT.fullmatch(key) else key for key in ids]
        return ids if len({*ids}) == len({*self.texts}) else self.texts

    @cached_property
    def _indents(self) -> list[re.Match[str]]:
        """Marks without a space after them, as in `--Mugs`, indent only if many names have them."""
        texts = list(map(flattened, self.cells))
        marks = [x[2] for x in map(_UNSPACED_INDENTATION.match, texts) if x and x.end(2) == x.end()]
        are_many = 4 * sum(map(bool, marks)) > len(texts) and len({*marks}) > 1
        pattern = _UNSPACED_INDENTATION if are_many and not self.holds_codes else _INDENTATION
        return list(filter(None, map(pattern.match, texts)))

    @cached_property
    def names(self) -> list[str]:
        """Without the bullets or dashes that indent them."""
        pairs = zip(self._indents, self.texts, strict=True)
        return [tidy(x.string[x.end() :]) or text if x[0].strip() else text for x, text in pairs]

    @cached_property
    def depths(self) -> list[int]:
        """From indentation. A bullet counts as two spaces, and one space more or less is a slip."""
        depths, open_indents = [], list[int]()
        for found in self._indents:
            indent = len(found[1].expandtabs()) + 2 * len("".join(found[2].split()))
            open_indents = [*(x for x in open_indents if x < indent - 1), indent]
            depths.append(len(open_indents))
        return depths

    @cached_property
    def paths(self) -> list[Steps]:
        """In the notation that its cells use."""
        read = suggest_separator(self.cells).paths
        return [path for cell in self.cells for path in attempt(read, cell)]

    @cached_property
    def holds_paths(self) -> bool:
        """Rather than names, a few of which may hold a separator, as `Motors > 75 kW` does."""
        if 4 * sum(SEPARATOR in text for text in self.filled) >= len(self.filled) > 0:
            return True
        paths = self.paths
        deep = [path for path in paths if len(path) > 1]
        return 4 * len(deep) >= len(paths) > 0 or not {*paths}.isdisjoint(x[:-1] for x in deep)

    @cached_property
    def objects(self) -> list[Any]:
        """The cells that hold any. A few may, among plain names, so all cells are looked at."""
        likely = (x for x in self.cells if isinstance(x, list | dict) or "{" in str(x)[:4])
        return [cell for cell in map(decoded, likely) if next(keys_in(cell), None)]

    @property
    def holds_flags(self) -> bool:
        """Whether its objects have a 0 or a 1 for each label."""
        are_flags = (isinstance(x, dict) and all(map(is_flag, x.values())) for x in self.objects)
        return bool(self.objects) and all(are_flags)

    def inner(self) -> list["Column"]:
        """The columns inside its objects."""
        keys = sorted({key for cell in self.objects[: 10 * SAMPLE] for key in keys_in(cell)})
        cells = list(map(decoded, self.cells)) if keys else []
        return [
            Column(f"{self.header}.{key}", [under(cell, key.split(".")) for cell in cells])
            for key in keys[:MOST_KEYS]
        ]


Columns = Sequence[Column]


def text_of(cell: Any) -> str:
    value = cell if isinstance(cell, str) else value_of(cell)
    return tidy(flattened(value) if isinstance(value, list | dict) else as_text(value))


def first(columns: Iterable[Column]) -> Column | None:
    return next(iter(columns), None)


def matching(pattern: re.Pattern[str], columns: Iterable[Column]) -> list[Column]:
    return [column for column in columns if pattern.fullmatch(bare(column.header))]


def column_of(table: Table, name: str) -> Column:
    """Of several with one name, the first that is filled."""
    found = [Column(name, cells) for cells in cells_of(table, name)]
    return first(column for column in found if column.is_filled) or found[0]


def survey(table: Table, taken: Collection[str] = ()) -> Columns:
    """The columns that have no role yet."""
    keys = {*map(header_key, taken), "split"}
    return [column_of(table, x) for x in dict.fromkeys(table.header) if header_key(x) not in keys]


def unclear(table: Table, what: str, candidates: Sequence[str], option: str) -> DataError:
    doubt = f" (it could be {listing(candidates)})" if candidates else ""
    may_lack_header = table.delimiter == "\t" and not any(map(is_usual_header, table.header))
    advice = ", or add a header if the first line is a row" * may_lack_header
    return DataError(
        f"{table.path}: which column holds the {what}{doubt}? Name it with {option}{advice};"
        f" {table.listed_columns()}"
    )
