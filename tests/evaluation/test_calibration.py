"""Calibration, backing off and the diagnosis, on scores whose truth is known."""

import numpy as np
import pytest

from hidec.core.decoding import FlatScores, Prediction
from hidec.evaluation.calibration import Calibration, Reliability, is_right
from hidec.evaluation.diagnosis import ERROR_KINDS, Diagnosis
from samples import SHOP, node, sets


def overconfident(size, seed):
    """Gold labels drawn from known chances, and a model that cubes those chances."""
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet(np.full(len(SHOP.labels), 0.1), size)
    gold = SHOP.node_of_label[rng.multinomial(1, chances).argmax(axis=1)]
    stated = chances**3 / (chances**3).sum(axis=1, keepdims=True)
    return FlatScores(SHOP, size, None, stated).decode_with_probabilities(), SHOP.close(
        range(size), gold, size
    )


def test_calibration_mends_an_overconfident_model():
    calibration, (prediction, gold) = (
        Calibration.of(*overconfident(3000, 0)),
        overconfident(9000, 1),
    )
    right, raw = is_right(gold, prediction.sets), prediction.confidence
    assert Reliability.of(raw, right).error > 0.1
    assert Reliability.of(calibration.confidence(raw), right).error < 0.03


@pytest.mark.parametrize("precision", [0.8, 0.9, 0.95])
def test_a_precision_holds_on_new_rows_without_needless_caution(precision):
    calibration, (prediction, gold) = (
        Calibration.of(*overconfident(3000, 0)),
        overconfident(9000, 1),
    )
    reached = Diagnosis(SHOP, gold, prediction, calibration).coverage(precision)
    assert calibration.target(precision).bound >= precision
    assert precision - 0.01 < reached.precision < precision + 0.04
    assert 0.1 < reached.whole < reached.answered < 1


def test_the_stored_curve_is_what_backing_off_gives():
    prediction, gold = overconfident(200, 0)
    curve = Calibration.of(prediction, gold)
    for threshold, *counts in zip(curve.thresholds, curve.answered, curve.wrong, strict=True):
        kept = prediction.backed_off(SHOP, threshold).toarray()
        assert [x.any(axis=1).sum() for x in (kept, kept & ~gold.toarray())] == counts


def test_few_rows_cannot_support_a_high_precision():
    prediction, _ = overconfident(20, 0)
    target = Calibration.of(prediction, prediction.sets).target(0.95)
    assert target[:2] == (0.95, pytest.approx(0.1 ** (1 / 20)))


def test_the_calibration_error_by_hand():
    bins = Reliability.of(np.array([1, 0.96, 0.5, 0.5]), np.array([True, False, True, True]))
    assert bins.error == pytest.approx((0.48 + 0.5) / 2)


def test_where_answers_go_wrong():
    apple, pear = "food > fruit > apple", "food > fruit > pear"
    gold = sets(SHOP, [apple], [apple], [apple], ["food"], ["books"], [apple])
    given = sets(SHOP, [apple], [pear], ["food"], [pear], ["tools > saw"], [pear])
    prediction = Prediction(given, np.array([0.9, 0.2, 0.3, 0.4, 0.8, 0.1]), None)
    found, (other, few, many) = Diagnosis(SHOP, gold, prediction, None), ERROR_KINDS
    assert found.first_errors() == {(3, other): 2, (2, few): 1, (2, many): 1, (1, other): 1}
    pairs = {(apple, pear): 2, ("books", "tools"): 1}
    assert found.confusions() == {(node(SHOP, a), node(SHOP, b)): n for (a, b), n in pairs.items()}
    assert found.scores["auroc"] == 1
    assert found.labels[3] == [(apple, 4, 1, 1, 0.4), (pear, 0, 3, 0, 0)]


@pytest.mark.parametrize(
    ("rows", "wrong", "is_supported"), [(5, 0, True), (200, 0, True), (200, 60, False)]
)
def test_near_duplicates_use_the_others_threshold_unless_they_refute_it(rows, wrong, is_supported):
    def calibration(rows, wrong, **more):
        curve = {"thresholds": [0.5], "answered": [rows], "wrong": [wrong]}
        return Calibration(rows=rows, exact_match=1, weights=(1, 1, 0), **curve, **more)

    both = calibration(500, 0, with_duplicate=calibration(rows, wrong))
    assert both.targets(0.9, np.array([False, True]))[1].tolist() == [True, is_supported]
