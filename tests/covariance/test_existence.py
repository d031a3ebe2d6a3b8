"""A singular sample covariance, under each kind of knowledge."""

import numpy as np
import pandas as pd
import pytest

import convexdet as cd
from tests.covariance.problems import correlation, entry, lags, random_zeros, toeplitz_basis
from tests.covariance.reference import assert_feasible, assert_recedes, assert_stationary, least_objective

N = 6
Y, EYE = correlation(N, 4), np.eye(N)  # of rank 3
CYCLE = np.array([[0, 0, 1, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 1, 0, 0]], bool)


def direction_of(Y, **knowledge):
    with pytest.raises(cd.UnboundedError, match="no maximizer") as raised:
        cd.fit_covariance(sample_covariance=Y, **knowledge)
    return raised.value.direction


@pytest.mark.parametrize(
    "knowledge",
    [
        {},
        {"l1": 0.0},
        {"upper": 2},
        {"max_variance": [(EYE[0], 0.5)]},
        {"zeros": lags(N) > 3},
        {"l1": 1.0 * (lags(N) > 3)},
        {"lower": np.diag([1.0, 1, 0, 0, 0, 0])},
        {"constraints": [(entry(N, 0, 0), 1, 9), (EYE, 20, None)]},
        {"basis": [entry(N, i, j) + entry(N, j, i) for i in range(N) for j in range(max(i - 3, 0), i + 1)]},
    ],
)
def test_knowledge_that_is_not_enough(knowledge):
    fixed = knowledge.get("zeros", np.asarray(knowledge.get("l1", 0.0)) > 0)
    assert_recedes(direction_of(Y, **knowledge), Y + knowledge.get("lower", 0), fixed)


@pytest.mark.parametrize(
    "knowledge",
    [
        {"l1": 0.1, "upper": 1.5},
        {"zeros": lags(N) > 2, "max_variance": [(EYE[0], 0.5)]},
        {"l1": 1.0 * (lags(N) > 1)},
        {"lower": 0.1, "zeros": lags(N) > 3},
        {"max_condition": 50, "zeros": lags(N) > 3},
        {"constraints": [(EYE, None, 50)]},
        {"basis": toeplitz_basis(N)},
    ],
)
def test_knowledge_that_is_enough(knowledge):
    fit = cd.fit_covariance(sample_covariance=Y, **knowledge)
    assert_feasible(fit, knowledge)
    assert fit.objective == pytest.approx(least_objective(Y, knowledge), abs=5e-6)


def test_a_singular_lower_bound_may_cover_what_the_data_lack():
    lower = np.diag([1.0, 1, 1, 0, 0, 0])
    assert_feasible(cd.fit_covariance(sample_covariance=Y, lower=lower), {"lower": lower})


@pytest.mark.parametrize(("angles", "exists"), [([0, 0.4, 0.8, 1.2], False), ([0, 0.8, 0.4, 1.2], True)])
def test_two_samples_on_a_four_cycle(angles, exists):
    """No clique is singular. There is no maximizer just when the lines lie in the cycle's order (Buhl)."""
    Y = np.cos(np.subtract.outer(angles, angles))
    if exists:
        assert_stationary(cd.fit_covariance(sample_covariance=Y, zeros=CYCLE), Y, CYCLE)
    else:
        assert_recedes(direction_of(Y, zeros=CYCLE), Y, CYCLE)


def test_both_sides_of_the_number_of_samples_that_a_graph_needs():
    zeros, found = random_zeros(40, 0.7), []
    for count in range(4, 10):
        Y = correlation(40, count)
        try:
            assert_stationary(cd.fit_covariance(sample_covariance=Y, zeros=zeros), Y, zeros)
            found.append(count)
        except cd.UnboundedError as error:
            assert_recedes(error.direction, Y, zeros)
    assert 4 < found[0] < 9 and found == list(range(found[0], 10))


def test_messages_name_the_variables_and_a_cure():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=["a", "b", "c"])
    with pytest.raises(cd.UnboundedError, match=r"'a', 'b', 'sum' has no variance.*l1"):
        cd.fit_covariance(frame.assign(sum=frame.a + frame.b))
    with pytest.raises(cd.UnboundedError, match=r"variable 'year' has no variance.*lower"):
        cd.fit_covariance(frame.assign(year=2024.1), l1=0.1)
    with pytest.raises(cd.UnboundedError, match="3 samples of 3 variables"):
        cd.fit_covariance(frame[:3])


def test_no_variance_at_all():
    assert_recedes(direction_of(0 * EYE, max_condition=3), 0 * EYE)
    assert np.allclose(cd.fit_covariance([[1, 2, 3]], lower=2, l1=0.1).covariance, 2 * np.eye(3))


def test_a_contradiction_comes_before_the_lack_of_a_maximizer():
    with pytest.raises(cd.InfeasibleError):
        cd.fit_covariance(sample_covariance=Y, constraints=[(entry(N, 0, 0), None, -1)])
