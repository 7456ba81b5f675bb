"""The baseline that the paper lacks: a flat linear SVM on TF-IDF."""

import warnings
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from scipy import optimize, sparse, special

from hidec.core import batches
from hidec.core.corpus import Corpus
from hidec.core.decoding import FlatScores
from hidec.core.errors import DataError
from hidec.core.settings import Count, Positive, Settings
from hidec.core.taxonomy import Floats, Ints, Taxonomy
from hidec.core.texts import Texts
from hidec.evaluation.metrics import f1_scores
from hidec.io.files import read_json, write_json
from hidec.models import legacy
from hidec.models.base import FitContext, Model
from hidec.models.task import Task
from hidec.models.tfidf import Tfidf
from hidec.text.hashing import load_terms, save_terms

NGRAMS = {"word": (1, 2), "char_wb": (3, 5)}
MARGINS = np.linspace(-0.6, 0.3, 19)
"""The decision thresholds that validation chooses from."""
NEVER = -10.0
"""The margin of a label that no training document has."""
MOST_SCORES = 10_000_000
"""Of texts by labels, at one time."""


class SVMSettings(Settings):
    c: Positive
    min_documents: Count
    """Rarer n-grams are left out."""
    short_text: int
    """Where texts average fewer words than this, character n-grams are added."""


class LinearOptions(Settings):
    linear: SVMSettings


class LinearModel(Model):
    """One against the rest: for every label or, where a document has one path, for whole paths."""

    Options = LinearOptions
    vectorisers: list[Tfidf]
    weights: Floats
    """Features by the labels in `learnt`."""
    learnt: Ints
    """The labels that some training documents have, and others lack."""
    bias: Floats
    """Of every label."""

    def __init__(self, options: LinearOptions, taxonomy: Taxonomy, multi_label: bool) -> None:
        super().__init__(options, taxonomy, multi_label)
        self._most_texts = 1 + MOST_SCORES // len(taxonomy.labels)
        self.batch_size = min(4096, self._most_texts)

    @classmethod
    def fit(cls, options: LinearOptions, task: Task, fitting: FitContext) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import LinearSVC

        fitting.report(0, "counting n-grams")
        model = cls(options, task.train.taxonomy, task.multi_label)
        features = model._fit_features(task.train.texts, options.linear)
        targets = model._targets(task.train).tocsc()
        sizes = targets.sum(axis=0)
        model.learnt = np.flatnonzero((sizes > 0) & (sizes < targets.shape[0]))
        model.weights = np.zeros((features.shape[1], len(model.learnt)), np.float32)
        model.bias = np.where(sizes, -NEVER, NEVER).astype(np.float32)
        for column, label in enumerate(model.learnt):
            fitting.report(column / len(model.learnt), "")
            y = targets[:, [label]].toarray().ravel()
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                svm = LinearSVC(C=options.linear.c, dual=True, random_state=fitting.seed)
                svm.fit(features, y)
            model.weights[:, column], model.bias[label] = svm.coef_[0], svm.intercept_[0]
        model._calibrate(task.val)
        fitting.report(1, "")
        return model

    def _fit_features(self, texts: Texts, settings: SVMSettings) -> sparse.csr_matrix:
        short = np.mean([len(text.split()) for text in texts]) < settings.short_text
        analysers = NGRAMS if short else ["word"]
        fits = (Tfidf.fit(name, NGRAMS[name], texts, settings.min_documents) for name in analysers)
        if not (found := list(filter(None, fits))):
            raise DataError(f"no n-gram occurs in {settings.min_documents} training documents")
        self.vectorisers = [vectoriser for vectoriser, _ in found]
        return sparse.hstack([features for _, features in found], format="csr", dtype=np.float64)

    def _targets(self, corpus: Corpus) -> sparse.csr_array:
        tree = self.taxonomy
        return tree.label_sets(corpus.labels if self.multi_label else tree.deepest(corpus.labels))

    def _calibrate(self, val: Corpus) -> None:
        """Move the best threshold to 0, then scale the margins so that they work as logits."""
        products, targets = self._products(val.texts), self._targets(val)
        chunks = list(batches.chunks(np.arange(len(val)), self._most_texts))

        def micro_f1(threshold: float) -> float:
            scores = (self._scores(self._margins(products[rows]) - threshold) for rows in chunks)
            predicted = sparse.vstack([x.decode().sets for x in scores], format="csr")
            return f1_scores(self.taxonomy, val.labels, predicted)["micro_f1"]

        def log_likelihood(scale: float, rows: Ints) -> float:
            logits = scale * (self._margins(products[rows]) - threshold)
            gold = targets[rows].toarray()
            if self.multi_label:
                return float(special.log_expit(np.where(gold, logits, -logits)).sum())
            return float(special.log_softmax(logits, axis=1)[gold].sum())

        def log_loss(scale: float) -> float:
            return -sum(log_likelihood(scale, rows) for rows in chunks)

        threshold = max(sorted(MARGINS, key=abs), key=micro_f1) if self.multi_label else 0
        scale = float(optimize.minimize_scalar(log_loss, bounds=(1, 10), method="bounded").x)
        self.weights *= scale
        self.bias = ((self.bias - threshold) * scale).astype(np.float32)

    def _products(self, texts: Texts) -> Floats:
        """Texts by the labels in `learnt`."""
        blocks = [vectoriser.transform(texts) for vectoriser in self.vectorisers]
        return (sparse.hstack(blocks, format="csr") if blocks[1:] else blocks[0]) @ self.weights

    def _margins(self, products: Floats) -> Floats:
        """Texts by all labels."""
        margins = np.tile(self.bias, (len(products), 1))
        margins[:, self.learnt] += products
        return margins.astype(float)

    def _scores(self, logits: Floats) -> FlatScores:
        if self.multi_label:
            return FlatScores(self.taxonomy, len(logits), 0.5, special.expit(logits))
        return FlatScores(self.taxonomy, len(logits), None, special.softmax(logits, axis=1))

    def score(self, texts: Texts) -> FlatScores:
        return self._scores(self._margins(self._products(texts)))

    def parameter_count(self) -> int:
        return self.weights.size + self.bias.size

    def save_parts(self, folder: Path) -> None:
        ngrams = {x.analyser: save_terms(x.ngrams) for x in self.vectorisers}
        write_json(folder / "ngrams.json", ngrams)
        arrays = {"weights": self.weights, "learnt": self.learnt, "bias": self.bias}
        for x in self.vectorisers:
            arrays |= {f"idf.{x.analyser}": x.idf, f"range.{x.analyser}": np.array(x.ngram_range)}
        (folder / "weights.safetensors").write_bytes(safetensors.numpy.save(arrays))

    def load_parts(self, folder: Path, device: str) -> Self:
        arrays = legacy.NGRAM_RANGES | safetensors.numpy.load_file(folder / "weights.safetensors")
        self.weights, self.bias = arrays["weights"], arrays["bias"]
        self.learnt = arrays.get("learnt", np.arange(len(self.bias)))
        self.vectorisers = [
            Tfidf(
                name, tuple(arrays[f"range.{name}"].tolist()), load_terms(x), arrays[f"idf.{name}"]
            )
            for name, x in read_json(folder / "ngrams.json").items()
        ]
        return self
