"""The contract that every head in HEADS meets, and what is particular to the baselines."""

import pytest
import torch

from hidec.core.taxonomy import Taxonomy
from hidec.neural.contract import check_head, loss_of, random_context
from hidec.neural.heads import HEADS
from samples import DIAMOND, SHOP, sets, tiny_spec

WIDTH = 6


def make_head(name, tree, multi_label, **changes):
    torch.manual_seed(0)
    options = HEADS[name].Options.parse(tiny_spec(head=name).options["heads"][name] | changes)
    return HEADS[name](options, WIDTH, tree, multi_label).eval()


@pytest.mark.parametrize("name", HEADS)
def test_the_contract(name):
    check_head(HEADS[name], **tiny_spec(head=name).options["heads"][name])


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
