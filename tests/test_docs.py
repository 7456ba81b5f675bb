"""The manual against the product."""

import re
import subprocess

import pandas as pd
import pytest

from hidec.core.settings_yaml import assignment
from hidec.core.split import SplitSettings
from hidec.models.linear import LinearOptions
from hidec.neural.encoders import ENCODERS
from hidec.neural.encoders.base import Words, WordSettings
from hidec.neural.heads import HEADS
from hidec.neural.hybrid import HybridOptions
from hidec.study.plan.options import AnalysisSettings, ReportSettings
from hidec.study.plan.params import Corpora, Params, Study, Tables
from hidec.study.runs.tuning import TuningSettings
from hidec.text.cleaning import Cleaner
from hidec.text.vocabulary import Vocabulary
from imports import ROOT
from samples import random_context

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


@pytest.mark.parametrize(
    ("heading", "block", "blocks"),
    [
        ("The study", Params, {"analysis": AnalysisSettings, "report": ReportSettings}),
        (
            "A profile",
            Study,
            {
                "corpora": Corpora,
                "split": SplitSettings,
                "tables": Tables,
                "tuning": TuningSettings,
            },
        ),
        ("A model", None, BLOCKS),
    ],
    ids=["study", "profile", "model"],
)
def test_every_setting_has_its_row_and_every_row_is_a_setting(heading, block, blocks):
    """A block's keys may share one row, or point to another's with "as `flat`"."""
    keys = {key for key in block.model_fields if key not in blocks} if block else set()
    keys |= {f"{name}.{key}" for name, own in blocks.items() for key in own.model_fields}
    rows = {key: meaning for first, meaning in rows_of(SETTINGS, heading) for key in code_in(first)}

    def is_explained(key):
        name, _, last = key.rpartition(".")
        meaning = rows.get(name, "").replace("as `flat`", rows.get("heads.flat", ""))
        return key in rows or last in code_in(meaning)

    assert {key for key in keys if not is_explained(key)} <= {"profiles"}
    assert rows.keys() - keys - blocks.keys() <= {"extends"}


def test_the_listed_defaults_are_the_classes():
    listed = {
        f"{code_in(block)[0]}.{key}": value
        for block, defaults in rows_of(SETTINGS, "Defaults")
        for key, value in map(assignment, code_in(defaults))
    }
    assert listed == {
        f"{name}.{key}": field.get_default(call_default_factory=True)
        for name, block in BLOCKS.items()
        for key, field in block.model_fields.items()
        if not field.is_required()
    }


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs the committed report")
def test_the_readme_shows_the_committed_table_2():
    command = ["git", "show", "HEAD:reports/paper-size/tables/table2.md"]  # a rerun may differ
    table = subprocess.check_output(command, cwd=ROOT, encoding="utf-8")
    measured = [line for line in table.splitlines() if "| measured on" in line]
    assert len(measured) == 5
    assert [line for line in measured if line not in PAGES[ROOT / "README.md"]] == []


def test_the_example_encoder_runs():
    example = {}
    exec(
        re.search(r"```python\n(.*?)```", PAGES[ROOT / "docs/how-to/compare-a-new-model.md"], re.S)[
            1
        ],
        example,
    )
    words = Words(WordSettings(max_tokens=9, dropout=0), Vocabulary(Cleaner("paper"), ["a"]), 4)
    encoder = example["Window"](example["WindowOptions"](), words)
    assert encoder(random_context([2, 5], 1).batch).shape == (7, encoder.width)


def test_the_ablation_of_hidec_plus_is_the_benchmarks():
    shown = rows_of(PAGES[ROOT / "docs/reference/hidec.md"], "hidec-plus")
    measured = pd.read_csv(ROOT / "reports/hidec-plus.csv", index_col="variant")
    assert [name for name, *_ in shown] == list(measured.index)
    for name, *cells in shown:
        points = [float(x) for x in re.findall(r"[-+]?[\d.]+", " ".join(cells))]
        assert points == pytest.approx(list(100 * measured.loc[name].dropna()), abs=0.051)


