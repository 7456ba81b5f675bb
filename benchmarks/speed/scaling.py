"""How time and memory grow with the taxonomy and with the documents.

Texts have 10 words and the encoder is 64 wide, so that it hides nothing.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hidec.core.corpus import Corpus
from hidec.core.progress import silent
from hidec.models import folder
from hidec.models.task import Task
from hidec.models.trained import TrainedModel
from hidec.study.estimate.corpora import generated
from hidec.train.recipes import recipe_spec
from workload import OFFLINE, Learner, balanced, seconds

BRANCHES = {"hidec": (4, 5, 6, 9, 13), "flat": (4, 5, 6, 9, 13), "hiagm": (4, 5, 6)}
"""At depth 4: 340 to 30,940 nodes. HiAGM's weights grow with their square, and outgrow memory."""
DOCUMENTS = {"hidec": 2048, "flat": 512, "hiagm": 128}
TITLES = {"hidec": "HiDEC", "flat": "flat", "hiagm": "HiAGM"}
TURNS = {"hidec": 7, "flat": 3, "hiagm": 2}
_PEAK = """
import re, sys
from hidec.cli import app
app(sys.argv[1:], standalone_mode=False)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def short_texts(branches: int, documents: int) -> Corpus:
    return generated(balanced(branches), np.full(documents, 10), words=2000)


def with_the_taxonomy() -> dict[str, Any]:
    curves = {head: _curve(head) for head in BRANCHES}
    smallest, *_, largest = curves["hidec"]
    growth = {f"taxonomy_growth_{x}": largest[x] / smallest[x] for x in ("train", "predict")}
    return growth | {"microseconds_per_document": curves}


def _curve(head: str) -> list[dict[str, float]]:
    """Each size's median over the turns, after one that warms up."""
    corpora = [short_texts(branches, DOCUMENTS[head]) for branches in BRANCHES[head]]
    learners = [Learner.of("auto", {"head": head}, corpus) for corpus in corpora]
    turns = [
        [
            (seconds(x.train, *x.batches(len(corpus))), seconds(x.model.predict, corpus.texts))
            for x, corpus in zip(learners, corpora, strict=True)
        ]
        for _ in range(1 + TURNS[head])
    ]
    medians = np.median(turns[1:], axis=0) / DOCUMENTS[head] * 1e6
    return [
        {"nodes": len(corpus.taxonomy) - 1, "train": train, "predict": predict}
        for corpus, (train, predict) in zip(corpora, medians, strict=True)
    ]


def with_the_documents(few: int = 5_000) -> dict[str, Any]:
    """A whole fit of one epoch, and a whole prediction. Ten small ones flank the large one."""
    spec = recipe_spec("auto", OFFLINE | {"train.epochs": 1, "train.min_updates": 0})
    small, large = short_texts(6, few), short_texts(6, 10 * few)

    def fit(corpus: Corpus) -> Any:
        return spec.fit(Task(corpus, corpus.take(np.arange(len(corpus) // 10))), 1, "cpu", silent)

    model, found = fit(small), {}
    for name, work in {"train": fit, "predict": lambda corpus: model.predict(corpus.texts)}.items():
        times = [seconds(work, corpus) for corpus in (*[small] * 5, large, *[small] * 5)]
        found[f"tenfold_documents_{name}"] = times.pop(5) / float(np.mean(times))
    return found | {"predict_peak_megabytes_by_rows": _peaks(model, large)}


def _peaks(model: Any, corpus: Corpus) -> dict[int, float] | None:
    """Of `hidec predict`, for a file and for one ten times as long."""
    if sys.platform != "linux":
        return None
    rows, peaks = "".join(json.dumps({"text": text}) + "\n" for text in corpus.texts), {}
    with tempfile.TemporaryDirectory() as scratch:
        folder.save(TrainedModel(model), Path(scratch, "model"))
        for copies in (1, 10):
            Path(scratch, "in.jsonl").write_text(rows * copies)
            command = [sys.executable, "-c", _PEAK, "predict", "model", "in.jsonl", "--out=out.csv"]
            peaks[copies * len(corpus)] = int(subprocess.check_output(command, cwd=scratch)) / 1000
    return peaks


def plot(curves: dict[str, list[dict[str, float]]], path: Path) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = {"train": "Training, with the optimiser's step", "predict": "Prediction"}
    for axes, (key, title) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
        for head, points in curves.items():
            axes.loglog(
                *np.array([(p["nodes"], p[key]) for p in points]).T, "o-", label=TITLES[head]
            )
        axes.set(title=title, xlabel="nodes in the taxonomy")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#eeeeee")
    figure.axes[0].set_ylabel("microseconds a document")
    figure.axes[1].legend(frameon=False)
    figure.savefig(path, dpi=130, metadata={"Software": None})
