"""The library's front door, in scikit-learn's manner."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from hidec.corpora.corpus import UNASSIGNED, Texts
from hidec.corpora.plain import Row, corpus_of, parse_labels, read_taxonomy
from hidec.corpora.split import SplitSettings, split, text_key
from hidec.errors import DataError, SettingsError
from hidec.models import folder
from hidec.models.base import Model, Task
from hidec.recipes import recipe_spec
from hidec.taxonomy import Floats
from hidec.training import cluster
from hidec.training.progress import Report, silent

VALIDATION_SHARE = 0.1
PathLike = str | os.PathLike[str]


class Classifier(BaseEstimator):
    """Classifies texts into a taxonomy.

    A label is a path such as "A > B > C". A text with several has a list of them, or one string
    with " | " between them.

    recipe: the name of a recipe in params.yaml.
    seed: fixes the validation rows and the training.
    settings: changes to the recipe, such as {"train.epochs": 10}.
    taxonomy: a taxonomy file. Without one, the labels make the taxonomy.
    """

    model_: Model

    def __init__(
        self,
        recipe: str = "auto",
        *,
        seed: int = 1,
        settings: Mapping[str, Any] | None = None,
        taxonomy: PathLike | None = None,
    ) -> None:
        self.recipe, self.seed, self.settings, self.taxonomy = recipe, seed, settings, taxonomy

    def fit(
        self, texts: Iterable[str], labels: Iterable[Any], split: Iterable[str] | None = None
    ) -> Self:
        """`split` marks rows as "train", "val" or "test". Test rows are ignored, and without any
        "val" a tenth of the rest is held out to choose the best epoch."""
        strings = _strings(texts)
        sides = [UNASSIGNED] * len(strings) if split is None else _strings(split)
        return self._fit_rows(_rows(strings, labels, sides), silent)

    def _fit_rows(self, rows: list[Row], report: Report, workspace: Path | None = None) -> Self:
        spec = recipe_spec(self.recipe, self.settings or {})
        if not 0 <= self.seed < 2**32:
            raise SettingsError(f"the seed must be from 0 to {2**32 - 1}, not {self.seed}")
        taxonomy = read_taxonomy(Path(self.taxonomy)) if self.taxonomy else None
        corpus = corpus_of(_without_test(rows), taxonomy)
        corpus = split(corpus, SplitSettings(test=0, val=VALIDATION_SHARE, seed=self.seed))
        task = Task(corpus.part("train"), corpus.part("val"))
        self.model_ = spec.fit(task, self.seed, cluster.device(), report, workspace)
        return self

    @property
    def classes_(self) -> np.ndarray:
        """Every path of the taxonomy, inner ones too: the columns of `predict_proba`."""
        tree = self.model_.taxonomy
        return np.array(tree.names(range(1, len(tree))), object)

    def predict(self, texts: Iterable[str]) -> list[list[str]]:
        """Each text's paths. A blank text has none."""
        return self._answer(_strings(texts))[0]

    def _answer(self, strings: list[str]) -> tuple[list[list[str]], list[float]]:
        check_is_fitted(self)
        prediction = self.model_.predict(Texts.of(strings))
        paths = self.model_.taxonomy.paths_of(prediction.sets)
        confidence = prediction.confidence.tolist()
        for row, text in enumerate(strings):
            if not text.strip():
                paths[row], confidence[row] = [], 0.0
        return paths, confidence

    def predict_proba(self, texts: Iterable[str]) -> Floats:
        """Texts by `classes_`: the probability that the text belongs at or below each path."""
        check_is_fitted(self)
        strings = _strings(texts)
        has_text = np.array([bool(text.strip()) for text in strings], bool)
        return self.model_.probabilities(Texts.of(strings))[:, 1:] * has_text[:, None]

    def score(self, texts: Iterable[str], labels: Iterable[Any]) -> float:
        """Micro-F1 with ancestors. A gold path that the model does not know counts as missed."""
        strings = _strings(texts)
        answers = self.predict(strings), labels
        rows = [
            row for side in answers for row in _rows(strings, side, [UNASSIGNED] * len(strings))
        ]
        sets = [self._with_ancestors(paths) for paths in parse_labels(rows)]
        hits = sum(len(a & b) for a, b in zip(sets, sets[len(strings) :], strict=False))
        return 2 * hits / max(sum(map(len, sets)), 1)

    def _with_ancestors(self, paths: list[tuple[str, ...]]) -> set[object]:
        tree = self.model_.taxonomy
        prefixes = {path[:n] for path in paths for n in range(1, len(path) + 1)}
        nodes = {steps: tree.find(steps) for steps in prefixes}
        known = tree.sets_of_nodes([[node for node in nodes.values() if node]])
        return {*tree.label_sets(known).indices, *(p for p, node in nodes.items() if not node)}

    def save(self, path: PathLike) -> None:
        """Write a model folder. An earlier model there is replaced only by a complete one."""
        check_is_fitted(self)
        folder.save(self.model_, Path(path))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a folder from `save`, `hidec train` or the pipeline's train stage."""
        model = folder.load(Path(path), cluster.device())
        classifier = cls(settings={"model": folder.kind_of(model), **model.options.model_dump()})
        classifier.model_ = model
        return classifier


def _without_test(rows: list[Row]) -> list[Row]:
    """An unmarked copy of a test row is a test row."""
    test = {text_key(row.text) for row in rows if row.split == "test"}
    return [
        row
        for row in rows
        if (row.split != "test" if row.split else text_key(row.text) not in test)
    ]


def _strings(values: Iterable[Any]) -> list[str]:
    """A missing value, as pandas has them, is a blank text."""
    import pandas as pd

    if isinstance(values, str) or getattr(values, "ndim", 1) != 1:
        raise DataError("pass a list or a single column of strings")
    return [v if isinstance(v, str) else "" if pd.isna(v) else str(v) for v in values]


def _rows(strings: list[str], labels: Iterable[Any], sides: list[str]) -> list[Row]:
    import pandas as pd

    cells = [None if cell is pd.NA else cell for cell in labels]
    if not len(strings) == len(cells) == len(sides):
        raise DataError(f"there are {len(strings)} texts, {len(cells)} labels, {len(sides)} splits")
    return [Row(f"row {n}", *row) for n, row in enumerate(zip(strings, cells, sides, strict=True))]
