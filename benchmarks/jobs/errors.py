"""A fit together with its standard errors, or its summary."""

import numpy as np
from scipy.special import expit

import convexdet as cd
from benchmarks.job import Call, Job, RCall, peer
from benchmarks.jobs.robust import heavy_tailed
from benchmarks.regression import regressors, with_ones


def labels(rows, columns):
    def make(rng):
        A, signal = regressors(rng, rows, columns - 1)
        return {"A": A, "y": rng.binomial(1, expit(signal)).astype(float)}

    return make


def statsmodels_logit(data):
    from statsmodels.api import Logit

    return Logit(data.y, with_ones(data)).fit(disp=False)


def summarized(fit):
    fit.summary()
    return fit


def nid(method):
    call = f'suppressWarnings(summary(rq(y ~ A, method = "{method}"), se = "nid"))$coefficients[-1, 2]'
    return RCall(f"R quantreg, {method}", "quantreg", call)


def job(name, rows, columns, family, solve, peers):
    call = Call(lambda data: solve(data).stderr)
    return Job(name, f"{rows:,}×{columns}", family(rows, columns), call, peers, lambda data, errors: errors)


def deviations(data):
    return cd.fit_linear(data.A, data.y, cd.Laplace(), intercept=True)


def logistic(data):
    return cd.fit_logistic(data.A, data.y)


def wide_ridge(data):
    return cd.fit_linear(data.A, data.y, cd.Gaussian(scale=1), prior=cd.Gaussian(scale=0.01), intercept=True)


def woodbury(data):
    """The errors alone, without the fit."""
    B = 0.01 * (data.A - data.A.mean(axis=0))
    return 0.01 * np.sqrt(1 - (B * np.linalg.solve(B @ B.T + np.eye(len(B)), B)).sum(axis=0))


RLM = RCall("R MASS, rlm", "MASS", "summary(rlm(y ~ A, acc = 1e-8, maxit = 100))$coefficients[-1, 2]")
LOGIT = peer("statsmodels", "statsmodels.api", lambda data: statsmodels_logit(data).bse[1:])
LOGIT_SUMMARY = peer(
    "statsmodels", "statsmodels.api", lambda data: summarized(statsmodels_logit(data)).bse[1:]
)
JOBS = [
    job("least absolute deviations with standard errors", 235, 2, heavy_tailed, deviations, [nid("br")]),
    job("least absolute deviations with standard errors", 20_000, 10, heavy_tailed, deviations, [nid("fn")]),
    job(
        "Huber fit with standard errors",
        200,
        4,
        heavy_tailed,
        lambda data: cd.fit_linear(data.A, data.y, cd.Huber(), intercept=True),
        [RLM],
    ),
    job(
        "ridge with standard errors", 300, 5000, heavy_tailed, wide_ridge, [peer("NumPy", "numpy", woodbury)]
    ),
    job("logistic with standard errors", 100, 3, labels, logistic, [LOGIT]),
    job("logistic with standard errors", 50_000, 20, labels, logistic, [LOGIT]),
    job("logistic with a summary", 100, 3, labels, lambda data: summarized(logistic(data)), [LOGIT_SUMMARY]),
]
