"""check, evaluate, predict and explain, on a spreadsheet with one column a level."""

import io
import json
import re
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import hidec
from hidec.cli import terminal
from hidec.io.formats import read_table
from hidec.text.hashing import lookup
from samples import RELEASED, command, file, shop_rows, tree_of, workbook

pytestmark = pytest.mark.xdist_group("commands")  # they share a trained model
PEAR, MARKUP = "food > fruit > pear", "<img src=x>\x1b[2J$\\x$"
OLD_MODEL = RELEASED / "format-3/stack"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("shop"), shop_rows(900, multi_label=False)
    cells = [[f"{n:04}", f"{x} n{n}", *path.split(" > ")] for n, (x, (path,)) in enumerate(rows)]
    table = file(
        folder, "shop.xlsx", workbook(items=[["sku", "Artikel", "L1", "L2", "L3"], *cells])
    )
    flags = "--set", "model=stack", "--hold-out", folder / "test.xlsx", "--text-column", "artikel"
    # These rows have no noise, so every text that is in doubt would count as unfamiliar.
    with mock.patch("hidec.models.stack.familiarity.FEWEST_ROWS", len(rows) + 1):
        assert command("train", table, "--out", folder / "model", *flags).exit_code == 0
    return folder


def answers(shop, *flags, typed=None):
    result = command("predict", shop / "model", *flags, typed=typed)
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def test_the_same_spreadsheet_comes_out(shop, tmp_path):
    rows = [["007", "fruitpear", "two words"], ["008", None, "and here"], ["009", "books", 1.5]]
    table = file(tmp_path, "new.xlsx", workbook(new=[["sku", "Artikel", "note"], *rows]))
    _, said = answers(shop, table, "--out", tmp_path / "out.xlsx", "--by-level")
    written = read_table(tmp_path / "out.xlsx")
    assert ([row[:3] for row in written.rows], written.sheet) == (rows, "new")
    assert written.strings("predicted") == [PEAR, "", "books"]
    assert written.strings("predicted_level_2") == ["fruit", "", ""]
    assert "no text, and so no answer, in 1 row: row 3" in said


def test_one_text_comes_from_a_flag_or_standard_input(shop):
    text = f"fruitpear {MARKUP}\x9b"
    (given,), _ = answers(shop, "--text", text)
    assert answers(shop, typed=text + "\n")[0] == answers(shop, "-", typed=text)[0] == [given]
    assert (given["text"], given["predicted"]) == (text, [PEAR])
    assert command("predict", shop / "model", "--text", text).stdout.strip().isprintable()


