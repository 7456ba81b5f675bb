"""What each part of the BiLSTM paper adds to the `bilstm` recipe, on a table with one path a row.

    python benchmarks/bilstm_options.py products.jsonl > reports/bilstm-options.csv

A second argument replaces WordNet's published address.
"""

import csv
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from hidec.models.blend import Blend, BlendOptions

from hidec.core.corpus import Corpus
from hidec.core.curve import first_averaged
from hidec.core.logs import command_line
from hidec.core.progress import Report
from hidec.core.split import SplitSettings, split
from hidec.evaluation.metrics import Outcomes, all_scores
from hidec.evaluation.significance import Difference, replicates
from hidec.ingest.plain import read_corpus
from hidec.models import folder
from hidec.models.base import Model
from hidec.models.task import Task
from hidec.study.executors.pool import run_all
from hidec.train.recipes import recipe_spec
from hidec.train.spec import Spec

SEEDS = (1, 2, 3)
BASE, F1 = "the recipe", "weighted_path_f1"


def variants(wordnet: str) -> dict[str, dict[str, Any]]:
    text = {"cleaning": "letters", "lemmas": wordnet, "min_documents": 3, "vectors": "word2vec"}
    return {
        BASE: {},
        # Three layers of 56 are to the recipe's two of 64 as the paper's 350 are to its 400.
        "the extension": {"text": text, "encoders.bilstm": {"layers": 3, "hidden": 56}},
        "rare-word dropout": {"rare.word_dropout": 0.3},
        "class re-weighting": {"rare.class_weighting": 2},
        "no over-sampling": {"rare.class_size": 0},
    }


def main(table: str, wordnet: str = "wordnet") -> None:
    corpus = split(read_corpus(Path(table)), SplitSettings(test=0.2, val=0.1, seed=0))
    task, specs = Task(corpus.part("train"), corpus.part("val")), variants(wordnet)
    with tempfile.TemporaryDirectory() as scratch:
        jobs = {
            f"{name} {seed}": partial(train, recipe_spec("bilstm", changes), task, seed, scratch)
            for name, changes in specs.items()
            for seed in SEEDS
        }
        saved = run_all(jobs, threads=1)
        models = {name: [folder.load(saved[f"{name} {seed}"]) for seed in SEEDS] for name in specs}
    models[f"an ensemble of {len(SEEDS)}"] = [ensemble(models[BASE])]
    write(models, corpus.part("test"))


def train(spec: Spec, task: Task, seed: int, scratch: str, device: str, report: Report) -> Path:
    path = Path(scratch, spec.key(task, seed))
    folder.save(spec.fit(task, seed, device, report), path)
    return path


def ensemble(members: list[Model]) -> Model:
    """What `--set ensemble=3` trains, from the models at hand."""
    options = BlendOptions.parse(recipe_spec("bilstm", {"ensemble": len(members)}).options)
    blend = Blend(options, members[0].taxonomy, members[0].multi_label)
    blend.members = members
    return blend


def write(models: dict[str, list[Model]], test: Corpus) -> None:
    tree, scores, resampled = test.taxonomy, {}, {}
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["variant", F1, "sd", "gain", "low", "high", "macro_f1", "averaging_from"])
    for name, runs in models.items():
        answers = [model.predict(test.texts).sets for model in runs]
        found = [all_scores(tree, test.labels, sets) for sets in answers]
        scores[name] = f1 = [run[F1] for run in found]
        resampled[name] = replicates(
            [Outcomes.of(tree, test.labels, x) for x in answers], 2000, name
        )
        gain = Difference.of(f1, scores[BASE], resampled[name][F1] - resampled[BASE][F1])
        spread = np.std(f1, ddof=1) if len(f1) > 1 else np.nan
        macro = np.mean([run["macro_f1_present"] for run in found])
        numbers = np.mean(f1), spread, gain.value, gain.low, gain.high, macro
        epochs = " ".join(str(first_averaged(x.curve) or "never") for x in runs if x.curve)
        table.writerow([name, *(f"{x:.4f}".replace("nan", "") for x in numbers), epochs])


if __name__ == "__main__":
    with command_line():
        main(*sys.argv[1:])
