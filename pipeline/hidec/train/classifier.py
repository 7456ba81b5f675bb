"""Training and prediction as a scikit-learn estimator."""

import copy
import os
import secrets
from ast import literal_eval
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from types import NoneType
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hidec.core.devices import check_name
from hidec.core.errors import DataError, SettingsError, listing
from hidec.core.layout import Layout
from hidec.core.taxonomy import Floats, Ints
from hidec.core.texts import Texts
from hidec.evaluation.metrics import f1_scores
from hidec.ingest.rows import check_readable
from hidec.ingest.sources import rows_of_lists
from hidec.ingest.taxonomies.files import TaxonomyFiles
from hidec.io.cells import flattened
from hidec.io.columns import shortest_first
from hidec.models.registry import kind_of
from hidec.models.trained import TrainedModel
from hidec.predict.predictor import Predictor
from hidec.predict.rows import Frame, Rows, collected, column_names, texts_from
from hidec.train import succession
from hidec.train.fit import Training

PathLike = str | os.PathLike[str]
NUMBERS, NAMED = "numeric_labels", "named"
"""In the provenance of a model whose labels were given as numbers: NumPy's name for their type, or
that a file names them."""


class _Answers(list[list[str]]):
    """A list that becomes an array of lists. `cross_val_predict` joins the folds' answers with
    NumPy, which refuses rows with different numbers of paths."""

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.fromiter(self, object, len(self))


