"""The densities: their formulas, their normalization and their checks."""

import pickle

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import convexdet as cd
from convexdet._core.terms import catalogue
from convexdet._core.terms.term import Scaled
from tests.estimation.checks import log_cosh

POINTS = np.linspace(-4, 4, 41)
GAMMA = cd.Penalty(lambda v: v - 2 * np.log(v), lambda v: 1 - 2 / v, lambda v: 2 / v**2, (0, None))
EXPONENTIAL = cd.Penalty(lambda v: v, lambda v: 1.0, lambda v: 0.0, (0, np.inf))


@pytest.mark.parametrize(
    ("density", "reference"),
    [
        (cd.Gaussian(2.0, loc=1), stats.norm(1, 2)),
        (cd.Gaussian(1 + POINTS**2, loc=POINTS[::-1]), stats.norm(POINTS[::-1], 1 + POINTS**2)),
        (cd.Laplace(0.5, loc=-1), stats.laplace(-1, 0.5)),
        (cd.Uniform(1.5, loc=0.25), stats.uniform(-1.25, 3)),
        (cd.Quantile(0.2, 0.4), stats.laplace_asymmetric(0.5)),
        (cd.LogBarrier(3.0), stats.beta(10, 10, -3, 6)),
        (log_cosh(), stats.hypsecant()),
        (GAMMA, stats.gamma(3)),
        (EXPONENTIAL, stats.expon()),
    ],
)
def test_matches_scipy(density, reference):
    np.testing.assert_allclose(density.logpdf(POINTS), reference.logpdf(POINTS), rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize(
    "density",
    [cd.Huber(0.7, 2.0, loc=1), cd.Deadzone(0.5, 0.3), cd.LogBarrier(0.3), cd.LogBarrier(1e6)],
    ids=repr,
)
def test_integrates_to_one(density):
    corners = [-0.5, -0.4, -0.3, 0.3, 0.5, 2.4]
    assert integrate.quad(density.pdf, -120, 120, points=[-9, *corners, 9])[0] == pytest.approx(1, abs=1e-7)


@pytest.mark.parametrize(("unit", "center"), [(1e-12, 0), (1e12, 0), (1, 1e4)])
def test_a_penalty_is_normalized_in_any_units(unit, center):
    density = cd.Penalty(
        lambda v: ((v - center) / unit) ** 2 / 2 + 7, lambda v: (v - center) / unit**2, lambda v: unit**-2
    )
    assert density.logpdf(center + unit) == pytest.approx(stats.norm(0, unit).logpdf(unit), abs=1e-9)


def test_correlated_gaussian():
    cov, points = [[2, 1], [1, 3]], POINTS[:40].reshape(20, 2)
    expected = stats.multivariate_normal([1, 0], cov).logpdf(points)
    np.testing.assert_allclose(cd.Gaussian(cov=cov, loc=[1, 0]).logpdf(points), expected)


@pytest.mark.parametrize(
    "noise", [cd.Gaussian, cd.Laplace, lambda s: cd.Quantile(0.3, s), lambda s: cd.Deadzone(0.4, s)]
)
def test_an_estimated_scale_maximizes_the_likelihood(noise):
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 4, 30)
    fit = cd.fit_linear(rng.standard_normal((30, 2)), rng.standard_normal(30), noise(None), weights=weights)
    best = optimize.minimize_scalar(lambda s: -weights @ noise(s).logpdf(fit.residuals), bounds=(0.01, 9))
    assert fit.noise.scale == pytest.approx(best.x, rel=1e-3)
    assert fit.log_likelihood == pytest.approx(-best.fun, rel=1e-8)


@pytest.mark.parametrize(
    "term",
    [
        catalogue.Huber(0.35),
        catalogue.Barrier(),
        catalogue.Logistic(np.arange(9.0) % 2),
        catalogue.PoissonMean(np.arange(9.0)),
        catalogue.PoissonLog(np.arange(9.0)),
        Scaled(catalogue.Barrier(), 9, np.linspace(0, 0.5, 9), -1.5, np.arange(9.0)),
    ],
)
def test_each_term_has_the_right_derivatives(term):
    points, step = np.linspace(0.1, 0.9, 9), 1e-6
    differences = (np.array(term.at(points + step)) - np.array(term.at(points - step))) / (2 * step)
    np.testing.assert_allclose(term.at(points)[1:], differences[:2], rtol=1e-6, atol=1e-8)


def test_densities_are_values():
    scale = np.array([1.0, 2.0])
    density = cd.Huber(2, scale, loc=1)
    scale[0] = 5
    assert density == pickle.loads(pickle.dumps(density)) == cd.Huber(2, [1, 2], loc=1) != cd.Huber(2, [1, 2])
    assert repr(density) == "Huber(delta=2, scale=[1. 2.], loc=1)"
    with pytest.raises(AttributeError, match="immutable"):
        density.scale = 3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cd.Gaussian(0), "scale must be positive"),
        (lambda: cd.Laplace([1, -1]), r"scale\[1\] is -1"),
        (lambda: cd.Laplace(np.nan), "scale must be finite"),
        (lambda: cd.Laplace(loc=np.nan), "loc must be finite"),
        (lambda: cd.Quantile(1), "tau"),
        (lambda: cd.Huber(0), "delta"),
        (lambda: cd.Deadzone(-1), "width"),
        (lambda: cd.LogBarrier(0), "limit"),
        (lambda: cd.Gaussian(1, cov=[[1]]), "not both"),
        (lambda: cd.Gaussian(cov=[[1, 2], [2, 1]]), "positive definite"),
        (lambda: cd.Gaussian(cov=[[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: cd.Laplace().pdf(0), "no scale"),
        (lambda: cd.Penalty(np.exp, np.exp, np.exp).pdf(0), "rise on both sides"),
        (lambda: cd.Penalty(np.square, lambda v: v, lambda v: 2).pdf(0), "derivative"),
        (
            lambda: cd.Penalty(lambda v: np.log1p(v**2), lambda v: 2 * v / (1 + v**2), np.ones_like).pdf(0),
            "convex",
        ),
        (lambda: cd.Penalty(np.square, 2, 2), "slope must be a function"),
    ],
)
def test_bad_parameters(make, message):
    with pytest.raises(ValueError, match=message):
        make()
