"""From a user's labelled rows to a model: the one path under `hidec train` and `Classifier`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hidec.core.corpus import Corpus
from hidec.core.devices import choose_device
from hidec.core.errors import DataError, SettingsError
from hidec.core.groups import holds_a_whole_label, some_of_each, splittable
from hidec.core.layout import Layout
from hidec.core.near_duplicates import NearDuplicateIndex
from hidec.core.progress import Report, silent
from hidec.core.split import SplitSettings, split, text_key
from hidec.core.taxonomy import Ints, Taxonomy
from hidec.core.texts import Texts
from hidec.evaluation.calibration import FEWEST_SUGGESTED_ROWS
from hidec.ingest.rows import Row, check_not_all_test, corpus_of, usable
from hidec.models.base import Model
from hidec.models.corrections import corrections_of
from hidec.models.label_names import label_names_of
from hidec.models.task import Task
from hidec.models.trained import Summary, TrainedModel
from hidec.train.finish import finish
from hidec.train.recipes import recipe_spec
from hidec.train.spec import Spec

HELD_OUT_SHARE = 0.1
MOST_WITHHELD = 300
"""Enough to support a precision of 0.99, if none of them is wrong."""
MOST_UNRELATED = 20_000


@dataclass(frozen=True)
class Training:
    recipe: str
    seed: int
    changes: Mapping[str, Any] = field(default_factory=dict)
    device: str = "auto"

    def fit(
        self,
        rows: list[Row],
        taxonomy: Taxonomy | None,
        report: Report = silent,
        workspace: Path | None = None,
        unlabelled: Sequence[str] = (),
        check: Callable[[Summary], None] = lambda _: None,
        layout: Layout | None = None,
        provenance: Mapping[str, Any] | None = None,
    ) -> TrainedModel:
        """Train on the rows that are not test rows.

        workspace: a folder for checkpoints, from which the same training resumes.
        check: called with what the model will know, before the long work starts. It may raise.
        layout: how the rows were read, which is stored with the model.
        provenance: entries to add to the model's own.
        """
        spec = recipe_spec(self.recipe, self.changes)
        if not 0 <= self.seed < 2**32:
            raise SettingsError(f"the seed must be from 0 to {2**32 - 1}, not {self.seed}")
        check_not_all_test(rows)
        pool = Texts.of(text for text in unlabelled if text.strip())
        if len(pool) and not spec.has_embeddings:
            raise SettingsError("only the recipe semantic learns from unlabelled texts")
        if rows:
            rows = usable(_without_test(rows))
            corpus = corpus_of(rows, taxonomy)
        else:
            corpus = _without_rows(spec, taxonomy)
        check(summary := _summary(corpus))
        division = _divide(corpus, rows, spec, self.seed)
        task = replace(division.task, unlabelled=pool)
        device = choose_device(self.device) if spec.has_network else "cpu"
        model = spec.fit(task, self.seed, device, report, workspace)
        corrected = corpus.take(np.flatnonzero([row.is_correction for row in rows]))
        leaves_only = spec.flat.get("stack.leaves_only", False)
        return finish(
            model,
            task,
            self.seed,
            division.withheld,
            {"recipe": self.recipe, "rows": summary.rows, **(provenance or {})},
            least_rows=FEWEST_SUGGESTED_ROWS if spec.has_embeddings else 0,
            near_duplicates=division.index_of_learnt_rows(model),
            corrections=corrections_of(corrected.taxonomy, corrected.texts, corrected.labels),
            label_names=label_names_of(corpus, leaves_only) if spec.has_embeddings else {},
            layout=layout or Layout(),
            has_rows=summary.has_rows,
        )


@dataclass(frozen=True)
class _Division:
    """What each of the user's rows is used for."""

    task: Task
    withheld: Corpus | None = None
    """Rows that stay out of the task, to calibrate the confidence in near-duplicates."""
    index: NearDuplicateIndex | None = None
    """The index of the task's rows, in their order."""

    def index_of_learnt_rows(self, model: Model) -> NearDuplicateIndex | None:
        first = 0 if model.learns_from_val else len(self.task.val)
        return self.index and self.index.take(np.arange(first, len(self.task.texts)))


def _divide(corpus: Corpus, rows: list[Row], spec: Spec, seed: int) -> _Division:
    if not rows:
        return _Division(Task(corpus, corpus))
    index = NearDuplicateIndex.of(row.text for row in rows)
    groups = index.groups([row.group for row in rows])
    if spec.has_embeddings and not spec.has_network:  # its folds need no validation rows
        corpus = replace(corpus, split=np.where(corpus.split == "val", "val", "train"))
    else:
        corpus = _with_validation(corpus, groups, seed)
    withheld = _spare_duplicates(corpus, index.groups(), seed)
    withheld = withheld[~np.array([row.is_correction for row in rows])[withheld]]
    val, train = (np.flatnonzero(corpus.split == side) for side in ("val", "train"))
    train = np.setdiff1d(train, withheld)
    task = Task(corpus.take(train), corpus.take(val), groups=groups[np.r_[val, train]])
    unrelated = corpus.texts.take(np.unique(groups, return_index=True)[1][:MOST_UNRELATED])
    index = index.with_usual_familiarity(unrelated).take(np.r_[val, train])
    return _Division(task, corpus.take(withheld), index)


def _summary(corpus: Corpus) -> Summary:
    tree = corpus.taxonomy
    return Summary(tree, len(corpus), tree.label_sets(corpus.labels).sum(axis=0) > 0)


def _without_rows(spec: Spec, taxonomy: Taxonomy | None) -> Corpus:
    if not taxonomy or not spec.has_embeddings or spec.has_network:
        raise DataError(
            "there are no labelled rows; only the recipe semantic can do without them,"
            " and it then needs a taxonomy file"
        )
    return Corpus.empty(taxonomy)


def _with_validation(corpus: Corpus, groups: Ints, seed: int) -> Corpus:
    """If all of a label's rows are near-duplicates, split them, so that some stay in training."""
    groups = splittable(groups, corpus.texts, holds_a_whole_label(groups, corpus.labels))
    return split(corpus, SplitSettings(test=0, val=HELD_OUT_SHARE, seed=seed), groups=groups)


def _spare_duplicates(corpus: Corpus, groups: Ints, seed: int) -> Ints:
    """Training rows to withhold, which stand for new texts with a near-duplicate in training.
    The rest of each one's group stays in training, and so does some row of each of its labels."""
    rows = np.flatnonzero(corpus.split == "train")
    most = min(MOST_WITHHELD, int(HELD_OUT_SHARE * len(rows)))
    spare = rows[some_of_each(groups[rows], np.random.default_rng(seed))[:most]]
    is_lost = corpus.labels[np.setdiff1d(rows, spare)].sum(axis=0) == 0
    return spare[corpus.labels[spare] @ is_lost == 0]


def _without_test(rows: list[Row]) -> list[Row]:
    """An unmarked copy of a test row is a test row."""
    test = {text_key(row.text) for row in rows if row.split == "test"}
    return [
        row
        for row in rows
        if (row.split != "test" if row.split else text_key(row.text) not in test)
    ]
