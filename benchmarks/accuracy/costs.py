"""What a saved model costs in a service, on one core.

Each repeat is a fresh process, so only what lies on disk is warm: the system's cache of the model's
files and the libraries', and compiled code.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import probe
from hidec.io.files import read_json, write_json

BATCH = 1000
REPEATS = 5
ENOUGH_SECONDS = 8
"""No repeat starts after this: a slow system's figures are steady already."""
ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")}


def serving_costs(entry: str, folder: Path, texts: Iterable[str]) -> dict[str, float]:
    """The medians of the repeats. `entry` is as in `probe.loaded`."""
    distinct, runs = list(dict.fromkeys(texts)), list[dict[str, float]]()
    # At random, as a table often has near copies side by side.
    most = 1 + probe.SINGLES + probe.FIRST_BATCH + BATCH
    rows = np.random.default_rng(0).permutation(len(distinct))[:most]
    with tempfile.TemporaryDirectory() as scratch:
        asked, result = Path(scratch, "texts.json"), Path(scratch, "result.json")
        write_json(asked, [distinct[row] for row in rows])
        command = [sys.executable, probe.__file__, entry, str(folder), str(asked), str(result)]
        environment = os.environ | ONE_THREAD | {"CUDA_VISIBLE_DEVICES": ""}
        deadline = time.monotonic() + ENOUGH_SECONDS
        while len(runs) < REPEATS and time.monotonic() < deadline:
            subprocess.run(command, env=environment, check=True)
            runs.append(read_json(result))
    return {name: _rounded(statistics.median(run[name] for run in runs)) for name in runs[0]}


def megabytes(folder: Path) -> float:
    return _rounded(sum(x.stat().st_size for x in folder.rglob("*") if x.is_file()) / 1e6)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
