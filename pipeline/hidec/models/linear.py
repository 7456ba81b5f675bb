"""The baseline that the paper lacks: a linear SVM on TF-IDF."""

import warnings
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from scipy import optimize, sparse, special

from hidec.core import batches
from hidec.core.corpus import Corpus
from hidec.core.decoding import Scores
from hidec.core.errors import DataError
from hidec.core.settings import Count, Positive, Settings
from hidec.core.taxonomy import Floats, Ints, Taxonomy
from hidec.core.texts import Texts
from hidec.evaluation.metrics import f1_scores
from hidec.io.files import write_json
from hidec.models.base import FitContext, Model
from hidec.models.linear_problems import Flat, TopDown
from hidec.models.stored import read_part
from hidec.models.task import Task
from hidec.models.tfidf import Tfidf
from hidec.text.hashing import load_terms, save_terms

NGRAMS = {"word": (1, 2), "char_wb": (3, 5)}
MARGINS = np.linspace(-0.6, 0.3, 19)
"""The decision thresholds that validation chooses from."""
NEVER = -10.0
"""The margin of a label that no training document has."""
MOST_SCORES = 10_000_000
"""The largest matrix of texts by labels that is held at one time."""


class SVMSettings(Settings):
    c: Positive = 1.0
    min_documents: Count = 2
    """Rarer n-grams are left out."""
    short_text: int = 60
    """Where texts average fewer words than this, character n-grams are added."""
    top_down: bool = False
    """An SVM for each parent, in place of one over all labels."""


class LinearOptions(Settings):
    linear: SVMSettings = SVMSettings()


class LinearModel(Model):
    Options = LinearOptions
    vectorisers: list[Tfidf]
    weights: Floats
    """Features by the problems in `learnt`."""
    learnt: Ints
    """The problems that have training examples of both classes."""
    bias: Floats
    """One for every problem."""

    def __init__(self, options: LinearOptions, taxonomy: Taxonomy, multi_label: bool) -> None:
        super().__init__(options, taxonomy, multi_label)
        self.problems = (TopDown if options.linear.top_down else Flat)(taxonomy, multi_label)
        self._most_texts = 1 + MOST_SCORES // len(self.problems)
        self.batch_size = min(4096, self._most_texts)

    @classmethod
    def fit(cls, options: LinearOptions, task: Task, fitting: FitContext) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import LinearSVC

        fitting.report(0, "counting n-grams")
        model = cls(options, task.train.taxonomy, task.multi_label)
        features = model._fit_features(task.train.texts, options.linear)
        gold = task.train.labels
        targets = model.problems.targets(gold).tocsc()
        sizes = targets.sum(axis=0)
        model.learnt = np.flatnonzero((sizes > 0) & (sizes < model.problems.examples(gold)))
        model.weights = np.zeros((features.shape[1], len(model.learnt)), np.float32)
        model.bias = np.where(sizes, -NEVER, NEVER).astype(np.float32)
        for column, problem in enumerate(model.learnt):
            fitting.report(column / len(model.learnt), "")
            rows = model.problems.posed(gold, np.array([problem])).ravel()
            y = targets[:, [problem]].toarray().ravel()
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                svm = LinearSVC(C=options.linear.c, dual=True, random_state=fitting.seed)
                svm.fit(features if rows.all() else features[rows], y[rows])
            model.weights[:, column], model.bias[problem] = svm.coef_[0], svm.intercept_[0]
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

    def _calibrate(self, val: Corpus) -> None:
        """Move the best threshold to 0, then scale the margins so that they work as logits."""
        problems, products = self.problems, self._products(val.texts)
        targets = problems.targets(val.labels)
        chunks = list(batches.chunks(np.arange(len(val)), self._most_texts))

        def micro_f1(threshold: float) -> float:
            scores = (problems.scores(self._margins(products[x]) - threshold) for x in chunks)
            predicted = sparse.vstack([x.decode().sets for x in scores], format="csr")
            return f1_scores(self.taxonomy, val.labels, predicted)["micro_f1"]

        def log_likelihood(scale: float, rows: Ints) -> float:
            logits = scale * (self._margins(products[rows]) - threshold)
            gold = targets[rows].toarray()
            if self.multi_label:
                posed = problems.posed(val.labels[rows], np.arange(len(problems)))
                return float((special.log_expit(np.where(gold, logits, -logits)) * posed).sum())
            return float(problems.log_softmax(logits)[gold].sum())

        def log_loss(scale: float) -> float:
            return -sum(log_likelihood(scale, rows) for rows in chunks)

        threshold = max(sorted(MARGINS, key=abs), key=micro_f1) if self.multi_label else 0
        scale = float(optimize.minimize_scalar(log_loss, bounds=(1, 10), method="bounded").x)
        self.weights *= scale
        self.bias = ((self.bias - threshold) * scale).astype(np.float32)

    def _products(self, texts: Texts) -> Floats:
        """Texts by the problems in `learnt`."""
        blocks = [vectoriser.transform(texts) for vectoriser in self.vectorisers]
        return (sparse.hstack(blocks, format="csr") if blocks[1:] else blocks[0]) @ self.weights

    def _margins(self, products: Floats) -> Floats:
        """Texts by all problems."""
        margins = np.tile(self.bias, (len(products), 1))
        margins[:, self.learnt] += products
        return margins.astype(float)

    def score(self, texts: Texts) -> Scores:
        return self.problems.scores(self._margins(self._products(texts)))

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
        arrays = read_part(folder / "weights.safetensors")
        self.weights, self.bias, self.learnt = arrays["weights"], arrays["bias"], arrays["learnt"]
        self.vectorisers = [
            Tfidf(
                name, tuple(arrays[f"range.{name}"].tolist()), load_terms(x), arrays[f"idf.{name}"]
            )
            for name, x in read_part(folder / "ngrams.json").items()
        ]
        return self
