"""Fitting a stack: the base scorers on each fold, the ranker on what they make of the rows that
they have not seen, and the base scorers once more on all rows."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from hidec.core import batches
from hidec.core.errors import SettingsError
from hidec.core.groups import holds_a_whole_label
from hidec.core.taxonomy import Floats, Ints
from hidec.models.base import FitContext
from hidec.models.checkpoints import Checkpoint
from hidec.models.stack.examples import examples_of
from hidec.models.stack.familiarity import SUMS, Familiarity, Likeliest, SeenWords
from hidec.models.stack.folds import Fold, are_typical, folds_of
from hidec.models.stack.parts import HeldOut, Parts, shortlist
from hidec.models.stack.prior import HALF_TRUST_ROWS, Prior
from hidec.models.stack.ranker import Ranker
from hidec.models.stack.ranker_training import fit_ranker
from hidec.models.stack.scorers.base import BaseScorer, TrainingSet
from hidec.models.stack.settings import StackSettings
from hidec.models.stack.shortlist import LabelSpace
from hidec.models.stack.thresholds import LabelThresholds
from hidec.models.task import Task


def fit_parts(settings: StackSettings, task: Task, fitting: FitContext) -> tuple[Parts, HeldOut]:
    tree, size = task.train.taxonomy, len(task.texts)
    chosen = settings.scorers(size)
    space = LabelSpace.of(tree, task.multi_label, task.labels, settings.shortlist)
    if settings.encoder:
        space = space.with_open_ends()
    if settings.leaves_only:
        if task.multi_label:
            raise SettingsError("stack.leaves_only is for one path a text, and a row has several")
        space = replace(space, stops="none")
    terms, data = examples_of(settings, task, space, fitting.seed, fitting.report)
    if settings.encoder:
        space = replace(space, prior=Prior.of(chosen.values(), data.vectors, space.coverage))
    folds = list(folds_of(task, settings.folds, fitting.seed))

    def trained_without(held: Ints, done: int) -> dict[str, BaseScorer]:
        fitting.report(done / (len(folds) + 1), f"base scorers {done + 1}/{len(folds) + 1}")
        own = data.without(held)
        return {name: scorer.fit(own) for name, scorer in chosen.items()}

    checkpoint = Checkpoint(fitting.checkpoints)
    state = checkpoint.load() or {}
    for number, held in enumerate(map(np.concatenate, folds)):
        if f"labels.{number}" not in state:
            scorers = trained_without(held, number)
            lists = (
                shortlist(space, scorers, data.inputs(rows))[:2]
                for rows in batches.chunks(held, space.batch_size)
            )
            found = map(np.concatenate, zip(*lists, strict=True))
            state[f"labels.{number}"], state[f"features.{number}"] = found
            if checkpoint.is_due():
                checkpoint.save(state)
    scorers = trained_without(np.empty(0, np.int64), len(folds))

    if folds:
        labels, features = (
            np.concatenate([state.pop(f"{name}.{number}") for number in range(len(folds))])
            for name in ("labels", "features")
        )
        ranker, p, held_out = _ranked(task, space, folds, labels, features, fitting.seed)
        likeliest = Likeliest.of(space, scorers, labels, features, p)
        familiarity, held_out = _familiar(task, data, folds, likeliest, held_out)
    else:
        (ranker, held_out), familiarity = _unranked(space, scorers, data), None
    if task.multi_label or settings.macro_weight is not None:
        chances = held_out.labels if task.multi_label else held_out.labels @ tree.label_ancestry
        thresholds = LabelThresholds.of(chances, settings.macro_weight)
    else:
        thresholds = LabelThresholds.most_probable(len(tree.labels))
    fitting.report(1, "")
    parts = Parts(space, terms, data.vectors.embedder, scorers, ranker, thresholds, familiarity)
    return parts, held_out


def _ranked(
    task: Task, space: LabelSpace, folds: list[Fold], labels: Ints, features: Floats, seed: int
) -> tuple[Ranker, Floats, HeldOut]:
    """From the shortlists of the folds' rows and near-duplicates, with its probabilities there."""
    rows = np.concatenate([part for fold in folds for part in fold])
    is_new = np.concatenate([np.arange(sum(map(len, x))) < len(x.rows) for x in folds])
    gold = space.gold(task.labels)
    listed = gold[np.repeat(rows, labels.shape[1]), labels.ravel()].reshape(labels.shape)
    is_gold = np.c_[listed, gold.sum(axis=1)[rows] > listed.sum(axis=1)]
    teaches = np.isin(rows, task.independent)
    if task.groups is not None:
        # Such a label has no example while its group is held out, and has many afterwards.
        teaches &= ~holds_a_whole_label(task.groups, gold)[rows]
    is_fair = are_typical(folds, task) if space.prior else np.ones(len(rows), bool)
    teaches = teaches & is_fair | ~is_new
    lessons = features[teaches], is_gold[teaches]
    ranker = fit_ranker(*lessons, space.multi_label, space.sharpness, seed)
    if space.prior:
        ranker = replace(ranker, trust=teaches.sum() / (teaches.sum() + HALF_TRUST_ROWS))

    chunks = batches.chunks(np.arange(len(rows)), space.batch_size)
    found, p = rows[is_new], np.concatenate([ranker.probabilities(features[x]) for x in chunks])
    places = np.repeat(found, labels.shape[1]), labels[is_new].ravel()
    unlisted = np.zeros(gold.shape[0], np.float32)
    unlisted[found] = p[is_new, -1]
    chances = csr_array((p[is_new, :-1].ravel(), places), gold.shape)
    return ranker, p, HeldOut(chances, unlisted, rows[is_new & is_fair])


def _familiar(
    task: Task, data: TrainingSet, folds: list[Fold], likeliest: Likeliest, held_out: HeldOut
) -> tuple[Familiarity | None, HeldOut]:
    """`likeliest` is that of each fold's rows and near-duplicates in turn."""
    size, label_count, start = len(task.texts), data.labels.shape[1], 0
    found, best = np.zeros((size, len(SUMS))), np.zeros(size, np.int64)
    for fold in folds:
        rest = data.without(held := np.concatenate(fold))
        span = slice(start, start + len(fold.rows))
        own = Likeliest(likeliest.labels[span], likeliest.scores[span])
        seen = SeenWords.of(rest.bags, rest.labels)
        found[fold.rows] = seen.signs(data.bags.take(fold.rows), own, label_count)
        best[fold.rows], start = own.labels[:, 0], start + len(held)
    rows = np.intersect1d(held_out.rows, task.independent)
    usual = found[rows[data.labels[rows, best[rows]] > 0]] if len(rows) else found[:0]
    if not (familiarity := Familiarity.of(SeenWords.of(data.bags, data.labels), usual)):
        return None, held_out
    return familiarity, held_out._replace(familiarities=familiarity.standardised(found))


def _unranked(
    space: LabelSpace, scorers: dict[str, BaseScorer], data: TrainingSet
) -> tuple[Ranker, HeldOut]:
    """Without rows, the prior decides alone."""
    none = np.empty(0, np.int64)
    features = shortlist(space, scorers, data.inputs(none)).features
    ranker = fit_ranker(features, np.empty((0, 0), bool), False, space.sharpness, seed=0)
    chances = csr_array((0, len(space.endings)), dtype=np.float32)
    return replace(ranker, trust=0.0), HeldOut(chances, np.empty(0, np.float32), none)
