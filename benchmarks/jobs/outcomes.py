"""Logistic and Poisson models."""

import numpy as np
from scipy.special import xlogy

import convexdet as cd
from benchmarks.job import Call, Job, peer
from benchmarks.regression import (
    documents,
    of_estimator,
    ours,
    predictor,
    regressors,
    standardized,
    with_ones,
)


def lecture(rng):
    u = rng.uniform(0, 10, 50)
    return {"A": u[:, None], "y": 1.0 * (rng.logistic(size=50) < u - 5)}


def labelled(generator, rows, columns):
    def make(rng, rows=rows):
        A, signal = generator(rng, rows, columns)
        return {"A": A, "y": 1.0 * (rng.logistic(size=rows) < 2 * signal / signal.std() - 0.5)}

    return make


def counted(mean):
    def make(rng):
        A, signal = regressors(rng, 100_000, 20)
        return {"A": A, "y": 1.0 * rng.poisson(mean(signal / signal.std()))}

    return make


def logistic_loss(data, answer):
    return np.logaddexp(0, (1 - 2 * data.y) * predictor(data, answer)).sum()


def poisson_loss(mean, y):
    return np.sum(mean - y - xlogy(y, mean / np.maximum(y, 1))) if mean.min() >= -1e-9 else np.inf


def statsmodels_logit(data):
    from statsmodels.api import Logit

    return Logit(data.y, with_ones(data)).fit(disp=0).params


def scikit_logistic(solver, **settings):
    def solve(data):
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(solver=solver, max_iter=10**4, **settings).fit(data.A, data.y)

    return peer(f"scikit-learn, {solver}", "sklearn.linear_model", solve, of_estimator)


def glum(link):
    def solve(data):
        from glum import GeneralizedLinearRegressor

        return GeneralizedLinearRegressor(family="poisson", link=link, alpha=0).fit(data.A, data.y)

    return peer("glum", "glum", solve, of_estimator)


def scikit_poisson(data):
    from sklearn.linear_model import PoissonRegressor

    return PoissonRegressor(alpha=0, solver="newton-cholesky").fit(data.A, data.y)


def logistic(**arguments):
    return Call(lambda data: cd.fit_logistic(data.A, data.y, **arguments), ours)


def lasso_logistic(name, generator, rows, columns, weight):
    return Job(
        name,
        f"{rows:,}×{columns:,}",
        labelled(generator, rows, columns),
        logistic(prior=cd.Laplace(1 / weight), intercept=False),
        [scikit_logistic("liblinear", C=1 / weight, l1_ratio=1, fit_intercept=False, tol=1e-5)],
        lambda data, answer: logistic_loss(data, answer) + weight * np.abs(answer[1:]).sum(),
    )


NEWTON = scikit_logistic("newton-cholesky", C=np.inf)
STATSMODELS = peer("statsmodels", "statsmodels.api", statsmodels_logit)
JOBS = [
    Job(
        "logistic", "50×1", lecture, logistic(), [STATSMODELS, NEWTON], logistic_loss, goal=10, headline=True
    ),
    Job(
        "logistic",
        "200,000×50",
        labelled(regressors, 200_000, 50),
        logistic(),
        [NEWTON],
        logistic_loss,
        goal=4,
        headline=True,
        sizes=[1000, 10_000, 50_000, 200_000],
    ),
    Job(
        "Poisson, identity link",
        "100,000×20",
        counted(lambda signal: 12 + 2 * signal),
        Call(lambda data: cd.fit_poisson(data.A, data.y), ours),
        [glum("identity")],
        lambda data, answer: poisson_loss(predictor(data, answer), data.y),
        goal=4,
        headline=True,
    ),
    Job(
        "Poisson, log link",
        "100,000×20",
        counted(lambda signal: np.exp(0.7 * signal)),
        Call(lambda data: cd.fit_poisson(data.A, data.y, link="log"), ours),
        [glum("log"), peer("scikit-learn", "sklearn.linear_model", scikit_poisson, of_estimator)],
        lambda data, answer: poisson_loss(np.exp(predictor(data, answer)), data.y),
    ),
    Job(
        "logistic",
        "2,000×20",
        labelled(regressors, 2000, 20),
        logistic(),
        [STATSMODELS, NEWTON],
        logistic_loss,
    ),
    Job("logistic", "10,000×300", labelled(regressors, 10_000, 300), logistic(), [NEWTON], logistic_loss),
    lasso_logistic("ℓ₁ logistic", standardized, 20_000, 100, 100),
    lasso_logistic("ℓ₁ logistic", standardized, 500, 5000, 10),
    lasso_logistic("sparse ℓ₁ logistic", documents, 20_000, 20_000, 1),
    Job(
        "sparse ridge logistic",
        "20,000×20,000",
        labelled(documents, 20_000, 20_000),
        logistic(prior=cd.Gaussian(1.0)),
        [scikit_logistic(solver, tol=1e-6) for solver in ("newton-cg", "lbfgs")],
        lambda data, answer: logistic_loss(data, answer) + answer[1:] @ answer[1:] / 2,
    ),
]
