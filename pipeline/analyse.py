"""Stage: measure all that the report shows beyond the scores, so that it only has to draw."""

import environment  # noqa: F401

from typing import Any

from scipy import sparse

from hidec.core.corpus import SPLITS, Corpus
from hidec.core.devices import choose_device
from hidec.core.near_duplicates import NearDuplicateIndex
from hidec.core.taxonomy import NodeSets
from hidec.evaluation.metrics import Outcomes, all_scores, hierarchical_f1
from hidec.evaluation.significance import DIGITS, replicates
from hidec.ingest.predictions import Predictions
from hidec.io.atomic import new_folder
from hidec.io.files import file_sha256, write_json
from hidec.neural.model import NeuralModel
from hidec.neural.network import NeuralOptions
from hidec.neural.seeding import repeatable
from hidec.study.analysis.attention import attention_of, choose_document, shared_attention
from hidec.study.analysis.benchmark import own_metrics, own_replicates, own_scores
from hidec.study.analysis.class_sizes import by_path
from hidec.study.analysis.class_space import class_space
from hidec.study.analysis.cost import CostComparison, class_counts
from hidec.study.plan.options import AnalysisSettings
from hidec.study.plan.predictions import PREDICTIONS, PredictionsRow, planned_predictions
from hidec.study.plan.rows import HIDEC
from hidec.study.runs.planned import Run, RunsPlan, tuned_plan
from hidec.study.stages import Part, run_part_stage
from hidec.train.identity import data_key

COMPARED = ("textrcnn", "hiagm", HIDEC)
"""The rows of Table 4 and of Figures 3 and 4."""


def main(part: Part) -> None:
    settings, plan = part.plan("analysis", AnalysisSettings), tuned_plan(part)
    rows = plan.runs_by_row(part)
    # A row with only some of its seeds waits, out of the report, for the rest.
    waiting = {row: rows.pop(row) for row in plan.rows if plan.rows[row].all_seeds}
    splits = {side: part.split(side) for side in SPLITS}
    found = {
        "corpus": part.read("clean", "about") | statistics(splits) | vocabulary(part, plan),
        "data": data_key(*splits.values()),
        "files": part.read("raw", "corpus") + part.read("raw", "text"),
        "split": part.read("plan", "split"),
        "planned": part.read("tune", "table")["rows"],
        "rows": {row: results(runs, splits["test"], settings) for row, runs in rows.items()},
        "waiting": {row: results(runs, splits["test"], settings) for row, runs in waiting.items()},
    }
    for row, own in planned_predictions(part).items():
        found["rows"][row] = scored(row, own, splits["test"], settings, own_metrics(part))
    if part.name == "multi" and rows.keys() >= set(COMPARED):
        found |= costs_and_figures(rows, rows[HIDEC][0].split("test"), settings)
    if part.name == "titles" and "bilstm" in rows:
        found["paths"] = accuracy_by_path(rows["bilstm"][0])
    with new_folder(part.folder("analysis")) as out:
        write_json(out / "findings.json", found)


def results(runs: list[Run], test: Corpus, settings: AnalysisSettings) -> dict[str, Any]:
    """One row's findings. They need no other row, so rows that ran apart can share a table."""
    part, row = runs[0].part, runs[0].row
    records, scores = part.read("runs", "provenance")["runs"], part.read("results", "scores")[row]
    found = runs[0].plan.model_dump() | {
        "tuning": part.read("tune", "tuning")[row],
        "runs": [score | records[run.name] for run, score in zip(runs, scores, strict=True)],
    }
    answers, metrics = list(map(decoded, runs)), own_metrics(part)
    for sets, own in zip(answers, found["runs"], strict=True):
        own["test"] |= own_scores(metrics, test, sets)
    if not runs[0].plan.all_seeds:
        return found | {"replicates": bootstrap(row, answers, test, settings.resamples, metrics)}
    for sets, own in zip(answers, found["runs"], strict=True):  # the report pools them later
        own["replicates"] = bootstrap(row, [sets], test, settings.resamples, metrics)
    return found


