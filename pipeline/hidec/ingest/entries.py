"""Rows that remember their table, so that some of them can be written out again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hidec.core.split import text_key
from hidec.core.taxonomy import SEPARATOR, Steps
from hidec.ingest.corrections import LABELS, REVIEWED_AT, is_answer_column
from hidec.ingest.plain import Labelled, Row
from hidec.io.cells import ABSENT, PATH_JOINER, as_text, value_of
from hidec.io.table import Table, distinct, title_key


@dataclass(frozen=True, eq=False)
class Entry:
    row: Row
    source: Labelled = field(repr=False)
    index: int
    """Among the rows of its table."""
    id: str = ""
    former: Sequence[Steps] = ()
    """Its paths in the old taxonomy, if they were changed."""
    choices: Sequence[Steps] | None = None
    """If a person must give it new labels, the likely ones."""

    @property
    def is_labelled(self) -> bool:
        """In its table, whatever has become of these labels."""
        return bool(self.row.paths or self.former)

    @property
    def is_set_aside(self) -> bool:
        """Its node was dropped or split."""
        return bool(self.former) and not self.row.paths

    @property
    def keys(self) -> list[bytes | str]:
        """What another table may know it by."""
        text = self.row.text
        return [key for key in (text.strip() and text_key(text), self.id) if key]

    def changed(self, **fields: Any) -> "Entry":
        """With these fields of its row."""
        return replace(self, row=replace(self.row, **fields))


def written(paths: Iterable[Steps]) -> str:
    return PATH_JOINER.join(SEPARATOR.join(path) for path in paths)


def verbatim(entries: Sequence[Entry], source: Labelled) -> Table:
    """These rows of one table, as they stand there."""
    table = source.table
    return table.holding([(table.numbers[x.index], table.rows[x.index]) for x in entries])


def without_labels(entries: Sequence[Entry], path: Path) -> Table:
    """Rows of any tables, with all their other columns. Where the tables hold the text under
    different titles, it stands under `text`."""
    text_titles = {tuple(map(title_key, x.source.columns.text)) for x in entries}
    is_joined = len(text_titles) > 1 or any(_lacks_own_text(x) for x in entries)
    rows = [_cells(entry, is_joined) for entry in entries]
    titles: dict[str, str] = {}
    for title in dict.fromkeys(title for row in rows for title in row):
        titles.setdefault(title_key(title), title)
    keyed = ({title_key(title): cell for title, cell in row.items()} for row in rows)
    cells = [[row.get(key, ABSENT) for key in titles] for row in keyed]
    return Table(path, list(titles.values())).holding([*enumerate(cells)])


def _cells(entry: Entry, is_joined: bool) -> dict[str, Any]:
    table, columns, _ = entry.source
    texts = set(map(title_key, columns.text))
    left_out = {*map(title_key, columns.labels + columns.levels), LABELS, REVIEWED_AT, ""}
    if is_joined:
        left_out |= {*texts, "text"}
    cells = {"text": entry.row.text} if is_joined else {}
    for title, cell in zip(distinct(table.header, title_key), table.rows[entry.index], strict=True):
        if title_key(title) not in left_out and not is_answer_column(title):
            cells[title] = _as_string(cell) if title_key(title) in texts else cell
    return cells


def _as_string(cell: Any) -> str:
    return " ".join(cell) if isinstance(cell, list) else as_text(value_of(cell))


def _lacks_own_text(entry: Entry) -> bool:
    """It has that of the row that it replaced."""
    return not entry.source.rows[entry.index].text.strip()
