"""Fitting a stack: the base scorers on each fold, the ranker on what they make of the rows that
they have not seen, and the base scorers once more on all rows."""

import itertools

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from hidec.core import batches
from hidec.core.groups import holds_a_whole_label
from hidec.core.taxonomy import Floats, Ints
from hidec.core.texts import Texts
from hidec.models.base import FitContext
from hidec.models.checkpoints import Checkpoint
from hidec.models.stack.folds import Fold, folds_of
from hidec.models.stack.parts import HeldOut, Parts, shortlist
from hidec.models.stack.ranker import Ranker
from hidec.models.stack.ranker_training import fit_ranker
from hidec.models.stack.scorers.base import BaseScorer, TrainingSet
from hidec.models.stack.settings import StackSettings
from hidec.models.stack.shortlist import LabelSpace
from hidec.models.stack.terms import Terms, WordSequence
from hidec.models.stack.thresholds import LabelThresholds
from hidec.models.task import Task


def fit_parts(settings: StackSettings, task: Task, fitting: FitContext) -> tuple[Parts, HeldOut]:
    fitting.report(0, "counting terms")
    tree, sets = task.train.taxonomy, task.labels
    space = LabelSpace.of(tree, task.multi_label, sets, settings.shortlist)
    chosen = settings.scorers(sets.shape[0])

    # Each label's path is one more example, so that a label without any text can be found.
    named = tree.node_of_label[space.ends if "label-name-match" in chosen else []]
    paths = (" ".join(reversed(tree.paths[node])) for node in named)
    texts = Texts.of(itertools.chain(task.texts, paths))
    terms = Terms.of(WordSequence(texts), sets.shape[0])
    bags, names = terms.bags(texts), terms.bags(label.name for label in tree.labels)
    examples = sparse.vstack([sets, tree.sets_of_nodes(named[:, None].tolist())], format="csr")
    only_names = np.r_[np.zeros(sets.shape[0], bool), sets.sum(axis=0)[named] == 0]
    targets, folds = space.targets(examples), list(folds_of(task, settings.folds, fitting.seed))

    def trained_without(held: Ints, done: int) -> dict[str, BaseScorer]:
        fitting.report(done / (len(folds) + 1), f"base scorers {done + 1}/{len(folds) + 1}")
        rows = np.delete(np.arange(len(texts)), held)
        own = texts.take(rows), bags.take(rows) if len(held) else bags, targets[rows]
        data = TrainingSet(*own, only_names[rows], names, settings.c, fitting.seed)
        return {name: scorer.fit(data) for name, scorer in chosen.items()}

    checkpoint = Checkpoint(fitting.checkpoints)
    state = checkpoint.load() or {}
    for number, held in enumerate(map(np.concatenate, folds)):
        if f"labels.{number}" not in state:
            scorers = trained_without(held, number)
            lists = (
                shortlist(space, scorers, texts.take(rows), bags.take(rows))[:2]
                for rows in batches.chunks(held, space.batch_size)
            )
            found = map(np.concatenate, zip(*lists, strict=True))
            state[f"labels.{number}"], state[f"features.{number}"] = found
            if checkpoint.is_due():
                checkpoint.save(state)
    scorers = trained_without(np.empty(0, np.int64), len(folds))

    labels, features = (
        np.concatenate([state.pop(f"{name}.{number}") for number in range(len(folds))])
        for name in ("labels", "features")
    )
    ranker, held_out = _ranked(task, space, folds, labels, features, fitting.seed)
    chances = held_out.labels if task.multi_label else held_out.labels @ tree.label_ancestry
    thresholds = LabelThresholds.of(chances, settings.macro_weight)
    fitting.report(1, "")
    return Parts(space, terms, scorers, ranker, thresholds), held_out


def _ranked(
    task: Task, space: LabelSpace, folds: list[Fold], labels: Ints, features: Floats, seed: int
) -> tuple[Ranker, HeldOut]:
    """From the shortlists of the folds' rows and copies."""
    rows = np.concatenate([part for fold in folds for part in fold])
    is_new = np.concatenate([np.arange(sum(map(len, x))) < len(x.rows) for x in folds])
    gold = space.gold(task.labels)
    listed = gold[np.repeat(rows, labels.shape[1]), labels.ravel()].reshape(labels.shape)
    is_gold = np.c_[listed, gold.sum(axis=1)[rows] > listed.sum(axis=1)]
    teaches = np.isin(rows, task.independent)
    if task.groups is not None:
        # Such a label has no example while its group is held out, and has many afterwards.
        teaches &= ~holds_a_whole_label(task.groups, gold)[rows]
    teaches |= ~is_new
    lessons = features[teaches], is_gold[teaches]
    ranker = fit_ranker(*lessons, space.multi_label, space.sharpness, seed)

    pieces = batches.chunks(np.flatnonzero(is_new), 256)
    rows, p = rows[is_new], np.concatenate([ranker.probabilities(features[x]) for x in pieces])
    places = np.repeat(rows, labels.shape[1]), labels[is_new].ravel()
    unlisted = np.zeros(gold.shape[0], np.float32)
    unlisted[rows] = p[:, -1]
    return ranker, HeldOut(csr_array((p[:, :-1].ravel(), places), gold.shape), unlisted, rows)
