"""Two models' answers to the same rows: which model is better, and where they differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hidec.core.taxonomy import Bools, Floats, NodeSets, Steps, Taxonomy
from hidec.evaluation.calibration import is_right
from hidec.evaluation.metrics import Outcomes, all_scores, f1
from hidec.evaluation.significance import Difference, replicates

Paths = Sequence[Sequence[Steps]]
"""For each row, its paths."""
RESAMPLES = 1000
FEWEST_CHANGES = 6
"""Fewer rows could all go one way by chance: a sign test gives five of five p = 0.06."""
FIXED, BROKEN, STILL_WRONG = CHANGES = ("fixed", "broken", "still wrong")


class PairedScore(NamedTuple):
    a: float
    b: float
    difference: Difference
    """B's score minus A's."""
    better: str | None
    """The model that is ahead by more than the choice of rows explains."""


class NodeChange(NamedTuple):
    path: str
    rows: int
    errors_a: int
    """The rows in which A misses the node, or gives it wrongly."""
    errors_b: int
    f1_a: float
    f1_b: float

    @property
    def gain(self) -> int:
        return self.errors_a - self.errors_b


@dataclass(frozen=True)
class Comparison:
    taxonomy: Taxonomy
    gold: NodeSets
    a: NodeSets
    b: NodeSets

    @classmethod
    def of_paths(cls, taxonomy: Taxonomy, gold: Paths, a: Paths, b: Paths) -> Self:
        """Paths that the taxonomy lacks are added to it."""
        union = taxonomy.extended(path for row in (*gold, *a, *b) for path in row)
        return cls(union, *map(union.sets_of_paths, (gold, a, b)))

    @cached_property
    def changes(self) -> dict[int, str]:
        """For each row whose two answers differ, which of CHANGES it is."""
        was_right, is_now = is_right(self.gold, self.a), is_right(self.gold, self.b)
        return {
            row: FIXED if is_now[row] else BROKEN if was_right[row] else STILL_WRONG
            for row in np.flatnonzero(~is_right(self.a, self.b)).tolist()
        }

    @cached_property
    def scores(self) -> dict[str, PairedScore]:
        a, b = (all_scores(self.taxonomy, self.gold, sets) for sets in (self.a, self.b))
        # Both calls draw the same rows, which pairs them. The name matters only with several seeds.
        drawn_a, drawn_b = (replicates([x], RESAMPLES, model="") for x in self._outcomes)
        gaps: dict[str, Floats] = {x: drawn_b[x] - drawn_a[x] for x in ("exact_match", "micro_f1")}
        gaps["macro_f1_present"] = _swapped_macro_gaps(*self._outcomes)

        def paired(name: str) -> PairedScore:
            gap = Difference.of([b[name]], [a[name]], gaps[name])
            is_clear = not gap.low <= 0 <= gap.high and len(self.changes) >= FEWEST_CHANGES
            return PairedScore(a[name], b[name], gap, "AB"[gap.value > 0] if is_clear else None)

        return {name: paired(name) for name in gaps}

    @cached_property
    def nodes(self) -> list[NodeChange]:
        """The nodes whose number of errors differs, the greatest change first. Ranked by F1,
        nodes with a single row would always lead."""
        tree, counts = self.taxonomy, [outcomes.counts() for outcomes in self._outcomes]
        columns = [
            self._outcomes[0].gold.sum(axis=0),
            *((totals - doubled_hits).astype(int) for doubled_hits, totals in counts),
            *(f1(*sides) for sides in counts),
        ]
        nodes = map(NodeChange, tree.names(tree.node_of_label), *(x.tolist() for x in columns))
        return sorted((x for x in nodes if x.gain), key=lambda x: (-abs(x.gain), x.path))

    def paths(self, rows: list[int]) -> list[list[list[str]]]:
        """These rows' gold paths, then A's, then B's."""
        return [self.taxonomy.paths_of(sets[rows]) for sets in (self.gold, self.a, self.b)]

    @cached_property
    def _outcomes(self) -> list[Outcomes]:
        return [Outcomes.of(self.taxonomy, self.gold, sets) for sets in (self.a, self.b)]


def _swapped_macro_gaps(a: Outcomes, b: Outcomes) -> Floats:
    """B's Macro-F1 less A's, when each row's two answers are swapped at random (approximate
    randomisation). A bootstrap understates this noise, as its resamples lose the rare labels."""
    present, rng = a.gold.sum(axis=0) > 0, np.random.default_rng(0)
    changed = ~is_right(a.predicted, b.predicted)
    counts_a, counts_b = (np.array(x.counts())[:, present] for x in (a, b))
    hits, predicted = (
        (y.astype(float) - x)[changed][:, present].T
        for x, y in ((a.hits, b.hits), (a.predicted, b.predicted))
    )

    def gap(is_swapped: Bools) -> float:
        shift = np.array([2 * (hits @ is_swapped), predicted @ is_swapped])
        return float(np.mean(f1(*counts_b - shift) - f1(*counts_a + shift)))

    return np.array([gap(rng.random(changed.sum()) < 0.5) for _ in range(RESAMPLES)])
