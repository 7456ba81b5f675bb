"""The dry run. Its clock is replaced, so that no test depends on the machine's speed."""

import itertools
import re
from types import SimpleNamespace

import pytest

from hidec.core.settings import override
from hidec.core.split import SplitSettings
from hidec.neural.training.loop import Trainer
from hidec.study.corpora.plan import CorpusPlan
from hidec.study.estimate import corpora, timing
from hidec.study.plan.params import Params, make_plans
from hidec.study.report.findings import published
from hidec.study.runs.planned import RunsPlan
from imports import ROOT
from projects import SMOKE
from samples import PARAMS, shop_task, tiny_spec


@pytest.mark.parametrize("part", ["multi", "single", "titles"])
def test_a_stand_in_has_the_published_size(part, monkeypatch):
    monkeypatch.setattr(corpora, "MOST_ROWS", 10)
    known = published()["corpora"][part]
    plan = CorpusPlan(name=known["name"], sources={}, single_label=False)
    sample = corpora.sample_of(plan, SplitSettings(test=0.2, val=0.1, seed=0))
    assert sample.sizes == (known["train"], known["val"], known["test"])
    assert len(sample.rows.taxonomy.labels) == pytest.approx(known.get("labels", 3008), rel=0.05)


@pytest.mark.parametrize(("model", "members"), [("neural", 1), ("neural", 3), ("hybrid", 1)])
def test_a_few_updates_give_the_time_of_all(model, members, monkeypatch):
    updates = itertools.count(1)
    clock = SimpleNamespace(now=0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(timing, "time", clock)

    def step(trainer, examples):  # one second each
        trainer.update = clock.now = next(updates)

    monkeypatch.setattr(Trainer, "step", step)
    spec = tiny_spec(
        model=model, ensemble=members, train={"epochs": 30, "min_updates": 0, "batch_size": 10}
    )
    sample = corpora.Sample(shop_task(True).train, (4000, 0, 900), False)
    assert timing.run_time(spec, sample, 0.5, "cpu") == pytest.approx(
        (members * 30 * 200, members * 90 / 3)
    )
    assert clock.now < 20


def test_only_the_tuning_that_is_left_counts(tmp_path, monkeypatch):
    def left(profile, row, **changes):
        params = override(PARAMS, {"profile": profile, f"profiles.{profile}": changes})
        plans = make_plans(Params.parse(params))
        return timing.tuning_left(RunsPlan.parse(plans["multi/runs"]).rows[row])[1]

    monkeypatch.chdir(ROOT)
    wider = {"text": {"width": 200}}
    assert left("quick", "hiagm") == left("quick", "hiagm", **wider) == 0
    assert [left("full", "textrcnn"), left("full", "textrcnn", **wider)] == [0, (10 + 3) / 2]
    monkeypatch.chdir(tmp_path)
    assert [left("quick", "hiagm"), left("quick", "svm"), left("paper", "hiagm")] == [10, 8, 0]
    assert left("full", "hiagm") == (10 + 3) / 2


@pytest.mark.slow
def test_the_dry_run_lists_each_run_once_and_writes_nothing(project):
    project.configure(SMOKE | {"parts": ["experiment", "multi"], "rows": ["svm", "sru-hidec"]})
    project.commit()
    printed = project.run("python pipeline/dry_run.py profiles.smoke.tables.seeds=[1,2,3]")
    lines = re.findall(r"^(\S+) +(\d+) +0 ", printed, re.M)
    assert lines == [("experiment/experiment", "1"), ("multi/svm", "1"), ("multi/sru-hidec", "2")]
    assert "4 runs and their tuning take" in printed
    assert project.run("git status --short") == ""
    assert not (project.root / "data/plan").exists()
    assert "encodr is not a setting" in project.run("python pipeline/dry_run.py encodr=1", False)
