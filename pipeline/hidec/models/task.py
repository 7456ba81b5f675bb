"""What a model learns from, and which of those rows can show how well it does on new ones."""

import itertools
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from hidec.core.taxonomy import Ints, NodeSets, rows_of
from hidec.core.texts import Texts

if TYPE_CHECKING:
    from hidec.core.corpus import Corpus
    from hidec.text.lexicon import Lexicon

LONGEST_NAME = 300


@dataclass(frozen=True)
class Task:
    """It holds no test rows. Its rows are numbered with the validation rows first."""

    train: "Corpus"
    val: "Corpus"
    lexicon: "Lexicon | None" = None
    """For the models that read words. `Spec.fit` makes it, unless several runs share one."""
    groups: Ints | None = None
    """A number for each row, which its near-duplicates share. Without groups, as in the papers,
    every row counts as independent."""
    unlabelled: Texts = field(default_factory=lambda: Texts.of([]))
    """More texts of the same kind, for the models that can use them."""

    @property
    def multi_label(self) -> bool:
        return any(part.taxonomy.is_multi_label(part.labels) for part in (self.train, self.val))

    @cached_property
    def texts(self) -> Texts:
        return Texts.of(itertools.chain(self.val.texts, self.train.texts))

    @cached_property
    def labels(self) -> NodeSets:
        return sparse.vstack([self.val.labels, self.train.labels], format="csr")

    @cached_property
    def independent(self) -> Ints:
        """One row of each group. A text that only repeats its label's name is no evidence."""
        if self.groups is None:
            return np.arange(len(self.val) + len(self.train))
        firsts = np.sort(np.unique(self.groups, return_index=True)[1])
        tree = self.train.taxonomy
        labels = rows_of(tree.label_sets(self.labels[firsts]))
        names = {n: _words(tree.labels[n].name) for n in set().union(*labels)}
        is_name = [
            len(text) < LONGEST_NAME and set() < _words(text) <= set().union(*(names[n] for n in x))
            for text, x in zip(self.texts.take(firsts), labels, strict=True)
        ]
        return firsts[~np.array(is_name, bool)]

    @cached_property
    def new_val(self) -> Ints:
        """The validation rows whose group has no training row."""
        if self.groups is None:
            return np.arange(len(self.val))
        val, train = np.split(self.groups, [len(self.val)])
        return np.flatnonzero(~np.isin(val, train))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
