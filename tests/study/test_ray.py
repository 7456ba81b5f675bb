"""The stages on real Ray clusters, on loopback."""

import json
import os
import re
import shutil
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

from hidec import Classifier, Predictor
from hidec.study.executors.ray_cluster import without_api_server
from imports import ROOT
from projects import SMOKE
from samples import files_of, manuals_example, shop_rows

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("ray"),
    pytest.mark.skipif(sys.platform != "linux", reason="Ray has clusters only on Linux"),
]
TRAIN = "python pipeline/train.py experiment"
SMALL = {"text.vectors": "random", "text.cleaning": "spaces"}
STUDY = SMOKE | {"dataset": "shop.jsonl"}
RAY = {"executor": "ray"}


@pytest.fixture
def cluster(monkeypatch):
    """A head that takes no jobs, and two nodes of one core."""
    from ray.cluster_utils import Cluster

    memory = {"object_store_memory": 10**8}
    quick_to_notice = {"health_check_period_ms": 1000, "health_check_initial_delay_ms": 0}
    with without_api_server():
        nodes = Cluster()
        nodes.add_node(num_cpus=0, _system_config=quick_to_notice, **memory)
    for _ in range(2):
        nodes.add_node(num_cpus=1, **memory)
    monkeypatch.setenv("RAY_ADDRESS", nodes.address)
    yield nodes
    nodes.shutdown()


def start(project, command):
    return subprocess.Popen(command.split(), cwd=project.root, stderr=subprocess.PIPE, text=True)


def wait_for(stage, find):
    while not (found := find()):
        assert stage.poll() is None, stage.stderr.read()
        time.sleep(0.02)
    return found


def busy_workers(node):
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    return [x for x in raylet.children(recursive=True) if "_run" in x.name()]


def learnt(project):
    runs = files_of(project.root / "data/runs")
    return {path: content for path, content in runs.items() if path.suffix == ".safetensors"}


def test_a_killed_worker_node_and_driver_lose_nothing(project, cluster, monkeypatch):
    project.add_shop(100)
    project.edit("pipeline/hidec/neural/heads/hidec.py")  # which no node has installed
    study = STUDY | {"seeds": [1, 2, 3, 4], "profiles.smoke": SMALL | {"train.epochs": 100}}
    project.configure(study)
    project.run("dvc repro evaluate@experiment")
    weights, results = learnt(project), files_of(project.root / "data/results")
    project.configure(study | RAY)
    assert project.stages_run_by("dvc repro evaluate@experiment") == ["plan", "download", "tune"]
    assert project.run(TRAIN).count("trained earlier") == 4

    def stored(name):
        return list(project.root.glob(f"data/store/*/{name}"))

    shutil.rmtree(project.root / "data/store")
    monkeypatch.setenv("HIDEC_CHECKPOINT_SECONDS", "0.2")
    stage, nodes = start(project, TRAIN), list(cluster.worker_nodes)
    wait_for(stage, lambda: len(stored("checkpoint.pt")) == 2)
    wait_for(stage, lambda: busy_workers(nodes[0]))[0].kill()
    cluster.remove_node(nodes[1], allow_graceful=False)
    wait_for(stage, lambda: len(stored("model")) == 3)  # so two of them are whole
    stage.kill()
    log = stage.communicate()[1]
    assert "using 2 Ray nodes" in log
    assert {x.node_id[:8] for x in nodes} == set(re.findall(r"\((\w{8})\) with 1 core", log))
    assert "resuming in epoch" in log

    log = project.run(TRAIN)
    assert log.count("trained earlier") in (2, 3)
    assert re.search(rf"best epoch.*, on .* \({nodes[0].node_id[:8]}\)", log)
    assert learnt(project) == weights
    project.run("python pipeline/evaluate.py experiment")
    assert files_of(project.root / "data/results") == results


