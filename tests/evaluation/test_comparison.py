"""Two models' answers to the same rows."""

import numpy as np
import pytest
from scipy import stats

from hidec.core.taxonomy import Taxonomy
from hidec.evaluation import comparison
from hidec.evaluation.comparison import Comparison, NodeChange
from hidec.evaluation.significance import Difference
from samples import DIAMOND, SHOP

WIDE = Taxonomy.from_paths((f"a{n % 8}", f"b{n}") for n in range(200))


def simulated(size, seed, errors=(0.12, 0.12)):
    """Long-tailed labels, and two models that share most of their mistakes."""
    rng, leaves = np.random.default_rng(seed), np.flatnonzero(WIDE.child_count == 0)
    odds = 1 / np.arange(1, len(leaves) + 1)

    def noisy(nodes, rate):
        return np.where(
            rng.random(size) < rate, rng.choice(leaves, size, p=odds / odds.sum()), nodes
        )

    gold = noisy(0, 1)
    shared = noisy(gold, 0.2)
    sides = gold, *(noisy(shared, rate) for rate in errors)
    return Comparison(WIDE, *(WIDE.close(np.arange(size), nodes, size) for nodes in sides))


def of_rows(tree, *rows):
    """Each row is its gold path, A's and B's."""
    sides = zip(*rows, strict=True)
    return Comparison.of_paths(tree, *([[tuple(x.split(" > "))] for x in side] for side in sides))


def test_a_model_against_itself_differs_by_nothing():
    some = simulated(50, seed=0)
    found = Comparison(WIDE, some.gold, some.a, some.a)
    assert {(x.difference, x.better) for x in found.scores.values()} == {
        (Difference(0, 0, 0, 1), None)
    }
    assert (found.changes, found.nodes) == ({}, [])


def test_the_interval_is_that_of_a_plain_paired_bootstrap():
    found = simulated(600, seed=1, errors=(0.2, 0.05))
    hits = [found.gold.multiply(sets).sum(axis=1) for sets in (found.a, found.b)]
    # Every path has two nodes, so Micro-F1 is the share of nodes that are right.
    plain = stats.bootstrap([(hits[1] - hits[0]) / 2], np.mean, method="percentile", rng=0)
    gap = found.scores["micro_f1"].difference
    assert (gap.low, gap.high) == pytest.approx(plain.confidence_interval, abs=0.003)
    assert {score.better for score in found.scores.values()} == {"B"}
    assert Comparison(WIDE, found.gold, found.b, found.a).scores["micro_f1"].better == "A"


def test_the_intervals_of_equally_good_models_mostly_hold_zero(monkeypatch):
    monkeypatch.setattr(comparison, "RESAMPLES", 100)
    trials = (simulated(200, seed).scores.values() for seed in range(150))
    held = [[x.difference.low <= 0 <= x.difference.high for x in scores] for scores in trials]
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.04)


@pytest.mark.parametrize(("size", "better"), [(1, None), (5, None), (6, "B")])
def test_a_few_rows_decide_nothing(size, better):
    found = of_rows(SHOP, *[("books", "tools", "books")] * size)
    assert found.scores["exact_match"].better == better


def test_changes_are_told_by_row_and_by_node_in_the_union_of_the_taxonomies():
    found = of_rows(
        SHOP,
        ("books", "books", "books"),
        ("tools > saw", "tools > axe", "tools > saw"),
        ("tools > saw", "tools > axe", "tools > saw"),
        ("toys", "toys", "books"),
        ("toys", "tools > axe", "tools > saw"),
    )
    assert found.changes == {1: "fixed", 2: "fixed", 3: "broken", 4: "still wrong"}
    assert found.nodes == [
        NodeChange("tools > axe", 0, 3, 0, 0, 0),
        NodeChange("books", 1, 0, 1, 1, 2 / 3),
        NodeChange("tools > saw", 2, 2, 1, 0, 0.8),
        NodeChange("toys", 2, 1, 2, 2 / 3, 0),
    ]
    assert found.scores["exact_match"][:2] == (0.4, 0.6)


def test_two_paths_to_one_label_are_one_answer():
    assert of_rows(DIAMOND, ("A > C", "A > C", "B > C")).changes == {}
