"""Scores and confidence on an export that has a row for each size and colour."""

import csv
import itertools
import json

import numpy as np
import pandas as pd
import pytest

import hidec
from samples import ONE_EPOCH, TINY, command, variant_rows

pytestmark = pytest.mark.slow
STACK = ("--set", "model=stack")


def table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("text", "labels", "parent"), *rows])
    return path


def scores(model, rows):
    return json.loads(command("evaluate", model, rows, "--json").stdout)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    here = tmp_path_factory.mktemp("variants")
    rows = table(here / "rows.csv", variant_rows(range(200)))
    done = command("train", rows, "--out", here / "model", "--hold-out", here / "test.csv", *STACK)
    assert done.exit_code == 0
    return here


def test_check_reports_the_groups(shop):
    assert "each kept on one side of a split: 200" in command("check", shop / "rows.csv").stdout


def test_held_out_rows_are_whole_products(shop):
    assert set(pd.read_csv(shop / "test.csv").parent.value_counts()) == {4}
    found = scores(shop / "model", shop / "test.csv")
    assert found["no_near_copy_rows"] == found["rows"] == 80


def test_confidence_holds_for_new_products_and_for_new_variants(shop):
    known = [(f"{text} sale", *rest) for text, *rest in variant_rows(range(200))]
    mixed = table(shop / "mixed.csv", known + variant_rows(range(200, 500)))
    found = scores(shop / "model", mixed)
    assert found["no_near_copy_exact_match"] < 0.75
    assert abs(found["no_near_copy_confidence"] - found["no_near_copy_exact_match"]) < 0.1
    assert min(found["near_copy_exact_match"], found["near_copy_confidence"]) > 0.95
    done = command("evaluate", shop / "model", mixed)
    assert "near-duplicate in training" in done.stdout and "warning" not in done.stderr
    assert "have a near-duplicate" in command("evaluate", shop / "model", shop / "rows.csv").stderr


@pytest.mark.filterwarnings("ignore:the model has")
def test_at_a_precision_new_variants_pass_and_wrong_new_products_do_not(shop):
    predictor = hidec.Predictor.load(shop / "model")

    def passed(products):
        texts, labels, _ = zip(*variant_rows(products), strict=True)
        answers = zip(predictor.answer(texts, precision=0.95), labels, strict=True)
        return [x["predicted"] == [label] for x, label in answers if not x["review"]]

    assert sum(passed(range(200))) > 0.85 * 800
    assert passed(range(200, 500)).count(False) < 0.05 * 1200


@pytest.mark.parametrize("model", ["linear", "hybrid"])
def test_other_models_count_a_product_once_and_only_if_it_is_new_to_them(model):
    texts, labels, _ = zip(*variant_rows(range(100)), strict=True)
    fitted = hidec.Classifier(settings=TINY | ONE_EPOCH | {"model": model}).fit(texts, labels)
    found = fitted.model_.calibration
    assert found.rows == {"linear": 10, "hybrid": 100}[model]
    assert found.exact_match < 0.85 and found.with_duplicate.exact_match > 0.95


def test_a_group_column_keeps_unlike_texts_together(tmp_path):
    rows = [(text, label, n // 5) for text, label, n in variant_rows(range(100))[::4]]
    data, held = table(tmp_path / "rows.csv", rows), tmp_path / "held.csv"
    options = "--group-column", "parent", "--hold-out", held, *STACK
    done = command("train", data, "--out", tmp_path / "model", *options)
    assert pd.read_csv(held).parent.value_counts().tolist() == [5, 5]
    assert "18 independent rows could be held out, too few" in done.stderr


def test_label_names_as_rows_support_no_precision(tmp_path):
    names = [f"kind{n // 9} > thing{n}" for n in range(90)]
    data = table(tmp_path / "rows.csv", [(x.split(" > ")[1], x, "") for x in names])
    done = command("train", data, "--out", tmp_path / "model", *STACK)
    assert "0 independent rows" in done.stderr and "exact match" not in done.stderr
    done = command("predict", tmp_path / "model", data, "--precision", 0.95)
    assert done.exit_code == 0 and "too few" in done.stderr
    answers = list(map(json.loads, done.stdout.splitlines()))
    assert [x["best_guess"] for x in answers] == [[name] for name in names]
    assert all(x["review"] in ("unverified", "abstained") for x in answers)
    assert (
        command("evaluate", tmp_path / "model", data, "--out", tmp_path / "a.html").exit_code == 0
    )


@pytest.mark.parametrize("model", ["linear", "stack"])
def test_a_label_with_a_single_product_is_still_learnt(model):
    texts, _, products = zip(*variant_rows(range(12)), strict=True)
    labels = [f"p{n}" for n in products]
    fitted = hidec.Classifier(settings={"model": model}).fit(texts, labels)
    assert fitted.predict(texts) == [[label] for label in labels]


@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_known_products_are_right_though_new_ones_are_guesswork(seed):
    texts, _, products = zip(*variant_rows(range(0, 80, 2)), strict=True)
    labels = [f"p{n % 40}" for n in products]
    fitted = hidec.Classifier(settings={"model": "stack"}, seed=seed).fit(texts, labels)
    assert fitted.predict(texts) == [[label] for label in labels]


def test_texts_from_one_template_can_be_held_out_and_reach_a_precision(tmp_path):
    choices = [[f"{kind}{n}" for n in range(4)] for kind in "abcde"]
    rows = [(" ".join(words), words[0], "") for words in itertools.product(*choices)]
    data, model = table(tmp_path / "rows.csv", rows), tmp_path / "model"
    command("train", data, "--out", model, "--hold-out", tmp_path / "data/held.csv", *STACK)
    lines = command("predict", model, tmp_path / "data/held.csv", "--precision", 0.9).stdout
    answers = list(map(json.loads, lines.splitlines()))
    assert len(answers) == 102
    assert np.mean([x["predicted"] == [x["labels"]] and not x["review"] for x in answers]) > 0.7


def test_the_group_column_counts_in_the_validation_file_too(tmp_path):
    rows = [(text, label, n % 50) for text, label, n in variant_rows(range(100))[::4]]
    first, second = table(tmp_path / "a.csv", rows[:50]), table(tmp_path / "b.csv", rows[50:])
    done = command("check", first, "--val", second, "--group-column", "parent")
    assert "span splits, which flatters the scores: 50" in done.stdout
