"""hidec compare."""

import json

import pytest

from hidec.io.formats import read_table
from samples import command, file

OLD = {"mug": "Home > Mugs", "pan": "Home > Pans", "kite": "Toys > Kites", "yoyo": "Toys > Yoyos"}
NEW = OLD | {"mug": "Kitchen > Cups", "yoyo": "Toys > Kites"}


def table(path, labels, numbers, header="sku,text,labels"):
    rows = (f"0{n},{word} no{n}{word}x,{label}" for word, label in labels.items() for n in numbers)
    return file(path.parent, path.name, "\n".join([header, *rows]))


def train(rows, *options):
    model = rows.with_suffix("")
    assert command("train", rows, "--out", model, "--set", "model=linear", *options).exit_code == 0
    return model


def summary(*arguments):
    return json.loads(command("compare", *arguments, "--json").stdout)


@pytest.fixture(scope="module")
def here(tmp_path_factory):
    """The model `mixed` takes pans for mugs, and `new` has another taxonomy."""
    here = tmp_path_factory.mktemp("compare")
    for name, labels in {"old": OLD, "mixed": OLD | {"pan": OLD["mug"]}, "new": NEW}.items():
        train(table(here / f"{name}.csv", labels, range(12)))
    table(here / "test.csv", OLD, range(100, 108))
    return here


def test_it_prints_scores_verdict_nodes_and_rows(here):
    done = command("compare", here / "mixed", here / "old", here / "test.csv")
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert "By Micro-F1, B is better." in lines
    assert any(line.startswith("exact match 0.7500 1.0000 +0.2500 (+0.") for line in lines)
    assert "Home > Pans 8 8 0 0.000 1.000" in lines
    assert "The answer changed in 8 rows: 8 fixed, 0 broken, 0 still wrong." in lines
    assert lines[-4:] == [
        "fixed, line 12: pan no102panx",
        *("gold Home > Pans", "A Home > Mugs", "B Home > Pans"),
    ]
    assert "A lacks a label of 8 rows" in done.stderr and "near copy" not in done.stderr


def test_its_scores_are_those_of_evaluate(here):
    found = summary(here / "old", here / "mixed", here / "test.csv")
    alone = json.loads(command("evaluate", here / "mixed", here / "test.csv", "--json").stdout)
    assert {x: score["b"] for x, score in found["scores"].items()}.items() <= alone.items()
    assert found["changes"] == {"fixed": 0, "broken": 8, "still wrong": 0}
    assert found["scores"]["micro_f1"]["better"] == "A"


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "parquet"])
def test_the_changed_test_rows_are_written_with_all_their_columns(here, tmp_path, suffix):
    rows = "gold,text,labels,split\n01,pan,Home > Pans,train\n02,mug,Home > Mugs,test\n"
    data = file(tmp_path, "a.csv", rows + "03,pan \x1b[2J,Home > Pans,test\n")
    done = command("compare", here / "mixed", here / "old", data, "--out", tmp_path / f"b.{suffix}")
    assert "Too few answers differ" in done.stdout and r"pan \x1b[2J" in done.stdout
    written = read_table(tmp_path / f"b.{suffix}")
    assert written.header[4:] == ["gold (2)", "predicted_a", "predicted_b", "change"]
    (row,) = written.rows
    assert [*row[:4], row[-1]] == ["03", "pan \x1b[2J", "Home > Pans", "test", "fixed"]
    assert row[5] in ("Home > Mugs", ["Home > Mugs"])


def test_a_model_against_itself_on_its_own_rows(here, tmp_path):
    out = tmp_path / "none.parquet"
    done = command("compare", here / "old", here / "old", here / "old.csv", "--out", out)
    assert done.stdout.count("+0.0000 (+0.0000 to +0.0000)") == 3
    assert "The models give the same answers." in done.stdout
    assert all(f"near-duplicate in {name}'s training" in done.stderr for name in "AB")
    assert read_table(out).rows == []


def test_a_mapping_moves_the_gold_labels_and_the_first_models_answers(here, tmp_path):
    models = here / "old", here / "new", here / "test.csv"
    assert summary(*models)["changes"]["broken"] == 16
    rules = "old,new\nHome > Mugs,Kitchen > Cups\nToys > Yoyos,Toys > Kites\n"
    found = summary(*models, "--relabel", file(tmp_path, "map.csv", rules))
    assert found["scores"]["exact_match"]["a"] == found["scores"]["exact_match"]["b"] == 1


def test_an_answer_that_was_split_stops_above_the_parts_and_a_dropped_one_is_none(here, tmp_path):
    rules = "old,new\nHome > Mugs,\nToys > Yoyos,Home > Pans | Home\n"
    data = file(tmp_path, "a.csv", "text,labels\nmug,Toys\nyoyo,Toys\nmug,Home > Mugs\n")
    options = "--relabel", file(tmp_path, "map.csv", rules), "--out", tmp_path / "b.csv"
    assert summary(here / "old", here / "new", data, *options)["rows"] == 2
    assert read_table(tmp_path / "b.csv").strings("predicted_a") == ["", "Home"]


