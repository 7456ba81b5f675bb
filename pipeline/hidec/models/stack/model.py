"""Stacked generalisation: base scorers under a small ranker, which learns how far to trust each
from their out-of-fold scores. It learns from the validation rows too."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
import torch
from scipy import sparse
from scipy.sparse import csr_array

from hidec.core import batches
from hidec.core.corpus import Texts
from hidec.core.groups import holds_a_whole_label
from hidec.core.taxonomy import Floats, Ints
from hidec.core.threads import prefetching_map
from hidec.io.files import read_json, write_json
from hidec.models.base import FitContext, Model
from hidec.models.checkpoints import Checkpoint
from hidec.models.legacy import migrate_stack
from hidec.models.seeding import repeatable
from hidec.models.stack.folds import Fold, folds_of
from hidec.models.stack.ranker import Ranker
from hidec.models.stack.scorers import BASE_SCORERS
from hidec.models.stack.scorers.base import Arrays, BaseScorer, TrainingSet
from hidec.models.stack.settings import StackOptions
from hidec.models.stack.shortlist import LabelSpace, Shortlist
from hidec.models.stack.terms import Bags, Terms, WordSequence
from hidec.models.stack.thresholds import LabelThresholds, ThresholdedScores
from hidec.models.task import Task


class HeldOut(NamedTuple):
    """What the stack makes of texts that its base scorers had not seen."""

    labels: csr_array
    """As `FlatScores.labels`, for the shortlists."""
    unlisted: Floats
    """The probability of some other label."""
    rows: Ints
    """Those that were in a fold. The other rows are empty."""


class StackModel(Model):
    Options = StackOptions
    batch_size = 512
    options: StackOptions
    space: LabelSpace
    terms: Terms
    scorers: dict[str, BaseScorer]
    ranker: Ranker
    thresholds: LabelThresholds
    held_out: HeldOut
    """Of the task's rows. It is not saved."""

    @classmethod
    def fit(cls, options: StackOptions, task: Task, fitting: FitContext) -> Self:
        fitting.report(0, "counting terms")
        settings, tree, sets = options.stack, task.train.taxonomy, task.labels
        model = cls(options, tree, task.multi_label)
        model.space = space = LabelSpace.of(tree, model.multi_label, sets, settings.shortlist)
        chosen = {name: x for name, x in BASE_SCORERS.items() if name in settings.base_scorers}

        # Each label's path is one more example, so that a label without any text can be found.
        named = tree.node_of_label[space.ends if "label-name-match" in chosen else []]
        paths = (" ".join(reversed(tree.paths[node])) for node in named)
        texts = Texts.of(itertools.chain(task.texts, paths))
        model.terms = terms = Terms.of(words := WordSequence(texts), sets.shape[0])
        bags, names = terms.bags(words), terms.bags(WordSequence(x.name for x in tree.labels)).plain
        examples = sparse.vstack([sets, tree.sets_of_nodes(named[:, None].tolist())], format="csr")
        is_empty = sets.sum(axis=0)[named] == 0
        only_names = np.r_[np.zeros(sets.shape[0], bool), is_empty]
        targets, folds = space.targets(examples), list(folds_of(task, settings.folds, fitting.seed))

        def train_without(held: Ints, done: int) -> None:
            fitting.report(done / (len(folds) + 1), f"base scorers {done + 1}/{len(folds) + 1}")
            rows = np.delete(np.arange(len(texts)), held)
            own = texts.take(rows), bags.take(rows), targets[rows]
            data = TrainingSet(*own, only_names[rows], names, settings.c, fitting.seed)
            model.scorers = {name: scorer.fit(data) for name, scorer in chosen.items()}

        checkpoint = Checkpoint(fitting.checkpoints)
        state = checkpoint.load() or {"folds": 0, "labels": [], "features": []}
        for held in map(np.concatenate, folds[state["folds"] :]):
            train_without(held, state["folds"])
            for rows in batches.chunks(held, cls.batch_size):
                shortlist = model._shortlist(texts.take(rows), bags.take(rows))
                state["labels"].append(torch.from_numpy(shortlist.labels))
                state["features"].append(torch.from_numpy(shortlist.features))
            state["folds"] += 1
            if checkpoint.is_due():
                checkpoint.save(state)
        train_without(np.empty(0, np.int64), len(folds))

        labels, features = (torch.cat(state[part]).numpy() for part in ("labels", "features"))
        with repeatable(fitting.seed, threads=1):
            model.held_out = model._fit_ranker(task, folds, labels, features)
        chances = model.held_out.labels
        chances = chances if model.multi_label else chances @ tree.label_ancestry
        model.thresholds = LabelThresholds.of(chances, settings.macro_weight)
        fitting.report(1, "")
        return model

    def _fit_ranker(self, task: Task, folds: list[Fold], labels: Ints, features: Floats) -> HeldOut:
        """From the shortlists of the folds' rows and copies."""
        rows = np.concatenate([part for fold in folds for part in fold])
        is_new = np.concatenate([np.arange(sum(map(len, x))) < len(x.rows) for x in folds])
        gold = self.space.gold(task.labels)
        listed = gold[np.repeat(rows, labels.shape[1]), labels.ravel()].reshape(labels.shape)
        is_gold = np.c_[listed, gold.sum(axis=1)[rows] > listed.sum(axis=1)]
        teaches = np.isin(rows, task.independent)
        if task.groups is not None:
            # Such a label has no example while its group is held out, and has many afterwards.
            teaches &= ~holds_a_whole_label(task.groups, gold)[rows]
        teaches |= ~is_new
        self.ranker = Ranker(features.shape[-1], self.multi_label, self.space.sharpness)
        self.ranker.fit(features[teaches], is_gold[teaches])

        rows, p = rows[is_new], self.ranker.probabilities(features)[is_new]
        places = np.repeat(rows, labels.shape[1]), labels[is_new].ravel()
        unlisted = np.zeros(gold.shape[0], np.float32)
        unlisted[rows] = p[:, -1]
        return HeldOut(csr_array((p[:, :-1].ravel(), places), gold.shape), unlisted, rows)

    @property
    def learns_from_val(self) -> bool:
        return True

    def unseen_rows(self, task: Task) -> Ints:
        return np.intersect1d(task.independent, self.held_out.rows)

    def _shortlist(self, texts: Texts, bags: Bags) -> Shortlist:
        margins, others = list[Floats](), list[Floats]()
        for scorer in self.scorers.values():
            (margins if scorer.gives_margins else others).extend(scorer.score(texts, bags))
        return self.space.shortlist(margins, others)

    def score(self, texts: Texts) -> ThresholdedScores:
        shortlist = self._shortlist(texts, self.terms.bags(WordSequence(texts)))
        listed = self.ranker.probabilities(shortlist.features)
        return self._scores(shortlist.spread(listed, self.space.sharpness))

    def score_unseen(self, texts: Texts, rows: Ints) -> ThresholdedScores:
        listed, unlisted = self.held_out.labels[rows].toarray(), self.held_out.unlisted[rows]
        others = listed == 0
        return self._scores(listed + others * (unlisted / others.sum(axis=1).clip(min=1))[:, None])

    def _scores(self, labels: Floats) -> ThresholdedScores:
        if not self.multi_label:
            labels /= labels.sum(axis=1, keepdims=True)  # in case no label is unlisted
        threshold = 0.5 if self.multi_label else None
        return ThresholdedScores(
            self.taxonomy, len(labels), threshold, labels, self.thresholds, self.space.ends
        )

    def batches(self, texts: Texts) -> Iterator[tuple[Ints, ThresholdedScores]]:
        return prefetching_map(lambda batch: (batch[0], self.score(batch[1])), self._alike(texts))

    def parameter_count(self) -> int:
        linear = sum(scorer.parameter_count() for scorer in self.scorers.values())
        return linear + sum(weights.numel() for weights in self.ranker.parameters())

    def save_parts(self, folder: Path) -> None:
        self.terms.save(folder)
        thresholds, weights, bonus = self.thresholds
        about = {"base_scorers": list(self.scorers), "label_space": self.space.constants()}
        write_json(folder / "stack.json", about | {"whole_path_bonus": bonus})
        arrays = {"endings": self.space.endings, "thresholds": thresholds, "weights": weights}
        arrays |= {f"ranker.{key}": x.numpy() for key, x in self.ranker.state_dict().items()}
        for name, scorer in self.scorers.items():
            arrays |= {f"{name}.{key}": x for key, x in scorer.save().items()}
        (folder / "weights.safetensors").write_bytes(safetensors.numpy.save(arrays))

    def load_parts(self, folder: Path, device: str) -> Self:
        about, arrays = migrate_stack(
            read_json(folder / "stack.json"),
            safetensors.numpy.load_file(folder / "weights.safetensors"),
        )

        def part(name: str) -> Arrays:
            keys = (key for key in arrays if key.startswith(f"{name}."))
            return {key.removeprefix(f"{name}."): arrays[key] for key in keys}

        self.terms = Terms.load(folder)
        self.space = LabelSpace(
            self.taxonomy, self.multi_label, arrays["endings"], **about["label_space"]
        )
        self.scorers = {
            name: BASE_SCORERS[name].load(part(name), len(self.terms.kinds))
            for name in about["base_scorers"]
        }
        self.ranker = Ranker.load(part("ranker"), self.multi_label, self.space.sharpness)
        per_label = arrays["thresholds"], arrays["weights"], about["whole_path_bonus"]
        self.thresholds = LabelThresholds(*per_label)
        return self
