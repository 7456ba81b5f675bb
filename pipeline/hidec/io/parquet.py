"""Parquet, as a file or as a folder of parts. A column that is written back keeps its type."""

import datetime
import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import parquet

from hidec.core.errors import DataError, counted
from hidec.io.cells import flattened, value_of
from hidec.io.files import allowance, check_exists, check_unpacked
from hidec.io.table import Hints, Opened, Table, distinct

BATCH, ROW_GROUP = 1024, 131_072
VALUE_BYTES, CONTAINER_BYTES = 8, 64
"""The least that a value takes once unpacked, and that a row, a list or a struct takes."""
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_NANOSECONDS = pa.time64("ns")


def parts_in(folder: Path) -> list[Path]:
    """The files of a table that Spark, Dask or Arrow wrote as a folder, and none for any other
    path. A folder with train.parquet and test.parquet holds two tables, not the parts of one."""
    if not folder.is_dir():
        return []
    files = list(_parquet_files(folder))
    is_marked = folder.suffix.lower() == ".parquet" or (folder / "_SUCCESS").exists()
    are_parts = all(file.name.startswith("part") or file.parent != folder for file in files)
    return files if is_marked or are_parts else []


def _parquet_files(folder: Path) -> Iterator[Path]:
    """Names that start with a dot or an underscore are checksums, markers and unfinished work."""
    for path in sorted(folder.glob("[!.]*")):
        if "=" in path.name and path.is_dir():
            yield from _parquet_files(path)
        elif path.suffix.lower() == ".parquet" and path.name[0] != "_" and path.is_file():
            yield path


def read(path: Path, _: Hints) -> Opened:
    if not (parts := parts_in(path) if path.is_dir() else [path]):
        raise DataError(f"{path} is a folder without Parquet parts (part-*.parquet); name a table")
    if (path / "_delta_log").is_dir():
        raise DataError(
            f"{path} is a Delta table, whose parts include deleted rows; export it as Parquet"
        )
    sample = _checked_sample(path, parts)
    header = sample.column_names

    def rows() -> Iterator[list[Any]]:
        for part in parts:
            partition = _partition(path, part)
            with _opened(part) as file:
                for batch in file.iter_batches(BATCH):
                    columns = list(map(_values, batch.columns))
                    if batch.column_names != header:
                        own = dict(zip(batch.column_names, columns, strict=True))
                        columns = [own.get(x) or [partition.get(x)] * len(batch) for x in header]
                    yield from map(list, zip(*columns, strict=True))

    origin = counted(len(parts), "Parquet part") if path.is_dir() else ""
    table = Table(path, header, unit="row", origin=origin, schema=sample)
    return table, lambda: enumerate(rows(), 1)


def _partition(folder: Path, part: Path) -> dict[str, str | None]:
    """The columns that Hive's folder names give, as in `split=train/`. They stay text."""
    pairs = (name.split("=", 1) for name in part.relative_to(folder).parent.parts)
    return {unquote(key): None if x == _NULL_PARTITION else unquote(x) for key, x in pairs}


def _checked_sample(path: Path, parts: list[Path]) -> pa.Table:
    """A row of each part, which keeps what a type leaves out: the categories, in their order.
    The size limit holds for all the parts together."""
    samples, stated, measured, most = [], 0, 0, allowance(path)
    for part in parts:
        with _opened(part) as file:
            check_unpacked(path, stated := stated + _stated_size(file))
            for size in _measured_sizes(part, file, most):
                if (measured := measured + size) > most:
                    check_unpacked(path, measured)
            first = itertools.islice(file.iter_batches(1), 1)
            sample = pa.Table.from_batches(first, file.schema_arrow)
        for name in _partition(path, part):
            if name not in sample.column_names:
                sample = sample.append_column(name, pa.nulls(len(sample), pa.string()))
        samples.append(sample)
    if len(samples) == 1:
        return samples[0]
    try:
        return pa.concat_tables(samples, promote_options="permissive")
    except pa.ArrowException as error:
        raise DataError(f"{path}: its parts have different columns ({error})") from None


def _values(column: pa.Array) -> list[Any]:
    """Python's time of day ends at microseconds, so one with nanoseconds is given as text."""
    if column.type != _NANOSECONDS:
        return column.to_pylist()
    texts = column.cast(pa.string()).to_pylist()
    return [datetime.time.fromisoformat(x) if x and x.endswith("000") else x for x in texts]


def _nanoseconds(text: str) -> int:
    hours, minutes, seconds = text.replace(".", "").split(":")
    return (int(hours) * 60 + int(minutes)) * 60 * 10**9 + int(seconds)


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


def _measured_sizes(path: Path, file: parquet.ParquetFile, allowed: int) -> Iterator[int]:
    """The footer does not tell how long the texts are that a dictionary or a prefix repeats."""
    yield CONTAINER_BYTES * file.metadata.num_rows
    with _opened(path, read_dictionary=range(len(file.schema))) as packed:
        for group, columns, chunks in _fields(file):
            if any(name.endswith("BYTE_ARRAY") for x in chunks for name in x.encodings):
                # Arrow cannot keep the delta encodings packed. No text is longer than its chunk.
                most = max(sum(x.total_uncompressed_size * x.num_values for x in chunks), 1)
                rows = file.metadata.row_group(group).num_rows
                source, rows = file, min(rows, rows * allowed // most)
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
    """A column's type depends on all of its cells, so the chunks wait for the last one. They do so
    as Arrow's arrays, which take a fraction of the memory."""
    parts = []
    for table in chunks:
        sample = pa.table({}) if table.schema is None else table.schema
        cells = [[row[place] for row in table.rows] for place in range(len(table.header))]
        parts.append(
            [*map(_like, sample.columns, cells), *map(_inferred, cells[sample.shape[1] :])]
        )
    columns = list(zip(*parts, strict=True))
    arrays = [
        *map(_joined_like, sample.columns, columns),
        *map(_joined, columns[sample.shape[1] :]),
    ]
    whole = pa.table(arrays, distinct(table.header), metadata=sample.schema.metadata)
    parquet.write_table(whole, file, ROW_GROUP)


def _like(sample: pa.ChunkedArray, cells: list[Any]) -> pa.Array:
    """The cells in the sample's type."""
    if sample.type == _NANOSECONDS:
        cells = [_nanoseconds(cell) if isinstance(cell, str) else cell for cell in cells]
    return pa.array(cells, _storage(sample.type)).cast(sample.type)


def _joined_like(sample: pa.ChunkedArray, parts: Sequence[pa.Array]) -> pa.ChunkedArray:
    """With the sample's categories first."""
    return pa.chunked_array([*sample.chunks, *parts]).unify_dictionaries()[len(sample) :]


def _joined(parts: Sequence[pa.Array]) -> pa.Array | pa.ChunkedArray:
    if len({part.type for part in parts}) == 1:
        return pa.chunked_array(parts)
    return _inferred([cell for part in parts for cell in part.to_pylist()])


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
