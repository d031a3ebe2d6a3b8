"""The conversions that docs/migration.md states, against the tools themselves."""

import numpy as np
import pytest
from scipy import optimize

import convexdet as cd

RNG = np.random.default_rng(0)
N = 80
X = RNG.normal(size=(N, 3))
Y = X @ [1, 0, -2] + RNG.standard_t(3, N)
LABELS, COUNTS, WEIGHTS = Y + RNG.logistic(size=N) > 0, RNG.poisson(np.exp(X[:, 0])), RNG.uniform(1, 5, N)


def same(theirs):
    return pytest.approx(np.ravel(theirs), abs=1e-4)


def test_scikit_learn():
    linear = pytest.importorskip("sklearn.linear_model")
    alpha, tight = 0.1, {"tol": 1e-10, "max_iter": 10_000}
    ridge = cd.fit_linear(X, Y, cd.Gaussian(1), prior=cd.Gaussian(alpha**-0.5), intercept=True)
    assert ridge.coef == same(linear.Ridge(alpha).fit(X, Y).coef_)
    quantile = cd.fit_linear(X, Y, cd.Quantile(0.7, 1), prior=cd.Laplace(1 / (N * alpha)), intercept=True)
    assert quantile.coef == same(linear.QuantileRegressor(quantile=0.7, alpha=alpha).fit(X, Y).coef_)
    logistic = cd.fit_logistic(X, LABELS, prior=cd.Gaussian(0.3**0.5))
    assert logistic.coef == same(linear.LogisticRegression(C=0.3, **tight).fit(X, LABELS).coef_)
    poisson = cd.fit_poisson(X, COUNTS, link="log", prior=cd.Gaussian((N * alpha) ** -0.5))
    assert poisson.coef == same(linear.PoissonRegressor(alpha=alpha, **tight).fit(X, COUNTS).coef_)


def test_scipy():
    assert cd.fit_linear(X, Y, bounds=(0, None)).coef == same(optimize.nnls(X, Y)[0])
    huber = optimize.least_squares(lambda x: X @ x - Y, np.zeros(3), loss="huber", f_scale=0.7, ftol=1e-14)
    assert cd.fit_linear(X, Y, cd.Huber(1, scale=0.7)).coef == same(huber.x)


def test_statsmodels():
    sm = pytest.importorskip("statsmodels.api")
    ours, theirs = cd.fit_linear(X, Y, cd.Gaussian(scale=WEIGHTS**-0.5)), sm.WLS(Y, X, weights=WEIGHTS).fit()
    assert ours.coef == same(theirs.params)
    assert ours.stderr * np.sqrt(theirs.scale) == same(theirs.bse)
    assert cd.fit_linear(X, Y, cd.Huber()).coef == same(sm.RLM(Y, X).fit().params)
