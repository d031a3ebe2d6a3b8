"""Every noise with every prior and every kind of limit, against the optimality conditions."""

import numpy as np
import pytest
from scipy import sparse

import convexdet as cd
from tests.estimation.checks import (
    assert_optimal_linear,
    assert_optimal_outcomes,
    assert_stationary,
    log_cosh,
    regressors,
)

ROWS, COLUMNS = 40, 5
TRUTH = np.array([0.6, -0.5, 0.0, 0.3, 0.0])


def autoregressive(size, variance):
    return variance * 0.6 ** np.abs(np.subtract.outer(np.arange(size), np.arange(size)))


NOISES = {
    "gaussian": cd.Gaussian(np.linspace(0.3, 1, ROWS), loc=0.1),
    "correlated": cd.Gaussian(cov=autoregressive(ROWS, 0.5)),
    "laplace": cd.Laplace(0.5),
    "uniform": cd.Uniform(1.5),
    "quantile": cd.Quantile(0.3, np.linspace(0.2, 0.5, ROWS)),
    "huber": cd.Huber(1.0, 0.2),
    "deadzone": cd.Deadzone(0.2, 0.5, loc=np.linspace(-0.1, 0.1, ROWS)),
    "barrier": cd.LogBarrier(1.5),
    "penalty": log_cosh(),
}
PRIORS = {
    "none": None,
    "gaussian": cd.Gaussian(0.2, loc=0.1),
    "correlated": cd.Gaussian(cov=autoregressive(COLUMNS, 0.1), loc=0.05),
    "laplace": cd.Laplace(np.linspace(0.05, 0.2, COLUMNS)),
    "uniform": cd.Uniform(0.45),
    "quantile": cd.Quantile(0.8, 0.05, loc=0.1),
    "huber": cd.Huber(1.0, 0.1),
    "deadzone": cd.Deadzone(0.1, 0.1),
    "barrier": cd.LogBarrier(0.55),
    "penalty": log_cosh(),
}
BOUNDS = (np.array([-1, -0.3, 0.05, -np.inf, -1]), 0.4)
CONSTRAINTS = (
    np.array([[1.0, 1, 1, 1, 1], [1, -1, 0, 0, 0]]),
    np.array([0.5, -np.inf]),
    np.array([0.5, 0.6]),
)
LIMITS = [
    {},
    {"bounds": BOUNDS},
    {"constraints": CONSTRAINTS},
    {"bounds": BOUNDS, "constraints": CONSTRAINTS},
]


def variants(seed):
    """The regressors, how they are passed, and the arguments, for each kind of limit."""
    rng = np.random.default_rng(seed)
    for k, limits in enumerate(LIMITS):
        A = 0.5 * regressors(rng, ROWS, COLUMNS) * (rng.random((ROWS, COLUMNS)) < 0.8)
        weights = rng.integers(1, 4, ROWS).astype(float) if rng.random() < 0.5 else None
        given = sparse.csr_array(A) if (k + seed) % 4 == 0 else A
        yield rng, A, given, {"intercept": bool(rng.integers(2)), "weights": weights, **limits}


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("noise", NOISES)
def test_linear(noise, prior, seed=0):
    seed += 10 * list(NOISES).index(noise) + list(PRIORS).index(prior)
    for rng, A, given, arguments in variants(seed):
        if noise == "correlated":
            del arguments["weights"]
        y = A @ TRUTH + rng.uniform(-0.7, 0.7, ROWS)
        fit = cd.fit_linear(given, y, NOISES[noise], prior=PRIORS[prior], **arguments)
        assert_optimal_linear(fit, A, y, NOISES[noise], prior=PRIORS[prior], **arguments)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("link", ["logit", "log", "identity"])
def test_outcomes(link, prior, seed=0):
    for rng, U, given, arguments in variants(seed + list(PRIORS).index(prior)):
        if link == "logit":
            y = (rng.logistic(size=ROWS) < U @ TRUTH).astype(float)
            fit = cd.fit_logistic(given, y, prior=PRIORS[prior], **arguments)
        else:
            arguments |= {
                "exposure": rng.uniform(1, 3, ROWS),
                "intercept": link == "identity" or arguments["intercept"],
            }
            y = rng.poisson(arguments["exposure"] * np.maximum(0.3 + U @ TRUTH, 0))
            fit = cd.fit_poisson(given, y, link=link, prior=PRIORS[prior], **arguments)
        assert_optimal_outcomes(fit, U, y, link, prior=PRIORS[prior], **arguments)


@pytest.mark.parametrize("prior", list(PRIORS)[1:])
def test_exact(prior, seed=0):
    for rng, A, _, arguments in variants(seed):
        limits = {name: arguments[name] for name in ("bounds", "constraints") if name in arguments}
        A = A[:2] + 0.1
        y = A @ np.array([0.3, -0.2, 0.1, 0.3, 0.0])
        fit = cd.fit_exact(sparse.coo_array(A) if rng.integers(2) else A, y, PRIORS[prior], **limits)
        np.testing.assert_allclose(A @ fit.coef, y, atol=1e-9)
        any_slope = np.full(2, -np.inf), np.full(2, np.inf)
        assert_stationary(fit, A, any_slope, intercept=False, prior=PRIORS[prior], **limits)


@pytest.mark.parametrize("prior", ["gaussian", "laplace", "huber", "deadzone"])
@pytest.mark.parametrize(
    "noise", [cd.Gaussian(0.1), cd.Laplace(0.1), cd.Huber(1.0, 0.1), cd.Uniform(0.1)], ids=repr
)
def test_more_columns_than_rows(noise, prior, seed=0):
    rng = np.random.default_rng(seed)
    A = regressors(rng, 15, 150)
    y = A[:, :3] @ [2, -1, 1] + 0.1 * rng.standard_normal(15)
    prior = {"gaussian": cd.Gaussian(0.3), "laplace": cd.Laplace(0.1)}.get(prior, PRIORS[prior])
    for arguments in ({"intercept": True}, {"bounds": (-0.5, None)}):
        fit = cd.fit_linear(A, y, noise, prior=prior, **arguments)
        assert_optimal_linear(fit, A, y, noise, prior=prior, **arguments)
