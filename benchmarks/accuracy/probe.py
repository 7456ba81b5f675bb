"""The fresh process in which `costs` times a saved model. It needs Linux.

    python probe.py ENTRY FOLDER TEXTS RESULT

It answers one text, then the next SINGLES one at a time, then two batches, of which only the second
is timed, as a first batch may import and start things. No text comes twice, so a cache holds only
what earlier texts have put there.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

SINGLES, FIRST_BATCH = 100, 300
Answer = Callable[[list[str]], object]


def loaded(entry: str, folder: Path) -> Answer:
    if entry == "imports":
        import numpy  # noqa: F401
        import scipy.sparse  # noqa: F401

        return list
    if entry == "peer":
        from peers.deployed import Deployed

        return Deployed(folder).predict
    from hidec import Predictor

    return getattr(Predictor.load(folder), entry)


def peak_megabytes() -> float:
    """`getrusage` would give the parent's, if that is higher."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def seconds(answer: Answer, texts: list[str]) -> float:
    started = time.perf_counter()
    answer(texts)
    return time.perf_counter() - started


def main(entry: str, folder: str, texts: str, result: str) -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # thread pools size themselves by it
    first, *others = json.loads(Path(texts).read_bytes())
    answer = loaded(entry, Path(folder))
    answer([first])
    figures = {"start_cpu_seconds": time.process_time(), "start_mb": peak_megabytes()}
    if entry != "imports":
        singles, untimed = min(SINGLES, len(others) // 3), min(FIRST_BATCH, len(others) // 2)
        each = sorted(seconds(answer, [x]) for x in others[:singles])
        figures["row_ms"] = 1000 * each[singles // 2]
        answer(others[singles : singles + untimed])
        batch = others[singles + untimed :]
        figures["rows_per_second"] = len(batch) / seconds(answer, batch)
    Path(result).write_text(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
