"""A row of the tables whose answers come from another system."""

import csv
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

import analyse
import report
from hidec.core.errors import DataError, SettingsError
from hidec.core.settings import override
from hidec.study.plan.options import AnalysisSettings, ReportSettings
from hidec.study.plan.params import Params, make_plans
from hidec.study.plan.predictions import PredictionsRow
from hidec.study.plan.rows import ROWS, TABLES
from hidec.study.report import archive
from hidec.study.stages import OWN
from imports import ROOT
from projects import SMOKE
from samples import PARAMS, file, shop_corpus


def plans(given, **changes):
    changes |= {"parts": ["multi"], "profiles.quick.tables.multi": given}
    return make_plans(Params.parse(override(PARAMS, changes)))


def test_it_is_in_the_report_and_adds_no_run():
    rows = {"theirs": {"predictions": "x", "table": "controls"}}
    planned = plans(rows)
    assert planned["multi/runs"] == plans({})["multi/runs"]
    assert planned["multi/predictions"]["theirs"] == rows["theirs"] | {"title": "theirs"}
    assert planned["report"]["rows"]["multi"][-1] == "theirs"
    assert plans(rows, rows=["theirs"])["multi/runs"]["rows"] == {}
    assert plans(rows, rows=["svm"])["multi/predictions"] == {}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"hiagm": {"predictions": "x"}}, "hiagm is a paper's row"),
        ({"theirs": {"predictions": "x", "head": "flat"}}, "theirs.head is not a setting"),
        ({"theirs": {"predictions": "x", "table": "table5"}}, "choose from: table2, controls"),
    ],
)
def test_a_faulty_row_is_refused(row, message):
    with pytest.raises(SettingsError, match=message):
        plans(row)


@pytest.mark.parametrize(
    ("folder", "names", "message"),
    [
        ("x", [], "has no file of predictions"),
        ("x", ["seed-1.csv", "seed_2.csv"], "seed_2.csv is not named as a seed's file"),
        ("x", ["seed-1.csv", "seed-01.jsonl.gz"], "are the same seed"),
        ("../x", [], "DVC would not notice"),
        ("link", [], "DVC would not notice"),
    ],
)
def test_a_faulty_folder_is_refused(tmp_path, monkeypatch, folder, names, message):
    monkeypatch.chdir(tmp_path)
    (own := tmp_path / "data/own/x").mkdir(parents=True)
    own.with_name("link").symlink_to(tmp_path)
    for name in ("train.log", *names):
        file(own, name, "")
    with pytest.raises(DataError, match=message):
        PredictionsRow(predictions=folder, title="", table="").files()


def scored(corpus, seeds):
    """The findings of a row whose seed n is wrong in every nth document."""
    (folder := OWN / "x").mkdir(parents=True)
    paths, ids = corpus.taxonomy.paths_of(corpus.labels), corpus.ids.to_pylist()
    for seed in seeds:
        rows = [{"id": x, "predicted": paths[n] if n % seed else []} for n, x in enumerate(ids)]
        file(folder, f"seed-{seed}.json", json.dumps(rows[::-1]))
    plan = PredictionsRow(predictions="x", title="Theirs", table="")
    settings = AnalysisSettings(resamples=200, document=None)
    return analyse.scored("theirs", plan, corpus, settings, metrics=[])


def test_each_file_is_a_seed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = scored(shop_corpus(40, multi_label=True), seeds=(10, 2))
    assert [(x["seed"], x["test"]["exact_match"]) for x in found["runs"]] == [(2, 0.5), (10, 0.9)]
    assert np.mean(found["replicates"]["exact_match"]) == pytest.approx(0.7, abs=0.05)


def test_every_table_shows_it_beside_the_committed_rows_and_invents_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    theirs = scored(shop_corpus(40, multi_label=False), seeds=(2, 3))
    parts = archive.merged({}, {}, "quick", ROOT / "reports")
    for name in ROWS:
        for table in {*TABLES[name]} - {"table5"}:
            parts[name].rows[f"theirs-{table}"] = theirs | {"table": table}
    monkeypatch.setattr(report, "write_figures", lambda *_: ["figure3"])
    monkeypatch.setattr(report, "html", lambda *_: "")
    report.write_report("quick", parts, ReportSettings.parse(PARAMS["report"]), {}, tmp_path)

    for name in ("table2", "table3", "bilstm-table3", "controls"):
        row = lines_of(tmp_path, name)["Theirs"]
        assert row["Source"].startswith("predictions") and row["Seeds"] == "2"
        assert row["Million parameters"] == row["Training seconds"] == ""
    assert " to " in lines_of(tmp_path, "controls")["Theirs"]["Micro-F1 gain"]
    measures = lines_of(tmp_path, "measures")["Theirs"]
    assert measures["hF1"] and not measures["P@1"]
    assert "Theirs" not in lines_of(tmp_path, "tuning")


def lines_of(reports, table):
    with (reports / f"tables/{table}.csv").open(encoding="utf-8") as lines:
        return {row["Model"]: row for row in csv.DictReader(lines)}


@pytest.mark.slow
def test_the_how_to_brings_napkinxc_into_table_2(project):
    page = (ROOT / "docs/how-to/compare-another-system.md").read_text(encoding="utf-8")
    export, script, row, run, _ = re.findall(r"```\w+\n(.*?)```", page, re.S)
    project.configure(SMOKE | {"parts": ["multi"]})
    for command in export.splitlines():
        project.run(command)
    file(project.root, "theirs.py", script)
    project.run("python theirs.py")
    project.configure(SMOKE | {"parts": ["multi"], "profiles.smoke": yaml.safe_load(row)})
    project.commit()
    assert project.run("git ls-files data").split() == ["data/own/README.md"]
    project.run(run)

    described = pd.read_json(project.root / "data/export/multi/paths/labels.jsonl", lines=True)
    above = {}  # each label with its ancestors, over all its parents
    for label in described.itertuples():
        above[label.id] = {label.id}.union(*map(above.get, label.parents))
    id_of = dict(zip(described["name"], described["id"], strict=True))

    def labels(name, column, **options):
        rows = pd.read_json(project.root / "data" / name, **options)
        pairs = zip(rows["id"], rows[column], strict=True)
        ends = ((key, id_of[path.split(" > ")[-1]]) for key, paths in pairs for path in paths)
        return {(key, label) for key, end in ends for label in above[end]}

    gold = labels("export/multi/paths/test.jsonl", "labels", lines=True)
    seeds = [labels(f"own/napkinxc/seed-{seed}.json", "predicted") for seed in (1, 2, 3)]
    expected = sum(2 * len(gold & given) / (len(gold) + len(given)) for given in seeds) / 3
    shown = lines_of(project.root / "reports", "table2")["napkinXC"]
    assert 0.2 < float(shown["Micro-F1"]) == pytest.approx(expected, abs=1e-4)

    own = project.root / "data/own/napkinxc"
    shutil.copy(own / "seed-1.json", own / "seed-2.json")
    project.run("dvc repro --single-item download")
    assert list(json.loads(project.run("dvc status --json"))) == ["analyse@multi"]