OUTSIDE_JOB = """
from hidec.study.executors import ray_pool
from hidec.study.executors.jobs import Job
from hidec.study.runs.outside_links import write_links
from samples import ONE_EPOCH, shop_task, tiny_spec

spec = tiny_spec(head="mine.heads:LabelAttention", encoder="layers:Window", **ONE_EPOCH)
task = shop_task(True)
write_links([spec])
job = Job(lambda device, report: spec.fit(task, 1, device, report) and spec.key(task, 1))
assert ray_pool.run_all({"mine": job}, 1) == {"mine": spec.key(task, 1)}
"""


def test_a_job_takes_along_code_that_the_nodes_lack(cluster, tmp_path):
    (tmp_path / "code/mine").mkdir(parents=True)
    for name in ("mine/heads.py", "layers.py"):
        (tmp_path / "code" / name).write_text(manuals_example())
    paths = os.pathsep.join(map(str, [ROOT / "pipeline", ROOT / "tests", tmp_path / "code"]))
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": paths}, "check": True}
    subprocess.run([sys.executable, "-c", OUTSIDE_JOB], **options)


def test_a_job_keeps_its_core_while_it_waits_for_the_project(tmp_path):
    code = """
import time
from hidec.study.executors import mirror, ray_cluster, ray_pool
from hidec.study.executors.jobs import Job

class Watching(mirror.ProjectServer):
    def report(self, progress):
        import ray
        time.sleep(2)  # until the cluster has heard
        assert not ray.available_resources().get("CPU")

ray_pool.ProjectServer, ray_cluster.cores = Watching, lambda: 1
ray_pool.run_all({"a": Job(lambda device, report: report(0, ""))}, 1)
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_a_cluster_of_its_own_tunes_as_the_pool_does(project):
    project.add_shop(100)
    study = STUDY | {"tuning": "search", "profiles.smoke": SMALL | {"tuning.trials": 2}}
    project.configure(study)
    project.run("dvc repro tune")
    (record,) = project.root.glob("reports/tuning/smoke/*/*.json")
    local = record.read_text()
    assert len(json.loads(local)["trials"]) == 2
    record.unlink()

    project.configure(study | RAY)
    project.run("python pipeline/plan.py")
    stage = start(project, "python pipeline/tune.py")
    wait_for(stage, record.exists)
    started = [x for child in psutil.Process(stage.pid).children() for x in child.cmdline()]
    assert "--node_ip_address=127.0.0.1" in started
    assert not [x for x in started if x.endswith("dashboard.py")]
    assert "using 1 Ray node" in stage.communicate()[1]
    assert record.read_text() == local

    diverging = SMALL | {"train.learning_rate": 1e30}
    project.configure(STUDY | RAY | {"profiles.smoke": diverging})
    failure = project.run("dvc repro", succeeds=False)
    assert "error: experiment/seed-1: the loss or the weights became NaN" in failure


def test_the_docs_predict_a_folder_of_parquet_files_with_ray_data(tmp_path):
    Classifier().fit(*zip(*shop_rows(100, False), strict=True)).save(tmp_path / "model")
    texts = [text for text, _ in shop_rows(30, False)] + [None, ""]
    rows = pd.DataFrame({"id": range(len(texts)), "title": texts})
    (tmp_path / "products").mkdir()
    for name, part in (("a", rows[:30]), ("b", rows[30:])):  # the second has no answer
        part.to_parquet(tmp_path / f"products/{name}.parquet")
    page = (ROOT / "docs/how-to/train-at-scale.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.S)
    start_ray = (
        "import ray\nfrom hidec.study.executors.ray_cluster import without_api_server\n"
        "with without_api_server(): ray.init('local', num_cpus=3)\n"
    )
    subprocess.run([sys.executable, "-c", start_ray + example], cwd=tmp_path, check=True)
    found = pd.read_parquet(tmp_path / "classified").sort_values("id")
    expected = Predictor.load(tmp_path / "model").answer(texts)
    assert found.predicted.tolist() == [" | ".join(row["predicted"]) for row in expected]
    assert found.predicted.nunique() > 3
