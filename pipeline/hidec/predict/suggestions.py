"""Active learning: the texts whose labels would teach a model most.

The least sure texts alone would be many variants of a few hard cases. So each text gets a worth,
and the choice is that which leaves the most worth with a like text among the chosen ones. This is
facility location, for which a greedy choice is nearly the best (Wei et al., 2015).
"""

import heapq
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from hidec.core.progress import Report, silent
from hidec.core.split import duplicates
from hidec.core.taxonomy import Bools, Floats, Ints
from hidec.core.texts import Texts
from hidec.models.trained import TrainedModel
from hidec.text.cleaning import unicode_or_symbols

MOST_SCORED = 30_000
"""Of a larger table, a random sample is enough to show its common mistakes."""
MOST_COMPARED = 6_000
"""Only the texts of the greatest worth are compared, as their similarities are a dense matrix."""
LEAST_PROBABILITY = 0.01


def suggested(
    trained: TrainedModel, texts: Texts, count: int, seed: int, report: Report = silent
) -> Ints:
    """Rows with different texts, the most useful first."""
    rows = np.unique(duplicates(texts), return_index=True)[1]
    rows = np.sort(np.random.default_rng(seed).permutation(rows)[: max(MOST_SCORED, count)])
    texts = texts.take(rows)
    chances, worth = _assessed(trained, texts, report)
    is_new = ~_are_learnt(trained, texts)
    order = np.lexsort((-worth, ~is_new))
    best, rest = np.split(order, [np.clip(is_new.sum(), 1, MOST_COMPARED)])
    chosen = covering(_similarities(texts.take(best), chances[best]), worth[best], count)
    report(1, "")
    return rows[np.r_[best[chosen], rest][:count]]


def _assessed(trained: TrainedModel, texts: Texts, report: Report) -> tuple[csr_array, Floats]:
    """Each text's probabilities of the labels, and its worth. That is the squared chance of a wrong
    answer, and twice as much for a text that surely belongs to a label without rows."""
    batches, done = [], 0
    for rows, scores in trained.batches(texts):
        report(done / len(texts), "")
        p = scores.flat(LEAST_PROBABILITY)
        likely = csr_array(p * (p >= LEAST_PROBABILITY), dtype=np.float32)
        batches.append((rows, likely, 1 - scores.decode().confidence))
        done += len(rows)
    places, parts, doubts = zip(*batches, strict=True)
    order = np.argsort(np.concatenate(places))
    chances, worth = sparse.vstack(parts, format="csr")[order], np.concatenate(doubts)[order] ** 2
    if (sizes := trained.model.label_sizes()) is not None:
        worth *= 1 + (chances @ (sizes == 0)).clip(max=1)
    return chances, worth.astype(np.float32)


def _are_learnt(trained: TrainedModel, texts: Texts) -> Bools:
    """A text with the same MinHash signature as a training row is as good as labelled."""
    if not trained.near_duplicates:
        return np.zeros(len(texts), bool)
    return replace(trained.near_duplicates, least_similarity=1).has_duplicate(texts)


def _similarities(texts: Texts, chances: csr_array) -> Floats:
    """Texts are alike by their words, and by the labels that the model hesitates between."""
    hashing = HashingVectorizer(analyzer=unicode_or_symbols, alternate_sign=False, norm=None)
    words = TfidfTransformer(sublinear_tf=True).fit_transform(hashing.transform(texts))
    both = sparse.hstack([words, normalize(chances.sqrt())], format="csr", dtype=np.float32)
    return (both @ both.T).toarray() / 2


def covering(similarity: Floats, worth: Floats, count: int) -> Ints:
    """A row's gain only falls as others are chosen, so it is computed anew only when its old value
    is the best. The gain favours the unsure among equally central rows."""
    covered, chosen = np.zeros_like(worth), list[int]()
    heap = [(-np.inf, row) for row in range(len(worth))]
    while heap and len(chosen) < count:
        _, row = heapq.heappop(heap)
        gain = worth[row] ** 0.5 * ((similarity[row] - covered).clip(min=0) @ worth)
        if heap and gain < -heap[0][0]:
            heapq.heappush(heap, (-gain, row))
        else:
            chosen.append(row)
            np.maximum(covered, similarity[row], out=covered)
    return np.array(chosen, int)
