"""A corpus whose training rows are a pool to draw labelled rows from, and a file of results."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self
from unittest import mock

import numpy as np
import pandas as pd

from hidec.core.corpus import Corpus
from hidec.core.taxonomy import Floats, Steps, Taxonomy
from hidec.evaluation.metrics import all_scores
from hidec.ingest.plain import Row, corpus_of, read_labelled
from hidec.io.files import write_text
from hidec.models.base import Model
from hidec.models.sentences.cache import embed
from hidec.models.stack.vectors import Embedder, unit
from hidec.runs.fit import Training

DRAWS = (1, 2, 3)
SCORES = ("micro_f1", "macro_f1_present", "exact_match")
Result = dict[str, Any]


@dataclass(frozen=True)
class Trials:
    name: str
    taxonomy: Taxonomy
    pool: list[Row]
    """The training and validation rows, no longer marked."""
    test: Corpus

    @classmethod
    def of(cls, table: Path) -> Self:
        rows = read_labelled(table).rows
        tree = Taxonomy.from_paths(path for row in rows for path in row.paths)
        pool = [replace(row, split="") for row in rows if row.split != "test"]
        test = corpus_of([row for row in rows if row.split == "test"], tree)
        return cls(table.name.partition(".")[0], tree, pool, test)

    def shuffled(self, draw: int) -> list[Row]:
        return [self.pool[n] for n in np.random.default_rng(draw).permutation(len(self.pool))]

    def for_each_path(self, size: int, draw: int) -> list[Row]:
        """A row is taken while one of its paths has fewer. So with several, some get more."""
        sizes, taken = Counter[Steps](), []
        for row in self.shuffled(draw):
            if any(sizes[path] < size for path in row.paths):
                sizes.update(row.paths)
                taken.append(row)
        return taken

    def fit(self, training: Training, rows: list[Row], with_unlabelled: bool = False) -> Model:
        unlabelled = [row.text for row in self.pool] if with_unlabelled else []
        return training.fit(rows, self.taxonomy, unlabelled=unlabelled)

    def scores(self, model: Model) -> Result:
        prediction = model.predict(self.test.texts)
        found = all_scores(self.taxonomy, self.test.labels, prediction.sets)
        scores = {name: found[name] for name in SCORES}
        return scores | {"confidence": float(prediction.confidence.mean())}


@contextmanager
def cached_predictions() -> Iterator[None]:
    """The same texts are answered hundreds of times, and the cache has the very same vectors."""

    def vectors(self: Embedder, texts: Iterable[str]) -> Floats:
        return unit(embed(self.encoder, texts) - self.centre)

    with mock.patch.object(Embedder, "vectors", vectors):
        yield


def run(measure: Callable[[Trials], Iterable[Result]], arguments: Sequence[str] = ()) -> Path:
    """From a results file and tables. The file keeps its lines for other corpora."""
    out, *tables = map(Path, arguments or sys.argv[1:])
    for trials in map(Trials.of, tables):
        with cached_predictions():
            new = pd.DataFrame({"corpus": trials.name} | result for result in measure(trials))
        old = pd.read_csv(out) if out.exists() else new[:0]
        results = pd.concat([old[old.corpus != trials.name], new]).round(4)
        write_text(out, results.sort_values("corpus", kind="stable").to_csv(index=False))
    return out
