"""A name may hold any mark. Every table that a command writes gives it back to `hidec train`."""

import pytest
from reviewing import client_for, jsonl

from hidec.cli.review import prepared
from hidec.core.layout import Layout
from hidec.ingest.sources import Tables
from hidec.io.formats import FORMATS, read_table, write_table
from samples import command

PATHS = [
    ("Odd", "this | that"),
    ("Odd", "up > down"),
    ("in > out",),
    ("yes | no",),
    ("Odd", "plain"),
    ("Age", ">65"),
    ("TV/Video",),
    ("Salt, pepper",),
    ('["quoted"]',),
]
EXPECTED = {f"kind{n} " * 3 + "new": [path] for n, path in enumerate(PATHS)}

pytestmark = pytest.mark.parametrize("suffix", FORMATS)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marks")
    rows = [
        {"text": f"kind{n} item{n}x{k} size{k}", "labels": [[*path, ""]]}
        for k in range(12)
        for n, path in enumerate(PATHS)
    ]
    command("train", jsonl(folder, rows, "rows.jsonl"), "--out", folder / "model")
    jsonl(folder, EXPECTED, "new.jsonl")
    return folder


def labels_in(*tables, **flags):
    rows = Tables(tables).read(Layout(**flags)).rows
    return {row.text: row.paths for row in rows if row.text in EXPECTED}


def test_through_a_review(shop, tmp_path, suffix):
    def resumed():
        return client_for(prepared(shop / "model", shop / "new.jsonl", out, Layout(), False))

    out = tmp_path / f"out{suffix}"
    rows = resumed().get("/review").json()["rows"]
    saved = [[row["key"], row["guesses"][0]["paths"]] for row in rows]
    for key, paths in reversed(saved):  # a table with few rows must be read in the same way
        resumed().post("/decisions", json=[{"key": key, "paths": paths}])
        assert labels_in(out).items() <= EXPECTED.items()
    assert resumed().get("/review").json()["decided"] == saved[::-1]
    assert labels_in(out) == labels_in(shop / "rows.jsonl", out) == EXPECTED


def test_through_predict(shop, tmp_path, suffix):
    command("predict", shop / "model", shop / "new.jsonl", "--out", out := tmp_path / f"o{suffix}")
    assert labels_in(out, labels="predicted") == EXPECTED


def test_through_suggest_and_ok(shop, tmp_path, suffix):
    command("suggest", shop / "model", shop / "new.jsonl", "--out", out := tmp_path / f"o{suffix}")
    table = read_table(out).without(["correction"])
    write_table([table.with_columns({"correction": ["ok"] * len(table.rows)})], out)
    assert labels_in(shop / "rows.jsonl", out) == EXPECTED


@pytest.mark.slow
def test_through_hold_out(shop, tmp_path, suffix):
    later = [{"text": text, "labels": [[*path, ""]]} for text, (path,) in EXPECTED.items()]
    tables, held = [shop / "rows.jsonl", jsonl(tmp_path, later)], tmp_path / f"held{suffix}"
    command("train", *tables, "--hold-out", held, "--out", tmp_path / "model")
    rows = Tables([held]).read().rows
    assert len(rows) > 8
    assert [row.paths for row in rows] == [[PATHS[int(row.text[4])]] for row in rows]
