"""Training a peer: its settings are chosen on the validation rows, and then it learns those too."""

import tempfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from clock import Clock
from hidec.core.logs import log
from hidec.core.taxonomy import rows_of
from hidec.core.threads import cores
from hidec.models.task import Task
from peers.base import Examples, Features, Peer, Rows, Settings, joined
from peers.deployed import Manifest
from peers.rule import MOST_LABELS, Rule
from rules import Validation


class Extracted(NamedTuple):
    features: Features
    rows: Rows
    """Of all the task's texts."""
    clock: Clock


class Trial(NamedTuple):
    micro_f1: float
    settings: Settings
    validation: Validation


class Trained(NamedTuple):
    settings: Settings
    balanced_rule: Rule
    search: Clock
    fit: Clock


@dataclass
class Workbench:
    """The peers of one task share its features. Each is charged the time that they took."""

    task: Task
    autotune_seconds: int
    extracted: dict[tuple[type[Features], bool], Extracted] = field(default_factory=dict)

    def train(self, peer: type[Peer], folder: Path) -> Trained:
        search, fit = Clock(), Clock()
        unseen = [self._extract(kind, with_val=kind.is_frozen) for kind in peer.features]
        final = [self._extract(kind, with_val=True) for kind in peer.features]
        for for_search, for_fit in zip(unseen, final, strict=True):
            fit.add(for_fit.clock)
            if for_search is not for_fit:  # frozen features are extracted once
                search.add(for_search.clock)
        with search.running():
            _, settings, validation = self._search(peer, joined([x.rows for x in unseen]))
            plain, balanced = validation.plain_rule(), validation.balanced_rule()
        with fit.running():
            peer.fit(self._examples(joined([x.rows for x in final]), slice(None)), folder, settings)
            for each in final:
                each.features.save(folder)
            self._manifest(peer, plain).save(folder)
        return Trained(settings, balanced, search, fit)

    def _extract(self, kind: type[Features], with_val: bool) -> Extracted:
        if (kind, with_val) not in self.extracted:
            clock, task = Clock(), self.task
            with clock.running():
                features, rows = kind.fit(list(task.texts if with_val else task.train.texts))
                if not with_val:
                    rows = sparse.vstack([features.transform(list(task.val.texts)), rows], "csr")
            self.extracted[kind, with_val] = Extracted(features, rows, clock)
        return self.extracted[kind, with_val]

    def _search(self, peer: type[Peer], rows: Rows) -> Trial:
        """The grid one setting at a time, and then any search of the peer's own."""
        size = len(self.task.val)
        val, train = (self._examples(rows, part) for part in (slice(size), slice(size, None)))

        def judged(folder: Path, settings: Settings) -> Trial:
            scores = peer(folder, len(self._counts)).scores(val.rows, MOST_LABELS)
            validation = Validation(self.task.val, scores, self._counts, train.multi_label)
            micro_f1 = validation.worth(validation.plain_rule())
            log.info(f"{peer.__name__} {settings}: {micro_f1:.4f} on validation")
            return Trial(micro_f1, settings, validation)

        def tried(settings: Settings) -> Trial:
            with tempfile.TemporaryDirectory() as folder:
                peer.fit(train, Path(folder), settings)
                return judged(Path(folder), settings)

        best = tried({name: values[0] for name, values in peer.grid.items()})
        for name, (_, *values) in peer.grid.items():
            for value in values:
                if (trial := tried(best.settings | {name: value})).micro_f1 > best.micro_f1:
                    best = trial
                    break  # the others lie on the far side of the first
        with tempfile.TemporaryDirectory() as folder:
            if settings := peer.autotune(train, val, Path(folder), self.autotune_seconds):
                return max(best, judged(Path(folder), settings), key=lambda x: x.micro_f1)
        return best

    def _examples(self, rows: Rows, part: slice) -> Examples:
        tree = self.task.train.taxonomy
        lineage = tree.label[tree.lineage[tree.node_of_label, 1:]]
        return Examples(rows[part], self._targets[part], self.task.multi_label, lineage, cores())

    def _manifest(self, peer: type[Peer], rule: Rule) -> Manifest:
        tree, name = self.task.train.taxonomy, f"{peer.__module__}:{peer.__name__}"
        above = [sorted({*row} - {label}) for label, row in enumerate(rows_of(tree.label_ancestry))]
        paths, most = tree.names(tree.node_of_label), int(self._targets.sum(axis=1).max())
        return Manifest(name, rule, most, paths, self._counts.tolist(), above)

    @cached_property
    def _targets(self) -> csr_array:
        tree, sets = self.task.train.taxonomy, self.task.labels
        return tree.label_sets(sets if self.task.multi_label else tree.deepest(sets))

    @cached_property
    def _counts(self) -> np.ndarray:
        return self._targets.sum(axis=0)
