"""The peak memory of the pipeline on a generated catalogue of Rakuten's size: 800,000 titles under
3,008 paths, with one epoch of a small BiLSTM. It works in a temporary copy of the project.

    python benchmarks/rakuten_size.py
"""

import contextlib
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import yaml

from hidec.core.settings import override
from hidec.core.settings_yaml import read_params

TITLES, PATHS, ROOTS, DEPTH, WORDS = 800_000, 3_008, 14, 8, 1_000_000
SMALL_MODEL = {
    "parts": ["experiment"],
    "dataset": "rakuten",
    "encoder": "bilstm",
    "head": "attention",
    "seeds": [1],
    "profiles.quick": {
        "splits.experiment": {"test": 0.1, "val": 0.111111},
        "text": {"cleaning": "spaces", "stop_words": "none", "min_count": 1, "vectors": "random"},
        "encoders.bilstm.hidden": 16,
        "rare.class_size": 50,
        "train": {"epochs": 1, "batch_size": 256, "micro_batch": 256},
    },
}


def zipf(rng: np.random.Generator, choices: int, size: int | tuple[int, int]) -> np.ndarray:
    weights = 1 / np.arange(1, choices + 1)
    return rng.choice(choices, size, p=weights / weights.sum())


def write_catalogue(path: Path) -> None:
    """Paths and words with Zipf's frequencies, and a word in each title that hints at its path."""
    rng, paths = np.random.default_rng(0), [str(root) for root in range(ROOTS)]
    while len(paths) < PATHS:
        if (parent := paths[rng.integers(len(paths))]).count(">") < DEPTH - 1:
            paths.append(f"{parent}>{len(paths)}")
    labels, lengths = np.r_[:PATHS, zipf(rng, PATHS, TITLES - PATHS)], 1 + rng.poisson(9, TITLES)
    titles = np.split(zipf(rng, WORDS, lengths.sum()), np.cumsum(lengths)[:-1])
    with path.open("w") as file:
        for label, words in zip(labels, titles, strict=True):
            file.write(f'{" ".join(f"w{x}" for x in words.tolist())} {label}"\t{paths[label]}\n')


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


def main() -> None:
    with tempfile.TemporaryDirectory() as project:
        shutil.copytree("pipeline", Path(project, "pipeline"))
        params = override(read_params(Path("params.yaml")), SMALL_MODEL)
        Path(project, "params.yaml").write_text(yaml.safe_dump(params))
        Path(project, "data/own").mkdir(parents=True)
        write_catalogue(Path(project, params["sources"]["rakuten"]))
        for stage in ("plan", "download", "clean", "split", "embed", "train", "evaluate"):
            started = time.monotonic()
            peak = peak_bytes([sys.executable, f"pipeline/{stage}.py", "experiment"], project)
            print(f"{stage}: {peak / 1e9:.1f} GB, {time.monotonic() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
