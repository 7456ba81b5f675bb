"""`train`, `check` and `evaluate` with several tables and with a changed taxonomy."""

import json
from pathlib import Path

import pandas as pd
import pytest

import hidec
from samples import command

LINEAR = "--out", "model", "--set", "model=linear"
KINDS = {"mug": "Home > Mugs", "saw": "Home > Saws", "fax": "Office > Fax", "pen": "Office > Pens"}
MAPPING = "old,new\nHome > Saws,Tools > Saws\nOffice > Fax,\nHome > Mugs,Home > Tea | Home > Coffee"


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(f"{x}{n}", f"{x} {x}{n * 7919}", path) for x, path in KINDS.items() for n in range(10)]
    pd.DataFrame(rows, columns=["sku", "title", "category"]).to_csv("shop.csv", index=False)
    Path("map.csv").write_text(MAPPING)


def said(*arguments, status=0):
    result = command(*arguments)
    assert result.exit_code == status, result.stderr
    return result.stderr


def test_a_split_node_waits_for_a_later_table():
    assert "`hidec review model model.undecided.csv --out decided.csv`" in said(
        "train", "shop.csv", "--relabel", "map.csv", *LINEAR
    )
    tree = hidec.Predictor.load("model").model.taxonomy
    assert {"Home > Tea", "Home > Coffee", "Tools > Saws"} < set(tree.label_index)
    assert not {"Home > Mugs", "Office > Fax"} & set(tree.label_index)
    waiting = pd.read_csv("model.undecided.csv")
    assert waiting.iloc[0].to_dict() == {
        "sku": "mug0",
        "title": "mug mug0",
        "old labels": "Home > Mugs",
        "choices": "Home > Tea | Home > Coffee",
    }

    waiting[:7].assign(labels="Home > Tea").to_csv("decided.csv", index=False)
    said("train", "shop.csv", "decided.csv", "--relabel", "map.csv", *LINEAR)
    assert pd.read_csv("model.undecided.csv").sku.tolist() == ["mug7", "mug8", "mug9"]

    waiting.assign(labels="Home > Tea").to_csv("decided.csv", index=False)
    said("train", "shop.csv", "decided.csv", "--relabel", "map.csv", *LINEAR)
    assert not Path("model.undecided.csv").exists()


@pytest.mark.parametrize("mapping", [MAPPING, "old,new\nHome > Saws,Tools > Saws"])
def test_a_list_that_was_changed_keeps_its_name(mapping):
    said("train", "shop.csv", "--relabel", "map.csv", *LINEAR)
    mine = (listed := Path("model.undecided.csv")).read_text().replace("Home > Tea | ", "", 1)
    listed.write_text(mine)
    Path("map.csv").write_text(mapping)
    for _ in range(2):
        said("train", "shop.csv", "--relabel", "map.csv", *LINEAR, "--force")
    assert listed.read_text() == mine
    others = [len(pd.read_csv(x)) for x in Path().glob("model.undecided-*")]
    assert others == [10] * (mapping == MAPPING)


def test_a_list_that_is_trained_on_gives_the_same_model_again():
    said("train", "shop.csv", "--relabel", "map.csv", *LINEAR)
    listed, manifests = "model.undecided.csv", set()
    pd.read_csv(listed).assign(labels=["Home > Tea", "Home > Coffee"] * 5).to_csv(listed)
    for _ in range(2):
        said("train", "shop.csv", listed, "--relabel", "map.csv", *LINEAR)
        manifests.add(Path("model/model.json").read_text())
    assert len(manifests) == 1


def test_evaluate_maps_old_labels():
    said("train", "shop.csv", "--relabel", "map.csv", *LINEAR)
    assert "--relabel maps the old labels" in said("evaluate", "model", "shop.csv")
    scores = command("evaluate", "model", "shop.csv", "--relabel", "map.csv", "--json").stdout
    assert [json.loads(scores)[key] for key in ("rows", "exact_match")] == [20, 1]


@pytest.mark.parametrize("arguments", [("train", *LINEAR), ("check",)])
def test_an_old_label_points_to_relabel(arguments):
    Path("tree.txt").write_text("Home > Mugs\nTools > Saws\n")
    assert "--relabel maps" in said(*arguments, "shop.csv", "--taxonomy", "tree.txt", status=1)


def test_rows_are_held_out_of_every_table_but_corrections_are_learnt():
    rows = [f"fax fax{n * 7919},Office > Pens" for n in range(10)]
    rows += [f"axe axe{n * 7919},Tools > Axes" for n in range(160)]
    Path("more.csv").write_text("\n".join(["text,labels", *rows]))
    said("train", "shop.csv", "more.csv", "--hold-out", "test.csv", *LINEAR)
    held = pd.read_csv("test.csv")
    assert len(held) == 20
    assert held.text.str.startswith("axe").any() and held.sku.notna().any()
    assert not held.text.str.startswith("fax").any()
    assert json.loads(command("evaluate", "model", "test.csv", "--json").stdout)["exact_match"] == 1


def test_appending_a_correction_draws_a_warning():
    Path("shop.csv").write_text(Path("shop.csv").read_text() + "x,mug mug0,Office > Pens\n")
    message = said("train", "shop.csv", *LINEAR)
    assert "1 text different labels in different rows: line 2 and line 42" in message
    assert "put it in a second table" in message


def test_check_lists_what_changes_and_what_waits():
    Path("fix.csv").write_text("sku,labels\npen0,Tools > Saws\n")
    flags = "--id-column", "sku", "--relabel", "map.csv", "--out", "found.csv"
    said("check", "shop.csv", "fix.csv", *flags)
    found = pd.read_csv("found.csv").groupby("finding")["where"].agg(list)
    assert found["rows whose labels a later table changes"] == [
        "shop.csv line 32",
        "fix.csv line 2",
    ]
    assert len(found["rows that need a new label, which training lists for review"]) == 10


@pytest.mark.parametrize("option", ["--val", "--hold-out", "--relabel"])
def test_some_options_need_rows(option):
    assert "need a table of rows" in said("train", option, "map.csv", *LINEAR, status=1)


@pytest.mark.parametrize("old", ["model", "model/taxonomy.json"])
def test_the_model_that_gives_the_old_ids_is_not_replaced(old):
    said("train", "shop.csv", *LINEAR)
    assert "would replace" in said("train", "shop.csv", "--relabel", old, *LINEAR, status=1)


def test_unlabelled_texts_reach_the_training(monkeypatch):
    def fit(self, rows, taxonomy, report, workspace, unlabelled, check, *_):
        raise hidec.HidecError(unlabelled)

    monkeypatch.setattr("hidec.train.fit.Training.fit", fit)
    Path("new.csv").write_text("title,note\nTall mug,in stock\n,sold out\n")
    for tables in (["shop.csv"], []):
        assert "['Tall mug']" in said(
            "train", *tables, "--unlabelled", "new.csv", *LINEAR, status=1
        )
