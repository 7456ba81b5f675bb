"""The sentence embeddings of a stack's texts and labels. They are centred, because what all the
texts of a corpus have in common would otherwise make every label look near."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from hidec.core import batches
from hidec.core.progress import Report
from hidec.core.taxonomy import Floats, Taxonomy, incidence
from hidec.core.texts import Texts
from hidec.models.sentences.cache import embed
from hidec.models.sentences.encoder import SentenceEncoder

SHRINKAGE = 10
"""A centre is shrunk towards zero as if by this many zero vectors, so a few rows barely move it."""
MOST_UNLABELLED = 10_000
TEMPERATURE = 1 / 30
"""The temperature at which an unlabelled text is shared among the labels nearest to it."""
FOLDER = "encoder"


class Embedder(NamedTuple):
    encoder: SentenceEncoder
    centre: Floats
    uses_cache: bool = False
    """It is off by default, so that prediction writes nothing to disk."""

    def vectors(self, texts: Iterable[str]) -> Floats:
        found = embed(self.encoder, texts) if self.uses_cache else self.encoder.encode(texts)
        return unit(found - self.centre)

    def save(self, folder: Path) -> dict[str, Floats]:
        """Gives the arrays that `load` takes."""
        self.encoder.save(folder / FOLDER)
        return {"centre": self.centre}

    @classmethod
    def load(cls, folder: Path, arrays: dict[str, Floats]) -> Self:
        return cls(SentenceEncoder.load(folder / FOLDER), arrays["centre"])


class Embedded(NamedTuple):
    """What a stack learns from."""

    embedder: Embedder | None
    rows: Floats
    labels: Floats
    unlabelled: Floats
    """Unlike the rows, these are not centred."""

    @classmethod
    def none(cls, rows: int) -> Self:
        return cls(None, *(np.empty((size, 0), np.float32) for size in (rows, 0, 0)))

    @classmethod
    def of(
        cls, encoder: SentenceEncoder, rows: Texts, tree: Taxonomy, pool: Texts, report: Report
    ) -> Self:
        # The sample is evenly spaced, so that every seed and retraining finds it in the cache.
        some = np.linspace(0, len(pool) - 1, min(len(pool), MOST_UNLABELLED)).round().astype(int)
        owners, phrases = zip(*_phrases(tree), strict=True)
        found = embed(encoder, [*phrases, *rows, *pool.take(some)], report)
        of_phrases, of_texts = np.split(found, [len(phrases)])
        owned = incidence(owners, range(len(owners)), (len(tree.labels), len(owners)))
        labels, centre = unit(owned @ of_phrases), _centre(of_texts)
        own, others = np.split(of_texts, [len(rows)])
        labels = unit(labels - _centre(labels))
        return cls(Embedder(encoder, centre), unit(own - centre), labels, others)

    def centred(self, vectors: Floats) -> Floats:
        assert self.embedder
        return unit(vectors - self.embedder.centre)


def _phrases(tree: Taxonomy) -> Iterable[tuple[int, str]]:
    """Each label's name, its path from the bottom up, its description and its synonyms."""
    for number, (label, node) in enumerate(zip(tree.labels, tree.node_of_label, strict=True)):
        own = [label.name, ", ".join(reversed(tree.paths[node]))]
        if gloss := tree.glosses.get(label.id):
            own += [gloss.description, ", ".join(gloss.synonyms)]
        yield from ((number, phrase) for phrase in own if phrase)


def _centre(vectors: Floats) -> Floats:
    return vectors.sum(axis=0) / (len(vectors) + SHRINKAGE)


def soft_assignment(texts: Floats, labels: Floats) -> tuple[Floats, Floats]:
    """Share each text among the labels nearest to it. Gives each label's number of texts, and the
    sum of their vectors."""
    counts, sums = np.zeros(len(labels), np.float32), np.zeros_like(labels)
    for rows in batches.chunks(np.arange(len(texts)), 1024):
        shares = np.exp(log_softmax(texts[rows] @ labels.T / TEMPERATURE))
        counts += shares.sum(axis=0)
        sums += shares.T @ texts[rows]
    return counts, sums


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
