"""Parquet's ways of holding much in little, and its types."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from hidec.core.errors import DataError
from hidec.io.formats import TableFile, is_table, read_table, write_back
from hidec.io.outputs import Outputs
from hidec.io.table import Hints

LONG = ["a" * 20_000] * 200
PREFIXED = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
PACKED = {
    "dictionary": (pa.array(LONG), {}),
    "declared dictionary": (pa.array(LONG).dictionary_encode(), {}),
    "large strings": (pa.array(LONG, pa.large_string()), {}),
    "row groups": (
        pa.array(["a" * 2000] * 2000),
        {"row_group_size": 100, "write_statistics": False},
    ),
    "prefixes": (pa.array(LONG), PREFIXED),
    "list": (pa.array([[LONG]]), {}),
    "list of prefixes": (pa.array([LONG]), PREFIXED),
    "struct": (pa.array([{"n": 1, "text": x} for x in LONG]), {}),
    "map": (pa.array([[("k", x) for x in LONG]], pa.map_(pa.string(), pa.string())), {}),
    "fixed width": (pa.array(LONG, pa.binary(20_000)), {}),
    "run of nulls": (pa.nulls(100_000), {}),
    "run in a list": (pa.array([[True] * 500_000]), {}),
    "run of lists": (pa.array([[[]] * 100_000], pa.list_(pa.list_(pa.int8()))), {}),
    "steps": (
        pa.array(range(100_000)),
        {"use_dictionary": False, "column_encoding": "DELTA_BINARY_PACKED"},
    ),
}


@pytest.mark.parametrize("kind", PACKED)
@pytest.mark.slow
def test_what_unpacks_to_too_much_is_refused(tmp_path, monkeypatch, kind):
    column, options = PACKED[kind]
    path = tmp_path / "a.parquet"
    parquet.write_table(pa.table({"x": column}), path, compression="zstd", **options)
    assert read_table(path).column("x") == column.to_pylist()
    monkeypatch.setattr("hidec.io.files.FREE_BYTES", 1_000_000)
    with pytest.raises(DataError, match="unpacks to over"):
        read_table(path)


def test_sparks_early_dates_are_right(tmp_path):
    days, path = [datetime.datetime(1, 1, 1), datetime.datetime(1600, 5, 4)], tmp_path / "a.parquet"
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    parquet.write_table(pa.table({"day": days}), path, **options)
    assert read_table(path).column("day") == days


SIZES = pa.array(pd.Categorical(["L", "S", None], ["S", "M", "L"], ordered=True))
TENSORS = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(12.0).reshape(3, 2, 2))
TYPED = {
    "ordered categories": SIZES,
    "intervals": pa.array(pd.arrays.IntervalArray.from_breaks([0, 1, 2, 4])),
    "periods": pa.array(pd.period_range("2020", periods=3, freq="M").array),
    "tensors": TENSORS,
    "lists of tensors": pa.ListArray.from_arrays([0, 2, 2, 3], TENSORS),
    "both in a struct": pa.StructArray.from_arrays([SIZES, TENSORS], ["size", "tensor"]),
}


@pytest.mark.parametrize("kind", TYPED)
@pytest.mark.parametrize("rows", [0, 3])
def test_a_column_comes_back_as_it_was(tmp_path, kind, rows):
    source, out = tmp_path / "a.parquet", tmp_path / "b.parquet"
    parquet.write_table(pa.table({"x": TYPED[kind]})[:rows], source, row_group_size=2)
    write_back(
        (x.with_columns({"n": x.numbers}) for x in TableFile(source, Hints()).chunks(2)), out
    )
    before, after = (parquet.read_table(path)["x"].combine_chunks() for path in (source, out))
    assert len(after) == rows
    assert after.equals(before)


@pytest.mark.parametrize(
    "cells",
    [[None, None, 1], [1, 2, 2.5], [[], [], ["a"]], [1, True, "a"], [None, "a", 2]],
    ids=str,
)
def test_a_new_columns_type_does_not_depend_on_the_chunks(tmp_path, cells):
    def written(size):
        chunks = TableFile(source, Hints()).chunks(size)
        new = (x.with_columns({"new": [cells[n - 1] for n in x.numbers]}) for x in chunks)
        write_back(new, tmp_path / "b.parquet")
        return parquet.read_table(tmp_path / "b.parquet")

    parquet.write_table(pa.table({"x": [1, 2, 3]}), source := tmp_path / "a.parquet")
    assert written(1) == written(2) == written(3)


def test_a_time_of_day_keeps_its_nanoseconds(tmp_path):
    source, out = tmp_path / "a.parquet", tmp_path / "b.parquet"
    times = pa.array([45_296_000_000_789, 1000, None], pa.time64("ns"))
    parquet.write_table(pa.table({"x": times}), source)
    table = read_table(source)
    assert table.column("x") == ["12:34:56.000000789", datetime.time(microsecond=1), None]
    write_back(iter([table]), out)
    assert parquet.read_table(out)["x"].combine_chunks() == times


def spark_folder(folder, parts):
    for name, columns in parts.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        parquet.write_table(pa.table(columns), path)
        path.with_name(f".{path.name}.crc").write_bytes(b"crc")
    (folder / "_SUCCESS").touch()
    return folder


@pytest.mark.parametrize("name", ["rows", "rows.parquet", "rows.v2"])
def test_a_folder_of_parts_is_one_table(tmp_path, name):
    parts = {
        "part-00000-a.snappy.parquet": {"text": ["mug"], "n": [None]},
        "part-00001-a.snappy.parquet": {"text": pa.array([], pa.string())},
        "part-00002-a.snappy.parquet": {"n": pa.array([7], pa.int8()), "text": ["saw"]},
        "_temporary/part-00003-a.snappy.parquet": {"text": ["unfinished"]},
    }
    table = read_table(folder := spark_folder(tmp_path / name, parts))
    assert is_table(folder)
    assert [table.header, *table.rows] == [["text", "n"], ["mug", None], ["saw", 7]]
    write_back(TableFile(folder, Hints()).chunks(1), tmp_path / "out.parquet")
    assert parquet.read_table(tmp_path / "out.parquet")["n"].type == pa.int8()


def test_partitions_become_columns_of_text(tmp_path):
    parts = {
        "split=test/code=01/part-0.parquet": {"text": ["mug"]},
        "split=train/code=A %3E B%2FC/part-0.parquet": {"text": ["saw"]},
        "split=train/code=__HIVE_DEFAULT_PARTITION__/part-0.parquet": {"text": ["pan"]},
    }
    table = read_table(spark_folder(tmp_path / "rows", parts))
    write_back(iter([table]), tmp_path / "out.parquet")
    assert table.header == ["text", "split", "code"]
    rows = [["mug", "test", "01"], ["saw", "train", "A > B/C"], ["pan", "train", None]]
    assert table.rows == read_table(tmp_path / "out.parquet").rows == rows


def test_a_folder_that_is_not_one_table_is_refused(tmp_path):
    for name in ("train", "test"):
        parquet.write_table(pa.table({"text": ["mug"]}), tmp_path / f"{name}.parquet")
    assert not is_table(tmp_path)
    mixed = {"part-0.parquet": {"x": [1]}, "part-1.parquet": {"x": [["a"]]}}
    delta = {"part-0.parquet": {"x": [1]}, "_delta_log/0.checkpoint.parquet": {"x": [1]}}
    for folder, cause in [
        (tmp_path, "a folder without Parquet parts"),
        (spark_folder(tmp_path / "mixed", mixed), "parts have different columns"),
        (spark_folder(tmp_path / "delta", delta), "a Delta table"),
    ]:
        with pytest.raises(DataError, match=cause):
            read_table(folder)


def test_the_size_limit_holds_for_all_parts_together(tmp_path, monkeypatch):
    monkeypatch.setattr("hidec.io.files.FREE_BYTES", 1_000_000)
    parts = {f"part-{n}.parquet": {"x": pa.nulls(10_000)} for n in range(3)}
    assert read_table(spark_folder(tmp_path, parts) / "part-0.parquet").rows
    with pytest.raises(DataError, match="unpacks to over"):
        read_table(tmp_path)


@pytest.mark.parametrize("out", ["", "part-0.parquet", "new.parquet", "a=b/new.csv"])
def test_nothing_is_written_into_a_folder_that_is_read(tmp_path, out):
    folder = spark_folder(tmp_path / "rows.parquet", {"part-0.parquet": {"text": ["mug"]}})
    with pytest.raises(DataError, match="input"):
        Outputs("predict", reads=[folder], tables=[folder / out])
