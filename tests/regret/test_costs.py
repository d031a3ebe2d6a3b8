"""The three costs, against quadrature of the densities and against their own detectors."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import convexdet as cd

LOSS = np.array([[0.1, 2.0], [1.5, 0.3]])


def cost_by_cells(assumed, true, assumed_prior, true_prior, loss, cuts):
    """Decide each small cell by the Bayes rule on its assumed masses, and charge its true ones."""
    cuts = np.r_[-np.inf, cuts, np.inf]
    charges = [
        loss @ np.array([(1 - prior) * np.diff(null.cdf(cuts)), prior * np.diff(alternative.cdf(cuts))])
        for (null, alternative), prior in ((assumed, assumed_prior), (true, true_prior))
    ]
    return np.where(charges[0][1] < charges[0][0], charges[1][1], charges[1][0]).sum()


@pytest.mark.parametrize(
    ("mean", "variance", "prior", "thresholds"),
    [(5, 8, 0.5, 2), (-2, 1, 0.2, 2), (0, 4, 0.5, 2), (2, 0, 0.7, 1), (-2, 0, 0.3, 1), (0.3, 1, 0.95, 0)],
)
def test_gaussian_cost_with_two_thresholds_one_or_none(mean, variance, prior, thresholds):
    def models(sigma):
        return stats.norm(0, sigma), stats.norm(mean, np.sqrt(variance + sigma**2))

    cost = cd.gaussian_detection_cost(mean, variance, prior, LOSS)
    expected = cost_by_cells(models(1.2), models(0.8), prior, prior, LOSS, np.linspace(-7, 7, 70_001))
    assert cost(1.2, 0.8) == pytest.approx(expected, abs=5e-5)
    detector = cost.detector(1.2)
    D = detector.evaluate(cd.discretize(models(0.8), detector.edges))
    assert cost(1.2, 0.8) == pytest.approx((LOSS * D * [1 - prior, prior]).sum(), rel=1e-12)
    assert detector.objective == pytest.approx(cost(1.2, 1.2), rel=1e-12)
    assert np.count_nonzero(np.diff(detector.decide(np.linspace(-50, 50, 2001)))) == thresholds


@pytest.mark.parametrize(("mean", "variance", "prior"), [(0, 0, 0.5), (0, 0, 0.2), (5, 8, 0), (5, 8, 1)])
def test_gaussian_cost_where_the_measurement_is_useless(mean, variance, prior):
    assert cd.gaussian_detection_cost(mean, variance, prior)(1.0, 2.0) == pytest.approx(min(prior, 1 - prior))


def test_gaussian_cost_keeps_tiny_probabilities():
    sigma = np.geomspace(0.07, 100, 500)
    expected = stats.norm.sf(2.5 / sigma)
    assert cd.gaussian_detection_cost(5, 0)(1.0, sigma) == pytest.approx(expected, rel=1e-12, abs=0)


@given(st.integers(-12, 12))
def test_gaussian_cost_ignores_units(power):
    unit, sigma = 10.0**power, np.array([0.5, 1, 3])
    scaled = cd.gaussian_detection_cost(5 * unit, 8 * unit**2)(unit * sigma[:, None], unit * sigma)
    assert scaled == pytest.approx(cd.gaussian_detection_cost()(sigma[:, None], sigma), rel=1e-12)


COSTS = {
    "gaussian": lambda: cd.gaussian_detection_cost(),
    "prior": lambda: cd.unknown_prior_cost((stats.norm(0), stats.norm(1, 2))),
    "model": lambda: cd.detection_cost(flipping),
}


def flipping(flip):
    return [[0.6, flip], [0.4, 1 - flip]]


@pytest.mark.parametrize("kind", COSTS)
def test_costs_broadcast_and_pickle(kind):
    cost, rng = pickle.loads(pickle.dumps(COSTS[kind]())), np.random.default_rng(0)
    shapes = [
        ((), ()),
        ((2,), ()),
        ((), (2,)),
        ((2,), (2,)),
        ((2, 1), (3,)),
        ((3,), (2, 1)),
        ((2, 1, 1), (2, 1)),
    ]
    for shape, other in [*shapes, ((2, 1), (2, 1)), ((2, 1), ()), ((1, 1), (1, 2)), ((0,), ())]:
        design, truth = rng.uniform(0.2, 0.9, shape), rng.uniform(0.2, 0.9, other)
        expected = np.vectorize(cost, otypes=[float])(design, truth)
        assert np.shape(cost(design, truth)) == expected.shape
        assert cost(design, truth) == pytest.approx(expected, rel=1e-12)


class Comb:
    """A mixture of narrow Gaussians: against a broad model its likelihood ratio has many peaks."""

    parts = stats.norm(np.array([-3, -1, 0.5, 2.2])[:, None], np.array([0.3, 0.05, 0.01, 0.2])[:, None])

    def pdf(self, x):
        return self.parts.pdf(x).mean(axis=0)

    def cdf(self, x):
        return self.parts.cdf(x).mean(axis=0)


@pytest.mark.parametrize(
    "models",
    [
        (stats.norm(0, 1), stats.norm(1, 3)),
        (stats.cauchy(0), stats.cauchy(2)),
        (stats.laplace(0), stats.laplace(1)),
        (stats.uniform(0, 2), stats.uniform(1, 3)),
        (stats.uniform(0, 1), stats.uniform(2, 1)),
        (stats.expon(), stats.gamma(3)),
        (stats.beta(0.5, 0.5), stats.beta(2, 2)),
        (stats.chi2(1), stats.lognorm(1)),
        (stats.norm(0, 2), Comb()),
        (stats.norm(), stats.norm()),
    ],
)
def test_unknown_prior_cost_for_any_two_models(models):
    cost = cd.unknown_prior_cost(models, LOSS)
    cuts = np.union1d(np.sinh(np.linspace(-5, 5, 20_001)) / 4, np.arange(5))  # with the densities' jumps
    for assumed, true in [(0.3, 0.3), (0.58, 0.1)]:
        expected = cost_by_cells(models, models, assumed, true, LOSS, cuts)
        assert cost(assumed, true) == pytest.approx(expected, abs=1e-6 if assumed == true else 1e-3)
    detector = cost.detector(0.58)
    assert (LOSS * detector.D * [0.9, 0.1]).sum() == pytest.approx(cost(0.58, 0.1), rel=1e-10)
    priors = np.linspace(0, 1, 21)
    assert (cost(priors[:, None], priors) >= cost(priors, priors) - 1e-12).all()


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-12), (0, 1e12), (1.7e9, 1), (-1e3, 1e-3)])
def test_unknown_prior_cost_ignores_units_and_offsets(offset, unit):
    cost = cd.unknown_prior_cost((stats.norm(offset, unit), stats.norm(offset + 2 * unit, unit)))
    threshold = 1 + np.log(0.7 / 0.3) / 2
    expected = 0.4 * stats.norm.sf(threshold) + 0.6 * stats.norm.cdf(threshold - 2)
    assert cost(0.3, 0.6) == pytest.approx(expected, rel=1e-6 if offset else 1e-10)


def test_unknown_prior_cost_of_far_apart_models():
    cost = cd.unknown_prior_cost((stats.norm(0), stats.norm(20)))
    assert cost(0.5, 0.3) == pytest.approx(stats.norm.sf(10), rel=1e-9, abs=0)


def test_model_cost_with_a_vector_parameter_and_three_hypotheses():
    calls, prior, loss = [], np.array([0.5, 0.3, 0.2]), np.array([[0, 1, 4], [1, 0, 1], [2, 1, 0]])

    def model(parameter):
        calls.append(parameter)
        step, spread = parameter
        table = np.exp(-(((np.arange(12)[:, None] - 3 - step * np.arange(3)) / spread) ** 2))
        return table / table.sum(axis=0)

    cost, grid = cd.detection_cost(model, prior, loss), np.random.default_rng(0).uniform(1, 3, (9, 2))
    result = cd.globally_robust(cost, grid)
    assert len(calls) == len(grid)
    tables = [model(parameter) for parameter in grid]
    decisions = [(P @ (loss * prior).T).argmin(axis=1) for P in tables]
    costs = np.array([[((loss * prior)[chosen] * P).sum() for P in tables] for chosen in decisions])
    assert cost(grid[:, None], grid) == pytest.approx(costs)
    assert result.value == pytest.approx((costs - np.diag(costs)).max(axis=1).min())
    assert cost.detector(grid[2]).decide(np.arange(12)).tolist() == decisions[2].tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cd.gaussian_detection_cost(signal_variance=-1), "signal_variance"),
        (lambda: cd.gaussian_detection_cost(prior=1.5), "prior must be a probability"),
        (lambda: cd.gaussian_detection_cost(loss=[[1, 0], [0, 1]]), "loss must charge"),
        (lambda: cd.gaussian_detection_cost(loss=np.eye(3)), "loss must be 2×2"),
        (lambda: cd.gaussian_detection_cost()([1, 0], 1), "must be positive"),
        (lambda: cd.gaussian_detection_cost()(1, np.nan), "truth must be finite"),
        (lambda: cd.unknown_prior_cost([stats.norm()]), "pair"),
        (lambda: cd.unknown_prior_cost([stats.poisson(1), stats.poisson(2)]), "regret_detector"),
        (lambda: cd.unknown_prior_cost([stats.norm(0, -1), stats.norm()]), r"models\[0\] gave NaN"),
        (lambda: COSTS["prior"]()(0.5, 1.2), "truth must be a probability"),
        (lambda: cd.detection_cost(flipping)(1.5, 0.5), r"model\(1.5\).*negative"),
        (lambda: cd.detection_cost([[1, 0], [0, 1]]), "model must be a function"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_gaussian_cost_in_units_whose_squares_overflow(unit):
    cost = cd.gaussian_detection_cost(2 * unit, 0)
    assert cost(unit, unit) == pytest.approx(stats.norm.sf(1))


def test_noise_that_all_but_vanishes_hides_no_signal():
    assert cd.gaussian_detection_cost()(1e-100, 1e-100) < 1e-90
    assert cd.gaussian_detection_cost(5, 0).detector(1e-200).edges == pytest.approx([2.5])


@pytest.mark.parametrize("prior", [None, [1, 1]])
def test_a_model_and_its_detector_agree_on_the_cost(prior):
    cost = cd.detection_cost(lambda flip: [[0.8, flip], [0.2, 1 - flip]], prior)
    assert cost(0.1, 0.1) == pytest.approx(0.15)
    assert cost.detector(0.1).objective == pytest.approx(0.15)
    with pytest.raises(AttributeError, match="immutable"):
        cost.prior = None
