"""The stack's SVMs and their tables of weights, against plain ones."""

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.svm import LinearSVC

from hidec.models.stack import negatives, svm, weight_table
from hidec.models.stack.scorers.svms import pruned
from hidec.models.stack.terms import Bags
from hidec.models.stack.weight_table import WeightTable


def random_sparse(shape, density, seed=0):
    return sparse.random_array(shape, density=density, format="csr", dtype=np.float32, rng=seed)


def svm_problem():
    """More labels than lanes, one of them without rows."""
    rows = sparse.csr_array(random_sparse((300, 200), 0.05) / np.float32(2))
    labels = (rows @ np.random.default_rng(0).normal(size=(200, svm.LANES + 5))).argmax(axis=1)
    return rows, sparse.csr_array(labels[:, None] == np.arange(svm.LANES + 6))


def test_the_svms_are_liblinears():
    rows, targets = svm_problem()
    weights, bias = svm.one_against_rest(rows, targets, 1.0, 10**6, seed=0)
    margins = (rows @ weights).toarray() + bias
    for label in np.flatnonzero(targets.sum(axis=0)):
        plain = LinearSVC(C=1, tol=1e-6).fit(rows, targets[:, label].toarray())
        gaps = abs(margins[:, label] - plain.decision_function(rows))
        assert gaps.max() < 0.1 and gaps.mean() < 0.04
    assert margins[:, -1].max() < -0.9


def test_an_svm_keeps_its_largest_weights_however_many_cores_train_it(monkeypatch):
    rows, targets = svm_problem()
    whole = svm.one_against_rest(rows, targets[:, :20], 1.0, 10**6, seed=0)[0]
    cut = svm.one_against_rest(rows, targets[:, :20], 1.0, 100, seed=0)[0]
    np.testing.assert_array_equal(np.sort(abs(cut.data)), np.sort(abs(whole.data))[-100:])
    several = svm.one_against_rest(rows, targets, 1.0, 10**6, seed=0)[0]
    monkeypatch.setattr(svm, "cores", lambda: 1)
    assert (svm.one_against_rest(rows, targets, 1.0, 10**6, seed=0)[0] != several).nnz == 0


def test_an_l1_penalty_gives_the_minimum_of_the_elastic_net(monkeypatch):
    monkeypatch.setattr(svm, "PASSES", 30)
    (rows, targets), l1 = svm_problem(), 0.2
    label = targets.sum(axis=0).argmax()
    signs = np.where(targets[:, label].toarray(), 1, -1)

    def objective(parts):
        """Of the weights' positive parts, their negative parts, and the bias."""
        weights, bias = np.subtract(*parts[:-1].reshape(2, -1)), parts[-1]
        losses = (1 - signs * (rows @ weights + bias)).clip(min=0) ** 2
        return losses.sum() + (weights @ weights + bias**2) / 2 + l1 * parts[:-1].sum()

    plain = optimize.minimize(objective, np.zeros(401), bounds=[(0, None)] * 400 + [(None, None)])
    table, bias = svm.one_against_rest(rows, targets, 1.0, 10**6, seed=0, l1=l1)
    own = table[:, label].toarray()
    assert objective(np.r_[own.clip(min=0), -own.clip(max=0), bias[label]]) < 1.02 * plain.fun
    assert table.nnz < 0.7 * svm.one_against_rest(rows, targets, 1.0, 10**6, seed=0)[0].nnz


def test_a_block_learns_as_if_there_were_only_its_rows():
    rows, targets = svm_problem()
    chosen = [np.arange(0, 300, 2), np.arange(100, 300)]
    weights, bias = svm.one_against_rest(rows, targets, 1.0, 10**6, 0, block_rows=chosen)
    for own, labels in zip(chosen, (slice(svm.LANES), slice(svm.LANES, None)), strict=True):
        plain, plain_bias = svm.one_against_rest(rows[own], targets[own][:, labels], 1.0, 10**6, 0)
        assert (weights[:, labels] != plain).nnz == 0
        np.testing.assert_array_equal(bias[labels], plain_bias)


def test_in_a_large_problem_a_block_gets_its_rows_their_likes_and_a_sample(monkeypatch):
    for name in ("FEW_ROWS", "FEW_LABELS", "SAMPLED", "NEAREST"):
        monkeypatch.setattr(negatives, name, 20)
    labels = np.arange(1000) // 5
    targets = sparse.csr_array(labels[:, None] == np.arange(200))
    words = sparse.csr_array(labels[:, None] % 100 == np.arange(100), dtype=np.float32)
    blocks = list(negatives.rows_of_blocks(words, targets, np.zeros(1000, bool), 2, seed=0))
    assert len(blocks) == 100
    for number, rows in enumerate(blocks):
        assert set(np.flatnonzero(labels // 2 % 50 == number % 50)) < set(rows)
        assert len(rows) <= 40


@pytest.mark.parametrize("few_terms", [0, 500])
@pytest.mark.parametrize("texts", [0, 1, 9])
def test_products_are_the_dense_ones(texts, few_terms, monkeypatch):
    monkeypatch.setattr(weight_table, "FEW_TERMS", few_terms)
    left, right = random_sparse((texts + 1, 30), 0.2)[1:], random_sparse((30, 7), 0.3, seed=1)
    right = sparse.csr_array(right * (np.arange(30) % 15 < 10)[:, None])
    right.eliminate_zeros()
    bags = Bags(left.indptr, left.indices, left.data, left.data, np.diff(left.indptr), np.zeros(30))
    table, each = WeightTable.of(right), left.toarray()[:, :, None] * right.toarray()
    assert len(table.indptr) <= 26
    np.testing.assert_allclose(table.product(bags, left.data), each.sum(axis=1), atol=1e-4)
    largest = table.reduced(np.maximum, bags, left.data)
    np.testing.assert_allclose(largest, each.max(axis=1), atol=1e-4)
    ones = left.astype(bool).toarray() @ right.toarray()
    np.testing.assert_allclose(table.product(bags), ones, atol=1e-4)


def test_pruning_drops_the_weights_of_little_effect_and_keeps_the_mean_margin():
    rows = sparse.csr_array(np.array([[0.1, 1, 0], [0.1, 0, 0]], np.float32))
    weights = sparse.csr_array(np.array([[0.5, 2], [0.5, 0.05], [1, 0]], np.float32))
    kept, bias = pruned(weights, np.ones(2, np.float32), rows, least=0.1)
    assert kept.nnz == 2 and kept.toarray().tolist() == [[0, 2], [0.5, 0], [0, 0]]
    np.testing.assert_allclose((rows @ kept).mean(axis=0) + bias, (rows @ weights).mean(axis=0) + 1)
    assert bias.dtype == np.float32
