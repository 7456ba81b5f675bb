"""Parquet. A column that came from Parquet goes back with its type."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import parquet

from hidec.core.errors import DataError
from hidec.io.cells import flattened, value_of
from hidec.io.files import check_exists, check_unpacked
from hidec.io.table import Hints, Opened, Record, Table, distinct


def read(path: Path, _: Hints) -> Opened:
    with _opened(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked(path, sum(group.total_byte_size for group in groups))
        schema = file.schema_arrow

    def records() -> Iterator[Record]:
        with _opened(path) as file:
            batches = ([x.to_pylist() for x in batch.columns] for batch in file.iter_batches(1024))
            rows = (list(row) for columns in batches for row in zip(*columns, strict=True))
            yield from enumerate(rows, 1)

    return Table(path, schema.names, unit="row", schema=schema), records


@contextmanager
def _opened(path: Path) -> Iterator[parquet.ParquetFile]:
    check_exists(path)
    try:
        with path.open("rb") as file:
            yield parquet.ParquetFile(file)
    except (pa.ArrowException, OSError, OverflowError) as error:
        raise DataError(f"{path} is damaged, or is not Parquet: {error}") from None


def write(chunks: Iterable[Table], file: IO[bytes]) -> None:
    """All at once, as a column's type depends on all of its cells."""
    first, *others = chunks
    rows, schema = [row for x in (first, *others) for row in x.rows], first.schema or pa.schema([])
    cells = [[row[place] for row in rows] for place in range(len(first.header))]
    arrays = [pa.array(column, kind) for column, kind in zip(cells, schema.types, strict=False)]
    arrays += map(_inferred, cells[len(arrays) :])
    parquet.write_table(pa.table(arrays, distinct(first.header), metadata=schema.metadata), file)


def _inferred(cells: list[Any]) -> pa.Array:
    """A column of mixed kinds becomes text."""
    values = list(map(value_of, cells))
    kinds = {float if type(value) is int else type(value) for value in values if value is not None}
    try:
        if len(kinds) < 2 and dict not in kinds:
            return pa.array(values)
    except (pa.ArrowException, OverflowError, UnicodeError):
        pass
    return pa.array([None if value is None else flattened(value) for value in values])
