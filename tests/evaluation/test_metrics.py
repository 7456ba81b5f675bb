import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.sparse import csr_array
from sklearn.metrics import accuracy_score, average_precision_score, f1_score, precision_score

from hidec.evaluation.metrics import (
    Outcomes,
    all_scores,
    f1_scores,
    hierarchical_f1,
    path_constrained_f1,
)
from hidec.evaluation.ranking import ranking_scores
from hidec.evaluation.significance import Difference, replicates
from samples import DIAMOND, SHOP, node_sets, sets, taxonomies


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
        "weighted_path_precision": precision_score(*answers, average="weighted", zero_division=0),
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
    one, other = (
        replicates(list(map(outcomes, runs)), 1000, name)["micro_f1"]
        for name, runs in {"first": first, "second": second}.items()
    )
    return Difference.of(np.mean(first, axis=1), np.mean(second, axis=1), one - other)


def test_replicates_equal_rescoring_the_resampled_documents():
    rng = np.random.default_rng(5)
    gold, predicted = (SHOP.sets_of_nodes(rng.integers(1, len(SHOP), (30, 2))) for _ in range(2))
    found, draws = (
        replicates([Outcomes.of(SHOP, gold, predicted)], 4, "x"),
        np.random.default_rng(0),
    )
    for resample in range(4):
        rows = draws.integers(30, size=30)
        plain = all_scores(SHOP, gold[rows], predicted[rows])
        assert {key: x[resample] for key, x in found.items()} == pytest.approx(
            {key: plain[key] for key in ("micro_f1", "macro_f1", "exact_match", "weighted_path_f1")}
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


def test_without_documents_the_test_is_welchs():
    first, second = [0.9, 0.95, 0.8], [0.7, 0.71, 0.69, 0.75]
    found, welch = Difference.of(first, second), stats.ttest_ind(first, second, equal_var=False)
    assert (found.low, found.high, found.p) == pytest.approx(
        (*welch.confidence_interval(), welch.pvalue)
    )
    assert Difference.of([0.9], second).low == -np.inf


@pytest.mark.parametrize("document_noise", [0, 0.3, 3])
def test_equal_models_with_three_seeds_rarely_differ(document_noise):
    rng, found = np.random.default_rng(0), []
    for _ in range(600):
        first, second = rng.normal(size=(2, 3))
        first += rng.normal(0, document_noise)
        gaps = (rng.choice(first, (500, 2)) - rng.choice(second, (500, 2))).mean(axis=1)
        found.append(Difference.of(first, second, gaps + rng.normal(0, document_noise, 500)).p)
    assert 0.02 < np.mean(np.array(found) < 0.05) < 0.075


@given(st.data())
def test_ranking_scores_match_their_definitions(data):
    tree = data.draw(taxonomies())
    gold = tree.label_sets(data.draw(node_sets(tree, 4)))
    values = st.sampled_from([0, 0.2, 0.5, 0.9])
    scores = data.draw(arrays(float, gold.shape, elements=values))
    below = tree.label_ancestry.toarray()
    lifted = np.array([[row[below[:, x]].max() for x in range(len(row))] for row in scores])
    found = ranking_scores(tree, gold, csr_array(scores))
    areas = map(average_precision_score, gold.toarray(), lifted)
    assert found["hierarchical_auc"] == pytest.approx(np.mean(list(areas)))
    tops = [g[s == s.max()].mean() for g, s in zip(gold.toarray(), lifted, strict=True)]
    assert found["p_at_1"] == pytest.approx(np.mean(tops))


def test_hierarchical_measures_by_hand():
    def labels(*rows):
        return csr_array([[label.id in row for label in DIAMOND.labels] for row in rows])

    gold = labels("abcd", "ae")
    scores = csr_array([[0.9, 0.1, 0.05, 0.01, 0.8], [0.3, 0.9, 0.2, 0.1, 0.25]])
    found = ranking_scores(DIAMOND, gold, scores)
    assert [found[f"p_at_{k}"] for k in (1, 3, 5)] == pytest.approx([1 / 2, 2 / 3, 3 / 5])
    assert hierarchical_f1(gold, labels("ab", "ae")) == pytest.approx((2 / 3 + 1) / 2)
    # Without b, the first loses c and d. The second loses e, without a.
    constrained = path_constrained_f1(DIAMOND, gold, labels("acd", "be"))
    assert constrained["constrained_micro_f1"] == pytest.approx(2 * 1 / (6 + 2))
