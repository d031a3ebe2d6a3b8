"""Least squares: plain, bounded, and with a ridge or lasso prior."""

import numpy as np

import convexdet as cd
from benchmarks.job import Call, Job, peer
from benchmarks.regression import (
    documents,
    of_estimator,
    ours,
    regressors,
    residuals,
    standardized,
    with_ones,
)


def noisy(generator, rows, columns):
    def make(rng):
        A, signal = generator(rng, rows, columns)
        y = signal + rng.standard_normal(rows)
        # The lasso's weight is a share of the least that would keep every coefficient at zero.
        return {"A": A, "y": y, "weight": 0.02 * np.abs(A.T @ (y - y.mean())).max()}

    return make


def squares(data, answer):
    return np.sum(residuals(data, answer) ** 2) / 2


def no_intercept(x, data):
    return np.append(0.0, x)


def plain(rows, columns):
    return Job(
        "least squares",
        f"{rows:,}×{columns:,}",
        noisy(regressors, rows, columns),
        Call(lambda data: cd.fit_linear(data.A, data.y, intercept=True), ours),
        [
            peer(
                "NumPy lstsq",
                "numpy",
                lambda X: np.linalg.lstsq(*X, rcond=None)[0],
                setup=lambda data: (with_ones(data), data.y),
            )
        ],
        squares,
    )


def with_errors(data):
    from statsmodels.api import OLS

    return OLS(data.y, with_ones(data)).fit().bse[1:]


def nnls(data):
    from scipy.optimize import nnls

    return nnls(data.A, data.y, maxiter=10**5)[0]


def lsq_linear(method, lower, upper):
    def solve(data):
        from scipy.optimize import lsq_linear

        return lsq_linear(data.A, data.y, (lower, upper), method).x

    return peer(f"SciPy lsq_linear, {method}", "scipy.optimize", solve, no_intercept)


def bounded(name, rows, columns, lower, upper, peers):
    def score(data, answer):
        return (
            squares(data, answer)
            if lower - 1e-9 <= answer[1:].min() <= answer[1:].max() <= upper + 1e-9
            else np.inf
        )

    return Job(
        name,
        f"{rows:,}×{columns:,}",
        noisy(standardized, rows, columns),
        Call(lambda data: cd.fit_linear(data.A, data.y, bounds=(lower, upper)), ours),
        peers,
        score,
    )


def scikit_lasso(tol, precompute):
    def solve(data):
        from sklearn.linear_model import Lasso

        return Lasso(data.weight / len(data.y), tol=tol, precompute=precompute, max_iter=10**5).fit(
            data.A, data.y
        )

    return peer(
        f"scikit-learn, tol {tol:g}{', Gram' * precompute}", "sklearn.linear_model", solve, of_estimator
    )


def lasso(name, generator, rows, columns):
    def solve(data):
        return cd.fit_linear(
            data.A, data.y, cd.Gaussian(1.0), prior=cd.Laplace(1 / data.weight), intercept=True
        )

    return Job(
        name,
        f"{rows:,}×{columns:,}",
        noisy(generator, rows, columns),
        Call(solve, ours),
        [scikit_lasso(tol, gram) for gram in {False, rows > 10 * columns} for tol in (1e-4, 1e-6)],
        lambda data, answer: squares(data, answer) + data.weight * np.abs(answer[1:]).sum(),
    )


def scikit_ridge(data):
    from sklearn.linear_model import Ridge

    return Ridge(1.0, tol=1e-6).fit(data.A, data.y)


def ridge(name, generator, rows, columns):
    return Job(
        name,
        f"{rows:,}×{columns:,}",
        noisy(generator, rows, columns),
        Call(
            lambda data: cd.fit_linear(
                data.A, data.y, cd.Gaussian(1.0), prior=cd.Gaussian(1.0), intercept=True
            ),
            ours,
        ),
        [peer("scikit-learn", "sklearn.linear_model", scikit_ridge, of_estimator)],
        lambda data, answer: squares(data, answer) + answer[1:] @ answer[1:] / 2,
    )


NNLS = peer("SciPy nnls", "scipy.optimize", nnls, no_intercept)
JOBS = [
    plain(50, 3),
    plain(2000, 200),
    plain(100_000, 20),
    Job(
        "least squares with standard errors",
        "100,000×20",
        noisy(regressors, 100_000, 20),
        Call(lambda data: cd.fit_linear(data.A, data.y, intercept=True).stderr),
        [peer("statsmodels", "statsmodels.api", with_errors)],
        lambda data, errors: errors,
    ),
    bounded("nonnegative least squares", 200, 30, 0, np.inf, [NNLS]),
    bounded("nonnegative least squares", 2000, 300, 0, np.inf, [NNLS]),
    bounded(
        "bounded least squares",
        5000,
        100,
        -0.1,
        0.5,
        [lsq_linear(method, -0.1, 0.5) for method in ("bvls", "trf")],
    ),
    lasso("lasso", standardized, 200, 30),
    lasso("lasso", standardized, 20_000, 100),
    lasso("lasso", standardized, 2000, 1000),
    lasso("lasso", standardized, 300, 5000),
    lasso("sparse lasso", documents, 20_000, 20_000),
    ridge("ridge", standardized, 20_000, 100),
    ridge("ridge", standardized, 300, 5000),
    ridge("sparse ridge", documents, 20_000, 20_000),
]
