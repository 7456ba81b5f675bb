"""The fast decoder in heads/hidec.py against the paper's literal one."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from hidec.core.decoding import FlatScores, PathScores
from hidec.core.taxonomy import ROOT, Taxonomy, rows_of
from hidec.neural.contract import loss_of, random_context
from hidec.neural.heads.hidec import HiDEC, HiDECOptions
from hidec.neural.heads.sequence import labels_of, structure_of, to_sequence, trace
from samples import DIAMOND, SHOP, node, node_sets, sets, taxonomies

WIDTH = 6
SWITCHES = [
    dict(zip(("residuals", "self_attention", "level_embedding"), values, strict=True))
    for values in itertools.product((True, False), repeat=3)
]


def make_head(tree, multi_label=True, **changes):
    torch.manual_seed(0)
    sizes = {"width": 8, "layers": 2, "attention_heads": 2, "feed_forward": 12}
    options = HiDECOptions(**sizes, **SWITCHES[0] | changes, dropout=0, threshold=0.5)
    return HiDEC(options, WIDTH, tree, multi_label)


def documents_of(context):
    return context.states.split(context.batch.lengths.tolist())


def literal_logits(head, text, sequence):
    """Eq. 10 for every inner node of a sequence: {parent: (candidates, logits)}."""
    tree, states, result = head.taxonomy, trace(head, text, sequence).states, {}
    for token, state in zip(sequence, states, strict=True):
        if isinstance(token, int) and tree.child_count[token]:
            candidates = [*tree.children(token), *([tree.end] if token != ROOT else [])]
            result[token] = candidates, head.tokens.weight[head.token_of[candidates]] @ state
    return result


def algorithm_1(head, text):
    """One document. Every step runs the whole sequence so far and expands all of its nodes."""
    tree, nodes = head.taxonomy, set()
    for _ in range(tree.depth):
        sequence = to_sequence(tree, nodes, finished=False)
        for parent, (candidates, logits) in literal_logits(head, text, sequence).items():
            if head.multi_label:
                nodes |= {c for c, x in zip(candidates, logits, strict=True) if x.sigmoid() > 0.5}
            if parent == ROOT or not head.multi_label:
                nodes.add(candidates[logits.argmax()])
        nodes.discard(tree.end)
    return labels_of(to_sequence(tree, nodes))


def literal_loss(head, context, gold):
    """Eq. 12, with the whole gold sequence as the input."""
    terms = []
    for text, nodes in zip(documents_of(context), rows_of(gold), strict=True):
        sequence = to_sequence(head.taxonomy, nodes)
        for candidates, logits in literal_logits(head, text, sequence).values():
            target = torch.tensor([float(candidate in nodes) for candidate in candidates])
            if not target.any():
                target[-1] = 1
            if head.multi_label:
                terms += functional.binary_cross_entropy_with_logits(
                    logits, target, reduction="none"
                )
            else:
                terms.append(functional.cross_entropy(logits, target))
    return torch.stack(terms).mean()


def test_figure_1():
    tree = Taxonomy.from_paths(["ADI", "ADH", "AE", "BF", "BG", "CJ"])
    gold = sets(tree, ["A > D > I", "B > F", "C"])
    sequence = to_sequence(tree, gold.indices.tolist())
    written = "".join(t if isinstance(t, str) else ("R", *tree.paths[t])[-1] for t in sequence)
    # The paper prints one ")" too many after F.
    assert written == "(R(A(D(I([END]))))(B(F([END])))(C([END])))"


def test_a_token_sees_its_own_group_and_its_ancestors_groups():
    sequence = to_sequence(SHOP, sets(SHOP, ["books", "tools"]).indices.tolist())
    levels, visible = structure_of(sequence)
    #                          (  R  (  b  (  E  )  )  (  t  (  E  )  )  )
    assert levels.tolist() == [0, 0, 1, 1, 2, 2, 2, 1, 1, 1, 2, 2, 2, 1, 0]
    assert np.flatnonzero(visible[1]).tolist() == [0, 1, 14]
    assert np.flatnonzero(visible[8]).tolist() == [0, 1, 8, 9, 13, 14]


@given(st.data())
def test_sequence_and_labels_round_trip(data):
    tree = data.draw(taxonomies())
    gold = data.draw(node_sets(tree, 1))
    for finished in (True, False):
        ends = labels_of(to_sequence(tree, gold.indices.tolist(), finished))
        assert sorted(ends) == sorted(tree.deepest(gold).indices)
        assert (tree.sets_of_nodes([ends]) != gold).nnz == 0


@pytest.mark.parametrize("switches", SWITCHES, ids=str)
def test_a_parents_scores_do_not_depend_on_its_gold_children(switches):
    head, text, food = make_head(SHOP, **switches), torch.randn(5, WIDTH), node(SHOP, "food")
    golds = sets(SHOP, ["food"], ["food > other"], ["food > fruit > pear", "tools > saw"])
    first, *others = (literal_logits(head, text, to_sequence(SHOP, row)) for row in rows_of(golds))
    for other, parent in itertools.product(others, (ROOT, food)):
        torch.testing.assert_close(other[parent][1], first[parent][1])


@pytest.mark.parametrize("switches", SWITCHES, ids=str)
@pytest.mark.parametrize("multi_label", [True, False])
def test_loss_and_gradients_equal_those_of_the_whole_sequence(switches, multi_label):
    head = make_head(SHOP, multi_label, **switches).double()
    context = random_context([4, 1, 7], WIDTH)
    context.states.data = context.states.double()
    second = ["tools > saw", "food > other"] if multi_label else ["tools"]
    gold = sets(SHOP, ["food > fruit > pear"], second, ["food > fruit"])
    fast, literal = loss_of(head, context, gold), literal_loss(head, context, gold)
    torch.testing.assert_close(fast, literal, check_dtype=False)
    gradients = (torch.autograd.grad(loss, list(head.parameters())) for loss in (fast, literal))
    torch.testing.assert_close(*gradients)


@given(st.data())
def test_training_scores_equal_decoding_scores_on_any_dag(data):
    tree = data.draw(taxonomies())
    head, context = make_head(tree), random_context([3, 6], WIDTH)
    gold = data.draw(node_sets(tree, 2))
    torch.testing.assert_close(loss_of(head, context, gold), literal_loss(head, context, gold))
    scores = head.scores(context)
    for document, (text, nodes) in enumerate(
        zip(documents_of(context), rows_of(gold), strict=True)
    ):
        for parent, (_, logits) in literal_logits(head, text, to_sequence(tree, nodes)).items():
            found = scores.children(np.array([document]), np.array([parent]))
            np.testing.assert_allclose(found, logits.detach().sigmoid(), atol=1e-5)


@pytest.mark.parametrize(("tree", "multi_label"), [(SHOP, True), (SHOP, False), (DIAMOND, True)])
def test_batched_decoding_equals_algorithm_1(tree, multi_label):
    head, context = make_head(tree, multi_label), random_context([1, 2, 3] * 15, WIDTH)
    context.states.mul_(20)  # so that an untrained head's answers depend on the text
    literal = tree.sets_of_nodes([algorithm_1(head, text) for text in documents_of(context)])
    assert tree.paths_of(head.scores(context).decode().sets) == tree.paths_of(literal)
    assert len(set(map(tuple, rows_of(literal)))) > 2


def test_decoding_computes_each_group_once():
    head, computed = make_head(SHOP), []
    head.layers[0].register_forward_hook(lambda _, inputs, __: computed.append(len(inputs[0])))
    scores = head.scores(random_context([3], WIDTH))
    for parent in (ROOT, node(SHOP, "food"), node(SHOP, "food > fruit"), ROOT):
        scores.children(np.array([0]), np.array([parent]))
    assert computed == [1, 1, 1]


@given(st.data(), st.sampled_from([None, 0.3]))
def test_path_decoding_is_that_of_scoring_every_path(data, threshold):
    tree, rng = data.draw(taxonomies()), np.random.default_rng(data.draw(st.integers(0, 99)))
    odds = rng.random((3, len(tree), len(tree) + 1))

    def children(documents, parents):
        candidates = tree.candidates(parents)
        p = odds[documents[candidates.owner], parents[candidates.owner], candidates.nodes]
        return p if threshold else p / np.add.reduceat(p, candidates.starts)[candidates.owner]

    scores = PathScores(tree, 3, threshold, children)
    plain = FlatScores(tree, 3, threshold, scores.flat(0))
    assert tree.paths_of(scores.decode().sets) == tree.paths_of(plain.decode().sets)
