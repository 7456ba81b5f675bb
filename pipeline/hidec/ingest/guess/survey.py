"""What the cells of each column look like."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

from hidec.core.errors import DataError, listing
from hidec.ingest.columns import cells_of, decoded, keys_in
from hidec.ingest.guess.headers import is_usual_header
from hidec.ingest.notation import is_flag
from hidec.io.cells import flattened
from hidec.io.table import Table, header_key

SAMPLE = 1000
"""So many rows show what a column holds."""
MOST_KEYS = 100


class Column:
    def __init__(self, table: Table, name: str) -> None:
        self._table, self.name = table, name

    @cached_property
    def cells(self) -> list[Any]:
        return cells_of(self._table, self.name)[0]

    @cached_property
    def strings(self) -> list[str]:
        return [flattened(cell).strip() for cell in self.cells]

    @cached_property
    def sample(self) -> list[Any]:
        """Spread over the whole column, as tables are often sorted."""
        return self.cells[:: len(self.cells) // SAMPLE + 1]

    @cached_property
    def filled_share(self) -> float:
        return sum(bool(flattened(x).strip()) for x in self.sample) / max(len(self.sample), 1)

    @property
    def is_filled(self) -> bool:
        every = (cell for cells in cells_of(self._table, self.name) for cell in cells)
        return any(flattened(cell).strip() for cell in every)

    @property
    def has_lists(self) -> bool:
        return any(isinstance(cell, list | dict) for cell in self.sample)

    def mostly(self, pattern: str) -> bool:
        texts = [text for cell in self.sample if (text := flattened(cell).strip())]
        return 2 * sum(bool(re.search(pattern, text)) for text in texts) > len(texts)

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
        return [Column(self._table, f"{self.name}.{key}") for key in keys[:MOST_KEYS]]


Columns = dict[str, Column]


def survey(table: Table, taken: Collection[str] = ()) -> Columns:
    """The columns that have no role yet."""
    keys = {*map(header_key, taken), "split"}
    return {name: Column(table, name) for name in table.header if header_key(name) not in keys}


def unclear(table: Table, what: str, candidates: list[str], option: str) -> DataError:
    doubt = f" (it could be {listing(candidates)})" if candidates else ""
    may_lack_header = table.delimiter == "\t" and not any(map(is_usual_header, table.header))
    advice = ", or add a header if the first line is a row" * may_lack_header
    return DataError(
        f"{table.path}: which column holds the {what}{doubt}? Name it with {option}{advice};"
        f" {table.listed_columns()}"
    )
