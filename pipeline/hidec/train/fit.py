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
from hidec.core.near_duplicates import NearDuplicateIndex
from hidec.core.progress import Report, silent
from hidec.core.split import SplitSettings, split, text_key
from hidec.core.taxonomy import Ints, Taxonomy
from hidec.core.texts import Texts
from hidec.ingest.rows import Row, check_not_all_test, corpus_of, usable
from hidec.models.base import Model
from hidec.models.corrections import corrections_of
from hidec.models.folder import Summary
from hidec.models.task import Task
from hidec.train.recipes import recipe_spec
from hidec.train.spec import Spec

HELD_OUT_SHARE = 0.1
MOST_COPIES = 300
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
    ) -> Model:
        """With a workspace, it keeps checkpoints there and resumes from its own. `check` hears what
        the model will know before the long work starts, and may raise."""
        spec = recipe_spec(self.recipe, self.changes)
        if not 0 <= self.seed < 2**32:
            raise SettingsError(f"the seed must be from 0 to {2**32 - 1}, not {self.seed}")
        check_not_all_test(rows)
        pool = Texts.of(text for text in unlabelled if text.strip())
        if len(pool) and not spec.has_embeddings:
            raise SettingsError("only the recipe semantic learns from unlabelled texts")
        if not rows:
            task = _of_taxonomy(spec, taxonomy, pool)
            check(summary := _summary(task.train))
            return self._finished(spec, task, summary, report, workspace)
        rows = usable(_without_test(rows))
        corpus, index = corpus_of(rows, taxonomy), NearDuplicateIndex.of(row.text for row in rows)
        check(summary := _summary(corpus))
        groups = index.groups([row.group for row in rows])
        if spec.has_embeddings and not spec.has_network:  # its folds need no validation rows
            corpus = replace(corpus, split=np.where(corpus.split == "val", "val", "train"))
        else:
            corpus = _with_validation(corpus, groups, self.seed)
        corrections = np.flatnonzero([row.is_correction for row in rows])
        copies = _spare_copies(corpus, index.groups(), self.seed)
        copies = copies[~np.isin(copies, corrections)]
        val, train = (np.flatnonzero(corpus.split == side) for side in ("val", "train"))
        train = np.setdiff1d(train, copies)
        task = Task(corpus.take(train), corpus.take(val), None, groups[np.r_[val, train]], pool)
        model = self._finished(spec, task, summary, report, workspace)
        unrelated = corpus.texts.take(np.unique(groups, return_index=True)[1][:MOST_UNRELATED])
        index = index.with_usual_familiarity(unrelated)
        model.near_duplicates = index.take(np.r_[val, train] if model.learns_from_val else train)
        model.calibrate_copies(corpus.texts.take(copies), corpus.labels[copies])
        own = corpus.take(corrections)
        model.corrections = corrections_of(own.taxonomy, own.texts, own.labels)
        return model

    def _finished(
        self, spec: Spec, task: Task, summary: Summary, report: Report, workspace: Path | None
    ) -> Model:
        device = choose_device(self.device) if spec.has_network else "cpu"
        model = spec.fit(task, self.seed, device, report, workspace)
        model.provenance |= {"recipe": self.recipe, "rows": summary.rows}
        model.has_rows = summary.has_rows
        return model


def _summary(corpus: Corpus) -> Summary:
    tree = corpus.taxonomy
    return Summary(tree, len(corpus), tree.label_sets(corpus.labels).sum(axis=0) > 0)


def _of_taxonomy(spec: Spec, taxonomy: Taxonomy | None, pool: Texts) -> Task:
    if not taxonomy or not spec.has_embeddings or spec.has_network:
        raise DataError(
            "there are no labelled rows; only the recipe semantic can do without them,"
            " and it then needs a taxonomy file"
        )
    return Task(Corpus.empty(taxonomy), Corpus.empty(taxonomy), unlabelled=pool)


def _with_validation(corpus: Corpus, groups: Ints, seed: int) -> Corpus:
    """A group that holds a whole label is parted, as the label would else go unlearnt."""
    groups = splittable(groups, corpus.texts, holds_a_whole_label(groups, corpus.labels))
    return split(corpus, SplitSettings(test=0, val=HELD_OUT_SHARE, seed=seed), groups=groups)


def _spare_copies(corpus: Corpus, groups: Ints, seed: int) -> Ints:
    """Training rows that stand for new texts with a near copy in training. The rest of each
    one's group, and some row of each of its labels, stay to be learnt."""
    rows = np.flatnonzero(corpus.split == "train")
    most = min(MOST_COPIES, int(HELD_OUT_SHARE * len(rows)))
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
