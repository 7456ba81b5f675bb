"""The recipes, their ingredients and their peers, on every table in a folder.

    pip install --requirement benchmarks/accuracy/requirements.txt
    python benchmarks/accuracy/compare.py CORPORA reports/accuracy.csv [SYSTEM ...]

Runs go one at a time, so that each has the machine. Each is saved as it ends, and replaces only the
same system's row for the same corpus.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch

import peers
from hidec.core.corpus import Corpus
from hidec.core.errors import DataError
from hidec.core.logs import command_line, log
from hidec.core.progress import single_bar
from hidec.core.settings import check_choice
from hidec.core.split import SplitSettings, split
from hidec.core.threads import cores
from hidec.evaluation.metrics import all_scores
from hidec.ingest.plain import read_corpus
from hidec.io.files import write_text
from hidec.io.formats import FORMATS, suffix_of
from hidec.models import cluster
from hidec.models.base import Model
from hidec.models.task import Task
from hidec.neural.devices import has_bf16
from hidec.neural.hybrid import HybridModel
from hidec.runs.recipes import recipe_spec

SCORES = ("micro_f1", "macro_f1_present", "exact_match")
COLUMNS = ("corpus", "system", *SCORES, "network_share", "seconds", "hardware")


def recipe(name: str, changes: dict[str, Any], task: Task) -> Model:
    with single_bar("training") as report:
        return recipe_spec(name, changes).fit(task, 1, cluster.device(), report)


def stack(*scorers: str, **changes: float) -> Callable[[Task], Model]:
    return partial(
        recipe, "auto", {"model": "stack", "stack": {"base_scorers": scorers, **changes}}
    )


TIMED: dict[str, Callable[[Task], Model | peers.Answerer | None]] = {
    "svm": peers.svm,
    "svm-refitted": partial(peers.svm, refit=True),
    "hiclass": peers.hiclass,
    "fasttext": peers.fasttext,
    "auto": partial(recipe, "auto", {}),
    "pretrained": partial(recipe, "pretrained", {}),
}
# Each adds one ingredient to the one before. The last is the stack of `auto`.
ADDED = ("label-name-match", "keyword-rules", "position-weighted-svm", "supervised-term-weights")
SYSTEMS = TIMED | {
    "ranker": stack("svm", macro_weight=0),
    "+macro-weight": stack("svm"),
    **{f"+{name}": stack("svm", *ADDED[:count]) for count, name in enumerate(ADDED, 1)},
}


def hardware() -> str:
    if torch.cuda.is_available():
        return torch.cuda.get_device_name(cluster.device())
    bf16 = " with bf16" if has_bf16(torch.device("cpu")) else ""
    return f"{cores()} cores of {torch.backends.cpu.get_cpu_capability()}{bf16}"


def measure(system: str, corpus: Corpus, answers: Path | None) -> list[dict[str, Any]]:
    """A hybrid's two members are scored alone too."""
    task, test = Task(corpus.part("train"), corpus.part("val")), corpus.part("test")
    started = time.monotonic()
    if (model := SYSTEMS[system](task)) is None:
        return []
    timing = {"seconds": round(time.monotonic() - started), "hardware": hardware()}
    rows: list[dict[str, Any]] = [{"system": system} | (timing if system in TIMED else {})]
    members = [model]
    if isinstance(model, HybridModel):
        rows[0]["network_share"] = round(model.mean_weight, 2)
        rows += [{"system": f"{system}: {member}"} for member in ("stack", "network")]
        members += [model.stack, model.neural]
    for row, member in zip(rows, members, strict=True):
        sets = member.predict(test.texts).sets if isinstance(member, Model) else member(test.texts)
        scores = all_scores(test.taxonomy, test.labels, sets)
        row |= {name: round(scores[name], 4) for name in SCORES}
        if answers and member is model:
            paths = pd.DataFrame({"predicted": test.taxonomy.paths_of(sets)})
            write_text(answers, paths.to_json(orient="records", lines=True))
    return rows


def tables_in(folder: Path) -> list[Path]:
    if tables := sorted(x for x in folder.iterdir() if suffix_of(x) in FORMATS.keys() - {".txt"}):
        return tables
    raise DataError(f"{folder} holds no table")


def main(corpora: Path, results: Path, systems: list[str], answers: Path | None) -> None:
    for system in systems:
        check_choice("system", system, SYSTEMS)
    for path in tables_in(corpora) if corpora.is_dir() else [corpora]:
        name = path.name.partition(".")[0]
        corpus = split(read_corpus(path), SplitSettings(test=0.2, val=0.1, seed=0))
        for system in systems or SYSTEMS:
            rows = measure(system, corpus, answers and answers / f"{name}.{system}.jsonl")
            log.info("\n".join(f"{name}: {row}" for row in rows))
            earlier = pd.read_csv(results).to_dict("records") if results.exists() else []
            table = pd.DataFrame([*earlier, *({"corpus": name} | row for row in rows)])
            table = table.reindex(columns=COLUMNS)
            table = table.drop_duplicates(["corpus", "system"], keep="last")
            table = table.sort_values("corpus", kind="stable")
            write_text(results, table.to_csv(index=False, float_format="%g"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpora", type=Path, help="a folder of tables, or one table")
    parser.add_argument("results", type=Path, help="the CSV file to write or update")
    parser.add_argument("systems", nargs="*", help=f"by default all of: {', '.join(SYSTEMS)}")
    parser.add_argument("--answers", type=Path, help="a folder for the test rows' predictions")
    with command_line():
        main(**vars(parser.parse_args()))
