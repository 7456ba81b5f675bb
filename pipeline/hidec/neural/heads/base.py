"""The head interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from hidec.core.decoding import Scores
from hidec.core.settings import Settings, Share
from hidec.core.taxonomy import NodeSets, Taxonomy
from hidec.neural.devices import upload
from hidec.neural.encoders.base import Context


class HeadOptions(Settings):
    threshold: Share = 0.5


class Head(nn.Module, ABC):
    Options: ClassVar[type[Settings]] = HeadOptions
    """The block `heads.<name>` of the settings. It must have a `threshold`."""

    def __init__(self, options: Any, width: int, taxonomy: Taxonomy, multi_label: bool) -> None:
        """`width` is that of the encoder's states."""
        super().__init__()
        self.taxonomy, self.multi_label = taxonomy, multi_label
        self.threshold: float | None = options.threshold if multi_label else None

    def init_from_labels(self, labels: NodeSets) -> None:
        """Set any weights that begin as statistics of the training labels."""

    def init_from_prototypes(self, prototypes: Callable[[], Tensor]) -> None:
        """Set any weights that begin as label prototypes. The call gives [labels, W]."""

    @abstractmethod
    def nll(self, context: Context, gold: NodeSets) -> Tensor:
        """[B]: the negative log-likelihood of each document's gold labels."""

    @abstractmethod
    def loss_terms(self, gold: NodeSets) -> int:
        """How many decisions `nll` is a sum of. The loss is the mean over them."""

    def penalty(self) -> Tensor | float:
        """A regularisation term, which is added to the loss once for each batch."""
        return 0

    @abstractmethod
    def scores(self, context: Context) -> Scores:
        """The batch's probabilities, ready to be decoded."""

    @abstractmethod
    def class_vectors(self) -> Tensor:
        """One row for each label: what Figure 4 projects."""

    def upload(self, array: np.ndarray) -> Tensor:
        return upload(array, next(self.parameters()).device)
