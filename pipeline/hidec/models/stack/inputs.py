"""Texts in each form that a base scorer may read."""

from typing import NamedTuple

from hidec.core.taxonomy import Floats
from hidec.core.texts import Texts
from hidec.models.stack.terms import Bags


class Inputs(NamedTuple):
    texts: Texts
    bags: Bags
    vectors: Floats
    """Their sentence embeddings, which have no columns in a stack without an encoder."""
