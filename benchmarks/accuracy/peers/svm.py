"""scikit-learn's `LinearSVC` for each label, deployed as one sparse matrix."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from peers.base import Examples, Features, Floats, Peer, Rows, Settings
from peers.tfidf import TfIdf

TOLERANCE = 0.1
"""LIBLINEAR's own default. scikit-learn's 0.0001 takes longer, for the same scores."""
SMALLEST_WEIGHT = 0.01


class Svm(Peer):
    features: ClassVar[Sequence[type[Features]]] = (TfIdf,)
    grid: ClassVar[dict[str, Sequence[Any]]] = {"c": (1, 0.3, 3)}

    @classmethod
    def scale(cls, width: int, settings: Settings) -> Floats:
        """A factor for each feature. It is folded into the saved weights."""
        return np.ones(width)

    @classmethod
    def fit(cls, data: Examples, folder: Path, settings: Settings) -> None:
        from joblib import Parallel, delayed

        scale = sparse.diags(cls.scale(data.rows.shape[1], settings))
        rows, labels = (data.rows @ scale).sorted_indices(), data.targets.T.toarray()
        jobs = (delayed(_machine)(rows, has_label, settings["c"]) for has_label in labels)
        weights, bias = zip(*Parallel(data.threads)(jobs), strict=True)
        table = (sparse.vstack(weights) @ scale).T.tocsr().astype(np.float32)
        sparse.save_npz(folder / "weights.npz", table, compressed=False)
        np.save(folder / "bias.npy", np.array(bias, np.float32))

    def __init__(self, folder: Path, labels: int) -> None:
        self.weights = sparse.load_npz(folder / "weights.npz")
        self.bias = np.load(folder / "bias.npy")

    def scores(self, rows: Rows, top_k: int) -> Floats:
        return (rows @ self.weights).toarray() + self.bias


def _machine(rows: Rows, has_label: np.ndarray, c: float) -> tuple[sparse.csr_matrix, float]:
    from sklearn.svm import LinearSVC

    if has_label.all() or not has_label.any():
        return sparse.csr_matrix((1, rows.shape[1])), 1 if has_label.any() else -np.inf
    model = LinearSVC(C=c, dual=True, tol=TOLERANCE, random_state=0).fit(rows, has_label)
    weights = np.where(abs(model.coef_) > SMALLEST_WEIGHT, model.coef_, 0)
    return sparse.csr_matrix(weights), model.intercept_[0]
