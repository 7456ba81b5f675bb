"""What the comparison needs of a peer: features of texts, and a model that scores labels."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats = NDArray[np.floating]
Settings = dict[str, Any]
Rows = Any
"""One for each text: a `csr_matrix` of float32, or what else the peer's features make."""


class Examples(NamedTuple):
    rows: Rows
    targets: "csr_array"
    """Rows by labels: where the one path ends or, with several paths, every label on them."""
    multi_label: bool
    lineage: NDArray[np.integer]
    """Labels by levels: the label's ancestor at that level, or the label itself from its own."""
    threads: int

    def label_lists(self) -> list[list[int]]:
        return self.targets.tolil().rows.tolist()


class Features(ABC):
    is_frozen: ClassVar[bool] = False
    """It learns nothing from the texts."""

    @classmethod
    def fit(cls, texts: list[str]) -> tuple[Self, Rows]:
        return (features := cls()), features.transform(texts)

    @abstractmethod
    def transform(self, texts: list[str]) -> Rows: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self: ...


class Peer(ABC):
    features: ClassVar[Sequence[type[Features]]]
    grid: ClassVar[dict[str, Sequence[Any]]]
    """For each setting, the value to start from, and then at most one on either side of it."""
    takes_several_paths: ClassVar[bool] = True

    @classmethod
    @abstractmethod
    def fit(cls, data: Examples, folder: Path, settings: Settings) -> None:
        """Train a model, and save it."""

    @classmethod
    def autotune(cls, data: Examples, val: Examples, folder: Path, seconds: int) -> Settings | None:
        """If it has a search of its own: save the best model, and give its settings."""
        return None

    @abstractmethod
    def __init__(self, folder: Path, labels: int) -> None:
        """Load what `fit` saved."""

    @abstractmethod
    def scores(self, rows: Rows, top_k: int) -> Floats:
        """Rows by labels, on the scale of an SVM's margins. All but the best may be −∞."""


def joined(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    from scipy import sparse  # fastText does without

    return sparse.hstack(parts, format="csr")


def margins(ranked: Sequence[Iterable[tuple[int, float]]], labels: int) -> Floats:
    """From each row's labels with their probabilities. A margin is about a quarter of a logit, so
    that one grid of thresholds suits every peer."""
    result = np.full((len(ranked), labels), -np.inf, np.float32)
    if entries := [(row, *pair) for row, pairs in enumerate(ranked) for pair in pairs]:
        rows, columns, p = map(np.array, zip(*entries, strict=True))
        result[rows, columns] = np.log((p + 1e-4) / (1 - p + 1e-4)) / 4
    return result
