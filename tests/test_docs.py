"""The manual against the product."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tables
from hidec.core.split import SplitSettings
from hidec.models.linear import LinearOptions
from hidec.neural.encoders import ENCODERS
from hidec.neural.heads import HEADS
from hidec.neural.hybrid import HybridOptions
from hidec.study.plan.params import Corpora, Study, Tables
from hidec.study.runs.tuning import TuningSettings
from imports import ROOT

PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in (
        ROOT / "README.md",
        ROOT / "CHANGELOG.md",
        ROOT / "data/own/README.md",
        *(ROOT / "docs").rglob("*.md"),
    )
}


SETTINGS = PAGES[ROOT / "docs/reference/settings.md"]
BLOCKS = {
    **{
        name: (HybridOptions.model_fields | LinearOptions.model_fields)[name].annotation
        for name in ("text", "words", "train", "rare", "linear", "stack")
    },
    **{f"encoders.{name}": encoder.Options for name, encoder in ENCODERS.items()},
    **{f"heads.{name}": head.Options for name, head in HEADS.items()},
}


def rows_of(page, heading):
    """The cells of the first table under a heading, without its header."""
    table = re.search(rf"^#+ {heading}\n.*?^(\|.*?)\n(?!\|)", page, re.M | re.S)[1]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


def code_in(text):
    return re.findall("`([^`]+)`", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[path].lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_links_to_every_page():
    linked = {ROOT / x for x in re.findall(r"\]\((docs/[^)#]*)", PAGES[ROOT / "README.md"])}
    assert linked == set((ROOT / "docs").rglob("*.md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_tables_of_figures_are_current(page):
    assert PAGES[page] == tables.filled(PAGES[page]), "run python benchmarks/tables.py"


def test_each_table_of_figures_stands_once():
    shown = [name for page in PAGES.values() for name in tables.BLOCK.findall(page)]
    assert sorted(shown) == sorted(tables.TABLES)


def test_a_figure_that_was_typed_over_is_put_back():
    readme = PAGES[ROOT / "README.md"]
    edited = re.sub(r"\| \d\d\.\d ", "| 100 ", readme)
    assert edited != readme == tables.filled(edited)


PROFILE_BLOCKS = {
    "corpora": Corpora,
    "split": SplitSettings,
    "tables": Tables,
    "tuning": TuningSettings,
}


@pytest.mark.parametrize(
    ("heading", "plain_keys", "blocks"),
    [
        ("A model", {"model", "encoder", "head", "ensemble"}, BLOCKS),
        ("A profile", {"extends", *Study.model_fields}, PROFILE_BLOCKS),
    ],
    ids=["model", "profile"],
)
def test_every_setting_has_its_row_and_every_row_is_a_setting(heading, plain_keys, blocks):
    """A block's keys may share one row, or point to another's with "as `flat`"."""
    keys = {key for key in plain_keys if key not in blocks}
    keys |= {f"{name}.{key}" for name, own in blocks.items() for key in own.model_fields}
    rows = {key: meaning for first, meaning in rows_of(SETTINGS, heading) for key in code_in(first)}

    def is_explained(key):
        name, _, last = key.rpartition(".")
        meaning = rows.get(name, "").replace("as `flat`", rows.get("heads.flat", ""))
        return key in rows or last in code_in(meaning)

    assert {key for key in keys if not is_explained(key)} == set()
    assert rows.keys() - keys - blocks.keys() == set()


@pytest.mark.slow
def test_the_readmes_example_prints_what_it_shows(tmp_path):
    example = re.search(r"```console\n(.*?)```", PAGES[ROOT / "README.md"], re.S)[1].splitlines()
    commands = [x[2:] for x in example if x.startswith("$ ") and "hidec serve" not in x]
    (tmp_path / "benchmarks").symlink_to(ROOT / "benchmarks")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(
        ["bash", "-ec", "\n".join(commands)], cwd=tmp_path, env=os.environ | {"PATH": path}
    )
    row, answer = printed.decode().splitlines()
    shown_row, shown_answer = (x for x in example if not x.startswith("$ "))
    assert row == shown_row
    expected = json.loads(shown_answer)  # another processor rounds differently
    expected["confidence"] = pytest.approx(expected["confidence"], abs=0.05)
    assert json.loads(answer) == expected
