"""Stage: score every run on the test rows, and keep its predictions and label scores."""

import environment  # noqa: F401

import gzip
import json
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from hidec.core.corpus import SPLITS, Corpus
from hidec.core.decoding import FlatScores, Prediction
from hidec.core.progress import Report
from hidec.core.taxonomy import last_nodes
from hidec.evaluation.metrics import all_scores, hierarchical_f1, path_constrained_f1
from hidec.evaluation.ranking import ranking_scores
from hidec.io.files import write_json
from hidec.models.base import Model
from hidec.models.trained import TrainedModel
from hidec.study.executors.choice import chosen_executor
from hidec.study.executors.jobs import Job
from hidec.study.runs.planned import Run, tuned_plan
from hidec.study.stages import Part, run_part_stage

MIN_PROBABILITY = 0.001
"""Lower label scores are kept as 0, so that a large taxonomy's stay sparse."""


def main(part: Part) -> None:
    plan = tuned_plan(part)
    shutil.rmtree(part.folder("results"), ignore_errors=True)
    data = [part.folder("split"), part.folder("embed"), part.folder("runs") / "provenance.json"]
    jobs = {
        run.name: Job(partial(evaluate, run), [*data, run.path("runs")], [run.path("results")])
        for run in plan.runs(part)
    }
    results = chosen_executor().run_all(jobs, plan.threads)
    rows = {row: [results[x.name] for x in runs] for row, runs in plan.runs_by_row(part).items()}
    # This is written last, so that later stages never read an unfinished folder.
    write_json(part.folder("results") / "scores.json", rows)


def evaluate(run: Run, device: str, report: Report) -> dict[str, Any]:
    model, test, out = run.load(device), run.split("test"), run.path("results")
    tree, gold = test.taxonomy, test.taxonomy.label_sets(test.labels)
    prediction, label_scores, chosen = predict(model, test, report)
    out.mkdir(parents=True, exist_ok=True)
    sparse.save_npz(out / "nodes.npz", prediction.sets, compressed=False)
    sparse.save_npz(out / "label_scores.npz", label_scores, compressed=False)
    write_predictions(test, prediction, out / "predictions.jsonl.gz")
    scores = all_scores(tree, test.labels, prediction.sets)
    scores |= ranking_scores(tree, gold, label_scores)
    scores |= path_constrained_f1(tree, gold, chosen)
    scores["hierarchical_f1"] = hierarchical_f1(gold, tree.label_sets(prediction.sets))
    scores["end_tokens"] = float(prediction.end_tokens.mean())
    if not model.multi_label and tree.depth > 1:
        scores["level2_given_parent"] = accuracy_given_parent(model.model, test)
    found = {"seed": run.seed, "test": scores}
    for side in sorted(set(run.part.sides()) - set(SPLITS)):
        corpus = run.split(side)
        found[side] = all_scores(tree, corpus.labels, model.predict(corpus.texts).sets)
    report(1, "")
    return found | {"curve": model.curve, "parameters": model.model.parameter_count()}


def predict(
    model: TrainedModel, test: Corpus, report: Report
) -> tuple[Prediction, sparse.csr_array, sparse.csr_array]:
    """The answers, each label's probability, and the labels chosen before ancestors were added."""
    tree, answers, scored, chosen, done = model.taxonomy, [], [], [], 0
    for rows, scores in model.batches(test.texts):
        report(done / len(test), "")
        answers.append((rows, answer := scores.decode()))
        p = scores.flat(MIN_PROBABILITY)
        p = p if model.multi_label else p @ tree.label_ancestry
        scored.append(sparse.csr_array(np.where(p >= MIN_PROBABILITY, p, 0).astype(np.float32)))
        own = tree.label_sets(answer.sets)
        if scores.threshold is not None and type(scores) is FlatScores:
            own = p > scores.threshold
        chosen.append(sparse.csr_array(own))
        done += len(rows)
    order = np.argsort(np.concatenate([rows for rows, _ in answers]))
    label_scores, decisions = (sparse.vstack(x, format="csr")[order] for x in (scored, chosen))
    return model.calibrated(Prediction.joined(answers), test.texts), label_scores, decisions


def accuracy_given_parent(model: Model, test: Corpus) -> float:
    """HDLTex's "Level 2": the share of right steps from the true top-level node."""
    tree = test.taxonomy
    deepest = last_nodes(test.labels)
    rows = np.flatnonzero(tree.level[deepest] > 1)
    parents, children = tree.lineage[deepest[rows], 1:3].T
    right = model.best_children(test.texts.take(rows), parents) == children
    return float(right.sum() / max(len(rows), 1))


def write_predictions(test: Corpus, prediction: Prediction, path: Path) -> None:
    columns = {
        "id": test.ids.to_pylist(),
        "labels": test.taxonomy.paths_of(test.labels),
        "predicted": test.taxonomy.paths_of(prediction.sets),
        "confidence": prediction.confidence.round(4).tolist(),
    }
    with gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) as file:  # the same bytes every time
        for row in zip(*columns.values(), strict=True):
            file.write(json.dumps(dict(zip(columns, row, strict=True))).encode() + b"\n")


if __name__ == "__main__":
    run_part_stage(main)
