"""Real DVC runs in a temporary copy of the project."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock
from gensim.test.utils import datapath
from scipy import sparse

import archives
from hidec.core.settings import flatten
from imports import ROOT
from pretrained import tiny_transformer
from projects import SMOKE
from samples import manuals_example, shop_rows

pytestmark = pytest.mark.slow


def micro_f1_of(project, seed):
    """From the saved paths alone. A name of `hpo` stands for one label."""
    run = project.root / f"data/results/experiment/experiment/seed-{seed}"
    rows = pd.read_json(run / "predictions.jsonl.gz", lines=True)
    gold, given = (
        {(n, name) for n, paths in enumerate(side) for x in paths for name in x.split(" > ")}
        for side in (rows.labels, rows.predicted)
    )
    return 2 * len(gold & given) / (len(gold) + len(given))


# The two large groups start first, one on each worker. Joining them keeps the long tests apart.
@pytest.mark.xdist_group("models")
def test_reproduce_experiment_and_compare(project):
    text = {"vectors": datapath("test_glove.txt"), "width": 50, "stop_words": "none"}
    project.configure(SMOKE | {"seeds": [1, 2], "profiles.smoke.text": text})
    assert len(project.stages_run_by("dvc repro")) == 10
    metrics = json.loads(project.read("reports/metrics.json"))
    assert [metrics[key] for key in ("dataset", "encoder", "seeds")] == ["hpo", "sru", [1, 2]]
    assert metrics["test_micro_f1"] != metrics["val_micro_f1"]
    rescored = [micro_f1_of(project, seed) for seed in (1, 2)]
    assert metrics["test_micro_f1"] == pytest.approx(sum(rescored) / 2, abs=1e-4)
    assert 0 < rescored[0] != rescored[1]
    (lexicon,) = json.loads(project.read("data/embed/experiment/lexicons.json")).values()
    assert 0 < lexicon["coverage"] < 0.2
    assert "not a reproduction" in project.read("reports/README.md")[:400]
    saved = project.root / "data/results/experiment/experiment/seed-2/predictions.jsonl.gz"
    assert pd.read_json(saved, lines=True).predicted.map(bool).tolist() == [True] * 80
    assert sparse.load_npz(saved.with_name("label_scores.npz")).shape == (80, 134)

    assert project.stages_run_by("dvc repro") == []
    project.edit("pipeline/hidec/study/report/figures.py")
    assert project.stages_run_by("dvc repro") == ["report"]
    weights = project.root / "data/runs/experiment/experiment/seed-1/weights.safetensors"
    before = weights.read_bytes()
    project.edit("pipeline/hidec/neural/heads/hiagm.py")
    log = project.run("dvc repro")
    assert log.count("trained earlier") == 2
    assert "Running stage 'evaluate@experiment'" in log
    project.edit("pipeline/hidec/neural/heads/hidec.py")
    assert len(re.findall(r"seed-\d: done.*best epoch", project.run("dvc repro"))) == 2
    assert weights.read_bytes() == before
    assert json.loads(project.read("reports/metrics.json")) == metrics

    project.commit()
    rerun = project.stages_run_by("dvc exp run -S encoder=textrcnn")
    assert "train@experiment" in rerun
    assert "embed@experiment" not in rerun
    other = json.loads(project.read("reports/metrics.json"))
    assert other["encoder"] == "textrcnn"
    assert other["test_gain"] == pytest.approx(
        other["test_micro_f1"] - metrics["test_micro_f1"], abs=2e-4
    )
    assert other["test_gain_low"] < other["test_gain"] < other["test_gain_high"]
    live = project.read("data/live/experiment/experiment/seed-1/plots/metrics/val_micro_f1.tsv")
    assert [line.split()[0] for line in live.splitlines()] == ["step", "1", "2"]
    tutorial = (ROOT / "docs/tutorials/check-the-papers.md").read_text()
    (show,) = re.findall(r"^dvc exp show [^#\n]*", tutorial, re.M)
    header, *rows = project.run(f"{show} --csv").strip().splitlines()
    assert {"val_micro_f1", "encoder"} < set(re.split("[,:]", header))
    assert len(header) < 100
    assert [any(name in row for row in rows) for name in ("sru", "textrcnn")] == [True, True]
    project.run("dvc plots diff")
    assert "val_micro_f1" in project.read("dvc_plots/index.html")


@pytest.mark.xdist_group("sru")
def test_the_paper_profile_on_small_archives(project, server):
    labels = archives.rcv1_labels(train=80, test=30)
    sources = {
        "wos": server.offer("file_downloaded", archives.wos_zip(archives.wos_rows(100))),
        "rcv1_hierarchy": server.offer("rcv1.topics.hier.orig", archives.rcv1_hierarchy()),
        "rcv1_topics": server.offer("5976048", archives.rcv1_qrels(labels)),
    }
    text = {
        "stop_words": server.offer("stopwords.zip", archives.stop_words_zip()),
        "vectors": server.offer("glove.6B.zip", archives.glove_zip(archives.WORDS)),
    }
    baselines = {row: {"train.epochs": 1} for row in ("textrcnn", "hiagm")}
    shortened = {"train": {"epochs": 1, "threads": 1}, "tables": {"seeds": [1], "multi": baselines}}
    study = {"profile": "paper", "parts": ["multi", "single"], "sources": sources}
    project.configure(study | {"profiles.paper": shortened | {"text": text}})

    assert "agreement with NIST" in project.run("dvc repro", succeeds=False)
    assert server.requests == []

    archives.write_rcv1_tar(project.root / "data/own/rcv1.tar.xz", archives.rcv1_stories(labels))
    project.run("dvc repro")
    assert len(server.requests) == 5
    made = {path.name for path in (project.root / "reports").rglob("*")}
    assert {f"table{n}.{kind}" for n in range(1, 6) for kind in ("md", "csv", "tex")} <= made
    assert {f"figure{n}.{kind}" for n in (3, 4) for kind in ("png", "svg")} <= made
    corpora = project.read("reports/tables/table1.csv")
    assert re.search(r"rcv1,measured,6,3,.*,72,8,30,", corpora)
    assert re.search(r"wos,measured,8,2,.*,72,8,20,", corpora)
    page = project.read("reports/README.md")
    assert "does not have the size of RCV1-v2" in page
    assert "do not have their published checksums" in page
    assert "The tables have one seed" in page


@pytest.mark.xdist_group("models")
def test_the_second_papers_profile_on_small_files(project, server):
    text = {
        "lemmas": server.offer("wordnet.zip", archives.wordnet_zip()),
        "vectors": server.offer("glove.6B.zip", archives.glove_zip(["word", "the"])),
    }
    rows = {
        "bilstm": {"train.epochs": 1, "rare.class_size": 0},
        "bilstm-extension": {"text": text},
        "sru-hidec": {"train.epochs": 1, "text": {"vectors": "random", "stop_words": "none"}},
    }
    shortened = {"train.threads": 1, "tables": {"seeds": [1], "titles": rows}}
    project.configure({"profile": "paper", "parts": ["titles"], "profiles.paper": shortened})
    assert "parts=[experiment,multi,single]" in project.run("dvc repro", succeeds=False)

    (project.root / "data/own/rdc-catalog-train.tsv").write_text(archives.rakuten_tsv(100))
    (project.root / "data/own/rdc-catalog-gold.tsv").write_text(archives.rakuten_tsv(15, True))
    project.run("dvc repro")
    assert re.search(
        r"rakuten,measured,9,4,.*,80,10,10,", project.read("reports/tables/table1.csv")
    )
    for number, measured in ((2, 1), (3, 8)):
        table = project.read(f"reports/tables/bilstm-table{number}.csv")
        assert table.count("measured on rakuten") == measured
    page = project.read("reports/README.md")
    assert "does not have the size of Rakuten" in page
    assert "BiLSTM, base departs" not in page
    assert "without WordNet" not in page
    assert {f"figures/bilstm-figure{n}.png" for n in (1, 4)} <= set(re.findall(r"\((.*)\)", page))


@pytest.mark.skipif(sys.platform != "linux", reason="finds a worker through /proc")
def test_a_dead_worker_costs_no_finished_seed(project):
    project.add_shop(100)
    smoke = {
        "text.vectors": "random",
        "text.cleaning": "spaces",
        "train.epochs": 40,
        "train.threads": 99,
    }
    project.configure(
        SMOKE | {"dataset": "data/own/shop.jsonl", "seeds": [1, 2], "profiles.smoke": smoke}
    )
    project.run("dvc repro tune")

    command = "python pipeline/train.py experiment"
    stage = subprocess.Popen(command.split(), cwd=project.root, stderr=subprocess.PIPE, text=True)
    while stage.poll() is None and not list(project.root.glob("data/store/*/model")):
        time.sleep(0.01)
    for child in Path(f"/proc/{stage.pid}/task/{stage.pid}/children").read_text().split():
        os.kill(int(child), signal.SIGKILL)
    assert "a worker process died" in stage.communicate()[1]
    again = project.run(command)
    assert re.search("seed-1: .*trained earlier", again)
    assert re.search("seed-2: .*best epoch", again)
    assert not list(project.root.glob("data/store/**/checkpoint.pt"))
    assert project.run(command).count("trained earlier") == 2

    store = project.root / "data/store"
    unused, busy, notes = (store / name for name in ("0" * 32, "1" * 32, "notes"))
    for folder in (unused, busy, notes):
        shutil.copytree(project.root / "data/runs/experiment/experiment/seed-1", folder / "model")
    with FileLock(busy / "lock"):
        assert "removed 1 run from" in project.run("python pipeline/prune.py")
    assert [folder.exists() for folder in (unused, busy, notes)] == [False, True, True]
    assert project.run(command).count("trained earlier") == 2


def test_a_researchers_row_is_tuned_and_a_study_is_made_in_pieces(project):
    project.add_shop(150)
    (project.root / "my_models.py").write_text(manuals_example())
    mine = {"title": "My GRU", "encoder": "gru", "train_share": 0.5}
    mine["head"] = "my_models:LabelAttention"
    smoke = {
        "corpora.single": "shop.jsonl",
        "text": {"vectors": "random", "cleaning": "spaces"},
        "tuning": {"trials": 2, "epochs": 1},
        "tables.single.mine": mine,
    }
    study = SMOKE | {"parts": ["single"], "profiles.smoke": smoke}
    project.configure(study | {"rows": ["mine", "svm"]})
    project.run("dvc repro")
    record = json.loads(project.read("reports/tuning/smoke/single.shop.jsonl/mine.json"))
    options = json.loads(project.read("data/runs/single/mine/seed-1/model.json"))["options"]
    assert record["choice"].items() <= dict(flatten(options)).items()
    assert [len(trial["curve"]) for trial in record["trials"]] == [1, 1]
    assert project.stages_run_by("dvc repro") == []
    project.edit("my_models.py")
    log = project.run("dvc repro")
    assert "Running stage 'report'" in log
    assert re.findall(r"(\S+): trained earlier", log) == ["svm/seed-1"]

    # As on another machine, which has only what was committed.
    project.commit()
    project.run("git clean -fdX --exclude !data/own --exclude !data/own/*")
    project.configure(study | {"rows": ["sru-hidec", "svm"]})
    log = project.run("dvc repro")
    assert re.findall(r"shop.jsonl/(.*): done", log) == ["sru-hidec"]
    runs = pd.read_csv(project.root / "reports/runs.csv")
    assert runs.row.tolist() == ["svm", "sru-hidec", "sru-hidec", "mine", "mine"]
    assert re.search(r"My GRU,measured on shop,2,", project.read("reports/tables/table3.csv"))
    assert "dvc exp run -S 'rows=\\[sru-hidec,svm\\]'" in project.read("reports/README.md")

    project.commit()
    project.configure(study | {"parts": ["experiment"], "dataset": "shop.jsonl"})
    project.run("dvc repro")
    assert project.run("git diff --name-only --diff-filter=D") == ""
    assert "My GRU" in project.read("reports/README.md")


def test_an_experiment_runs_twice_in_a_clone_that_never_ran_the_committed_pipeline(project):
    project.add_shop(100)
    project.configure(SMOKE | {"dataset": "shop.jsonl", "profiles.smoke.text.vectors": "random"})
    project.run("dvc repro")
    project.commit()
    project.run("git clean -fdX --exclude !data/own --exclude !data/own/*")
    project.add_shop(120)
    command = "dvc exp run -S encoder=gru"
    assert "train@experiment" in project.stages_run_by(command)
    metrics = project.read("reports/metrics.json")
    project.run("git checkout .")
    assert "train@experiment" not in project.stages_run_by(command)
    assert project.read("reports/metrics.json") == metrics


def test_an_own_table_and_the_mistakes_made_with_it(project):
    table = project.root / "data/own/shop.jsonl"
    project.configure(SMOKE | {"encodr": "sru"})
    assert "encodr is not a setting" in project.run("python pipeline/plan.py", succeeds=False)
    assert not (project.root / "data/plan").exists()

    diverging = {"profiles.smoke.train.learning_rate": 1e30}
    project.configure(SMOKE | diverging | {"dataset": "data/own/shop.jsonl"})
    table.touch()
    assert "shop.jsonl is empty" in project.run("dvc repro", succeeds=False)
    assert not (project.root / "data/clean/experiment").exists()

    rows = [*shop_rows(100, multi_label=False), *[("leak", ["books"])] * 10]
    records = ({"text": t, "labels": x, "split": "test" if t == "leak" else ""} for t, x in rows)
    table.write_text("\n".join(map(json.dumps, records)))
    assert project.run("dvc repro", succeeds=False).count("NaN or infinite") == 1
    assert not (project.root / "data/runs/experiment").exists()
    (vocabulary,) = project.root.glob("data/embed/experiment/*/vocabulary.json")
    words = json.loads(vocabulary.read_text())["words"]
    assert "books" in words
    assert "leak" not in words


def test_an_own_table_is_read_as_told_and_again_when_it_changes(project):
    own = project.root / "data/own"
    table = {"text": "a", "labels": "b", "taxonomy": "tree.txt"}
    project.configure(SMOKE | {"dataset": "shop.csv", "table": table})
    (own / "tree.txt").write_text("1 - A\n2 - A > B\n")
    (own / "shop.csv").write_text("a,b\nx,2\n")
    assert "1 documents, 2 labels" in project.run("dvc repro clean@experiment")
    (own / "tree.txt").write_text("1 - A\n2 - A > B\n3 - C\n")
    (own / "shop.csv").write_text("a,b\nx,2\ny,1\n")
    assert "2 documents, 3 labels" in project.run("dvc repro clean@experiment")


@pytest.mark.xdist_group("sru")
def test_a_hybrid_with_a_pretrained_encoder_goes_through_the_stages(project):
    transformer = {"profiles.quick.encoders.transformer.name": tiny_transformer()}
    project.configure(SMOKE | transformer | {"model": "hybrid", "encoder": "transformer"})
    project.run("dvc repro")
    assert json.loads(project.read("reports/metrics.json"))["test_micro_f1"] > 0.2
