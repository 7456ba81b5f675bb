"""Some of a user's rows as a table again, such as those that are held out or need a new label."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hidec.ingest.decisions import LABELS, REVIEWED_AT, answer_columns
from hidec.ingest.rows import Row, Source
from hidec.io.cells import ABSENT, as_text, value_of
from hidec.io.columns import texts_of
from hidec.io.table import Table, distinct, header_key


def verbatim(rows: Sequence[Row], table: Table) -> Table:
    """These rows of one table, as they stand there."""
    return table.holding([(table.numbers[row.index], table.rows[row.index]) for row in rows])


def without_labels(rows: Sequence[Row], path: Path) -> Table:
    """Rows of any tables, with all their other columns. The text stands under `text` if the tables
    have different columns for it, or if a row has taken it from the one that it replaced."""
    sources = [(row, row.source) for row in rows if row.source]
    text_columns = {tuple(map(header_key, source.layout.text)) for _, source in sources}
    is_joined = len(text_columns) > 1 or any(
        texts_of(verbatim([row], table), layout) != [row.text] for row, (table, layout) in sources
    )
    records = [_cells(row, source, is_joined) for row, source in sources]
    headers: dict[str, str] = {}
    for header in dict.fromkeys(header for record in records for header in record):
        headers.setdefault(header_key(header), header)
    keyed = ({header_key(header): cell for header, cell in x.items()} for x in records)
    cells = [[record.get(key, ABSENT) for key in headers] for record in keyed]
    return Table(path, list(headers.values())).holding([*enumerate(cells)])


def _cells(row: Row, source: Source, is_joined: bool) -> dict[str, Any]:
    table, layout = source
    texts = set(map(header_key, layout.text))
    left_out = {LABELS, REVIEWED_AT, "", *layout.label_columns, *answer_columns(table)}
    left_out = set(map(header_key, left_out)) | ({*texts, "text"} if is_joined else set())
    cells = {"text": row.text} if is_joined else {}
    for header, cell in zip(distinct(table.header, header_key), table.rows[row.index], strict=True):
        if header_key(header) not in left_out:
            cells[header] = _as_string(cell) if header_key(header) in texts else cell
    return cells


def _as_string(cell: Any) -> str:
    return " ".join(cell) if isinstance(cell, list) else as_text(value_of(cell))