def test_each_model_reads_the_text_columns_that_it_learnt_from(here, tmp_path):
    rows = table(tmp_path / "titles.csv", OLD, range(12), header="sku,title,labels")
    data = file(tmp_path, "a.csv", "title,text,labels\nmug,kite,Home > Mugs\n")
    assert summary(train(rows), here / "old", data)["changes"]["broken"] == 1


def test_labels_may_be_ids_that_only_the_first_model_knows(here, tmp_path):
    ids = "\n".join(f"{n} - {path}" for n, path in enumerate(OLD.values(), 70))
    rows = table(tmp_path / "ids.csv", OLD, range(12))
    model = train(rows, "--taxonomy", file(tmp_path, "t.txt", ids))
    found = summary(model, here / "old", file(tmp_path, "a.csv", "text,labels\nmug,70\n"))
    assert found["scores"]["exact_match"]["a"] == found["scores"]["exact_match"]["b"] == 1


def test_it_refuses_to_write_over_its_rows(here):
    data = here / "test.csv"
    done = command("compare", here / "old", here / "new", data, "--out", data)
    assert done.exit_code == 1 and "choose another name" in done.stderr


def predicted(model, data, out):
    assert command("predict", model, data, "--out", out).exit_code == 0
    return out


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "parquet"])
def test_the_output_of_predict_stands_for_its_model(here, tmp_path, suffix):
    a, b, data = here / "mixed", here / "old", here / "test.csv"
    file_a, file_b = (predicted(x, data, tmp_path / f"{x.name}.{suffix}") for x in (a, b))
    expected = summary(a, b, data)
    assert expected["changes"]["fixed"] == 8
    for sides in ((file_a, b), (a, file_b), (file_a, file_b)):
        assert summary(*sides, data) == expected


def test_a_file_of_old_labels_is_relabelled_as_its_model_is(here, tmp_path):
    data, new = here / "test.csv", here / "new"
    old = predicted(here / "old", data, tmp_path / "old.csv")
    rules = "old,new\nHome > Mugs,Kitchen > Cups\nToys > Yoyos,Toys > Kites\n"
    options = "--relabel", file(tmp_path, "map.csv", rules)
    assert summary(old, new, data, *options) == summary(here / "old", new, data, *options)
    assert "add --taxonomy" in command("compare", new, old, data, *options).stderr


def test_predictions_are_matched_by_id_and_need_only_cover_the_test_rows(here, tmp_path):
    rows = (
        "sku,text,labels,split\n1,kite,Toys,train\n2,mug,Home > Mugs,test\n3,pan,Home > Pans,test"
    )
    sides = here / "old", file(tmp_path, "b.csv", "sku,predicted\n3,Home > Pans\n1,?\n2,Toys\n")
    data = file(tmp_path, "a.csv", rows)
    assert summary(*sides, data, "--id-column", "sku")["scores"]["exact_match"]["b"] == 0.5
    assert "--id-column" in command("compare", *sides, data).stderr
    file(tmp_path, "b.csv", "id,predicted\n3,Home > Pans\n")
    file(tmp_path, "a.csv", rows.replace("sku", "id"))
    assert "lacks 1 id ('2')" in command("compare", *sides, data).stderr


def test_predictions_without_ids_must_be_in_the_tables_order(here, tmp_path):
    data = file(tmp_path, "a.csv", "text,labels\nmug,Home > Mugs\npan,Home > Pans\n")
    moved = file(tmp_path, "b.csv", "text,predicted\npan,Home > Pans\nmug,Home > Mugs\n")
    done = command("compare", here / "old", moved, data)
    assert done.exit_code == 1 and "other texts" in done.stderr and "line 2, line 3" in done.stderr


def test_two_files_need_a_taxonomy_for_labels_that_no_row_has(here, tmp_path):
    data = file(tmp_path, "a.csv", "id,text,labels\n1,mug,Home > Mugs\n")
    by_path = file(tmp_path, "b.csv", "id,predicted\n1,Home > Pans\n")
    refusal = command("compare", by_path, by_path, data).stderr
    assert "'Home > Pans' in line 2" in refusal and "--taxonomy" in refusal
    found = summary(by_path, by_path, data, "--taxonomy", here / "old")
    assert found["scores"]["micro_f1"]["a"] == 0.5
    by_id = file(tmp_path, "c.csv", "id,predicted\n1,70\n")
    tree = file(tmp_path, "t.txt", "70 - Home > Mugs\n71 - Home > Pans\n")
    assert summary(by_path, by_id, data, "--taxonomy", tree)["changes"]["fixed"] == 1
    assert command("compare", by_path, by_id, data, "--out", by_id).exit_code == 1
