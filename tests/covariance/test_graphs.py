"""Known zeros and the ℓ₁ penalty."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import convexdet as cd
from tests.covariance.problems import correlation, lags, random_zeros
from tests.covariance.reference import assert_stationary, objective
from tests.support import PUBLIC_DATA, expected_objective, hard_cases, needs_public_data

N = 80
DATA = {
    "factors": correlation(N),
    "banded": correlation(N, truth=0.7 ** lags(N)),
    "strongly correlated": correlation(N, truth=0.98 ** lags(N)),
    "few samples": correlation(N, 20),
}


def test_published_four_cycle():
    Y = [[10, 1, 5, 4], [1, 10, 2, 6], [5, 2, 10, 3], [4, 6, 3, 10]]
    fit = cd.fit_covariance(sample_covariance=Y, zeros=[(0, 2), (1, 3)])
    assert_allclose([fit.covariance[0, 2], fit.covariance[1, 3]], [1.31, 0.87], atol=0.005)


@needs_public_data
def test_deviance_of_the_butterfly_graph():
    marks = np.loadtxt(PUBLIC_DATA / "published" / "marks.csv", delimiter=",", skiprows=1)
    butterfly = cd.fit_covariance(marks, zeros=[(0, 3), (0, 4), (1, 3), (1, 4)])
    deviance = 2 * (cd.fit_covariance(marks).log_likelihood - butterfly.log_likelihood)
    assert deviance == pytest.approx(0.895712, abs=5e-7)


@hard_cases("covariance")
def test_hard_cases(case):
    knowledge = dict(case["data"])
    Y = np.array(knowledge.pop("Y"))
    if case["expect"]["status"] == "unbounded":
        with pytest.raises(cd.UnboundedError):
            cd.fit_covariance(sample_covariance=Y, **knowledge)
    else:
        S = cd.fit_covariance(sample_covariance=Y, **knowledge).precision
        assert objective(Y, S, knowledge.get("l1", 0.0)) == expected_objective(case)


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize(
    "knowledge",
    [
        {"l1": 0.05},
        {"zeros": random_zeros(N, 0.9)},
        {"zeros": random_zeros(N, 0.5), "l1": 0.02},
        {"l1": 0.02 * np.maximum(lags(N) - 1, 0)},
    ],
    ids=["l1", "zeros", "both", "by entry"],
)
def test_sweeps_reach_the_optimality_conditions(kind, knowledge):
    fit = cd.fit_covariance(sample_covariance=DATA[kind], **knowledge)
    assert_stationary(fit, DATA[kind], **knowledge)
    assert fit.report.gap <= 1e-8
    assert fit.report.iterations <= (130 if kind == "strongly correlated" else 45)


@pytest.mark.parametrize("seed", range(4))
def test_a_chordal_graph_needs_no_iteration(seed):
    rng = np.random.default_rng(seed)
    start = rng.random(N)
    end = start + 0.15 * rng.random(N)
    zeros = (start[:, None] > end) | (end[:, None] < start)  # intervals that do not overlap
    fit = cd.fit_covariance(sample_covariance=DATA["strongly correlated"], zeros=zeros)
    assert_stationary(fit, DATA["strongly correlated"], zeros, tol=1e-11)
    assert fit.report.iterations == 0


def test_newton_takes_over_on_a_long_cycle():
    Y, zeros = correlation(60, truth=0.999 ** lags(60)), ~np.isin(lags(60), (0, 1, 59))
    fit = cd.fit_covariance(sample_covariance=Y, zeros=zeros)
    assert_stationary(fit, Y, zeros)
    assert fit.report.iterations <= 120


@pytest.mark.parametrize("l1", [1e-3, 1e-6])
def test_a_tiny_penalty_on_a_singular_sample(l1):
    Y = correlation(8, 3)
    fit = cd.fit_covariance(sample_covariance=Y, l1=l1)
    assert_stationary(fit, Y, l1=l1, tol=1e-2 * l1)
    assert len(fit.edges) < 28


def test_a_small_penalty_on_a_random_walk_needs_only_sweeps():
    steps = np.arange(1.0, N + 1)
    Y = correlation(N, 15, truth=np.minimum.outer(steps, steps))
    fit = cd.fit_covariance(sample_covariance=Y, l1=1e-3)
    assert_stationary(fit, Y, l1=1e-3)
    assert fit.report.factorizations <= 8


def test_components_are_solved_apart():
    Y, joined = correlation(12), np.equal.outer(np.arange(12) % 3, np.arange(12) % 3)
    whole = cd.fit_covariance(sample_covariance=Y, l1=np.where(joined, 0.05, 1.0))
    part = cd.fit_covariance(sample_covariance=Y[::3, ::3], l1=0.05)
    assert_array_equal(whole.precision[::3, ::3], part.precision)
    assert not whole.covariance[~joined].any()


def test_a_large_penalty_leaves_the_diagonal():
    fit = cd.fit_covariance(sample_covariance=[[2, 1], [1, 4]], l1=1)
    assert_allclose(fit.precision, [[0.5, 0], [0, 0.25]])
    assert fit.edges == []


@pytest.mark.resources
def test_memory_is_a_few_matrices():
    Y = correlation(300, truth=0.5 ** lags(300))
    tracemalloc.start()
    cd.fit_covariance(sample_covariance=Y, l1=0.15)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * Y.nbytes
