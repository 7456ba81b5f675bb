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
        # One row keeps what a type leaves out: the categories, in their order.
        first = itertools.islice(file.iter_batches(1), 1)
        sample = pa.Table.from_batches(first, file.schema_arrow)

    def records() -> Iterator[Record]:
        with _opened(path) as file:
            batches = ([x.to_pylist() for x in batch.columns] for batch in file.iter_batches(BATCH))
            rows = (list(row) for columns in batches for row in zip(*columns, strict=True))
            yield from enumerate(rows, 1)

    return Table(path, sample.column_names, unit="row", schema=sample), records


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


def _fields(file: parquet.ParquetFile) -> Iterator[tuple[int, list[int], list[Any]]]:
    """For each row group and field: the group, the field's columns, and their footer entries. Arrow
    reads a field such as an interval only as a whole."""
    paths = file.reader.column_paths
    fields = [list(x) for _, x in itertools.groupby(range(len(paths)), lambda n: paths[n][0])]
    for number, group in enumerate(map(file.metadata.row_group, range(file.num_row_groups))):
        yield from ((number, columns, list(map(group.column, columns))) for columns in fields)


def _stated_size(file: parquet.ParquetFile) -> int:
    """A run of any length is stored in a few bytes, but the footer counts its values."""
    widths = [max(VALUE_BYTES, column.length) for column in file.schema]
    return CONTAINER_BYTES * file.metadata.num_rows + sum(
        max(chunk.total_uncompressed_size, chunk.num_values * widths[column])
        for _, columns, chunks in _fields(file)
        for column, chunk in zip(columns, chunks, strict=True)
    )


def _measured_sizes(path: Path, file: parquet.ParquetFile) -> Iterator[int]:
    """The footer does not tell how long the texts are that a dictionary or a prefix repeats."""
    yield CONTAINER_BYTES * file.metadata.num_rows
    with _opened(path, read_dictionary=range(len(file.schema))) as packed:
        for group, columns, chunks in _fields(file):
            if any(name.endswith("BYTE_ARRAY") for x in chunks for name in x.encodings):
                # Arrow cannot keep the delta encodings packed. No text is longer than its chunk.
                most = max(sum(x.total_uncompressed_size * x.num_values for x in chunks), 1)
                rows = file.metadata.row_group(group).num_rows
                source, rows = file, min(rows, rows * allowance(path) // most)
            else:
                source, rows = packed, max(x.num_values for x in chunks)
            for batch in source.reader.iter_batches(max(rows, 1), [group], columns):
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
    rows = [row for x in (first, *others) for row in x.rows]
    sample = pa.table({}) if first.schema is None else first.schema
    cells = [[row[place] for row in rows] for place in range(len(first.header))]
    arrays = list(map(_like, sample.columns, cells))
    arrays += map(_inferred, cells[len(arrays) :])
    table = pa.table(arrays, distinct(first.header), metadata=sample.schema.metadata)
    parquet.write_table(table, file)


def _like(sample: pa.ChunkedArray, cells: list[Any]) -> pa.Array:
    """Joining the two merges their categories, the sample's first."""
    array = pa.array(cells, _storage(sample.type)).cast(sample.type)
    return pa.concat_arrays([*sample.chunks, array])[len(sample) :]


def _storage(kind: pa.DataType) -> pa.DataType:
    """The cells of a tensor or an interval are the lists or structs in which it is stored."""
    if isinstance(kind, pa.BaseExtensionType) and pa.types.is_nested(kind.storage_type):
        return kind.storage_type
    if pa.types.is_struct(kind):
        return pa.struct([x.with_type(_storage(x.type)) for x in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_storage(kind.value_type))
    return kind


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
