import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidec.core.errors import DataError
from hidec.core.taxonomy import ROOT, Label, Taxonomy, rows_of
from samples import DIAMOND, SHOP, node, node_sets, sets, taxonomies


def test_one_name_under_two_parents_is_two_labels():
    both = sets(SHOP, ["food > other", "tools > other"])
    assert SHOP.label_sets(both).sum() == 4


def test_a_path_may_stop_at_an_inner_node():
    labels = sets(SHOP, ["food > fruit"], ["food", "food > fruit > pear"])
    assert SHOP.paths_of(labels) == [["food > fruit"], ["food > fruit > pear"]]
    assert not SHOP.is_multi_label(labels)


def test_a_label_with_two_parents_unfolds_and_counts_once():
    gold = DIAMOND.sets_of_ids([["d"]])
    assert DIAMOND.paths_of(gold) == [["A > C > D", "B > C > D"]]
    assert [DIAMOND.labels[i].id for i in DIAMOND.label_sets(gold).indices] == list("abcd")


@given(taxonomies(most_parents=1), st.data())
def test_closing_in_a_tree_adds_just_the_ancestors(tree, data):
    rows = data.draw(st.lists(st.lists(st.integers(0, len(tree) - 1), max_size=4), max_size=4))
    prefixes = [{tree.paths[x][:n] for x in row for n in range(1, 9)} - {()} for row in rows]
    closed = tree.sets_of_nodes(rows)
    assert rows_of(closed) == [sorted(map(tree.node_index.get, row)) for row in prefixes]
    assert tree.paths_of(closed) == [sorted(tree.names(x)) for x in rows_of(tree.deepest(closed))]


@pytest.mark.parametrize("written", ["01.1", "01.1 Bread", "01.1 - Bread", "01.1: Bread"])
def test_a_label_is_found_by_its_id_with_or_without_its_name(written):
    tree = Taxonomy([Label("01", "Food"), Label("01.1", "Bread", ["01"])])
    assert tree.find((written,)) == tree.find(("Food", "Bread")) == 2
    assert tree.find(("01.1 Food",)) is None


def test_every_inner_node_but_the_root_offers_end():
    found = SHOP.candidates(np.array([ROOT, node(SHOP, "tools")]))
    names = [SHOP.paths[n][-1] if n != SHOP.end else "END" for n in found.nodes]
    assert names == ["books", "food", "tools", "other", "saw", "END"]
    assert found.owner.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([("a", "A", ["b"]), ("b", "B", ["a"]), ("c", "C", [])], "cycle: (a > b > a|b > a > b)"),
        ([("a", "A", ["a"])], "cycle: a > a"),
        ([("a", "A", ["ghost"])], "'a' has an unknown parent, 'ghost'"),
        ([("a", "A", []), ("a", "B", [])], "an id twice: a"),
        ([("a", "Same", []), ("b", "Same", [])], "share a path: Same"),
        ([], "no labels"),
    ],
)
def test_a_broken_taxonomy_names_the_fault(labels, message):
    with pytest.raises(DataError, match=message):
        Taxonomy(Label(*label) for label in labels)


def ladder(levels, leaves=0):
    """Each level doubles the paths."""
    sides = [[f"l{n}", f"r{n}"] for n in range(levels)] + [[f"x{n}" for n in range(leaves)]]
    return [Label(x, x, sides[n - 1] if n else []) for n, side in enumerate(sides) for x in side]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (ladder(60), "8,192 paths lead to the label '.13', and the limit is 5,000"),
        (ladder(10, 500), "520 labels unfold into 514,046 paths, and the limit is 250,520"),
        ([Label(str(n), "a", [str(n - 1)] if n else []) for n in range(65)], "more than 64 levels"),
    ],
)
def test_a_dag_that_unfolds_too_far_is_refused(labels, message):
    with pytest.raises(DataError, match=message):
        Taxonomy(labels)


def test_closing_a_set_needs_memory_in_proportion_to_the_nodes():
    tree = Taxonomy(ladder(13))
    tracemalloc.start()
    gold = tree.sets_of_ids([["l12"], ["r1"]])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert gold.sum(axis=1).tolist() == [len(tree) - 1 - 2**12, 4]
    assert peak < 2000 * len(tree)


@given(st.data())
def test_sets_are_closed_over_every_parent(data):
    tree = data.draw(taxonomies())
    gold = data.draw(node_sets(tree, 3))
    for row in rows_of(tree.label_sets(gold)):
        ids = {tree.labels[label].id for label in row}
        assert {parent for label in row for parent in tree.labels[label].parents} - {""} <= ids
    assert (tree.sets_of_nodes(rows_of(tree.deepest(gold))) != gold).nnz == 0
    assert Taxonomy.from_json(tree.to_json()).paths == tree.paths
