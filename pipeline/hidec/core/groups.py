"""Groups of rows, as one number for each row: which a split may part, and samples of them."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array

from hidec.core.split import duplicates
from hidec.core.taxonomy import Bools, Ints, incidence

MOST_VARIANTS = 50


def holds_a_whole_label(groups: Ints, labels: csr_array) -> Bools:
    """For each row, whether its group has several rows, and among them all those of some label."""
    members = incidence(groups, np.arange(len(groups)), (groups.max() + 1, len(groups)))
    held = members @ labels
    is_sole = held[:, np.flatnonzero(held.sum(axis=0) == 1)].sum(axis=1) > 0
    return (is_sole & (members.sum(axis=1) > 1))[groups]


def splittable(groups: Ints, texts: Iterable[str], may_part: Bools | bool = False) -> Ints:
    """Break up the groups that are too large for any split, which texts from one template can form.
    In those, and among the rows that `may_part`, only exact duplicates stay together."""
    sizes = np.bincount(groups)[groups]
    is_chain = (sizes > max(MOST_VARIANTS, len(groups) / 10)) | (sizes == len(groups))
    return np.where(is_chain | may_part, duplicates(texts) + groups.max() + 1, groups)


def some_of_each(groups: Ints, rng: np.random.Generator) -> Ints:
    """In random order, a tenth of the rows of each group that has several, and at least one."""
    shuffled = rng.permutation(len(groups))
    rows = shuffled[np.argsort(groups[shuffled], kind="stable")]
    rank, sizes = ranks_within(groups[rows]), np.bincount(groups)[groups[rows]]
    return rng.permutation(rows[(sizes > 1) & (rank < np.maximum(sizes // 10, 1))])


def ranks_within(groups: Ints) -> Ints:
    """For each row, how many earlier rows its group has."""
    order = np.argsort(groups, kind="stable")
    ranks, ordered = np.empty_like(order), groups[order]
    ranks[order] = np.arange(len(order)) - ordered.searchsorted(ordered)
    return ranks
