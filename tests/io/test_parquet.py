"""Parquet's ways of holding much in little, and its types."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from hidec.core.errors import DataError
from hidec.io.formats import TableFile, read_table, write_back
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
