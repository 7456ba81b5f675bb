"""The commands of the tutorial "Start without labels", as they stand there. A table's own labels
stand in for the person at the review page.

    python benchmarks/few_labels/tutorial.py reports/tutorial.csv TABLE
"""

import json
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import requests

from trials import SCORES, Result, Trials, run

PAGE = Path(__file__).parents[2] / "docs/tutorials/start-without-labels.md"
SAMPLE, ROUNDS = 400, 5


def measure(trials: Trials, rounds: int = ROUNDS) -> Iterator[Result]:
    """After each `evaluate`. It ends with a request to the server."""
    with tempfile.TemporaryDirectory() as folder:
        gold, about = _write_files(trials, Path(folder)), dict[str, float]()
        for arguments in _commands(rounds):
            if arguments[0] == "review":
                with _serving(arguments, folder) as url:
                    about = _review(url, gold)
            elif arguments[0] == "evaluate":
                scores = json.loads(_hidec([*arguments, "--json"], folder))
                labelled = Path(folder, "labelled.csv")
                rows = len(pd.read_csv(labelled)) if labelled.exists() else 0
                yield {"rows": rows} | {name: scores[name] for name in SCORES} | about
            elif arguments[0] == "serve":
                with _serving(arguments, folder) as url:
                    reply = requests.post(f"{url}/predict", json={"texts": [*gold][:1]})
                    reply.raise_for_status()
            else:
                _hidec(arguments, folder)


def _write_files(trials: Trials, folder: Path) -> dict[str, list[str]]:
    """Gives each text's right paths."""
    tree, test = trials.taxonomy, trials.test
    sample = test.take(np.random.default_rng(0).permutation(len(test))[:SAMPLE])
    (folder / "taxonomy.txt").write_text("\n".join(tree.names(range(1, len(tree)))), "utf-8")
    pool = {row.text: [" > ".join(path) for path in row.paths] for row in trials.pool}
    for name, texts in (("titles", list(pool)), ("sample", list(sample.texts))):
        pd.DataFrame({"title": texts}).to_csv(folder / f"{name}.csv", index=False)
    return pool | dict(zip(sample.texts, tree.paths_of(sample.labels), strict=True))


def _commands(rounds: int) -> Iterator[list[str]]:
    for block in re.findall("```sh\n(.*?)```", PAGE.read_text("utf-8"), re.S):
        lines = block.splitlines() * (rounds if "hidec suggest" in block else 1)
        yield from (shlex.split(line)[1:] for line in lines)


def _hidec(arguments: list[str], folder: str) -> bytes:
    return subprocess.check_output([sys.executable, "-m", "hidec", *arguments], cwd=folder)


@contextmanager
def _serving(arguments: list[str], folder: str) -> Iterator[str]:
    command = [sys.executable, "-m", "hidec", *arguments, "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            addresses = (re.search(r"http://[\d.:]+", line) for line in process.stderr or [])
            yield next(filter(None, addresses))[0]
        finally:
            process.send_signal(signal.SIGINT)


def _review(url: str, gold: dict[str, list[str]]) -> dict[str, float]:
    rows = requests.get(f"{url}/review").json()["rows"]
    decided = {row["key"]: gold[row["text"]] for row in rows}
    requests.post(f"{url}/decisions", json=decided).raise_for_status()
    is_offered = [gold[row["text"]] in [x["paths"] for x in row["guesses"]] for row in rows]
    return {"offered": float(np.mean(is_offered))}


if __name__ == "__main__":
    run(measure, sys.argv[1:])
