"""Which rows each block of labels learns from. Most rows are far from most labels and teach them
nothing, so in a large problem a block gets its own rows, those most like them, and a sample of the
rest. The work then grows with the rows plus the labels, and not with their product."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from hidec.core.taxonomy import Bools, Ints

FEW_ROWS, FEW_LABELS = 15_000, 1_000
"""With at most this many rows, or this many labels, every block learns from every row."""
NEAREST, SAMPLED = 2_000, 2_000
"""A block gets as many more of the nearest as it has rows of its own."""
SAMPLED_NAMES = 256
"""Of the texts that stand in for labels without rows, only so many serve other labels."""
COMMON = 0.01
"""A word in more of the rows finds no near ones, and the sample has enough of it."""


def rows_of_blocks(
    words: csr_array, targets: csr_array, only_names: Bools, block_size: int, seed: int
) -> Iterator[Ints]:
    """`words` are the rows' word counts."""
    rng, size = np.random.default_rng(seed), len(only_names)
    by_label, starts = csr_array(targets.T), range(0, targets.shape[1], block_size)
    real = rng.permutation(np.flatnonzero(~only_names))
    is_large = len(real) > FEW_ROWS and targets.shape[1] > FEW_LABELS
    serves_all = np.zeros(size, bool)
    serves_all[rng.permutation(np.flatnonzero(only_names))[:SAMPLED_NAMES]] = True
    serves_all[real[: SAMPLED if is_large else None]] = True
    vectors = _rare_word_vectors(words) if is_large else None
    by_word = None if vectors is None else csr_array(vectors.T)
    for start in starts:
        block, serves = by_label[start : start + block_size], serves_all.copy()
        serves[block.indices] = True
        if vectors is not None:
            cosines = normalised(block @ vectors) @ by_word
            nearness = np.zeros(size, np.float32)
            np.maximum.at(nearness, cosines.indices, cosines.data)
            nearness[serves] = 0
            wanted = NEAREST + len(np.unique(block.indices))
            least = np.partition(nearness, -wanted)[-wanted] if wanted < size else 0
            serves |= (nearness >= least) & (nearness > 0)
        yield np.flatnonzero(serves)


def _rare_word_vectors(words: csr_array) -> csr_array:
    shares = np.bincount(words.indices, minlength=words.shape[1]).clip(min=1) / words.shape[0]
    vectors = csr_array(words * np.float32(-np.log(shares) * (shares <= COMMON)))
    vectors.eliminate_zeros()
    return normalised(vectors)


def normalised(rows: csr_array) -> csr_array:
    lengths = np.sqrt(rows.power(2).sum(axis=1)).clip(min=1e-9)
    return csr_array(rows / lengths[:, None])
