"""What a fitted stack is made of."""

from collections.abc import Mapping
from typing import NamedTuple

from scipy.sparse import csr_array

from hidec.core.taxonomy import Floats, Ints
from hidec.models.stack.familiarity import Familiarity
from hidec.models.stack.inputs import Inputs
from hidec.models.stack.ranker import Ranker
from hidec.models.stack.scorers.base import BaseScorer
from hidec.models.stack.shortlist import LabelSpace, Shortlist
from hidec.models.stack.terms import Terms
from hidec.models.stack.thresholds import LabelThresholds
from hidec.models.stack.vectors import Embedder


class Parts(NamedTuple):
    space: LabelSpace
    terms: Terms
    embedder: Embedder | None
    scorers: dict[str, BaseScorer]
    ranker: Ranker
    thresholds: LabelThresholds
    familiarity: Familiarity | None


class HeldOut(NamedTuple):
    """What the stack makes of texts that its base scorers had not seen."""

    labels: csr_array
    """As `FlatScores.labels`, for the shortlists."""
    unlisted: Floats
    """The probability of some other label."""
    rows: Ints
    """Those that were in a fold. The other rows are empty."""
    familiarities: Floats | None = None


def shortlist(space: LabelSpace, scorers: Mapping[str, BaseScorer], inputs: Inputs) -> Shortlist:
    margins, others = list[Floats](), list[Floats]()
    for scorer in scorers.values():
        (margins if scorer.gives_margins else others).extend(scorer.score(inputs))
    return space.shortlist(margins, others)
