"""A corpus whose training rows are a pool to draw labelled rows from, and a file of results."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from hidec.core.corpus import Corpus
from hidec.core.taxonomy import Steps, Taxonomy
from hidec.evaluation.metrics import all_scores
from hidec.ingest.rows import Row, corpus_of
from hidec.ingest.sources import Tables
from hidec.ingest.taxonomies.files import read_taxonomy
from hidec.io.files import write_text
from hidec.models.trained import TrainedModel
from hidec.train.fit import Training

DRAWS = (1, 2, 3)
SCORES = ("micro_f1", "macro_f1_present", "exact_match")
Result = dict[str, Any]


@dataclass(frozen=True)
class Trials:
    name: str
    taxonomy: Taxonomy
    pool: list[Row]
    """The rows that are not marked test, without their split."""
    test: Corpus

    @classmethod
    def of(cls, table: Path, taxonomy: Path | None = None) -> Self:
        known = read_taxonomy(taxonomy) if taxonomy else None
        rows = Tables([table]).read(known=known).rows
        tree = known or Taxonomy.from_paths(path for row in rows for path in row.paths)
        pool = [replace(row, split="") for row in rows if row.split != "test"]
        test = corpus_of([row for row in rows if row.split == "test"], tree)
        return cls(table.name.partition(".")[0], tree, pool, test)

    def shuffled(self, draw: int) -> list[Row]:
        return [self.pool[n] for n in np.random.default_rng(draw).permutation(len(self.pool))]

    def for_each_path(self, size: int, draw: int) -> list[Row]:
        """About `size` rows for each path. A row is taken while one of its paths has too few."""
        sizes, taken = Counter[Steps](), []
        for row in self.shuffled(draw):
            if any(sizes[path] < size for path in row.paths):
                sizes.update(row.paths)
                taken.append(row)
        return taken

    def fit(
        self, training: Training, rows: list[Row], with_unlabelled: bool = False
    ) -> TrainedModel:
        unlabelled = [row.text for row in self.pool] if with_unlabelled else []
        model = training.fit(rows, self.taxonomy, unlabelled=unlabelled)
        model.model.use_cache()
        return model

    def scores(self, model: TrainedModel) -> Result:
        prediction = model.predict(self.test.texts)
        found = all_scores(self.taxonomy, self.test.labels, prediction.sets)
        scores = {name: found[name] for name in SCORES}
        return scores | {"confidence": float(prediction.confidence.mean())}


def run(measure: Callable[[Trials], Iterable[Result]], files: Sequence[str]) -> None:
    """Measure the tables `files[1:]` into `files[0]`, which keeps other corpora's lines.
    A table may be followed by `=` and a taxonomy file."""
    out = Path(files[0])
    for table in files[1:]:
        trials = Trials.of(*map(Path, table.split("=")))
        new = pd.DataFrame({"corpus": trials.name} | result for result in measure(trials))
        old = pd.read_csv(out) if out.exists() else new[:0]
        results = pd.concat([old[old.corpus != trials.name], new]).round(4)
        write_text(out, results.sort_values("corpus", kind="stable").to_csv(index=False))
