import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from hidec.evaluation.metrics import Outcomes, all_scores, f1_scores
from hidec.evaluation.significance import Difference, replicates
from samples import SHOP, node_sets, sets, taxonomies


def sklearn_f1(gold, predicted, average, labels=None):
    """Padded, because scikit-learn takes a single column for a binary task."""
    labels = np.arange(gold.shape[1]) if labels is None else labels
    gold, predicted = (np.pad(side, ((0, 0), (0, 1))) for side in (gold, predicted))
    return f1_score(gold, predicted, labels=labels, average=average, zero_division=0)


@given(st.data())
def test_scores_equal_scikit_learns(data):
    tree = data.draw(taxonomies())
    node_side = [data.draw(node_sets(tree, 6)) for _ in range(2)]
    gold, predicted = (tree.label_sets(side).toarray() for side in node_side)
    answers = [list(map(str, tree.paths_of(side))) for side in node_side]
    expected = {
        "micro_f1": sklearn_f1(gold, predicted, "micro"),
        "macro_f1": sklearn_f1(gold, predicted, "macro"),
        "macro_f1_present": sklearn_f1(gold, predicted, "macro", np.flatnonzero(gold.any(axis=0))),
        "exact_match": accuracy_score(*answers),
        "weighted_path_f1": f1_score(*answers, average="weighted", zero_division=0),
    }
    for level in range(1, tree.depth + 1):
        labels = [x for x in range(gold.shape[1]) if tree.level[tree.label == x].max() == level]
        for average in ("micro", "macro"):
            expected[f"level{level}_{average}_f1"] = sklearn_f1(gold, predicted, average, labels)
    assert all_scores(tree, *node_side) == pytest.approx(expected)


def test_ancestors_count():
    gold, predicted = sets(SHOP, ["food > fruit > pear"]), sets(SHOP, ["food > fruit > apple"])
    assert f1_scores(SHOP, gold, predicted) == pytest.approx({"micro_f1": 2 / 3, "macro_f1": 2 / 9})


def outcomes(right):
    """A run over documents that are all books, right where `right` is true."""
    answers = (["books" if hit else "tools"] for hit in right)
    return Outcomes.of(SHOP, sets(SHOP, *[["books"]] * len(right)), sets(SHOP, *answers))


def gap(first, second):
    one, other = (replicates(list(map(outcomes, runs)), 1000) for runs in (first, second))
    return Difference.bootstrapped(0, one["micro_f1"], other["micro_f1"])


def test_replicates_equal_rescoring_the_resampled_documents():
    rng = np.random.default_rng(5)
    gold, predicted = (SHOP.sets_of_nodes(rng.integers(1, len(SHOP), (30, 2))) for _ in range(2))
    found, draws = replicates([Outcomes.of(SHOP, gold, predicted)], 4), np.random.default_rng(0)
    for resample in range(4):
        rows = draws.integers(30, size=30)
        plain = all_scores(SHOP, gold[rows], predicted[rows])
        assert {key: x[resample] for key, x in found.items()} == pytest.approx(
            {key: plain[key] for key in ("micro_f1", "macro_f1", "exact_match")}
        )


def test_pairing_finds_a_small_steady_gain():
    rank = np.arange(400)
    found = gap([rank < 212] * 3, [rank < 200] * 3)
    assert 0 < found.low < 0.03 < found.high
    assert found.p < 0.01


def test_seed_noise_widens_the_interval():
    rank = np.arange(400)
    found = gap([rank < 152, rank < 212, rank < 272], [rank < 200] * 3)
    assert found.low < 0 < found.high
    assert found.p > 0.05


def test_one_seed_cannot_show_a_difference_between_seeds():
    assert Difference.between_seeds([0.9], [0.1]).low == -np.inf
    assert Difference.between_seeds([0.9, 0.91, 0.89], [0.1, 0.11, 0.09]).low > 0.7
