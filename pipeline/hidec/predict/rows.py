"""A program's rows as texts. Records and data frames become a `Table`, so that their fields are
joined by the code that joins a file's columns."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.io.cells import as_text
from hidec.io.columns import DEEPEST_KEY, JOINED, columns_to_join, decoded, keys_in, texts_of
from hidec.io.table import Table, header_key


@runtime_checkable
class Frame(Protocol):
    """What the data frames of pandas and Polars have in common, so that neither is imported."""

    @property
    def columns(self) -> Any: ...
    @property
    def dtypes(self) -> Any: ...
    def __getitem__(self, name: Any) -> Any: ...
    def __len__(self) -> int: ...


Rows = Iterable[str] | Iterable[Mapping[str, Any]] | Frame


def collected(rows: Rows) -> Frame | list[Any]:
    """In a form that can be read more than once."""
    if isinstance(rows, list | Frame):
        return rows
    if isinstance(rows, Mapping):
        raise DataError("pass a list, not a dict: [record] for one record, or a dict's .values()")
    if isinstance(rows, str) or getattr(rows, "ndim", 1) != 1:
        raise DataError("pass a list or a single column of strings, a list of dicts, or a frame")
    return list(rows)


def column_names(rows: Frame | list[Any]) -> list[str]:
    """Strings have none."""
    if isinstance(rows, Frame):
        return list(map(str, rows.columns))
    return list({str(key): None for row in rows if isinstance(row, Mapping) for key in row})


def texts_from(rows: Rows, learnt: Sequence[str] = (), named: Sequence[str] = ()) -> list[str]:
    """Strings are taken as joined already. `columns_to_join` explains the other arguments."""
    rows, named = collected(rows), [named] if isinstance(named, str) else named
    names = named or [*learnt, JOINED]

    def joined(table: Table, place: str = "") -> list[str]:
        return texts_of(table, Layout(text=columns_to_join(table, learnt, named, place)))

    if not isinstance(rows, list):
        return joined(_table_of_frame(rows, names))
    if not all(isinstance(row, Mapping) for row in rows):
        return _strings(rows)
    tables = _tables_of_records(rows, names)
    return [text for table in tables for text in joined(table, table.places[0])]


def _strings(values: list[Any]) -> list[str]:
    """A missing value is a blank text."""
    if any(issubclass(kind, list | tuple | Mapping) for kind in set(map(type, values))):
        raise DataError("pass a list that holds only strings, or only dicts")
    return [as_text(x) if isinstance(x, str) else "" if _is_missing(x) else str(x) for x in values]


def _table_of_frame(frame: Frame, names: Sequence[str]) -> Table:
    """Only the columns that these names may lead to are filled in, as a frame may be wide."""
    header, starts = column_names(frame), tuple(f"{header_key(name)}." for name in names)
    rows: list[list[Any]] = [[None] * len(header) for _ in range(len(frame))]
    for place, name in enumerate(frame.columns):
        is_read = any(start.startswith(f"{header_key(header[place])}.") for start in starts)
        if is_read and header.count(header[place]) == 1:  # a repeated name is refused later
            for row, value in zip(rows, frame[name].to_list(), strict=True):
                row[place] = _cell(value)
    return Table(Path("the frame"), header, rows, list(range(len(rows))), unit="row")


def _tables_of_records(records: list[Mapping[str, Any]], names: Sequence[str]) -> Iterator[Table]:
    """One for each run of records with the same keys, so that no record's key stands in for one
    that another lacks."""
    depth, start = DEEPEST_KEY if any("." in name for name in names) else 1, 0
    for _, alike in groupby(map(dict, records), lambda record: list(keys_in(record, depth))):
        run = list(alike)
        rows = [list(map(_cell, record.values())) for record in run]
        numbers = list(range(start, start + len(run)))
        yield Table(Path("the data"), list(map(str, run[0])), rows, numbers, unit="record")
        start += len(run)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return value
    return None if _is_missing(value := decoded(value)) else value


def _is_missing(value: Any) -> bool:
    """Only a program that has imported pandas can hold its NA."""
    pandas = sys.modules.get("pandas")
    if pandas and not isinstance(value, list):
        return bool(pandas.isna(value))
    return value is None or value != value
