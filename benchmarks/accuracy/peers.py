"""What users get elsewhere. Each peer learns from a task, and gives a function that answers texts.

Where a text has several paths, a peer's threshold is the best of a grid on the validation rows.
"""

import itertools
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from hidec.core.corpus import Corpus
from hidec.core.decoding import FlatScores
from hidec.core.logs import log
from hidec.core.taxonomy import Floats, NodeSets, last_nodes, rows_of
from hidec.core.texts import Texts
from hidec.core.threads import cores
from hidec.evaluation.metrics import f1_scores
from hidec.models.task import Task

Answerer = Callable[[Texts], NodeSets]
STOP = "<stop>"


def svm(task: Task, refit: bool = False) -> Answerer:
    """Flat, on TF-IDF. With `refit`, it learns from the validation rows too."""
    tree, parts = task.train.taxonomy, [task.train, task.val][: 1 + refit]

    def fitted(parts: list[Corpus]) -> Any:
        texts = [text for part in parts for text in part.texts]
        sets = sparse.vstack([part.labels for part in parts], format="csr")
        targets = tree.label_sets(sets).astype(int) if task.multi_label else last_nodes(sets)
        machines = OneVsRestClassifier(LinearSVC(C=1, random_state=0), n_jobs=cores())
        return make_pipeline(_tf_idf(task), machines).fit(texts, targets)

    model = fitted(parts)
    if not task.multi_label:
        return lambda texts: tree.sets_of_nodes(model.predict(list(texts))[:, None].tolist())
    absent = tree.label_sets(task.train.labels).sum(axis=0) == 0  # their margins are 0

    def margins(model: Any, texts: Texts) -> Floats:
        return np.where(absent, -np.inf, model.decision_function(list(texts)))

    unseen = margins(fitted([task.train]) if refit else model, task.val.texts)
    decide = _thresholded(task.val, unseen, np.linspace(-0.6, 0.3, 19))
    return lambda texts: decide(margins(model, texts))


def hiclass(task: Task) -> Answerer | None:
    """A logistic regression for each parent, on the SVM's features. One path a text only."""
    from hiclass import LocalClassifierPerParentNode

    if task.multi_label:
        return None
    tree, features = task.train.taxonomy, _tf_idf(task)
    steps = [tree.paths[node] for node in last_nodes(task.train.labels)]
    # HiClass always goes on to a leaf, so a short path is filled up with a name that means "stop".
    levels = np.array([[*path, *[STOP] * (tree.depth - len(path))] for path in steps])
    model = LocalClassifierPerParentNode(LogisticRegression(C=30, max_iter=1000))
    model.fit(features.fit_transform(list(task.train.texts)), levels)

    def answer(texts: Texts) -> NodeSets:
        paths = model.predict(features.transform(list(texts))).reshape(len(texts), -1)
        return tree.sets_of_nodes([[tree.node_index[tuple(x[x != STOP])]] for x in paths])

    return answer


def fasttext(task: Task) -> Answerer:
    """50 epochs, without pretrained vectors. The validation rows choose among four settings."""
    from fasttext import train_supervised

    tree, sets = task.train.taxonomy, task.train.labels
    targets = rows_of(tree.label_sets(sets if task.multi_label else tree.deepest(sets)))
    lines = [
        "".join(f"__label__{label} " for label in labels) + text
        for labels, text in zip(targets, _spaced(task.train.texts), strict=True)
    ]

    def fitted(**options: Any) -> Answerer:
        loss = "ova" if task.multi_label else "softmax"
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            path.write_text("\n".join(np.random.default_rng(0).permutation(lines)), "utf-8")
            # The command line's default of 12 threads. With 2, runs ended in "Encountered NaN".
            model = train_supervised(
                str(path), epoch=50, loss=loss, thread=12, verbose=0, **options
            )

        def scores(texts: Texts) -> Floats:
            result = np.zeros((len(texts), len(tree.labels)))
            for row, labels, p in zip(result, *model.predict(_spaced(texts), k=-1), strict=True):
                row[[int(label.removeprefix("__label__")) for label in labels]] = p
            return result

        grid = np.linspace(0.05, 0.7, 14) if task.multi_label else [None]
        decide = _thresholded(task.val, scores(task.val.texts), grid)
        return lambda texts: decide(scores(texts))

    def tried() -> Iterator[Answerer]:
        for rate, n in itertools.product((0.3, 1.0), (1, 2)):
            try:
                yield fitted(lr=rate, wordNgrams=n)
            except RuntimeError as error:
                log.warning(f"fastText failed with a rate of {rate} and {n}-grams: {error}")

    return max(tried(), key=lambda answer: _micro_f1(task.val, answer(task.val.texts)))


def _tf_idf(task: Task) -> Any:
    options = {"sublinear_tf": True, "min_df": 2}
    parts = [TfidfVectorizer(ngram_range=(1, 2), **options)]
    if np.mean([len(text.split()) for text in task.train.texts]) < 60:
        parts.append(TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), **options))
    return make_union(*parts)


def _spaced(texts: Texts) -> list[str]:
    return [" ".join(re.findall(r"[^\W_]+", text.lower())) for text in texts]


def _micro_f1(corpus: Corpus, predicted: NodeSets) -> float:
    return f1_scores(corpus.taxonomy, corpus.labels, predicted)["micro_f1"]


def _thresholded(
    val: Corpus, val_scores: Floats, grid: Iterable[float | None]
) -> Callable[[Floats], NodeSets]:
    def decide(scores: Floats, threshold: float | None) -> NodeSets:
        with np.errstate(all="ignore"):  # margins make no confidence, and none is needed
            return FlatScores(val.taxonomy, len(scores), threshold, scores).decode().sets

    best = max(grid, key=lambda threshold: _micro_f1(val, decide(val_scores, threshold)))
    return lambda scores: decide(scores, best)
