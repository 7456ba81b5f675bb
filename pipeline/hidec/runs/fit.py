"""From a user's labelled rows to a model: the one path under `hidec train` and `Classifier`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hidec.core.errors import SettingsError
from hidec.core.progress import Report, silent
from hidec.core.split import SplitSettings, split, text_key
from hidec.core.taxonomy import Taxonomy
from hidec.ingest.plain import Row, corpus_of
from hidec.models import cluster
from hidec.models.base import Model, Task
from hidec.runs.recipes import recipe_spec

VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class Training:
    recipe: str
    seed: int
    changes: Mapping[str, Any] = field(default_factory=dict)

    def fit(
        self,
        rows: list[Row],
        taxonomy: Taxonomy | None,
        report: Report = silent,
        workspace: Path | None = None,
    ) -> Model:
        """With a workspace, it keeps checkpoints there and resumes from its own."""
        spec = recipe_spec(self.recipe, self.changes)
        if not 0 <= self.seed < 2**32:
            raise SettingsError(f"the seed must be from 0 to {2**32 - 1}, not {self.seed}")
        corpus = corpus_of(_without_test(rows), taxonomy)
        corpus = split(corpus, SplitSettings(test=0, val=VALIDATION_SHARE, seed=self.seed))
        task = Task(corpus.part("train"), corpus.part("val"))
        model = spec.fit(task, self.seed, cluster.device(), report, workspace)
        model.provenance["recipe"] = self.recipe
        return model


def _without_test(rows: list[Row]) -> list[Row]:
    """An unmarked copy of a test row is a test row."""
    test = {text_key(row.text) for row in rows if row.split == "test"}
    return [
        row
        for row in rows
        if (row.split != "test" if row.split else text_key(row.text) not in test)
    ]
