"""Flat scores are added up by label. Here they are added up by node."""

import tracemalloc

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hidec.core.decoding import FlatScores, Scores
from hidec.core.taxonomy import Label, Taxonomy
from samples import taxonomies


@given(taxonomies(most_parents=3), st.booleans(), st.integers(0, 9))
def test_a_nodes_probability_is_that_of_all_below_it(tree, multi_label, seed):
    labels = np.random.default_rng(seed).dirichlet(np.ones(len(tree.labels)), size=3)
    scores = FlatScores(tree, 3, 0.2 if multi_label else None, labels)
    expected = np.ones((3, len(tree)))
    for node in range(1, len(tree)):
        below = np.flatnonzero(tree.lineage[:, tree.level[node]] == node)
        if multi_label:
            expected[:, node] = labels[:, tree.label[below]].max(axis=1)
        else:
            expected[:, node] = labels[:, np.isin(tree.node_of_label, below)].sum(axis=1)
    np.testing.assert_allclose(scores.probabilities(), expected)
    found = scores.decode_with_probabilities()
    taken = expected * found.sets.toarray()
    np.testing.assert_allclose(found.node_probabilities.toarray(), taken, atol=1e-12)
    places = found.sets.nonzero()
    np.testing.assert_array_equal(
        scores.given_parent(*places), Scores.given_parent(scores, *places)
    )


def test_decoding_needs_no_memory_for_the_nodes_that_it_does_not_take():
    tops = [Label(f"top{n}", f"top{n}") for n in range(100)]
    leaves = [Label(f"leaf{n}", f"leaf{n}", ["hub"]) for n in range(300)]
    tree = Taxonomy([*leaves, Label("hub", "hub", [top.id for top in tops]), *tops])
    scores = FlatScores(tree, 200, 0.5, np.eye(200, len(tree.labels)))
    tracemalloc.start()
    found = scores.decode_with_probabilities()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.node_probabilities.sum(axis=1).tolist() == [300] * 200
    assert peak < 3 * scores.size * len(tree)
