"""The features of every linear peer."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from peers.base import Features, Rows, joined

SHORT_TEXT = 60
"""In words."""


@dataclass(frozen=True)
class TfIdf(Features):
    """Of words and word pairs, and for short texts of character 3–5-grams."""

    parts: list[TfidfVectorizer]

    @classmethod
    def fit(cls, texts: list[str]) -> tuple[Self, Rows]:
        options = {"sublinear_tf": True, "min_df": 2, "dtype": np.float32}
        parts = [TfidfVectorizer(ngram_range=(1, 2), **options)]
        if np.mean([len(text.split()) for text in texts]) < SHORT_TEXT:
            parts.append(TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), **options))
        rows = joined([part.fit_transform(texts) for part in parts])
        for part in parts:  # numpy's integers take many times as long to unpickle
            part.vocabulary_ = {term: int(column) for term, column in part.vocabulary_.items()}
        return cls(parts), rows.sorted_indices()

    def transform(self, texts: list[str]) -> Rows:
        return joined([part.transform(texts) for part in self.parts])

    def save(self, folder: Path) -> None:
        (folder / "tfidf.pickle").write_bytes(pickle.dumps(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return pickle.loads((folder / "tfidf.pickle").read_bytes())
