"""Where the stages read and write, and how their scripts start.

A *part* is one corpus with the rows that are trained on it. The plan stage writes a small file
for each stage of each part, and that file is all that the stage knows of params.yaml. So DVC
reruns a stage exactly when a setting that it uses has changed.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from hidec.core.corpus import Corpus
from hidec.core.errors import SettingsError
from hidec.core.logs import command_line
from hidec.core.settings import Settings
from hidec.io.files import read_json

DATA, REPORTS = Path("data"), Path("reports")
PLAN, RAW, OWN, STORE = DATA / "plan", DATA / "raw", DATA / "own", DATA / "store"
TUNING = REPORTS / "tuning"
Block = TypeVar("Block", bound=Settings)


@dataclass(frozen=True)
class Part:
    name: str

    def folder(self, stage: str) -> Path:
        """`stage` is a folder of data/, such as plan, split, runs, results or export."""
        return DATA / stage / self.name

    def plan(self, name: str, kind: type[Block]) -> Block:
        return kind.parse(self.read("plan", name))

    def split(self, side: str, train_share: float = 1) -> Corpus:
        """The rows of one split. A smaller `train_share` gives a subset of a larger one."""
        corpus = Corpus.load(self.folder("split"), side)
        if side != "train" or train_share == 1:
            return corpus
        order = np.random.default_rng(0).permutation(len(corpus))
        return corpus.where(order < train_share * len(corpus))

    def sides(self) -> list[str]:
        """The names of the three splits and, if the corpus has one, of its second test set."""
        return sorted(path.stem for path in self.folder("split").glob("*.arrow"))

    def read(self, stage: str, name: str) -> Any:
        return read_json(self.folder(stage) / f"{name}.json")


def lexicon_name(text: str, train_share: float) -> str:
    """A share of the training rows has its own vocabulary and vectors, and so its own name."""
    return text if train_share == 1 else f"{text}-{train_share:g}"


def run_stage(main: Callable[[], None]) -> None:
    with command_line():
        main()


def run_part_stage(main: Callable[[Part], None]) -> None:
    """For a script that is run as `python pipeline/STAGE.py PART`."""
    with command_line():
        if len(sys.argv) != 2 or not Part(sys.argv[1]).folder("plan").is_dir():
            raise SettingsError(f"usage: python {sys.argv[0]} PART, for a part in {PLAN}")
        main(Part(sys.argv[1]))
