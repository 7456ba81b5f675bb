"""The time, memory and folder size of `hidec train` on a generated catalogue of 200,000 titles
under 3,000 nodes or as many as are given, and the speed of `hidec predict`.

    python benchmarks/auto_size.py [NODES]
"""

import contextlib
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

TITLES, NEW_TITLES, NODES, ROOTS, DEPTH = 200_000, 50_000, 3_000, 20, 5
WORDS, WORDS_OF_A_NODE, NOISE = 150_000, 12, 0.55


def zipf(rng: np.random.Generator, choices: int, size: int | tuple[int, int]) -> np.ndarray:
    weights = 1 / np.arange(1, choices + 1)
    return rng.choice(choices, size, p=weights / weights.sum())


def catalogue(nodes: int) -> pd.DataFrame:
    """Titles of about nine words: common ones, and some of those of the nodes on their path. Labels
    and words have Zipf's frequencies, and a title in three ends with a model number."""
    rng, letters = np.random.default_rng(0), list(string.ascii_lowercase)
    words = np.array(["".join(rng.choice(letters, n)) for n in rng.integers(3, 11, WORDS)])
    own = rng.integers(WORDS // 4, size=(nodes, WORDS_OF_A_NODE))
    paths = [[root] for root in range(ROOTS)]
    while len(paths) < nodes:
        if len(parent := paths[rng.integers(len(paths))]) < DEPTH:
            paths.append([*parent, len(paths)])
    size = TITLES + NEW_TITLES
    labels = np.r_[:nodes, rng.permutation(nodes)[zipf(rng, nodes, size - nodes)]]
    common, places = zipf(rng, WORDS, (size, 12)), zipf(rng, WORDS_OF_A_NODE, (size, 12))
    rows = []
    for row, label in enumerate(labels):
        path = paths[label]
        hints = own[rng.choice([*path, label, label], 12), places[row]]
        title = words[np.where(rng.random(12) < NOISE, common[row], hints)[: rng.integers(6, 13)]]
        number = f" x{rng.integers(10**5)}" if row % 3 == 0 else ""
        names = (f"{words[own[node, 0]]} {node}" for node in path)
        rows.append((" ".join(title) + number, " > ".join(names)))
    return pd.DataFrame(rows, columns=["text", "labels"])


def peak_bytes(command: list[str], folder: str) -> int:
    """The largest sum over the command's processes, sampled five times a second."""
    process, peak = psutil.Popen(command, cwd=folder), 0
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak


def main(nodes: int) -> None:
    with tempfile.TemporaryDirectory() as folder:

        def hidec(*arguments: str) -> float:
            started = time.monotonic()
            peak = peak_bytes([sys.executable, "-m", "hidec", *arguments], folder)
            seconds = time.monotonic() - started
            print(f"{arguments[0]}: {seconds:.0f} s, {peak / 1e9:.1f} GB", flush=True)
            return seconds

        table = catalogue(nodes)
        table[:TITLES].to_csv(Path(folder, "known.csv"), index=False)
        table[TITLES:].to_csv(Path(folder, "new.csv"), index=False)
        hidec("train", "known.csv", "--out", "model")
        size = sum(file.stat().st_size for file in Path(folder, "model").rglob("*.*"))
        table[:1].to_csv(Path(folder, "one.csv"), index=False)
        start_up = hidec("predict", "model", "one.csv", "--out", "answers.csv")
        seconds = hidec("predict", "model", "new.csv", "--out", "answers.csv") - start_up
        answers = pd.read_csv(Path(folder, "answers.csv"))
        print(f"folder: {size / 1e6:.0f} MB")
        print(f"{NEW_TITLES / seconds:,.0f} titles a second, after {start_up:.0f} s of start-up")
        print(f"whole paths right: {(answers.labels == answers.predicted).mean():.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else NODES)
