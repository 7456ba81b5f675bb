"""Omikuji's forest of label trees, as in Parabel."""

import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from omikuji import Model

from peers.base import Examples, Floats, Peer, Rows, Settings, margins
from peers.tfidf import TfIdf


class Omikuji(Peer):
    features = (TfIdf,)
    grid: ClassVar[dict[str, Sequence[Any]]] = {
        "linear_weight_threshold": (0.02,),
        "linear_c": (3, 1),
    }

    @classmethod
    def fit(cls, data: Examples, folder: Path, settings: Settings) -> None:
        from sklearn.datasets import dump_svmlight_file

        options = Model.default_hyper_param()
        for name, value in settings.items():
            setattr(options, name, value)
        with tempfile.NamedTemporaryFile() as file:  # it trains only from a file
            file.write(b"%d %d %d\n" % (*data.rows.shape, data.targets.shape[1]))
            dump_svmlight_file(data.rows, data.targets.astype(int), file, multilabel=True)
            file.flush()
            Model.train_on_data(file.name, options, data.threads).save(str(folder / "forest"))

    def __init__(self, folder: Path, labels: int) -> None:
        self.model, self.labels = Model.load(str(folder / "forest")), labels
        self.model.densify_weights()

    def scores(self, rows: Rows, top_k: int) -> Floats:
        pairs = list(zip(rows.indices.tolist(), rows.data.tolist(), strict=True))
        bounds = itertools.pairwise(rows.indptr.tolist())
        ranked = [self.model.predict(pairs[start:stop], top_k=top_k) for start, stop in bounds]
        return margins(ranked, self.labels)