def test_a_pipe_that_is_not_utf8_gets_escapes(monkeypatch):
    monkeypatch.setattr("sys.stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    terminal.show("é ж")
    terminal.show_json('"é ж 🙂"')
    pipe.seek(0)
    plain, escaped = pipe.read().splitlines()
    assert (plain, escaped.isascii(), json.loads(escaped)) == ("é \\u0436", True, "é ж 🙂")


def test_a_subtree_of_a_dag_keeps_the_confidence(tmp_path):
    tree = file(tmp_path, "t.csv", "parent,child\nHome,Mugs\nGifts,Mugs\nHome,Saws\n")
    labels = ["Mugs", "Saws", "Gifts"] * 12
    model = hidec.Classifier(settings={"model": "stack"}, taxonomy=tree)
    model.fit([f"{label} n{n}" for n, label in enumerate(labels)], labels)
    free, bound = (model.answer(["mugs"], under=x).iloc[0] for x in (None, "Gifts"))
    assert free.predicted == bound.predicted == ["Gifts > Mugs", "Home > Mugs"]
    assert bound.confidence >= free.confidence > 0.5


def test_saving_over_a_model_keeps_the_users_files(shop, tmp_path):
    model = hidec.Classifier.load(shop / "model")
    model.save(tmp_path)
    (tmp_path / "notes").mkdir()
    mine = [file(tmp_path, name, "mine") for name in ("rows.json", "notes/a.txt")]
    hidec.Classifier.load(OLD_MODEL.parents[1] / "format-4/linear").save(tmp_path)
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert not (tmp_path / "stack.json").exists()


def test_alternatives_share_what_the_answer_leaves(shop):
    (row,), _ = answers(shop, "--text", "fruitpear fruitapple", "--top-k", "20")
    assert {*row["predicted"], row["predicted_2"]} <= {PEAR, "food > fruit > apple", "food > fruit"}
    others = [row[f"confidence_{rank}"] for rank in range(2, 21)]
    assert others == sorted(others, reverse=True)
    assert row["confidence"] + sum(others) == pytest.approx(1, abs=1e-3)
    assert row["predicted_20"] == ""


def test_a_precision_shortens_abstains_and_marks(shop, tmp_path):
    table = file(tmp_path, "a.csv", "text\nfruitpear noise1\nfruitpear fruitapple\n\nqqq\n")
    rows, said = answers(shop, table, "--precision", "0.975")
    assert [row["review"] for row in rows] == ["", "shortened", "no text", "abstained"]
    assert [row["predicted"] for row in rows] == [[PEAR], ["food > fruit"], [], []]
    assert rows[3]["best_guess"]
    assert "50.0% of the rows answered, 25.0% in full" in said
    assert "warning" not in said
    rows, said = answers(shop, table, "--precision", "0.999")
    assert "independent held-out rows: too few" in said
    assert (rows[0]["review"], rows[0]["best_guess"]) == ("unverified", [PEAR])


def test_python_gets_the_same_columns(shop):
    texts = pd.Series(["toolssaw", None], index=["a", "b"])
    frame = hidec.Classifier.load(shop / "model").answer(texts, top_k=2, ids=True, under="tools")
    (row,), _ = answers(shop, "--text", "toolssaw", "--top-k", 2, "--ids", "--under", "tools")
    assert {"text": "toolssaw", **frame.loc["a"]} == row
    assert frame.loc["b"].tolist() == [[], 0, [], "", 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict model --text x --under food>nut", "which has: food > fruit, food > other"),
        ("predict model --text x --precision 95", "a share such as 0.95"),
        ("predict model --text x --top-k 0", "top-k must be from 1"),
        ("predict model test.xlsx --text x", "not both"),
        ("predict model test.xlsx --out out.doc", "must end in one of"),
        ("predict model test.xlsx --text-column name", "its columns are: sku, Artikel"),
        ("predict . test.xlsx", "is not a model folder"),
        ("evaluate model test.xlsx --out test.xlsx", "must end in .html"),
        ("check test.xlsx --out test.xlsx", "would replace"),
        ("train shop.xlsx --out new --hold-out shop.xlsx", "would replace"),
        ("train shop.xlsx --out new --taxonomy test.xlsx --hold-out test.xlsx", "would replace"),
        ("train shop.xlsx --out new --text-column L1 --label-column L1", "both the text and"),
        ("predict model mug", "for a single text, use --text"),
        ("train shop.xlsx --out new --label-column L1 --level-column L2", "not both"),
        ("explain model", "the text is blank"),
        ("init model", "is not empty"),
    ],
)
def test_a_mistake_gives_one_message(shop, monkeypatch, arguments, message):
    monkeypatch.chdir(shop)
    before, result = tree_of(shop), command(*arguments.split())
    assert (result.exit_code, result.stderr.count("error: ")) == (1, 1)
    assert message in result.stderr
    assert tree_of(shop) == before


def test_a_model_from_before_calibration_says_so():
    result = command("predict", OLD_MODEL, "--text", "toolsother")
    assert json.loads(result.stdout)["predicted"] == ["tools > other"]
    assert "has no calibration" in result.stderr
    assert command("predict", OLD_MODEL, "--text", "x", "--precision", 0.9).exit_code == 1


def test_a_folder_records_how_it_was_made(shop):
    made = json.loads((shop / "model/model.json").read_text())["provenance"]
    assert (made["recipe"], made["seed"], made["version"]) == ("auto", 1, hidec.__version__)
    assert re.fullmatch("[0-9a-f]{32}", made["data"])
    assert hidec.Predictor.load(shop / "model").model.provenance == made


def test_held_out_rows_are_not_trained_on(shop):
    held = read_table(shop / "test.xlsx").strings("Artikel")
    known = lookup(hidec.Classifier.load(shop / "model").model_.model.terms.words)
    assert len(held) == 90
    assert not any(known(text.split()[-1]) for text in held)
    assert sum(bool(known(f"n{n}")) for n in range(1000)) == 810


