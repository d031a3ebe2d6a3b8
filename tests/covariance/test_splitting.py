"""Limits on more variables than the barrier method solves quickly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import convexdet as cd
from convexdet.covariance import routes
from tests.covariance.problems import correlation, each_kind, in_units, lags
from tests.covariance.reference import assert_feasible, least_objective

N = 42
Y, KINDS = correlation(N), each_kind(N)
BOUNDS = {"lower": KINDS["lower"], "upper": KINDS["upper"]}
CASES = {
    "bounds": BOUNDS,
    "l1 and condition": {"l1": 0.05, "max_condition": 8.0},
    "singular lower and linear": {"lower": Y[:, :5] @ Y[:5] / 3, "constraints": KINDS["constraints"]},
}


def only_by(monkeypatch, method):
    other = {"splitting": "fit_by_barrier", "barrier": "fit_by_splitting"}[method]
    monkeypatch.setattr(routes, other, lambda *arguments: None)


@pytest.mark.parametrize("knowledge", CASES.values(), ids=CASES)
def test_it_agrees_with_the_barrier_method(knowledge, monkeypatch):
    with monkeypatch.context() as patch:
        only_by(patch, "splitting")
        split = cd.fit_covariance(sample_covariance=Y, **knowledge)
    only_by(monkeypatch, "barrier")
    barrier = cd.fit_covariance(sample_covariance=Y, **knowledge)
    assert_feasible(split, knowledge)
    assert_allclose(split.precision, barrier.precision, atol=1e-5)
    assert split.objective == pytest.approx(barrier.objective, abs=1e-7)
    assert split.edges == barrier.edges
    assert split.report.gap <= 2e-8 and split.report.iterations <= 170


def test_units_change_nothing(monkeypatch):
    only_by(monkeypatch, "splitting")
    scale = np.logspace(-9, 9, N)
    scaled, knowledge = in_units(Y, BOUNDS, scale)
    fit = cd.fit_covariance(sample_covariance=scaled, **knowledge)
    expected = cd.fit_covariance(sample_covariance=Y, **BOUNDS).precision
    assert_allclose(fit.precision * np.outer(scale, scale), expected, atol=1e-7)


def test_a_stopped_splitting_hands_over_its_estimate():
    seen = []
    with pytest.raises(cd.ConvergenceError, match="max_iter") as caught:
        cd.fit_covariance(sample_covariance=Y, **BOUNDS, max_iter=25, callback=seen.append)
    assert seen[-1].gap < 1e-2 * seen[3].gap
    assert_feasible(caught.value.partial, BOUNDS, slack=1e-2)


def test_a_contradiction_is_left_to_the_barrier_method():
    with pytest.raises(cd.InfeasibleError) as caught:
        cd.fit_covariance(sample_covariance=Y, lower=KINDS["lower"], constraints=[(np.eye(N), 9 * N, None)])
    assert caught.value.conflict == ["lower", "constraints"]


def test_a_few_variance_limits_need_no_limit_on_the_variables():
    """The limited variables get the answer of their own problem, and the regression on them stays."""
    n, few = 200, 3
    Y = correlation(n, truth=0.6 ** lags(n))
    limits = [(c, 0.4) for c in np.eye(n)[:few]]
    fit = cd.fit_covariance(sample_covariance=Y, max_variance=limits)
    marginal = fit.covariance[:few, :few]
    reached = np.trace(np.linalg.solve(marginal, Y[:few, :few])) + np.linalg.slogdet(marginal)[1]
    best = least_objective(Y[:few, :few], {"max_variance": [(c[:few], most) for c, most in limits]})
    assert reached == pytest.approx(best, abs=2e-6)
    assert_allclose(fit.precision[few:], np.linalg.inv(Y)[few:], atol=1e-9)
    assert_feasible(fit, {"max_variance": limits})
