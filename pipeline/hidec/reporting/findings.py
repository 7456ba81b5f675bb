"""What the analyse stage found for one part, and what the paper printed."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from hidec.evaluation.significance import Difference

HIDEC = "sru-hidec"
"""The row that the paper proposes, and that the others are compared with."""
F1_SCORES = {"micro_f1": "Micro-F1", "macro_f1": "Macro-F1"}


@functools.cache
def published() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_name("published.yaml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Findings:
    found: dict[str, Any]

    def __getitem__(self, key: str) -> Any:
        return self.found[key]

    @property
    def corpus(self) -> str:
        return self["corpus"]["name"]

    def by_seed(self, row: str, score: str) -> list[float]:
        runs = [run["scores"] for run in self["runs"][row]]
        if score == "product":  # HDLTex's "Overall"
            return [run["level1_micro_f1"] * run["level2_given_parent"] for run in runs]
        return [run[score] for run in runs]

    def mean(self, row: str, score: str) -> float:
        return float(np.mean(self.by_seed(row, score)))

    def spread(self, row: str, score: str) -> float | None:
        """The sample standard deviation over seeds."""
        values = self.by_seed(row, score)
        return float(np.std(values, ddof=1)) if len(values) > 1 else None

    def difference(self, row: str, other: str, score: str) -> Difference:
        first, second = (np.array(self["replicates"][name][score]) for name in (row, other))
        return Difference.of(self.by_seed(row, score), self.by_seed(other, score), first - second)

    def silhouettes(self, row: str, key: str) -> list[float]:
        return [space[key] for space in self["class_spaces"][row] if space]
