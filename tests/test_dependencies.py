"""What imports what: the stages' lists in dvc.yaml, and the layers of the library."""

import graphlib
import subprocess
import sys

import pytest
import yaml

from imports import PIPELINE, ROOT, imported_by, needed_by

STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
# Each may import only those before it, so predict/ needs none of ingest/.
LAYERS = [
    *("core", "io", "evaluation", "text", "models", "neural", "predict", "ingest", "train"),
    *("web", "render", "study", "cli", "__main__"),
]
# A stage need not list the code that only starts it, moves its bytes or spreads its jobs.
PLUMBING = ["environment.py", "hidec/__init__.py", "hidec/io", "hidec/study/executors"]


def code_of(stage):
    deps = STAGES[stage].get("do", STAGES[stage])["deps"]
    return [ROOT / dep for dep in deps if dep.startswith("pipeline/")]


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_lists_the_code_that_decides_its_output(stage):
    needed, listed = needed_by(PIPELINE / f"{stage}.py"), code_of(stage)
    covered = listed + [PIPELINE / name for name in PLUMBING]
    assert [file for file in needed if not any(map(file.is_relative_to, covered))] == []
    assert [dep for dep in listed if not any(file.is_relative_to(dep) for file in needed)] == []


def test_an_output_persists_if_a_stage_depends_on_a_part_of_it():
    stages = [stage.get("do", stage) for stage in STAGES.values()]
    deps = [dep for stage in stages for dep in stage["deps"]]
    outs = [x if isinstance(x, dict) else {x: {}} for stage in stages for x in stage["outs"]]
    flags = {path: flags for out in outs for path, flags in out.items()}
    entered = [path for path in flags if any(dep.startswith(f"{path}/") for dep in deps)]
    assert "data/raw" in entered
    assert [path for path in entered if not flags[path].get("persist")] == []


def test_imports_point_one_way():
    def package(file):
        return file.relative_to(PIPELINE / "hidec").parts[0].removesuffix(".py")

    rank = {name: number for number, name in enumerate(LAYERS)} | {"__init__": 0}
    edges = {
        (package(file), package(imported))
        for file in (PIPELINE / "hidec").rglob("*.py")
        for imported in imported_by(file)
    }
    assert [(a, b) for a, b in edges if rank[b] > rank[a]] == []


def test_no_modules_import_each_other():
    files = [x for x in (PIPELINE / "hidec").rglob("*.py") if x.name != "__init__.py"]
    graph = {file: imported_by(file) & set(files) for file in files}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(files)


@pytest.mark.slow
def test_training_imports_without_the_text_and_pipeline_packages():
    blocked = "dict.fromkeys(['dvc', 'nltk', 'gensim', 'sru', 'transformers', 'optuna', 'dvclive'])"
    code = f"import sys; sys.modules.update({blocked}); import hidec.train.classifier"
    assert subprocess.run([sys.executable, "-c", code], cwd=PIPELINE).returncode == 0