def test_evaluate_counts_unknown_labels_and_escapes_its_page(shop, tmp_path):
    rows = [("fruitpear", PEAR, "test"), (f"books {MARKUP}", f"food > {MARKUP}", "test")]
    table = pd.DataFrame([*rows, ("books", "books", "train")], columns=["text", "labels", "split"])
    arguments = "evaluate", shop / "model", file(tmp_path, "<b>.csv", table.to_csv(index=False))
    scores = json.loads(command(*arguments, "--json").stdout)
    assert (scores["rows"], scores["exact_match"], scores["micro_f1"]) == (2, 0.5, 2 * 3 / (5 + 4))
    result = command(*arguments, "--out", tmp_path / "page.html")
    assert re.search(r"Micro-F1 +0\.667", result.stdout)
    assert "the model lacks a label of 1 row: line 3" in result.stderr
    page = (tmp_path / "page.html").read_text()
    assert "books &lt;img src=x&gt;" in page
    assert (page.count("<img"), page.count("<b>")) == (1, 0)


def test_evaluate_warns_of_rows_that_were_trained_on(tmp_path):
    labels = np.random.default_rng(0).choice(["A", "B", "C"], 300)
    table = pd.DataFrame({"text": [f"x{n * 7919}" for n in range(300)], "labels": labels})
    hidec.Classifier(settings={"model": "linear"}).fit(table.text, labels).save(tmp_path / "model")
    result = command("evaluate", tmp_path / "model", file(tmp_path, "a.csv", table.to_csv()))
    assert "If it was trained on them" in result.stderr


def test_explain_names_the_word_behind_each_level(shop):
    lines = command("explain", shop / "model", "noise1 FruitPear noise2").stdout.splitlines()
    assert lines[0] == PEAR
    steps = [re.match(r"(\d) +\d+% (\w+) .*  (\w+) \+", line).groups() for line in lines[4:]]
    assert steps == [(str(n), name, "fruitpear") for n, name in enumerate(PEAR.split(" > "), 1)]


def test_check_names_the_rows_of_each_finding(tmp_path):
    rows = [
        "Mug,Home > Mugs,train",
        "mug ,Home > Kettles,test",
        "a,Home > mug,",
        "b,Home > Ketles,",
        "c,,",
        "d,Home >  > x,",
        *(f"k{n},Home > Kettles," for n in range(4)),
        "e,=A1\x1b[2J,",
    ]
    table = file(tmp_path, "a.csv", "\n".join(["text,labels,split", *rows]))
    tree = file(tmp_path, "t.txt", "Home > Mugs\nHome > Kettles\nHome > mug\nTools > Saws\n")
    result = command("check", table, "--taxonomy", tree, "--out", tmp_path / "out.csv")
    assert result.exit_code == 1
    assert "=A1\\x1b[2J: line 12" in result.stdout
    found = pd.read_csv(tmp_path / "out.csv").fillna("").groupby("finding")
    assert found["where"].agg(lambda x: " ".join(x).replace("line ", "")).to_dict() == {
        "rows that cannot be read": "7",
        "labels that are not in the taxonomy": "5 12",
        "rows that training leaves out": "6",
        "texts with conflicting labels": "2 3",
        "texts shared between splits": "2 3",
        "groups of near-duplicates that span splits, which flatters the scores": "2 3",
        "labels spelt almost alike": "5 2",
        "nodes without rows": "",
        "leaves with under 5 rows": "12 5 2 4",
    }
    assert "Home > Ketles (there is Home > Kettles): line 5" in result.stdout
    assert "Tools, and all below it" in result.stdout


def test_check_passes_a_clean_table(shop):
    result = command("check", shop / "shop.xlsx")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "nothing to report")


def test_check_does_not_call_a_table_clean_after_a_warning(tmp_path):
    rows = [f"item{n * 7919},Home,Mugs" for n in range(9)]
    (tmp_path / "data.csv").write_text("\n".join(["text,group,class", *rows]))
    assert command("check", tmp_path / "data.csv").stdout.endswith("report but 1 warning\n")
