"""The choice of a peer's rules of deciding, on validation rows."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from hidec.core.corpus import Corpus
from hidec.core.taxonomy import Floats
from hidec.evaluation.metrics import Outcomes, f1, micro_macro
from hidec.models.stack.thresholds import MACRO_WEIGHT
from peers.rule import Rule

THRESHOLDS = np.linspace(-0.8, 0.5, 27).round(2).tolist()
LIFTS = (0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.1)
HALVES_AT = (10, 100, 1000)


@dataclass(frozen=True)
class Validation:
    """A peer's scores for rows that it has not learnt."""

    val: Corpus
    scores: Floats
    counts: Floats
    multi_label: bool

    def plain_rule(self) -> Rule:
        """The one threshold with the best Micro-F1."""
        return max(map(Rule, THRESHOLDS), key=self.worth) if self.multi_label else Rule(None)

    def balanced_rule(self) -> Rule:
        """The best for hidec's own objective. It may favour rare labels."""
        thresholds = THRESHOLDS if self.multi_label else [None]
        lifted = itertools.starmap(Rule, itertools.product(thresholds, LIFTS, HALVES_AT))
        rules = [*map(Rule, thresholds), *lifted]
        return max(rules, key=lambda rule: self.worth(rule, MACRO_WEIGHT))

    def worth(self, rule: Rule, macro_weight: float = 0) -> float:
        """Micro-F1, plus so much of Macro-F1 over the rows' labels."""
        tree = self.val.taxonomy
        taken = csr_array(rule.decide(self.scores, self.counts)) @ tree.label_ancestry
        outcomes = Outcomes(tree.label_sets(self.val.labels), taken)
        hits, totals = outcomes.counts()
        macro = f1(hits, totals)[outcomes.gold.sum(axis=0) > 0].mean()
        return float(micro_macro(hits, totals)[0] + macro_weight * macro)