class Classifier(ClassifierMixin, BaseEstimator):
    """Classifies texts into a taxonomy.

    The texts may be strings, dicts, or a pandas or Polars frame. `fit` joins each row's fields, and
    the model then needs the same columns, or strings that are joined already.

    A label is a path such as "A > B > C". A text with several has a list of them, or one string
    with " | " between them. Whole numbers and booleans are plain classes, and come back as they
    were given, unless a file names them. scikit-learn cannot stratify folds by lists, so
    cross-validate those with a splitter, such as `cv=KFold(5, shuffle=True)`.

    recipe: auto, semantic, hybrid, pretrained, hidec-plus, paper or bilstm.
    seed: fixes the validation rows and the training. With None, each fit draws one.
    settings: changes to the recipe, such as {"train.epochs": 10}.
    taxonomy: a taxonomy file. Without one, the labels make the taxonomy.
    label_names: a file with the names of labels that are numbers.
    device: where a network runs: auto, cpu, cuda, cuda:N or mps.
    text_columns: the columns or keys to read. By default, `fit` reads all of them.
    """

    model_: TrainedModel

    def __init__(
        self,
        recipe: str = "auto",
        *,
        seed: int | None = 1,
        settings: Mapping[str, Any] | None = None,
        taxonomy: PathLike | None = None,
        label_names: PathLike | None = None,
        device: str = "auto",
        text_columns: Sequence[str] | None = None,
    ) -> None:
        self.recipe, self.seed, self.settings, self.taxonomy = recipe, seed, settings, taxonomy
        self.label_names, self.device, self.text_columns = label_names, device, text_columns

    def fit(
        self,
        texts: Rows,
        labels: Iterable[Any],
        split: Iterable[str] | None = None,
        *,
        unlabelled: Rows = (),
    ) -> Self:
        """`split` marks rows as "train", "val" or "test". Test rows are ignored, and without any
        "val" a tenth of the rest is held out to choose the best epoch.

        The recipe semantic also learns from `unlabelled` texts, and with a taxonomy it needs no
        labelled ones.
        """
        for file in (self.taxonomy, self.label_names):
            if file and not isinstance(file, str | os.PathLike):
                raise SettingsError(
                    f"taxonomy and label_names take a file's name, not {file!r:.60}"
                )
        files = (Path(file) if file else None for file in (self.taxonomy, self.label_names))
        tree, sides = TaxonomyFiles(*files).read(), None if split is None else texts_from(split)
        cells, texts, unlabelled = _cells(labels), collected(texts), collected(unlabelled)
        layout = self._layout(texts if len(texts) else unlabelled, cells)
        rows = rows_of_lists(texts_from(texts, layout.text), cells, sides, tree)
        seed: object = secrets.randbits(32) if self.seed is None else self.seed
        if not isinstance(seed, Integral):
            raise SettingsError(f"the seed must be a whole number or None, not {seed!r}")
        training = Training(self.recipe, int(seed), self.settings or {}, check_name(self.device))
        number_type = _type_of_numbers(cells)
        noted = {NUMBERS: NAMED if tree else number_type} if number_type else {}
        pool = texts_from(unlabelled, layout.text)
        self.model_ = training.fit(rows, tree, unlabelled=pool, layout=layout, provenance=noted)
        return self

    def _layout(self, rows: Frame | list[Any], labels: list[Any]) -> Layout:
        names = Layout.parse({"text": self.text_columns or column_names(rows)}).text
        fields = {name: texts_from(rows, named=[name]) for name in names}
        leaks = [name for name in names if _repeats_labels(fields[name], labels)]
        if leaks and names[1:] and not self.text_columns:
            raise DataError(
                f"the labels are among the texts, in {listing(map(repr, leaks))}; name the columns"
                " to learn from with Classifier(text_columns=[...])"
            )
        return Layout(text=shortest_first(fields))

    def _joined(self, texts: Rows) -> list[str]:
        check_is_fitted(self)
        return Predictor(self.model_).joined(texts, self.text_columns)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    @property
    def classes_(self) -> np.ndarray:
        """The columns of `predict_proba`: every path of the taxonomy, inner ones too."""
        nodes = self._sorted_nodes()
        return self._as_given(self.model_.taxonomy.names(nodes))

    def _sorted_nodes(self) -> Ints:
        """scikit-learn takes the columns to be in the order of the sorted labels, and never asks.
        `cross_val_predict` numbers the labels before it fits."""
        check_is_fitted(self)
        tree = self.model_.taxonomy
        keys: list[Any] = tree.names(range(1, len(tree)))
        if NUMBERS in self.model_.provenance:
            with suppress(ValueError):  # a file adds labels that have no number
                keys = [int(tree.labels[label].id) for label in tree.label[1:]]
        return 1 + np.array(sorted(range(len(keys)), key=keys.__getitem__))

    @property
    def _gives_numbers(self) -> bool:
        return self.model_.provenance.get(NUMBERS, NAMED) != NAMED

    def _as_given(self, paths: list[str]) -> np.ndarray:
        if self._gives_numbers:
            return np.array(list(map(literal_eval, paths)), self.model_.provenance[NUMBERS])
        return np.array(paths, object)

    def predict(self, texts: Rows) -> list[list[str]] | np.ndarray:
        """Each text's paths, of which a blank text has none. For labels that were given as numbers,
        an array with one for every text."""
        strings = self._joined(texts)
        answers = Predictor(self.model_).predict(strings)
        if self._gives_numbers:
            for_blank = [] if all(answers) else self._likeliest_without_text()
            return self._as_given([(paths or for_blank)[0] for paths in answers])
        return _Answers(answers) if self.model_.multi_label else answers

    def _likeliest_without_text(self) -> list[str]:
        p = self.model_.probabilities(Texts.of([""]))[0, 1:]
        return self.model_.taxonomy.names([1 + int(p.argmax())])

    def answer(
        self,
        texts: Rows,
        *,
        precision: float | None = None,
        top_k: int = 1,
        under: str | None = None,
        ids: bool = False,
        by_level: bool = False,
    ) -> pd.DataFrame:
        """`Predictor.answer` as a table."""
        strings, options = self._joined(texts), (precision, top_k, under, ids, by_level)
        index = texts.index if isinstance(texts, pd.Series | pd.DataFrame) else None
        return pd.DataFrame(Predictor(self.model_).answer_columns(strings, *options), index)

    def predict_proba(self, texts: Rows) -> Floats:
        """Texts by `classes_`: the probability that the text belongs at or below each path."""
        strings = self._joined(texts)
        has_text = np.array([bool(text.strip()) for text in strings], bool)
        return (
            self.model_.probabilities(Texts.of(strings))[:, self._sorted_nodes()]
            * has_text[:, None]
        )

    def score(self, texts: Rows, labels: Iterable[Any]) -> float:
        """Micro-F1 with ancestors. A gold path that the model does not know counts as missed."""
        strings, known = self._joined(texts), self.model_.taxonomy
        rows = rows_of_lists(strings, _cells(labels), known=known)
        check_readable(rows)
        answers = Predictor(self.model_).predict(strings)
        steps = dict(zip(known.names(range(1, len(known))), known.paths[1:], strict=True))
        tree = known.extended(path for row in rows for path in row.paths)
        gold = tree.sets_of_paths(row.paths for row in rows)
        predicted = tree.sets_of_paths([steps[path] for path in paths] for paths in answers)
        return f1_scores(tree, gold, predicted)["micro_f1"]

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write a model folder. An earlier model there is kept for `hidec restore`. One that is far
        larger or more accurate is replaced only with `force`."""
        check_is_fitted(self)
        succession.save(self.model_, Path(path), force)

    @classmethod
    def load(cls, path: PathLike, *, device: str = "auto", trust: Collection[str] = ()) -> Self:
        """Read a folder from `save`, `hidec train` or the pipeline's train stage. The options are
        those of `Predictor.load`."""
        # A copy, so that it no longer needs the files.
        trained = copy.deepcopy(Predictor.load(path, device=device, trust=trust).model)
        settings = {"model": kind_of(trained.model), **trained.model.options.model_dump()}
        classifier = cls(seed=trained.provenance.get("seed", 1), settings=settings, device=device)
        classifier.model_ = trained
        return classifier


def _cells(labels: Iterable[Any]) -> list[Any]:
    if isinstance(labels, Frame):
        raise DataError("pass the labels as one column, with ' > ' between a path's levels")
    cells = (cell.item() if isinstance(cell, np.bool_) else cell for cell in labels)
    return [None if cell is pd.NA else cell for cell in cells]


def _repeats_labels(column: list[str], labels: list[Any]) -> bool:
    """Whether each of its cells is the row's label, or a part of it such as one level."""
    filled = [(cell, label) for cell, label in zip(column, labels, strict=False) if cell]
    return bool(filled) and all(cell in flattened(label) for cell, label in filled)


def _type_of_numbers(cells: list[Any]) -> str | None:
    """If every label that is there is a whole number or a boolean."""
    given = [cell for cell in cells if not isinstance(cell, NoneType | float) or pd.notna(cell)]
    are_whole = all(isinstance(cell, Real) and cell % 1 == 0 for cell in given)
    return np.array(given).dtype.name if given and are_whole else None
