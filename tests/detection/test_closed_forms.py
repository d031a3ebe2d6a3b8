import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import convexdet as cd
from tests.detection import problems, reference
from tests.detection.reference import LECTURE_P

seeds, kinds = st.integers(0, 2**32), st.sampled_from(list(problems.KINDS))


def exact_miss(P, false_alarm):
    """Neyman and Pearson's lemma in rational arithmetic."""
    outcomes = [(Fraction(null), Fraction(alternative)) for null, alternative in P if alternative]
    left, miss = Fraction(false_alarm), 0
    for null, alternative in sorted(outcomes, key=lambda outcome: outcome[0] / outcome[1]):
        share = min(1, left / null) if null else 1
        left, miss = left - share * null, miss + (1 - share) * alternative
    return float(miss)


@pytest.mark.parametrize(("n", "m"), [(1, 2), (7, 3), (1000, 2), (70_000, 4), (50, 40)])
def test_bayes_takes_the_least_expected_loss_of_each_outcome(n, m):
    rng = np.random.default_rng(n)
    P, prior, loss = problems.model(rng, "overlapping", n, m), rng.random(m), rng.normal(size=(m, m))
    for detector, cost in [
        (cd.ml_detector(P), 1 - np.eye(m)),
        (cd.bayes_detector(P, prior), prior * (1 - np.eye(m))),
        (cd.bayes_detector(P, prior, loss), prior * loss),
        (cd.bayes_detector(P, loss=loss), loss),
    ]:
        assert detector.objective == pytest.approx((P @ cost.T).min(axis=1).sum(), rel=1e-11)
        np.testing.assert_allclose(detector.D, detector.T @ P, rtol=1e-11)
        assert detector.is_deterministic


def test_a_loss_that_every_decision_pays_changes_nothing():
    loss = 1 - np.eye(2)
    np.testing.assert_array_equal(
        cd.bayes_detector(LECTURE_P, loss=loss + 1e15).T, cd.ml_detector(LECTURE_P).T
    )


def test_a_hypothesis_without_weight_still_gets_its_own_outcomes():
    assert cd.bayes_detector(np.eye(3), prior=[1, 0, 0]).worst_error == 0


@pytest.mark.parametrize("threshold", [0, 0.5, 2, 7, 1e300, math.inf])
def test_a_likelihood_ratio_must_exceed_the_threshold(threshold):
    P = np.array([[4, 2], [2, 0], [0, 2], [0, 0], [2, 4]]) / 8
    quiet = [null > (threshold * other if other else 0) for null, other in P.tolist()]
    assert cd.likelihood_ratio_detector(P, threshold).T[0].tolist() == quiet


@given(seeds, kinds, st.sampled_from([0, 1e-300, 1e-12, 1e-3, 0.25, 0.9, 1]))
def test_neyman_pearson_is_exact(seed, kind, false_alarm):
    P = problems.model(np.random.default_rng(seed), kind, 40, 2)
    detector = cd.neyman_pearson(P, false_alarm)
    assert detector.D[1, 0] <= false_alarm * (1 + 1e-14)
    assert detector.objective == detector.D[0, 1] == pytest.approx(exact_miss(P, false_alarm), abs=1e-14)
    assert np.count_nonzero(detector.T.min(axis=0)) <= 1


def test_tiny_false_alarms_and_misses_keep_their_digits():
    P = problems.gaussians(400, np.array([0, 15.0]))
    detector = cd.neyman_pearson(P, 1e-12)
    assert detector.error_probabilities == pytest.approx([1e-12, exact_miss(P, 1e-12)], rel=1e-12, abs=0)
    assert detector.objective < 1e-14


def test_the_lecture_s_roc():
    curve = cd.roc(LECTURE_P)
    assert curve.false_alarm == pytest.approx([0, 0.05, 0.1, 0.3, 1])
    assert curve.miss == pytest.approx([1, 0.3, 0.2, 0.1, 0])
    assert curve.detection == pytest.approx(1 - curve.miss)
    assert curve.auc == pytest.approx(0.89)
    assert curve.detector_at(1 / 6).worst_error == pytest.approx(1 / 6)


def test_ties_make_one_segment_and_zeros_make_upright_ones():
    curve = cd.roc(np.array([[0, 2], [1, 2], [2, 4], [0, 0], [5, 0]]) / 8)
    assert curve.false_alarm.tolist() == [0, 0, 3 / 8, 1]
    assert curve.miss.tolist() == [1, 3 / 4, 0, 0]


@given(seeds, kinds)
def test_the_roc_s_corners_are_best_tests_and_its_area_is_a_rank_probability(seed, kind):
    P = problems.model(np.random.default_rng(seed), kind, 12, 2)
    curve = cd.roc(P)
    for false_alarm, miss in zip(curve.false_alarm[1:-1], curve.miss[1:-1], strict=True):
        assert miss == pytest.approx(exact_miss(P, false_alarm * (1 + 1e-15)), abs=1e-12)
    pairs = np.outer(P[:, 0], P[:, 1])
    assert curve.auc == pytest.approx(np.maximum(pairs, pairs.T).sum() / 2)


@given(seeds, kinds)
def test_the_binary_minimax_test_is_proved_by_its_prior(seed, kind):
    P = problems.model(np.random.default_rng(seed), kind, 200, 2)
    detector = cd.minimax_detector(P)
    bayes_error = reference.bayes_error(P, detector.least_favorable_prior)
    assert detector.worst_error == pytest.approx(bayes_error, rel=1e-12, abs=0)
    assert np.count_nonzero(detector.T.min(axis=0)) <= 1


def test_the_roc_orders_ratios_that_differ_only_in_their_last_digits():
    rng = np.random.default_rng(0)
    null, steps = rng.dirichlet(np.ones(3000)), rng.permutation(3000)
    curve = cd.roc(np.column_stack([null, null * (1 + 1e-14 * steps)]))
    assert np.allclose(curve.false_alarm[1:], null[np.argsort(-steps)].cumsum(), rtol=1e-12, atol=0)
