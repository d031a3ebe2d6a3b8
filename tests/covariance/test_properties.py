"""Random knowledge that a known point meets, often with no slack."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import convexdet as cd
from tests.covariance.problems import around_a_point, correlation, entry, in_units, toeplitz_basis
from tests.covariance.reference import assert_feasible, assert_recedes, objective

SEEDS = st.integers(0, 2**32 - 1)


def solve(Y, knowledge):
    try:
        return cd.fit_covariance(sample_covariance=Y, **knowledge)
    except cd.UnboundedError as error:
        return error


@given(SEEDS)
def test_the_answer_is_feasible_and_beats_a_feasible_point(seed):
    Y, knowledge, S = around_a_point(seed)
    fit = solve(Y, knowledge)
    if isinstance(fit, cd.UnboundedError):
        assert_recedes(fit.direction, Y, knowledge.get("zeros", False))
    else:
        assert_feasible(fit, knowledge)
        known = objective(Y, S, knowledge.get("l1", 0.0))
        assert fit.objective <= known + 1e-7 * max(abs(known), 1)


@given(SEEDS)
def test_variances_from_tiny_to_huge_change_nothing(seed):
    Y, knowledge, _ = around_a_point(seed)
    knowledge.pop("max_condition", None)
    scale = 10 ** np.random.default_rng(seed).uniform(-6, 6, len(Y))
    plain, scaled = solve(Y, knowledge), solve(*in_units(Y, knowledge, scale))
    assert type(plain) is type(scaled)
    if not isinstance(plain, cd.UnboundedError):
        assert scaled.objective - 2 * np.log(scale).sum() == pytest.approx(
            plain.objective, rel=1e-6, abs=1e-6
        )


@given(SEEDS)
def test_order_offsets_and_repeats_of_the_samples_change_nothing(seed):
    rng = np.random.default_rng(seed)
    X, order = rng.integers(-50, 50, size=(12, 7)).cumsum(axis=1), rng.permutation(7)
    plain = cd.fit_covariance(X, l1=100).precision
    moved = cd.fit_covariance(rng.permutation(np.tile(X, (2, 1)))[:, order] + 1.7e15, l1=100).precision
    assert_allclose(moved, plain[np.ix_(order, order)], atol=1e-6 * plain.max())


@pytest.mark.parametrize(
    "knowledge", [{"basis": toeplitz_basis(5)}, {"constraints": [(entry(5, 0, 0) - entry(5, 4, 4), 0, 0)]}]
)
def test_knowledge_that_ties_a_tiny_variance_to_a_huge_one(knowledge):
    Y = in_units(correlation(5), {}, np.logspace(-6, 6, 5))[0]
    S = cd.fit_covariance(sample_covariance=Y, **knowledge).precision
    assert S[0, 0] == pytest.approx(S[4, 4], rel=1e-9)
    assert np.vdot(S, Y) == pytest.approx(5, rel=1e-7)  # no multiple of S is better


def test_a_limit_far_from_the_data_that_drags_another_variable_along():
    chain = [(entry(5, 1, 1), 1e12, None), (entry(5, 0, 0) - entry(5, 1, 1), 0, None)]
    S = cd.fit_covariance(sample_covariance=np.eye(5), constraints=chain).precision
    assert_allclose(S.diagonal()[:2], 1e12, rtol=1e-7)
