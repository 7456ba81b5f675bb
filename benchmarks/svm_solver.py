"""The stack's SVM solver against LIBLINEAR, on the same problem and one core. It needs Linux.

    python benchmarks/svm_solver.py TABLE ...

LIBLINEAR runs at scikit-learn's default tolerance, and at the loosest that scores as well as ours
on the validation rows. Only solving is timed: not the features, and not Numba's compiling.
"""

import argparse
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

from hidec.core.corpus import Corpus
from hidec.core.decoding import FlatScores
from hidec.core.logs import command_line
from hidec.core.split import SplitSettings, split
from hidec.core.taxonomy import Floats, Ints
from hidec.evaluation.metrics import f1_scores
from hidec.ingest.sources import read_corpus
from hidec.io.files import write_text
from hidec.models.stack.scorers.svms import MOST_WEIGHTS
from hidec.models.stack.svm import one_against_rest

C = 1.0
TOLERANCES = (10, 3, 1, 0.3, 0.1, 0.01)
DEFAULT_TOLERANCE = LinearSVC().tol
SAME_SCORE = 0.0005
"""Micro-F1 that is no further below ours counts as equal."""
THRESHOLDS = np.linspace(-0.6, 0.3, 19)


class Solution(NamedTuple):
    weights: Any
    """Terms by labels."""
    bias: Floats
    seconds: float


@dataclass(frozen=True)
class Problem:
    rows: csr_array
    targets: csr_array
    labels: Ints
    """Of the targets' columns. A label of no row, or of every row, leaves nothing to solve."""
    multi_label: bool
    val: Corpus
    val_rows: csr_array

    @classmethod
    def of(cls, table: Path) -> Self:
        corpus = split(read_corpus(table), SplitSettings(test=0.2, val=0.1, seed=0))
        tree, train, val = corpus.taxonomy, corpus.part("train"), corpus.part("val")
        multi_label = tree.is_multi_label(corpus.labels)
        targets = tree.label_sets(train.labels if multi_label else tree.deepest(train.labels))
        labels = np.flatnonzero(targets.sum(axis=0) % len(train))
        options = {"sublinear_tf": True, "min_df": 2, "dtype": np.float32}
        parts = [TfidfVectorizer(ngram_range=(1, 2), **options)]
        if np.mean([len(text.split()) for text in train.texts]) < 60:
            parts.append(TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), **options))
        rows = csr_array((features := make_union(*parts)).fit_transform(list(train.texts)))
        val_rows = csr_array(features.transform(list(val.texts)))
        return cls(rows.sorted_indices(), targets[:, labels], labels, multi_label, val, val_rows)

    def ours(self) -> Solution:
        one_against_rest(self.rows[:10], self.targets[:10], C, MOST_WEIGHTS, 0)  # compiles
        started = time.process_time()
        weights, bias = one_against_rest(self.rows, self.targets, C, MOST_WEIGHTS, 0)
        return Solution(weights, bias, time.process_time() - started)

    def liblinear(self, tolerance: float) -> Solution:
        """With one path a row, one call solves every label, and so copies the rows only once."""
        is_one_call = not self.multi_label and len(self.labels) > 2
        calls = [self.targets.argmax(axis=1)] if is_one_call else self.targets.T.toarray()
        rows, started = self.rows.astype(float), time.process_time()
        fits = [
            LinearSVC(C=C, dual=True, tol=tolerance, random_state=0).fit(rows, y) for y in calls
        ]
        seconds = time.process_time() - started
        weights = np.vstack([fit.coef_ for fit in fits]).T
        return Solution(weights, np.concatenate([fit.intercept_ for fit in fits]), seconds)

    def judged(self, solution: Solution) -> dict[str, float]:
        weights, bias, seconds = solution
        weights = weights.toarray() if sparse.issparse(weights) else weights
        signs = np.where(self.targets.toarray(), 1, -1)
        losses = (1 - signs * (self.rows @ weights + bias)).clip(min=0) ** 2
        objective = ((weights**2).sum() + bias @ bias) / 2 + C * losses.sum()
        return {
            "cpu_seconds": round(seconds, 2),
            "primal_objective": round(float(objective), 1),
            "val_micro_f1": round(self._micro_f1(self.val_rows @ weights + bias), 4),
        }

    def _micro_f1(self, margins: Floats) -> float:
        """At the best threshold, where a row has several paths."""
        tree = self.val.taxonomy
        scores = np.full((len(margins), len(tree.labels)), -np.inf)
        scores[:, self.labels] = margins
        thresholds = THRESHOLDS.tolist() if self.multi_label else [None]
        with np.errstate(all="ignore"):  # margins make no confidence, and none is needed
            answers = [FlatScores(tree, len(scores), x, scores).decode() for x in thresholds]
        return max(f1_scores(tree, self.val.labels, x.sets)["micro_f1"] for x in answers)


def compared(problem: Problem) -> Iterator[dict[str, Any]]:
    """If no looser tolerance scores as well as ours, only the default has a row."""

    def liblinear(tolerance: float) -> dict[str, Any]:
        figures = problem.judged(problem.liblinear(tolerance))
        return {"solver": "liblinear", "tolerance": tolerance} | figures

    ours = problem.judged(problem.ours())
    yield {"solver": "hidec", "tolerance": None} | ours
    for row in map(liblinear, TOLERANCES):
        if row["val_micro_f1"] >= ours["val_micro_f1"] - SAME_SCORE:
            yield row
            break
    yield liblinear(DEFAULT_TOLERANCE)


def main(tables: list[Path], results: Path) -> None:
    frame = pd.DataFrame(
        {"corpus": table.name.partition(".")[0]} | row
        for table in tables
        for row in compared(Problem.of(table))
    )
    print(frame.to_string(index=False, na_rep=""))
    write_text(results, frame.to_csv(index=False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--results", type=Path, default=Path("reports/svm-solver.csv"))
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # our solver takes every core it has
    with command_line():
        main(**vars(parser.parse_args()))
