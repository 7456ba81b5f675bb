"""The rows to time a part on. Speed does not depend on what the words say, so the papers' corpora,
which take long to get and to read, have generated stand-ins of their published shape."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hidec.core.corpus import SPLITS, Corpus
from hidec.core.split import SplitSettings, split
from hidec.core.taxonomy import Ints, Taxonomy
from hidec.core.texts import Texts
from hidec.study.corpora import catalogue
from hidec.study.corpora.plan import CorpusPlan

MOST_ROWS = 20_000


class Shape(NamedTuple):
    sizes: tuple[int, int, int]
    """The numbers of training, validation and test rows."""
    branches: tuple[int, ...]
    """The children of a node at each level. They give about as many labels as the corpus has."""
    paths: int
    """The number of paths that a text has."""
    words: int
    """The size of the vocabulary."""
    tokens: int
    """The mean length of a text. The papers do not give it, so it is assumed."""


SHAPES = {
    "rcv1": Shape((20_835, 2_314, 781_265), (4, 5, 4), 2, 20_133, 135),
    "wos": Shape((33_829, 3_759, 9_397), (7, 19), 1, 24_269, 135),
    "rakuten": Shape((640_000, 80_000, 80_000), (14, 6, 6, 5), 1, 100_000, 11),
}


@dataclass(frozen=True)
class Sample:
    rows: Corpus
    """Some of the training rows, shuffled."""
    sizes: tuple[int, ...]
    """The sizes of the whole corpus's splits."""
    is_generated: bool


def sample_of(plan: CorpusPlan, settings: SplitSettings) -> Sample:
    if plan.name in catalogue.CORPORA and (shape := SHAPES.get(plan.name.partition("-")[0])):
        tree = Taxonomy.from_paths([*map(str, path)] for path in np.ndindex(shape.branches))
        kept = min(1, (settings.sample or np.inf) / sum(shape.sizes))
        sizes = tuple(round(size * kept) for size in shape.sizes)
        lengths = np.full(min(sizes[0], MOST_ROWS), shape.tokens)  # so every batch takes as long
        return Sample(generated(tree, lengths, shape.words, shape.paths), sizes, True)
    train, *others = map(split(plan.load(), settings, plan.entry().protocol).part, SPLITS)
    rows = train.take(np.random.default_rng(0).permutation(len(train))[:MOST_ROWS])
    return Sample(rows, tuple(map(len, (train, *others))), False)


def generated(tree: Taxonomy, lengths: Ints, words: int, paths: int = 1) -> Corpus:
    """A corpus of random words, labelled with random leaves."""
    rng, size = np.random.default_rng(0), len(lengths)
    names = np.array([f"w{number}" for number in range(words)])
    texts = Texts.of(" ".join(names[rng.integers(words, size=n)]) for n in lengths)
    leaves = rng.choice(np.flatnonzero(tree.child_count == 0), size * paths)
    labels = tree.close(np.repeat(np.arange(size), paths), leaves, size)
    return Corpus.of(tree, range(size), texts, labels)
