"""What the analyse stage found for one part, and what the papers printed."""

import functools
import itertools
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from hidec.core.taxonomy import Floats
from hidec.evaluation.significance import Difference, holm
from hidec.io.files import COMPRESSORS
from hidec.io.formats import FORMATS
from hidec.study.plan.predictions import PREDICTIONS
from hidec.study.plan.rows import CONTROLS, HIDEC, TABLES

F1_SCORES = {"micro_f1": "Micro-F1", "macro_f1": "Macro-F1"}
HEADLINES = {
    "experiment": F1_SCORES,
    "multi": F1_SCORES,
    "single": {"exact_match": "path accuracy"},
    "titles": {"weighted_path_f1": "weighted path F1"},
}
"""The scores by which each part's paper compares models."""
REPEATED = {"table5": ([], [HIDEC]), CONTROLS: ([HIDEC], ["svm"])}
"""The rows of other tables that a table shows before and after its own."""


@functools.cache
def published() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_name("published.yaml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Findings:
    name: str
    """The part's name."""
    found: dict[str, Any]
    _families: dict[str, list[float]] = field(default_factory=dict)

    def __getitem__(self, key: str) -> Any:
        return self.found[key]

    @property
    def corpus(self) -> str:
        """Its name. That of a table is the file's, without the endings of its format."""
        name = Path(self["corpus"]["name"])
        for endings in (COMPRESSORS, FORMATS):
            name = Path(name.stem) if name.suffix.lower() in endings else name
        return name.name or self["corpus"]["name"]

    @property
    def rows(self) -> dict[str, dict[str, Any]]:
        return self["rows"]

    @property
    def headline(self) -> tuple[str, str]:
        """The key and the name of the part's main score."""
        return next(iter(HEADLINES[self.name].items()))

    def has(self, *rows: str) -> bool:
        return self.rows.keys() >= set(rows)

    def is_trained(self, row: str) -> bool:
        """If not, it is another system's predictions, and has only test scores."""
        return self.rows[row]["spec"]["kind"] != PREDICTIONS

    def rows_in(self, table: str) -> list[str]:
        return [name for name, row in self.rows.items() if row["table"] == table]

    def shown_in(self, table: str) -> list[str]:
        before, after = REPEATED.get(table, ([], []))
        return [row for row in (*before, *self.rows_in(table), *after) if self.has(row)]

    def scores_in(self, table: str) -> dict[str, str]:
        """The scores by which the table's rows are compared, and their names."""
        if table != CONTROLS:
            return HEADLINES[self.name]
        more = {"exact_match": "exact match"} if self.name == "multi" else {"micro_f1": "Micro-F1"}
        return HEADLINES[self.name] | more

    def title(self, row: str) -> str:
        return self.rows[row]["title"]

    def runs(self, row: str) -> list[dict[str, Any]]:
        return self.rows[row]["runs"]

    def options(self, row: str) -> dict[str, Any]:
        return self.rows[row]["spec"]["options"]

    def used_gpu(self, row: str) -> bool:
        return any(run["used_gpu"] for run in self.runs(row))

    def by_seed(self, row: str, score: str, side: str = "test") -> list[float]:
        runs = [run[side] for run in self.runs(row)]
        if score == "product":  # HDLTex's "Overall"
            return [run["level1_micro_f1"] * run["level2_given_parent"] for run in runs]
        return [run[score] for run in runs]

    def mean(self, row: str, score: str, side: str = "test") -> float:
        return float(np.mean(self.by_seed(row, score, side)))

    def spread(self, row: str, score: str, side: str = "test") -> float | None:
        """The sample standard deviation over seeds."""
        values = self.by_seed(row, score, side)
        return float(np.std(values, ddof=1)) if len(values) > 1 else None

    def difference(self, row: str, other: str, score: str, margin: float = 0) -> Difference:
        """`row` minus `other`, with the p-value of its distance from `-margin`."""
        # All rows are scored on the same resamples, though some may have fewer of them.
        pairs = zip(*(self.rows[name]["replicates"][score] for name in (row, other)), strict=False)
        gaps = np.array([first - second for first, second in pairs])
        own = [value + margin for value in self.by_seed(row, score)]
        gap = Difference.of(own, self.by_seed(other, score), gaps)
        return replace(gap, value=gap.value - margin, low=gap.low - margin, high=gap.high - margin)

    def adjusted(
        self, row: str, other: str, score: str, margin: float = 0, table: str | None = None
    ) -> Difference:
        """The difference, with Holm's correction for all that a reader can compare in a table:
        every pair of its rows, in each of its scores. Without a `table`, the strictest of the
        tables that show both rows decides."""
        both = [x for x in TABLES.get(self.name, ()) if {row, other} <= {*self.shown_in(x)}]
        gap, adjusted = self.difference(row, other, score, margin), []
        for family in map(self._family, [table] if table else both):
            family = family if gap.p in family else [*family, gap.p]
            adjusted.append(holm(family)[family.index(gap.p)])
        return replace(gap, p=max(adjusted, default=gap.p))

    def _family(self, table: str) -> list[float]:
        """The p-values of all the comparisons in a table."""
        if table not in self._families:
            pairs = itertools.combinations(self.shown_in(table), 2)
            tests = itertools.product(pairs, self.scores_in(table))
            self._families[table] = [self.difference(*pair, score).p for pair, score in tests]
        return self._families[table]

    def class_spaces(self, row: str, key: str) -> list[float]:
        return [space[key] for space in self["class_spaces"][row] if space]

    def accuracy_by_path(self, side: str) -> tuple[Floats, Floats]:
        """The training size and the accuracy of each path that has rows on this side."""
        keys = "train_rows", f"{side}_rows", f"{side}_right"
        sizes, rows, right = (np.array(self["paths"][key], float) for key in keys)
        return sizes[rows > 0], right[rows > 0] / rows[rows > 0]


def assignments(values: Mapping[str, Any]) -> str:
    """Write settings compactly: `a.x=1, a.y=2` becomes `a: x=1, y=2`."""
    blocks: dict[str, list[str]] = {}
    for key, value in values.items():
        block, _, name = key.rpartition(".")
        written = value if isinstance(value, str) else json.dumps(value)
        blocks.setdefault(block, []).append(f"{name}={written}")
    return "; ".join(f"{b}: {', '.join(items)}".removeprefix(": ") for b, items in blocks.items())
