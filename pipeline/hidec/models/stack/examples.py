"""What a stack learns from: the rows, and what the taxonomy says of its labels."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from hidec.core.progress import Report
from hidec.core.taxonomy import Ints, Taxonomy
from hidec.core.texts import Texts
from hidec.models.sentences.hub import find_encoder
from hidec.models.stack.scorers.base import TrainingSet
from hidec.models.stack.settings import StackSettings
from hidec.models.stack.shortlist import LabelSpace
from hidec.models.stack.terms import Terms, WordSequence
from hidec.models.stack.vectors import Embedded
from hidec.models.task import Task


def examples_of(
    settings: StackSettings, task: Task, space: LabelSpace, seed: int, report: Report
) -> tuple[Terms, TrainingSet]:
    """The task's rows come first, and then the texts from the taxonomy."""
    tree, sets, size = space.taxonomy, task.labels, len(task.texts)
    vectors = Embedded.none(size)
    if settings.encoder:
        encoder = find_encoder(settings.encoder, settings.max_tokens)
        vectors = Embedded.of(encoder, task.texts, tree, task.unlabelled, report)

    report(0, "counting terms")
    has_names = "label-name-match" in settings.scorers(size) or not size
    phrases = list(_phrases(tree, space.ends if has_names else space.ends[:0]))
    named = np.array([node for node, _ in phrases], int)
    texts = Texts.of(itertools.chain(task.texts, (phrase for _, phrase in phrases)))
    terms = Terms.of(WordSequence(texts), size)
    examples = sparse.vstack([sets, tree.sets_of_nodes(named[:, None].tolist())], format="csr")
    data = TrainingSet(
        texts=texts,
        bags=terms.bags(texts),
        targets=space.targets(examples),
        only_names=np.r_[np.zeros(size, bool), sets.sum(axis=0)[named] == 0],
        names=terms.bags(label.name for label in tree.labels),
        c=settings.c,
        seed=seed,
        vectors=vectors,
        endings=tree.endings(sets),
        ancestry=tree.label_ancestry,
    )
    return terms, data


def _phrases(tree: Taxonomy, labels: Ints) -> Iterator[tuple[int, str]]:
    """A label's path is one more example, so that a label without any row can be found. So are its
    description and each of its synonyms."""
    for label, node in zip(labels, tree.node_of_label[labels], strict=True):
        yield node, " ".join(reversed(tree.paths[node]))
        if gloss := tree.glosses.get(tree.labels[label].id):
            yield from ((node, x) for x in (gloss.description, *gloss.synonyms) if x)
