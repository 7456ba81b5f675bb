"""What each part of the recipe `hidec-plus` adds, on validation rows of `hpo`.

    python benchmarks/hidec_plus.py > reports/hidec-plus.csv

The test rows are the study's, and are not read. Twice the usual share of the others validates,
since the differences are small. Runs are kept in data/store, so it resumes.
"""

import csv
import sys
from functools import partial
from typing import Any

import numpy as np

from hidec.core.corpus import Corpus
from hidec.core.progress import Report
from hidec.core.split import SplitSettings, split
from hidec.evaluation.metrics import Outcomes, f1_scores
from hidec.evaluation.significance import Difference, replicates
from hidec.io.fetch import fetch
from hidec.models import folder
from hidec.models.base import Model, ignore_epoch
from hidec.models.task import Task
from hidec.study.corpora import catalogue, hpo
from hidec.study.executors.pool import run_all
from hidec.study.runs.store import RunStore
from hidec.study.stages import DATA, run_stage
from hidec.train.recipes import recipe_spec
from hidec.train.spec import Spec

SEEDS = (1,)
STORE = RunStore(DATA / "store")
BASE, SVM = "the recipe", "the SVM"
VARIANTS: dict[str, dict[str, Any]] = {
    BASE: {},
    "without positions": {"words.positions": 0},
    "without n-grams": {"text.ngrams": []},
    "without adversarial training": {"train.adversarial": 0},
    SVM: {"model": "linear"},
}


def main() -> None:
    corpus = hpo.multi_label(fetch(catalogue.SOURCES["hpo"]))
    corpus = split(corpus, SplitSettings(test=0.2, val=0.2, seed=0))
    task = Task(corpus.part("train"), corpus.part("val"))
    seeds = {name: SEEDS[:1] if name == SVM else SEEDS for name in VARIANTS}
    jobs = {
        f"{name} {seed}": partial(train, recipe_spec("hidec-plus", changes), task, seed)
        for name, changes in VARIANTS.items()
        for seed in seeds[name]
    }
    paths = {job: STORE.model(key) for job, key in run_all(jobs, threads=1).items()}
    models = {x: [folder.load(paths[f"{x} {seed}"]) for seed in seeds[x]] for x in VARIANTS}
    models["deciding step by step"] = [stepwise(folder.load(paths[f"{BASE} {x}"])) for x in SEEDS]
    write(models, task.val)


def train(spec: Spec, task: Task, seed: int, device: str, report: Report) -> str:
    return STORE.train(spec, spec.with_lexicon(task), seed, device, report, ignore_epoch, {})


def stepwise(model: Any) -> Model:
    model.head.options = model.head.options.model_copy(update={"decoding": "step"})
    return model


def write(models: dict[str, list[Model]], val: Corpus) -> None:
    tree, micro, resampled = val.taxonomy, {}, {}
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["variant", "micro_f1", "macro_f1", "gain", "low", "high"])
    for name, runs in models.items():
        answers = [model.predict(val.texts).sets for model in runs]
        found = [f1_scores(tree, val.labels, sets) for sets in answers]
        micro[name] = [run["micro_f1"] for run in found]
        outcomes = [Outcomes.of(tree, val.labels, sets) for sets in answers]
        resampled[name] = replicates(outcomes, 2000, name)["micro_f1"]
        gain = Difference.of(micro[name], micro[BASE], resampled[name] - resampled[BASE])
        means = np.mean([list(run.values()) for run in found], axis=0)
        gains = () if name == BASE else (gain.value, gain.low, gain.high)
        table.writerow([name, *([f"{x:.4f}" for x in (*means, *gains)] + [""] * 3)[:5]])


if __name__ == "__main__":
    run_stage(main)
