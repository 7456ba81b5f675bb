"""HiClass, with a logistic regression for each parent."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from hiclass import LocalClassifierPerParentNode
from sklearn.linear_model import LogisticRegression

from peers.base import Examples, Floats, Peer, Rows, Settings, margins
from peers.tfidf import TfIdf

UNLIKELY = 0.01
"""Nothing below a less probable node is scored."""


class HiClass(Peer):
    features = (TfIdf,)
    grid: ClassVar[dict[str, Sequence[Any]]] = {"C": (300,)}
    """It is too slow for a search."""
    takes_several_paths = False

    @classmethod
    def fit(cls, data: Examples, folder: Path, settings: Settings) -> None:
        local = LogisticRegression(max_iter=1000, **settings)
        model = LocalClassifierPerParentNode(local, n_jobs=data.threads)
        # HiClass always goes on to a leaf, so a short path repeats its last label.
        model.fit(data.rows, data.lineage[data.targets.indices].astype(str))
        (folder / "model.pickle").write_bytes(pickle.dumps(model))

    def __init__(self, folder: Path, labels: int) -> None:
        self.model, self.labels = pickle.loads((folder / "model.pickle").read_bytes()), labels

    def scores(self, rows: Rows, top_k: int) -> Floats:
        """The product along each path. Its own `predict_proba` depends on the rest of the batch."""
        ranked: list[list[tuple[int, float]]] = [[] for _ in range(rows.shape[0])]

        def descend(node: str, asked: np.ndarray, path_p: Floats) -> None:
            if local := self.model.hierarchy_.nodes[node].get("classifier"):
                steps = local.predict_proba(rows[asked]).T * path_p
                for child, p in zip(local.classes_, steps, strict=True):
                    if (goes_on := (p > UNLIKELY) | (p == steps.max(axis=0))).any():
                        descend(child, asked[goes_on], p[goes_on])
            else:
                label = int(node.rpartition(self.model.separator_)[2])
                for row, p in zip(asked, path_p, strict=True):
                    ranked[row].append((label, p))

        descend(self.model.root_, np.arange(len(ranked)), np.ones(len(ranked)))
        return margins(ranked, self.labels)
