"""Parquet. A column that came from Parquet goes back with its type."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import parquet

from hidec.core.errors import DataError
from hidec.io.cells import flattened, value_of
from hidec.io.files import allowance, check_exists, check_unpacked
from hidec.io.table import Hints, Opened, Record, Table, distinct

BATCH = 1024
VALUE_BYTES, CONTAINER_BYTES = 8, 64
"""The least that a value takes once unpacked, and that a row, a list or a struct takes."""


def read(path: Path, _: Hints) -> Opened:
    with _opened(path) as file:
        check_unpacked(path, _stated_size(file))
        for size in itertools.accumulate(_measured_sizes(path, file)):
            check_unpacked(path, size)
        schema = file.schema_arrow

    def records() -> Iterator[Record]:
        with _opened(path) as file:
            batches = ([x.to_pylist() for x in batch.columns] for batch in file.iter_batches(BATCH))
            rows = (list(row) for columns in batches for row in zip(*columns, strict=True))
            yield from enumerate(rows, 1)

    return Table(path, schema.names, unit="row", schema=schema), records


@contextmanager
def _opened(path: Path, **options: Any) -> Iterator[parquet.ParquetFile]:
    check_exists(path)
    try:
        with path.open("rb") as file:
            # As nanoseconds, Spark's dates before 1677 and after 2262 would wrap around.
            yield parquet.ParquetFile(file, coerce_int96_timestamp_unit="us", **options)
    except MemoryError:
        raise DataError(f"{path} unpacks to more than the memory holds") from None
    except (pa.ArrowException, OSError, OverflowError) as error:
        raise DataError(f"{path} is damaged, or is not Parquet: {error}") from None


def _chunks(file: parquet.ParquetFile) -> Iterator[tuple[int, int, Any]]:
    """The row group, the column and the footer's entry of each."""
    for number, group in enumerate(map(file.metadata.row_group, range(file.num_row_groups))):
        yield from ((number, column, group.column(column)) for column in range(group.num_columns))


def _stated_size(file: parquet.ParquetFile) -> int:
    """A run of any length is stored in a few bytes, but the footer counts its values."""
    widths = [max(VALUE_BYTES, column.length) for column in file.schema]
    return CONTAINER_BYTES * file.metadata.num_rows + sum(
        max(chunk.total_uncompressed_size, chunk.num_values * widths[column])
        for _, column, chunk in _chunks(file)
    )


def _measured_sizes(path: Path, file: parquet.ParquetFile) -> Iterator[int]:
    """The footer does not tell how long the texts are that a dictionary or a prefix repeats."""
    yield CONTAINER_BYTES * file.metadata.num_rows
    with _opened(path, read_dictionary=range(len(file.schema))) as packed:
        for group, column, chunk in _chunks(file):
            if any(name.endswith("BYTE_ARRAY") for name in chunk.encodings):
                # Arrow cannot keep the delta encodings packed. No text is longer than its chunk.
                most = max(chunk.total_uncompressed_size * chunk.num_values, 1)
                rows = file.metadata.row_group(group).num_rows
                source, rows = file, min(rows, rows * allowance(path) // most)
            else:
                source, rows = packed, chunk.num_values
            for batch in source.reader.iter_batches(max(rows, 1), [group], [column]):
                yield sum(map(_size, batch.columns))


def _size(array: pa.Array) -> int:
    if isinstance(array, pa.ExtensionArray):
        return _size(array.storage)
    if pa.types.is_struct(array.type):
        return CONTAINER_BYTES * len(array) + sum(map(_size, array.flatten()))
    if pa.types.is_nested(array.type):
        return CONTAINER_BYTES * len(array) + _size(array.values)
    if pa.types.is_dictionary(array.type):
        from pyarrow import compute

        lengths = compute.binary_length(array.dictionary).take(array.indices)
        return VALUE_BYTES * len(array) + compute.sum(lengths, min_count=0).as_py()
    return max(VALUE_BYTES * len(array), array.nbytes)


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
