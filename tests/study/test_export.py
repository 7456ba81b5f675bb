"""The exported splits, read as the systems that they are meant for read them."""

import csv
import json

import pandas as pd
import pytest
import torch

from hidec.core.corpus import SPLITS, Corpus
from hidec.core.layout import UNSET
from hidec.core.taxonomy import Label, Taxonomy
from hidec.core.texts import Texts
from hidec.study.corpora import own
from hidec.study.export import export

# The first label has two parents, and a top-level label comes last.
TREE = Taxonomy(
    [
        Label("x", "Both", ["b", "c"]),
        Label("b", "Tea cups", ["a"]),
        Label("a", "Home"),
        Label("c", "Toys"),
    ]
)
TEXTS = ['"an open quote\tand\r\nbreaks', "café, crème"]
CORPUS = Corpus.of(TREE, ["line 1", "007"], Texts.of(TEXTS), TREE.sets_of_ids([["x"], ["c"]]))


def exported(folder, form, corpus=CORPUS):
    export(dict.fromkeys(SPLITS, corpus), form, "shop", folder)
    return folder


def objects(path):
    return list(map(json.loads, path.read_text(encoding="ascii").splitlines()))


def test_paths_have_the_ids_and_the_texts_unchanged(tmp_path):
    assert objects(exported(tmp_path, "paths") / "test.jsonl") == [
        {"id": "line 1", "text": TEXTS[0], "labels": ["Home > Tea cups > Both", "Toys > Both"]},
        {"id": "007", "text": TEXTS[1], "labels": ["Toys"]},
    ]
    labels = objects(tmp_path / "labels.jsonl")
    assert [(x["number"], x["id"]) for x in labels] == list(enumerate("acbx"))
    assert labels[-1]["parents"] == ["b", "c"]


def test_numbers_are_read_as_libmultilabel_and_hpt_do(tmp_path):
    table = exported(tmp_path, "numbers") / "train.tsv"
    rows = pd.read_csv(table, sep="\t", header=None, quoting=csv.QUOTE_NONE, dtype=str)
    assert rows.to_numpy().tolist() == [
        ["line 1", "0 1 2 3", '"an open quote and breaks'],
        ["007", "1", TEXTS[1]],
    ]
    assert objects(tmp_path / "shop_dev.json")[1] == {"id": "007", "token": TEXTS[1], "label": [1]}
    names = dict(enumerate(["Home", "Toys", "Tea cups", "Both"]))
    assert torch.load(tmp_path / "value_dict.pt") == names
    assert torch.load(tmp_path / "slot.pt") == {0: [2], 2: [3]}


def test_tokens_have_only_hiagms_keys_and_a_tree_from_the_root_down(tmp_path):
    rows = objects(exported(tmp_path, "tokens") / "shop_val.json")
    assert rows[1] == {"token": ["café", "crème"], "label": ["c"]}
    assert (tmp_path / "val.ids").read_text() == "line 1\n007\n"
    assert (tmp_path / "shop.taxonomy").read_text() == "Root\ta\tc\na\tb\nb\tx\n"


@pytest.mark.parametrize("form", ["numbers", "tokens"])
def test_the_reader_of_hpts_and_hiagms_corpora_finds_the_same_labels(tmp_path, form):
    tree = Taxonomy([Label("b", "b", ["a"]), Label("a", "a"), Label("c", "c")])
    corpus = Corpus.of(tree, "12", Texts.of(TEXTS), tree.sets_of_ids([["b"], ["a", "c"]]))
    for table in exported(tmp_path, form, corpus).glob("*.tsv"):
        table.unlink()
    test = own.load(UNSET, tmp_path).part("test")
    assert test.taxonomy.paths_of(test.labels) == [["a > b"], ["a", "c"]]
