"""The contract that every head in HEADS meets, and what is particular to the baselines."""

import numpy as np
import pytest
import torch

from hidec.core.taxonomy import ROOT, Taxonomy
from hidec.neural.encoders.base import Batch, Context
from hidec.neural.heads import HEADS
from samples import DIAMOND, SHOP, loss_of, random_context, sets, tiny_spec

WIDTH = 6
every_head = pytest.mark.parametrize("name", HEADS)
both_tasks = pytest.mark.parametrize("multi_label", [True, False])


def make_head(name, tree, multi_label, **changes):
    torch.manual_seed(0)
    options = HEADS[name].Options.parse(tiny_spec(head=name).options["heads"][name] | changes)
    return HEADS[name](options, WIDTH, tree, multi_label).eval()


@every_head
@both_tasks
def test_gradients_reach_every_parameter(name, multi_label):
    head, gold = make_head(name, SHOP, multi_label), sets(SHOP, ["food > fruit"], ["tools > saw"])
    head.init_from_labels(gold)
    loss_of(head, random_context([3, 5], WIDTH), gold).backward()
    assert [key for key, weights in head.named_parameters() if not weights.grad.any()] == []


@every_head
@both_tasks
def test_scores_do_not_depend_on_the_batch_or_its_padding(name, multi_label):
    head, context = make_head(name, SHOP, multi_label), random_context([2, 30], WIDTH)
    context.states.sub_(3)  # below the zeros of the padding
    alone = Context(context.states[:2], Batch(np.zeros(2, int), np.array([2])))
    together = head.scores(context).probabilities()[:1]
    np.testing.assert_allclose(together, head.scores(alone).probabilities(), atol=1e-6)


@every_head
@pytest.mark.parametrize("tree", [SHOP, DIAMOND, Taxonomy.from_paths(["a"])])
@pytest.mark.parametrize("threshold", [0.1, 0.5, 0.999])
def test_every_prediction_is_a_valid_set_of_paths(name, tree, threshold):
    head = make_head(name, tree, True, threshold=threshold)
    scores = head.scores(random_context([1, 2, 3] * 10, WIDTH))
    prediction, p = scores.decode(), scores.probabilities()
    taken = prediction.sets.toarray()
    assert taken.any(axis=1).all()
    taken[:, ROOT] = True
    assert (taken <= taken[:, tree.parent]).all()
    assert ((p >= 0) & (p <= p[:, tree.parent] + 1e-12)).all()
    assert ((prediction.confidence >= 0) & (prediction.confidence <= 1)).all()


@every_head
def test_with_one_path_the_steps_from_a_parent_sum_to_one(name):
    scores = make_head(name, SHOP, False).scores(random_context([3] * 4, WIDTH))
    parents = np.flatnonzero(SHOP.child_count)
    p = scores.children(np.arange(4), parents)
    np.testing.assert_allclose(np.add.reduceat(p, SHOP.candidates(parents).starts), 1, atol=1e-6)
    assert not SHOP.is_multi_label(scores.decode().sets)


@pytest.mark.parametrize("tree", [SHOP, Taxonomy.from_paths(["a", "b"])])
def test_the_penalty_is_half_the_squared_distance_to_each_parent(tree):
    context, gold = random_context([3], WIDTH), tree.sets_of_nodes([[1]])
    free, tied = (make_head("flat", tree, True, parent_penalty=x) for x in (0, 0.5))
    vectors, below_top = tied.class_vectors()[tree.label], tree.level > 1
    distance = (vectors - vectors[tree.parent])[below_top].square().sum()
    torch.testing.assert_close(
        loss_of(tied, context, gold), loss_of(free, context, gold) + distance / 4
    )


def test_hiagm_starts_from_the_share_of_each_child():
    head = make_head("hiagm", SHOP, True)
    head.init_from_labels(
        sets(SHOP, ["tools > saw"], ["tools > saw"], ["tools > saw"], ["tools > other"])
    )
    children = [SHOP.labels[label].id for label in head.edges[:, 1]]
    priors = dict(zip(children, head.downward.tolist(), strict=True))
    assert (priors["tools > saw"], priors["tools > other"]) == (0.75, 0.25)


def test_hiagms_messages_equal_those_of_dense_adjacency_matrices():
    head, context = make_head("hiagm", DIAMOND, True), random_context([1, 1], WIDTH)
    for weights in head.parameters():
        torch.nn.init.normal_(weights)
    (parents, children), size = head.edges.T, len(DIAMOND.labels)
    upward, downward = torch.zeros(2, size, size).unbind()
    upward = upward.index_put((parents, children), head.upward)
    downward = downward.index_put((children, parents), head.downward)
    nodes = head.spread(context.states).view(2, size, -1)
    messages = upward @ nodes + head.message_bias[0], downward @ nodes + head.message_bias[1], nodes
    gates = torch.sigmoid(head.gates(nodes) + head.gate_bias)
    expected = (torch.stack(messages, dim=-1) * gates[:, :, None]).sum(dim=-1).relu()
    torch.testing.assert_close(head.features(context), expected.flatten(1))
