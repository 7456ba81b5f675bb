"""How the stack and a network are mixed."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, logit

import hidec
from hidec.core.progress import silent
from hidec.core.texts import Texts
from hidec.models.stack import model as stack
from hidec.neural.hybrid import Mixing
from samples import ONE_EPOCH, SHOP, node, shop_corpus, shop_task, tiny_spec

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_network_gets_the_weight_that_it_earns(multi_label):
    """Only the order of the two letters tells the label, which no bag of terms can see."""
    rng, rows = np.random.default_rng(0), []
    for first, second in itertools.islice(itertools.cycle(["ab", "ba"]), 400):
        gaps = [" ".join(["x"] * n) for n in rng.integers([1, 1], [60, 3])]
        text = f"{gaps[0]} {first} {gaps[1]} {second} x {rng.integers(10**9)}"  # all distinct
        rows.append((text, f"{first} | c" if multi_label else first))
    weights = []
    for rate in (0.02, 1e-9):
        settings = {"train.learning_rate": rate, "train.min_updates": 150, "text.vectors": "random"}
        settings |= {"stack.base_scorers": ["svm"]}
        weights.append(
            hidec.Classifier(settings=settings)
            .fit(*zip(*rows, strict=True))
            .model_.model.mean_weight
        )
    assert weights[0] > 0.5 > 0.3 > weights[1]


def test_what_the_stack_refuses_costs_no_training_of_the_network(monkeypatch):
    monkeypatch.setattr("hidec.models.stack.shortlist.MOST_LABELS", 1)
    monkeypatch.setattr("hidec.neural.model.NeuralModel.fit", None)
    with pytest.raises(hidec.HidecError, match="the stack's limit is 1"):
        tiny_spec(model="hybrid").fit(shop_task(True), 1, "cpu", silent)


def test_a_hybrid_mixes_its_members_and_heeds_the_heads_threshold():
    task = shop_task(True)
    model = tiny_spec(model="hybrid", head="flat", **ONE_EPOCH).fit(task, 1, "cpu", silent)
    model.weights[:], texts = 0.4, task.val.texts
    ours, theirs = (member.score(texts).labels for member in (model.stack, model.neural))
    model.mixing = Mixing(floor=1e-12)
    expected = expit(0.6 * logit(ours) + 0.4 * logit(theirs))
    np.testing.assert_allclose(model.score(texts).labels, expected, atol=1e-3)
    usual, model.neural.head.threshold = model.predict(texts).sets.nnz, 0.01
    assert model.predict(texts).sets.nnz > usual


@pytest.mark.parametrize("multi_label", [True, False])
def test_threads_and_unasked_texts_change_no_answer(multi_label):
    model = tiny_spec(model="hybrid").fit(shop_task(multi_label), 1, "cpu", silent)
    texts = Texts.of([*shop_corpus(60, multi_label, seed=2).texts, "noise1", "books toolssaw"])
    model.weights[:], model.stack.batch_size, asked = 0.3, 7, []
    logit_gap = model._logit_gap
    model._logit_gap = lambda texts, stack: asked.extend(texts) or logit_gap(texts, stack)
    fast = model.predict(texts).sets
    assert 0 < len(asked) < len(texts) / 2
    model.mixing = Mixing(skip_below=0)
    assert SHOP.paths_of(fast) == SHOP.paths_of(model.score(texts).decode().sets)


def test_a_network_that_knows_only_common_labels_has_no_weight_on_rare_ones():
    task, tree = shop_task(True), SHOP
    rare = tree.label[node(tree, "books")]
    has_it = tree.label_sets(task.train.labels).toarray()[:, rare]
    task = replace(task, train=task.train.where(~has_it | (has_it.cumsum() < 5)))
    model = tiny_spec(model="hybrid", **ONE_EPOCH).fit(task, 1, "cpu", silent)
    gold = tree.label_sets(task.val.labels).toarray()
    model._logit_gap = lambda _, stack: np.where(gold & (np.arange(gold.shape[1]) != rare), 3, -3)
    model._alike = lambda texts: [(np.arange(len(gold)), texts)]
    model.stack.held_out = stack.HeldOut(sparse.csr_array(np.full(gold.shape, 0.3)), None, None)
    weights = model._fit_weights(task)
    assert weights[rare] < 0.2 and np.delete(weights, rare).min() > 0.7