ACCURACY = PAGES[ROOT / "docs/reference/accuracy.md"]
RESULTS = pd.read_csv(ROOT / "reports/accuracy.csv", index_col=["corpus", "system"])
SCORE_TABLES = (
    "Results",
    "With thresholds for Macro-F1",
    "What each ingredient adds",
    "What a network adds",
)
SYSTEMS = {
    "the ranker over svm": "ranker",
    "+ per-label thresholds": "+macro-weight",
    "their stack alone": "hybrid: stack",
    "import numpy, scipy.sparse": "numpy+scipy",
    **{f"{name}'s network alone": f"{name}: network" for name in ("hybrid", "pretrained")},
}


def system_of(title):
    title = re.sub("[`*]", "", title)
    return SYSTEMS.get(title, title.lower().replace(" ", ""))


def benchmarked(corpus, title):
    return RESULTS.T.get((corpus, system_of(title)))


def test_the_accuracy_page_leaves_out_no_system_that_was_scored():
    shown = {system_of(row[0]) for heading in SCORE_TABLES for row in rows_of(ACCURACY, heading)}
    scored = {system for _, system in RESULTS.micro_f1.dropna().index}
    assert shown == scored - {"pretrained: stack"}  # the same model as the hybrid's


@pytest.mark.parametrize("heading", SCORE_TABLES)
def test_the_accuracy_page_has_the_benchmarks_scores(heading):
    for title, *cells in rows_of(ACCURACY, heading):
        prefix = "balanced_" if "thresholds" in heading and "auto" not in title else ""
        for corpus, cell in zip(("hpo", "flipkart", "wos-sample", "arxiv"), cells, strict=True):
            if (row := benchmarked(corpus, title)) is None:
                assert cell == "one path only"
            else:
                scores = row[[f"{prefix}micro_f1", f"{prefix}macro_f1_present"]]
                assert cell == " / ".join(f"{100 * x:.1f}" for x in scores)


@pytest.mark.parametrize(
    ("heading", "corpus"), [("On titles", "flipkart"), ("On abstracts", "arxiv")]
)
def test_the_accuracy_page_has_the_benchmarks_costs(heading, corpus):
    training = ["search_seconds", "fit_seconds"]
    prediction = ["start_cpu_seconds", "start_mb", "rows_per_second", "row_ms", "disk_mb"]
    for title, *cells in rows_of(ACCURACY, heading):
        costs = benchmarked(corpus, title)[training + prediction]
        assert cells == ["" if pd.isna(x) else f"{x:,g}" for x in costs]


def mean_scores(name, *keys):
    """As the pages print them."""
    results = pd.read_csv(ROOT / f"reports/{name}.csv", dtype={"size": str})
    return results.groupby(list(keys)).micro_f1.mean().map(lambda x: f"{100 * x:.1f}")


def test_the_pages_on_few_labels_have_the_benchmarks_scores():
    scores = mean_scores("cold-start", "corpus", "recipe", "size")
    for corpus, recipe, *cells in rows_of(PAGES[ROOT / "docs/reference/semantic.md"], "Scores"):
        own = scores[corpus.strip("`"), recipe.strip("`")]
        assert cells == [
            own.get(size, "") for size in ("none", "unlabelled", "1", "3", "10", "all")
        ]
    scores = mean_scores("labelling-loop", "corpus", "choice", "rows")
    for corpus, *cells in rows_of(
        PAGES[ROOT / "docs/how-to/label-the-right-rows.md"], "What it saves"
    ):
        columns = ("random", 1000), ("random", 1500), ("suggested", 1000)
        assert cells == [scores[corpus.strip("`"), *column] for column in columns]
    shown = rows_of(PAGES[ROOT / "docs/tutorials/start-without-labels.md"], "What to expect")
    assert [row[2] for row in shown] == list(mean_scores("tutorial", "rows"))
