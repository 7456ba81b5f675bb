"""A row whose seeds are trained in several pieces of a study."""

import gzip
import json
import re

import pandas as pd
import pytest

from hidec.core.errors import SettingsError
from hidec.study.plan.params import Params, make_plans
from hidec.study.report import archive
from projects import SMOKE
from samples import PARAMS


def piece(seeds, rate=0.1, data="same", code="old", resamples=4, outside=None):
    """Of one row with three seeds, each of which scores a tenth of its number."""
    runs = [
        {"seed": x, "key": f"{code} {rate} {x}", "replicates": {"micro_f1": [x / 10] * resamples}}
        | {"used_gpu": False}
        for x in seeds
    ]
    spec = {"kind": "neural", "options": {"rate": rate}}
    row = {"spec": spec, "train_share": 1, "seeds": seeds, "all_seeds": [3, 1, 2], "runs": runs}
    row["outside_code"] = outside
    return {"data": data, "corpus": {}, "files": [], "rows": {}, "waiting": {"mine": row}}


def after(pieces, folder):
    """The keys of the runs that are reported, and the seeds that wait."""
    for number, found in enumerate(pieces):
        parts = archive.merged(
            {"multi": found}, {"multi": ["mine"]}, "full", folder / str(number - 1)
        )
        (folder / str(number)).mkdir()
        archive.write(parts, folder / str(number))
    reported = [run["key"] for row in parts["multi"].rows.values() for run in row["runs"]]
    return reported, [seed for row in parts["multi"]["waiting"].values() for seed in row["seeds"]]


WHOLE = [piece([1, 2]), piece([3])]
OLD = ["old 0.1 3", "old 0.1 1", "old 0.1 2"]
CASES = {
    "too few": ([piece([1]), piece([3]), piece([1])], [], [3, 1]),
    "all, in the row's order": (WHOLE, OLD, []),
    "the last piece again": ([*WHOLE, piece([3])], OLD, []),
    "other settings": ([piece([1, 2]), piece([3], rate=0.2)], [], [3]),
    "other outside code": ([piece([1, 2], outside="a"), piece([3], outside="b")], [], [3]),
    "other data": ([piece([1, 2]), piece([3], data="other")], [], [3]),
    "other resamples": ([piece([1, 2]), piece([3], resamples=5)], [], [3]),
    "half redone": ([*WHOLE, piece([1], code="new")], OLD, [1]),
    "redone": (
        [*WHOLE, piece([1], code="new"), piece([3, 2], code="new")],
        ["new 0.1 3", "new 0.1 1", "new 0.1 2"],
        [],
    ),
}


@pytest.mark.parametrize(("pieces", "reported", "waiting"), CASES.values(), ids=list(CASES))
def test_a_row_is_reported_once_all_its_seeds_have_run_alike(pieces, reported, waiting, tmp_path):
    assert after(pieces, tmp_path) == (reported, waiting)


def test_only_the_tables_networks_are_cut():
    plans = make_plans(Params.parse(PARAMS | {"only_seeds": [4, 1]}))
    rows = plans["multi/runs"]["rows"] | plans["experiment/runs"]["rows"]
    seeds = {name: (row["seeds"], row["all_seeds"]) for name, row in rows.items()}
    assert seeds["hiagm"] == ([1, 4], [1, 2, 3, 4, 5])
    assert (seeds["svm"], seeds["experiment"]) == (([1], None), ([1, 2, 3, 4, 5], None))


@pytest.mark.parametrize(
    ("seeds", "message"),
    [([6], r"only_seeds names 6, but .* are \[1, 2, 3, 4, 5\]"), ([2], "the only seed of svm")],
)
def test_seeds_that_no_row_has_are_refused(seeds, message):
    with pytest.raises(SettingsError, match=message):
        make_plans(Params.parse(PARAMS | {"rows": ["svm"], "only_seeds": seeds}))


def test_pieces_on_two_machines_give_the_scores_and_intervals_of_one_run(project):
    project.add_shop(150)
    smoke = {
        "corpora.single": "shop.jsonl",
        "text": {"vectors": "random", "cleaning": "spaces"},
        "tables.seeds": [1, 2, 3],
    }
    study = SMOKE | {"parts": ["single"], "rows": ["sru-hidec"], "profiles.smoke": smoke}

    def run(seeds):
        project.configure(study | {"only_seeds": seeds})
        return project.run("dvc repro")

    def results():
        found = gzip.decompress((project.root / "reports/findings/single.json.gz").read_bytes())
        runs = pd.read_csv(project.root / "reports/runs.csv").drop(columns="seconds")
        return runs, pd.DataFrame(json.loads(found)["rows"]["sru-hidec"]["replicates"])

    assert "sru-hidec stays out of the report until these seeds have run: 1, 3" in run([2])
    assert "sru-hidec" not in project.read("reports/runs.csv")
    project.commit()
    project.run("git clean -fdX --exclude !data/own --exclude !data/own/*")
    assert set(re.findall(r"sru-hidec/seed-(\d)", run([1, 3]))) == {"1", "3"}
    assert "only_seeds=\\[1,3\\]" in project.read("reports/README.md")
    in_pieces = results()
    run([])
    for cut, whole in zip(in_pieces, results(), strict=True):
        pd.testing.assert_frame_equal(cut, whole, rtol=0, atol=2e-5)
