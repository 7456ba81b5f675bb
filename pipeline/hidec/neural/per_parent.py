"""The local approach, as in HDLTex (Kowsari et al., 2017): an independent network for each inner
node, trained on that node's documents to choose among its children."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from hidec.core.corpus import Corpus
from hidec.core.decoding import TopDownScores
from hidec.core.taxonomy import ROOT, Floats, Ints, Label, Taxonomy
from hidec.core.texts import Texts
from hidec.io.files import read_json, write_json
from hidec.models.base import FitContext, Model
from hidec.models.outside import block_name
from hidec.models.stored import read_part
from hidec.models.task import Task
from hidec.neural.model import NeuralModel
from hidec.neural.network import NeuralOptions
from hidec.text.vocabulary import FILE, Vocabulary


class PerParentModel(Model):
    Options = NeuralOptions
    batch_size = 8192
    vocabulary: Vocabulary
    networks: dict[int, NeuralModel]
    """Each parent's network, whose labels are that parent's candidates in order."""
    constants: dict[int, list[float]]
    """The probabilities under each parent whose training documents all take the same step."""

    @classmethod
    def fit(cls, options: NeuralOptions, task: Task, fitting: FitContext) -> Self:
        model = cls(options, task.train.taxonomy, task.multi_label)
        assert task.lexicon is not None
        model.vocabulary, model.networks, model.constants = task.lexicon.vocabulary, {}, {}
        parts = [replace(x, texts=model._tokenised(x.texts)) for x in (task.train, task.val)]
        parents = np.flatnonzero(model.taxonomy.child_count).tolist()
        for index, parent in enumerate(parents):
            train, val = (_local_corpus(part, parent) for part in parts)
            shares = train.labels.sum(axis=0)[1:] / max(len(train), 1)
            if not len(train):
                shares[-1] = 1  # [END]
            if np.isin(shares, (0, 1)).all():
                model.constants[parent] = shares.tolist()
                continue
            local = Task(train, val if len(val) else train, task.lexicon)
            part = fitting.part(index, len(parents))
            model.networks[parent] = NeuralModel.fit_as(options, local, part, model.multi_label)
        fitting.report(1, f"{len(model.networks)} networks")
        return model

    def _tokenised(self, texts: Texts) -> Texts:
        return replace(texts, tokens=texts.tokens or self.vocabulary.encode(texts))

    def score(self, texts: Texts) -> TopDownScores:
        head = self.options.heads[block_name(self.options.head)]
        threshold = head["threshold"] if self.multi_label else None
        expand = functools.partial(self._children, self._tokenised(texts))
        return TopDownScores(self.taxonomy, len(texts), threshold, expand)

    def _children(self, texts: Texts, documents: Ints, parents: Ints) -> Floats:
        owners = parents[self.taxonomy.candidates(parents).owner]
        result = np.empty(len(owners))
        for parent in np.unique(parents).tolist():
            asking = documents[parents == parent]
            if parent in self.networks:
                p = self.networks[parent].probabilities(texts.take(asking))[:, 1:].ravel()
            else:
                p = np.tile(self.constants[parent], len(asking))
            result[owners == parent] = p
        return result

    def parameter_count(self) -> int:
        return sum(network.parameter_count() for network in self.networks.values())

    def save_parts(self, folder: Path) -> None:
        self.vocabulary.save(folder)
        write_json(folder / "constants.json", self.constants)
        for parent, network in self.networks.items():
            (folder / f"parent-{parent}").mkdir()
            network.save_parts(folder / f"parent-{parent}")

    def load_parts(self, folder: Path, device: str) -> Self:
        self.vocabulary = Vocabulary.from_json(read_part(folder / FILE))
        self.constants = {int(key): p for key, p in read_json(folder / "constants.json").items()}
        self.networks = {}
        for parent in set(np.flatnonzero(self.taxonomy.child_count).tolist()) - set(self.constants):
            network = NeuralModel(self.options, _choices(self.taxonomy, parent), self.multi_label)
            self.networks[parent] = network.load_parts(folder / f"parent-{parent}", device)
        return self


def _choices(taxonomy: Taxonomy, parent: int) -> Taxonomy:
    """A parent's candidates as a taxonomy of one level."""
    nodes = taxonomy.candidates(np.array([parent])).nodes
    return Taxonomy(Label(str(node), str(node)) for node in nodes)


def _local_corpus(corpus: Corpus, parent: int) -> Corpus:
    """The parent's documents, labelled with the steps that they take from it."""
    if parent != ROOT:
        corpus = corpus.where(corpus.labels[:, [parent]].toarray().ravel())
    steps = corpus.labels[:, corpus.taxonomy.children(parent)].toarray()
    if parent != ROOT:
        steps = np.c_[steps, ~steps.any(axis=1)]
    choices, (documents, taken) = _choices(corpus.taxonomy, parent), steps.nonzero()
    return replace(
        corpus, taxonomy=choices, labels=choices.close(documents, taken + 1, len(corpus))
    )
