"""Small taxonomies, corpora and models for the tests."""

import functools
import io
import re

import numpy as np
import openpyxl
from hypothesis import strategies as st
from typer.testing import CliRunner

from hidec.cli import app
from hidec.core.corpus import Corpus
from hidec.core.settings_yaml import read_params
from hidec.core.taxonomy import TOP, Label, Taxonomy
from hidec.core.texts import Texts
from hidec.models.task import Task
from hidec.train.recipes import recipe_spec
from imports import ROOT
from pretrained import tiny_transformer

RELEASED = ROOT / "tests/released"
# With the default experiment, whatever the last `dvc exp run` has left in the file.
PARAMS = read_params(ROOT / "params.yaml") | {
    "profile": "quick",
    "parts": ["experiment", "multi", "single", "titles"],
    "rows": [],
    "executor": "local",
    "tuning": "row",
    "dataset": "auto",
    "model": "neural",
    "encoder": "sru",
    "head": "hidec",
    "ensemble": 1,
    "seeds": [1, 2, 3, 4, 5],
}

# Ragged, with one name under two parents.
SHOP = Taxonomy.from_paths(
    path.split(" > ")
    for path in (
        "books",
        "food > fruit > apple",
        "food > fruit > pear",
        "food > other",
        "tools > other",
        "tools > saw",
    )
)
DIAMOND = Taxonomy(
    [
        Label("a", "A"),
        Label("b", "B"),
        Label("c", "C", ["a", "b"]),
        Label("d", "D", ["c"]),
        Label("e", "E", ["a"]),
    ]
)
TINY = {
    "model": "neural",
    "text": {"vectors": "random", "width": 16, "min_count": 1},
    "words.dropout": 0,
    "encoders": {
        "sru": {"width": 16, "layers": 2},
        "textrcnn": {"hidden": 8, "filters": 8},
        "gru": {"width": 16, "dropout": 0},
        "bilstm": {"hidden": 16, "layers": 1, "dropout": 0, "drop_connect": 0},
    },
    "heads": {
        "hidec": {"width": 16, "feed_forward": 32, "dropout": 0},
        "hiagm": {"width": 8},
        "attention": {"dropout": 0},
    },
    "train": {"epochs": 12, "min_updates": 60, "batch_size": 16, "learning_rate": 0.02},
}
PLUS = {
    "text.ngrams": [3, 4],
    "words.positions": 4,
    "heads.hidec.decoding": "path",
    "train.adversarial": 0.03,
}
ONE_EPOCH = {"train.epochs": 1, "train.min_updates": 0}


def command(*arguments, typed=None):
    return CliRunner().invoke(app, list(map(str, arguments)), typed, catch_exceptions=False)


def file(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def files_of(path):
    return {file.relative_to(path): file.read_bytes() for file in path.rglob("*.*")}


def tree_of(path):
    """Every entry, hidden ones too, with a file's bytes."""
    return {x.relative_to(path): x.is_file() and x.read_bytes() for x in path.rglob("*")}


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def node(tree, path):
    return tree.node_index[tuple(path.split(" > "))]


def sets(tree, *documents):
    return tree.sets_of_nodes([[node(tree, path) for path in paths] for paths in documents])


def tiny_spec(**changes):
    if changes.get("encoder") == "transformer":
        changes = {
            "encoders.transformer": {"name": tiny_transformer(), "learning_rate": 0.002}
        } | changes
    return recipe_spec("auto", TINY | changes)


def shop_rows(size, multi_label, seed=0):
    """Texts that name the ends of their paths among noise, so that every model can learn them."""
    rng = np.random.default_rng(seed)
    ends = [name for name in SHOP.names(range(1, len(SHOP))) if name not in ("food", "tools")]
    rows = []
    for _ in range(size):
        paths = rng.choice(ends, 1 + (multi_label and rng.random() < 0.4), replace=False).tolist()
        words = [f"noise{n}" for n in rng.integers(20, size=rng.integers(1, 6))]
        words += ["".join(path.split(" > ")[-2:]) for path in paths]
        rows.append((" ".join(rng.permutation(words)), paths))
    return rows


def variant_rows(products):
    """Four rows a product, with its number. A word gives the label of only every other product."""
    rows = []
    for n in products:
        label = f"dept{n % 5 // 3} > aisle{n % 5}"
        words = " ".join(f"{x:x}" for x in np.random.default_rng(n).integers(2**32, size=8))
        words += f" hint{n % 5}" * (n % 2)
        rows += [
            (f"{words}-{size}-{colour}", label, n) for size in "SL" for colour in ("red", "tan")
        ]
    return rows


def shop_corpus(size, multi_label, seed=0):
    texts, labels = zip(*shop_rows(size, multi_label, seed), strict=True)
    return Corpus.of(SHOP, range(size), Texts.of(texts), sets(SHOP, *labels))


@functools.cache
def shop_task(multi_label):
    return Task(shop_corpus(200, multi_label), shop_corpus(40, multi_label, seed=1))


def manuals_example():
    """The source of `my_models.py`, with the head `LabelAttention` and the encoder `Window`."""
    page = (ROOT / "docs/how-to/compare-a-new-model.md").read_text(encoding="utf-8")
    return re.search(r"```python\n(.*?)```", page, re.S)[1]


@st.composite
def taxonomies(draw, most_parents=2):
    labels = []
    for number in range(draw(st.integers(1, 9))):
        earlier = st.sampled_from([TOP, *(label.id for label in labels)])
        parents = draw(st.lists(earlier, min_size=1, max_size=most_parents))
        labels.append(Label(str(number), f"n{number}", parents))
    return Taxonomy(labels)


def node_sets(tree, size, most_paths=3):
    paths = st.lists(st.integers(1, len(tree) - 1), min_size=1, max_size=most_paths)
    return st.lists(paths, min_size=size, max_size=size).map(tree.sets_of_nodes)
