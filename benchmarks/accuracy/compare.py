"""The recipes and their peers, on every table in a folder.

    pip install --requirement benchmarks/accuracy/requirements.txt
    python benchmarks/accuracy/compare.py CORPORA reports/accuracy.csv [SYSTEM ...]

Runs go one at a time, so that each has the machine. Each is saved as it ends, and replaces only the
same system's row for the same corpus.

A peer's plain scores are those of its rule for Micro-F1, and the balanced ones those of its rule
for hidec's objective. A fit goes from raw texts to the saved model. hidec has no search, and its
fit includes its cross-validation.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
import torch

from hidec.core.devices import choose_device
from hidec.core.errors import DataError
from hidec.core.logs import command_line, log
from hidec.core.settings import check_choice
from hidec.core.split import SplitSettings, split
from hidec.core.threads import cores
from hidec.ingest.sources import read_corpus
from hidec.io.files import write_text
from hidec.io.formats import FORMATS, suffix_of
from hidec.models.task import Task
from hidec.neural.devices import has_bf16
from systems import SCORES, SYSTEMS, Row, Run
from workbench import Workbench

AUTOTUNE_SECONDS = 60
COLUMNS = (
    *("corpus", "system", *SCORES, *(f"balanced_{name}" for name in SCORES), "network_share"),
    *("search_seconds", "search_cpu_seconds", "fit_seconds", "fit_cpu_seconds"),
    *("start_cpu_seconds", "start_mb", "rows_per_second", "row_ms", "disk_mb"),
    *("settings", "hardware"),
)


def hardware() -> str:
    if torch.cuda.is_available():
        return torch.cuda.get_device_name(choose_device())
    bf16 = " with bf16" if has_bf16(torch.device("cpu")) else ""
    return f"{cores()} cores of {torch.backends.cpu.get_cpu_capability()}{bf16}"


def tables_in(folder: Path) -> list[Path]:
    if tables := sorted(x for x in folder.iterdir() if suffix_of(x) in FORMATS.keys() - {".txt"}):
        return tables
    raise DataError(f"{folder} holds no table")


def record(row: Row, results: Path) -> None:
    earlier = pd.read_csv(results).to_dict("records") if results.exists() else []
    table = pd.DataFrame([*earlier, row]).reindex(columns=COLUMNS)
    table = table.drop_duplicates(["corpus", "system"], keep="last")
    table = table.sort_values("corpus", kind="stable")
    write_text(results, table.to_csv(index=False, float_format="%g"))


def main(
    corpora: Path,
    results: Path,
    systems: list[str],
    answers: Path | None,
    autotune_seconds: int = AUTOTUNE_SECONDS,
) -> None:
    for system in systems:
        check_choice("system", system, SYSTEMS)
    for path in tables_in(corpora) if corpora.is_dir() else [corpora]:
        name = path.name.partition(".")[0]
        corpus = split(read_corpus(path), SplitSettings(test=0.2, val=0.1, seed=0))
        bench = Workbench(Task(corpus.part("train"), corpus.part("val")), autotune_seconds)
        for system in systems or SYSTEMS:
            with tempfile.TemporaryDirectory() as folder:
                kept = answers and answers / f"{name}.{system}.jsonl"
                run = Run(system, bench, corpus.part("test"), Path(folder), kept)
                for row in SYSTEMS[system](run):
                    log.info(f"{name}: {row}")
                    record({"corpus": name, "hardware": hardware()} | row, results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpora", type=Path, help="a folder of tables, or one table")
    parser.add_argument("results", type=Path, help="the CSV file to write or update")
    parser.add_argument("systems", nargs="*", help=f"by default all of: {', '.join(SYSTEMS)}")
    parser.add_argument("--answers", type=Path, help="a folder for the test rows' predictions")
    parser.add_argument(
        "--autotune-seconds",
        type=int,
        default=AUTOTUNE_SECONDS,
        help="for fastText's own search on each corpus (default: %(default)s)",
    )
    with command_line():
        main(**vars(parser.parse_args()))
