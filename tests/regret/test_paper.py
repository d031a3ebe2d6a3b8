"""The paper's numbers, and its remarks."""

import numpy as np
import pytest
from scipy.stats import norm

import convexdet as cd

SIGMA = np.linspace(0.5, 3, 251)
COST = cd.gaussian_detection_cost()


@pytest.mark.parametrize(
    ("weights", "med", "costs"),
    [
        (norm(1.5, 0.25), 1.51, [0.14151, 0.13236, 0.13268, 0.13171]),
        (norm(1.0, 0.25), 1.04, [0.12184, 0.09654, 0.10438, 0.09294]),
        (norm(2.5, 0.25), 2.46, [0.20462, 0.22465, 0.20778, 0.20430]),
        (None, 1.77, [0.16222, 0.16021, 0.15579, 0.15579]),
    ],
)
def test_appendix_b(weights, med, costs):
    table = cd.compare_criteria(COST, SIGMA, weights)
    assert list(table.designs.values()) == pytest.approx([3, 1.35, 1.77, med])
    assert list(table.expected_costs.values()) == pytest.approx(costs, abs=5e-6)
    assert table.improvements["med"] == pytest.approx(1 - costs[3] / costs[0], abs=1e-4)
    for result, exact in zip(table.results.values(), costs, strict=True):
        mean, error = result.monte_carlo(weights, rng=1)
        assert abs(mean - exact) < 3 * error < 2e-3
        assert result.expected_cost(weights) == pytest.approx(exact, abs=5e-6)


@pytest.mark.parametrize(("criterion", "design"), [("minimax", 3), ("grm", 1.349182), ("mad", 1.769618)])
def test_continuous_noise_level(criterion, design):
    result = cd.globally_robust(COST, bounds=(0.5, 3), criterion=criterion)
    assert result.design == pytest.approx(design, abs=5e-7)


@pytest.mark.parametrize(
    ("criterion", "summary", "papers", "ours"),
    [("grm", np.max, 0.03451, 0.01585), ("mad", np.mean, 0.00845, 0.00597)],
)
def test_the_best_of_all_detectors_beats_the_paper(criterion, summary, papers, ours):
    edges = np.linspace(-15, 20, 1401)[1:-1]
    cuts, sigma = np.r_[-np.inf, edges, np.inf], SIGMA[:, None]
    null, signal = np.diff(norm.cdf(cuts / sigma)), np.diff(norm.cdf((cuts - 5) / np.sqrt(8 + sigma**2)))
    detector = cd.regret_detector(np.stack([null, signal], axis=2), criterion=criterion)
    exact_regret = (null @ detector.T[1] + signal @ detector.T[0]) / 2 - COST(SIGMA, SIGMA)
    assert cd.globally_robust(COST, SIGMA, criterion=criterion).value == pytest.approx(papers, abs=5e-6)
    assert summary(detector.regret) == pytest.approx(ours, abs=5e-6)
    assert summary(exact_regret) == pytest.approx(ours, abs=1e-4)


@pytest.mark.parametrize(("loss", "coincide"), [(None, True), ([[0, 1], [1, 0.35]], False)])
def test_appendix_a_tangents(loss, coincide):
    cost = cd.unknown_prior_cost((norm(0, 1), norm(1.5, 2)), loss)
    minimax, grm = (cd.globally_robust(cost, bounds=(0, 1), criterion=name) for name in ("minimax", "grm"))
    assert minimax.cost_curve[0] == pytest.approx(minimax.cost_curve[-1], abs=1e-8)
    assert grm.regret[0] == pytest.approx(grm.regret[-1], abs=1e-8)
    assert (abs(grm.design - minimax.design) < 1e-7) == coincide


@pytest.mark.parametrize("criterion", ["minimax", "grm", "mad"])
def test_two_uncertain_parameters_against_brute_force(criterion):
    grid = np.stack(np.meshgrid(np.linspace(0.5, 3, 21), np.linspace(1, 12, 19)), axis=-1).reshape(-1, 2)
    sigma, spread = grid[:, 0], np.sqrt(grid[:, 1] + grid[:, 0] ** 2)
    a, b = 1 / sigma**2 - 1 / spread**2, 10 / spread**2
    c = -25 / spread**2 - 2 * np.log(spread / sigma)
    lower, upper = (((-b + sign * np.sqrt(b * b - 4 * a * c)) / (2 * a))[:, None] for sign in (-1, 1))
    miss = norm.cdf(upper, 5, spread) - norm.cdf(lower, 5, spread)
    costs = (norm.cdf(lower, 0, sigma) + norm.sf(upper, 0, sigma) + miss) / 2
    regrets = costs - np.diag(costs)
    values = {"minimax": costs.max(axis=1), "grm": regrets.max(axis=1), "mad": regrets.mean(axis=1)}[
        criterion
    ]
    result = cd.globally_robust(cd.gaussian_detection_cost(signal_variance=None), grid, criterion=criterion)
    assert result.design == pytest.approx(grid[values.argmin()])
    assert result.value == pytest.approx(values.min(), rel=1e-12)


def test_overlapping_families_leave_minimax_trivial_but_not_grm():
    """At the least signal the hypotheses coincide, so no test is better than a guess."""
    edges, signals = np.linspace(-4, 7, 221), np.linspace(0, 3, 31)
    cost = cd.detection_cost(lambda signal: cd.discretize([norm(0), norm(signal)], edges))
    minimax, grm = (cd.globally_robust(cost, signals, criterion=name) for name in ("minimax", "grm"))
    assert cost(signals, 0.0) == pytest.approx(0.5)
    assert minimax.value == pytest.approx(0.5)
    assert 1 < grm.design < 3
    assert grm.value < 0.03 < 0.4 < (cost(0.0, signals) - grm.optimal_curve).max()