def scored(
    row: str, plan: PredictionsRow, test: Corpus, settings: AnalysisSettings, metrics: list[str]
) -> dict[str, Any]:
    """The findings of another system's row. They lack all that only a model can tell: its cost,
    its curve, its validation scores and the measures that need probabilities."""
    tree, ids, files = test.taxonomy, test.ids.to_pylist(), plan.files()
    answers, runs = [Predictions.read(path).by_id(ids).sets(tree) for path in files.values()], []
    for seed, sets in zip(files, answers, strict=True):
        scores = all_scores(tree, test.labels, sets) | own_scores(metrics, test, sets)
        scores["hierarchical_f1"] = hierarchical_f1(*map(tree.label_sets, (test.labels, sets)))
        runs.append({"seed": seed, "test": scores, "val": {}, "curve": [], "used_gpu": False})
    digests = {f"seed-{seed}": file_sha256(path) for seed, path in files.items()}
    options = {PREDICTIONS: plan.folder.as_posix(), "sha256": digests}
    return plan.model_dump(include={"title", "table"}) | {
        "spec": {"kind": PREDICTIONS, "options": options},
        "seeds": list(files),
        "tuning": None,
        "runs": runs,
        "replicates": bootstrap(row, answers, test, settings.resamples, metrics),
    }


def statistics(splits: dict[str, Corpus]) -> dict[str, Any]:
    """The corpus's line of Table 1."""
    tree = splits["train"].taxonomy
    sets = sparse.vstack([corpus.labels for corpus in splits.values()], format="csr")
    has_duplicate = NearDuplicateIndex.of(splits["train"].texts).has_duplicate(splits["test"].texts)
    return {
        "test_near_duplicates": int(has_duplicate.sum()),
        "labels": len(tree.labels),
        "depth": tree.depth,
        "with_ancestors": float(tree.label_sets(sets).sum() / sets.shape[0]),
        "deepest_only": float(tree.endings(sets).sum() / sets.shape[0]),
        **{side: len(corpus) for side, corpus in splits.items()},
    }


def vocabulary(part: Part, plan: RunsPlan) -> dict[str, float]:
    """The size and coverage of the vocabulary of the part's main row."""
    row = plan.rows.get({"experiment": "experiment", "titles": "bilstm"}.get(part.name, HIDEC))
    return part.read("embed", "lexicons")[row.lexicon] if row and row.lexicon else {}


def decoded(run: Run) -> NodeSets:
    return sparse.load_npz(run.path("results") / "nodes.npz")


def bootstrap(
    row: str, answers: list[NodeSets], test: Corpus, resamples: int, metrics: list[str]
) -> dict[str, list[float]]:
    """`answers` has one entry for each seed."""
    outcomes = [Outcomes.of(test.taxonomy, test.labels, sets) for sets in answers]
    scores = replicates(outcomes, resamples, row)
    scores |= own_replicates(metrics, test, answers, resamples, row)
    return {name: values.round(DIGITS).tolist() for name, values in scores.items()}


def costs_and_figures(
    rows: dict[str, list[Run]], test: Corpus, settings: AnalysisSettings
) -> dict[str, Any]:
    """Table 4 and Figures 3 and 4. Where one model is needed, it is the first seed's."""
    document = choose_document(test, decoded(rows[HIDEC][0]), settings.document)
    models: dict[str, list[Any]] = {
        row: [run.load().model for run in rows[row]] for row in COMPARED
    }
    hidec = models[HIDEC][0]
    global_heads = {"flat": models["textrcnn"][0].head, "hiagm": models["hiagm"][0].head}
    comparison = CostComparison(hidec, global_heads, test)
    return {
        "class_counts": class_counts(test.taxonomy, test.labels),
        "costs": comparison.on_corpus(),
        "growth": comparison.growth(),
        "attention": attention_of(hidec, test, document),
        "shared_attention": shared_attention(hidec, test),
        "class_spaces": {
            row: list(map(class_space, models[row], map(untrained, rows[row]))) for row in models
        },
    }


def untrained(run: Run) -> NeuralModel:
    """The network with the weights that the run started from."""
    options, task = NeuralOptions.parse(run.plan.spec.options), run.task()
    with repeatable(run.seed, threads=1):
        return NeuralModel.untrained(options, task, task.multi_label)


def accuracy_by_path(run: Run) -> dict[str, list[int]]:
    train = run.split("train")
    fitted = run.load(choose_device()).predict(train.texts).sets
    return by_path({"train": (train, fitted), "test": (run.split("test"), decoded(run))})


if __name__ == "__main__":
    run_part_stage(main)
