"""Least squares: plain, bounded, and with a ridge or lasso prior."""

import numpy as np
from scipy import sparse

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


def noisy(generator, rows, columns, share=0.02):
    def make(rng):
        A, signal = generator(rng, rows, columns)
        y = signal + rng.standard_normal(rows)
        # The lasso's weight is a share of the least that would keep every coefficient at zero.
        return {"A": A, "y": y, "weight": share * np.abs(A.T @ (y - y.mean())).max()}

    return make


def scattered(rng, rows, columns, entries=20):
    """A few normal entries in each row, in columns that are all used alike."""
    places = np.repeat(np.arange(rows), entries), rng.integers(columns, size=rows * entries)
    A = sparse.csr_matrix((rng.standard_normal(rows * entries), places), shape=(rows, columns))
    return A, A @ rng.standard_normal(columns)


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


def lasso(name, generator, rows, columns, share=0.02):
    def solve(data):
        return cd.fit_linear(
            data.A, data.y, cd.Gaussian(1.0), prior=cd.Laplace(1 / data.weight), intercept=True
        )

    return Job(
        name,
        f"{rows:,}×{columns:,}",
        noisy(generator, rows, columns, share),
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


def weighted(rows, columns):
    def make(rng):
        return noisy(regressors, rows, columns)(rng) | {"weights": rng.uniform(0.5, 2, rows)}

    def lstsq(data):
        root = np.sqrt(data.weights)
        return np.linalg.lstsq(data.A * root[:, None], data.y * root, rcond=None)[0]

    return Job(
        "weighted least squares",
        f"{rows:,}×{columns:,}",
        make,
        Call(lambda data: cd.fit_linear(data.A, data.y, weights=data.weights), ours),
        [peer("NumPy lstsq", "numpy", lstsq, no_intercept)],
        lambda data, answer: data.weights @ residuals(data, answer) ** 2,
    )


def correlated(rows, columns):
    def make(rng):
        lags = np.abs(np.subtract.outer(np.arange(rows), np.arange(rows)))
        return noisy(regressors, rows, columns)(rng) | {"cov": 0.8**lags}

    def gls(data):
        from statsmodels.api import GLS

        return GLS(data.y, data.A, data.cov).fit().params

    return Job(
        "least squares, correlated noise",
        f"{rows:,}×{columns:,}",
        make,
        Call(lambda data: cd.fit_linear(data.A, data.y, cd.Gaussian(cov=data.cov)), ours),
        [peer("statsmodels", "statsmodels.api", gls, no_intercept)],
        lambda data, answer: residuals(data, answer) @ np.linalg.solve(data.cov, residuals(data, answer)),
    )


def correlated_prior(rows, columns):
    def make(rng):
        lags = np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
        return noisy(standardized, rows, columns)(rng) | {"cov": 0.8**lags}

    def normal_equations(data):
        return np.linalg.solve(data.A.T @ data.A + np.linalg.inv(data.cov), data.y @ data.A)

    return Job(
        "least squares, correlated prior",
        f"{rows:,}×{columns:,}",
        make,
        Call(
            lambda data: cd.fit_linear(data.A, data.y, cd.Gaussian(1.0), prior=cd.Gaussian(cov=data.cov)),
            ours,
        ),
        [peer("NumPy, normal equations", "numpy", normal_equations, no_intercept)],
        lambda data, answer: squares(data, answer) + answer[1:] @ np.linalg.solve(data.cov, answer[1:]) / 2,
    )


def stored_qr(data):
    from scipy.linalg import solve_triangular

    Q, R = np.linalg.qr(data.A)
    return lambda: solve_triangular(R, data.y @ Q)


def prepared(name, make, shape, peers, **known):
    return Job(
        f"prepared {name}",
        shape,
        make,
        Call(
            lambda both: both[0].fit(both[1]), ours, lambda data: (cd.prepare_linear(data.A, **known), data.y)
        ),
        peers,
        squares,
    )


def soft_l1(data):
    from scipy.optimize import least_squares

    start = np.zeros(data.A.shape[1])
    return least_squares(lambda x: data.A @ x - data.y, start, lambda x: data.A, loss="soft_l1").x


HYPERBOLA = cd.Penalty(lambda v: np.hypot(1, v), lambda v: v / np.hypot(1, v), lambda v: np.hypot(1, v) ** -3)
STORED_QR = peer("SciPy, stored QR", "scipy.linalg", lambda solve: solve(), no_intercept, stored_qr)
NNLS = peer("SciPy nnls", "scipy.optimize", nnls, no_intercept)
JOBS = [
    plain(50, 3),
    plain(2000, 200),
    plain(100_000, 1),
    plain(100_000, 20),
    Job(
        "least squares with standard errors",
        "100,000×20",
        noisy(regressors, 100_000, 20),
        Call(lambda data: cd.fit_linear(data.A, data.y, intercept=True).stderr),
        [peer("statsmodels", "statsmodels.api", with_errors)],
        lambda data, errors: errors,
    ),
    weighted(2000, 20),
    correlated(500, 20),
    correlated_prior(20_000, 50),
    prepared("least squares", noisy(regressors, 100, 4), "100×4", [STORED_QR]),
    prepared("least squares", noisy(regressors, 20_000, 20), "20,000×20", [STORED_QR]),
    prepared(
        "nonnegative least squares", noisy(standardized, 2000, 300), "2,000×300", [NNLS], bounds=(0, None)
    ),
    Job(
        "Penalty noise",
        "2,000×20",
        noisy(regressors, 2000, 20),
        Call(lambda data: cd.fit_linear(data.A, data.y, HYPERBOLA), ours),
        [peer("SciPy least_squares", "scipy.optimize", soft_l1, no_intercept)],
        lambda data, answer: np.hypot(1, residuals(data, answer)).sum(),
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
    lasso("weak lasso", standardized, 5000, 200, 1e-4),
    lasso("weak lasso", standardized, 200, 2000, 1e-3),
    lasso("sparse lasso", documents, 20_000, 20_000),
    ridge("ridge", standardized, 20_000, 100),
    ridge("ridge", standardized, 300, 5000),
    ridge("sparse ridge", documents, 20_000, 20_000),
    ridge("well-conditioned sparse ridge", scattered, 20_000, 1000),
    ridge("well-conditioned sparse ridge", scattered, 5000, 20_000),
]
