"""napkinXC's probabilistic label tree."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from napkinxc.models import PLT

from peers.base import Examples, Floats, Peer, Rows, Settings, margins
from peers.tfidf import TfIdf


class NapkinXc(Peer):
    features = (TfIdf,)
    grid: ClassVar[dict[str, Sequence[Any]]] = {
        "loss": ("l2",),
        "weights_threshold": (0.02,),
        "liblinear_c": (3, 1),
    }
    """The defaults, a logistic loss and pruning at 0.1, are slower and score less."""

    @classmethod
    def fit(cls, data: Examples, folder: Path, settings: Settings) -> None:
        model = PLT(str(folder / "tree"), seed=1, threads=data.threads, **settings)
        model.fit(data.rows, data.label_lists())

    def __init__(self, folder: Path, labels: int) -> None:
        self.model = PLT(str(folder / "tree"), threads=1, load_as="dense")  # twice as fast
        self.model.load()
        self.labels = labels

    def scores(self, rows: Rows, top_k: int) -> Floats:
        return margins(self.model.predict_proba(rows, top_k=top_k), self.labels)
