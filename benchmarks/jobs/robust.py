"""Linear fits under noise that is not Gaussian."""

import numpy as np

import convexdet as cd
from benchmarks.job import Call, Job, RCall, peer
from benchmarks.jobs.pairings import piqp_on_dual
from benchmarks.lp_peers import LP, highs, piqp
from benchmarks.regression import documents, of_estimator, ours, regressors, residuals, with_ones

DELTA = 1.345


def heavy_tailed(rows, columns):
    """The first of the columns is the intercept's."""

    def make(rng, rows=rows):
        A, signal = regressors(rng, rows, columns - 1)
        return {"A": A, "y": 10 + 3 * signal + rng.standard_t(2, rows)}

    return make


def contaminated(rng):
    """Heavy-tailed columns, and one row in a hundred recorded far from where it was measured."""
    A = rng.standard_t(2, (100_000, 19))
    y = 10 + A @ rng.normal(0, 3, 19) + rng.standard_t(2, len(A))
    A[rng.random(len(A)) < 0.01] += 30
    return {"A": A, "y": y}


def bounded(rows, columns):
    def make(rng, rows=rows):
        A, signal = regressors(rng, rows, columns - 1)
        return {"A": A, "y": 10 + 3 * signal + rng.uniform(-1, 1, rows)}

    return make


def fit(noise, **arguments):
    return Call(lambda data: cd.fit_linear(data.A, data.y, noise, intercept=True, **arguments), ours)


def quantreg(method, tau=0.5):
    call = f"suppressWarnings(rq.fit.{method}(X, y, tau = {tau}))$coefficients"
    return RCall(f"R quantreg, {method}", "quantreg", call, setup="X <- cbind(1, A)")


def check_loss(tau):
    return lambda data, answer: np.maximum(tau * (r := residuals(data, answer)), (tau - 1) * r).sum()


def chebyshev_dual(data):
    X = with_ones(data)
    limits = np.append(np.zeros(X.shape[1]), 1.0)
    return LP(
        np.append(-data.y, data.y), np.vstack([np.hstack([X.T, -X.T]), np.ones(2 * len(X))]), limits, limits
    )


def on_extreme_rows(multipliers, data):
    """The fit that levels the residuals of the rows with the largest multipliers."""
    X = with_ones(data)
    chosen = np.argsort(multipliers)[-X.shape[1] - 1 :]
    rows, signs = chosen % len(X), np.where(chosen < len(X), 1.0, -1.0)
    return np.linalg.solve(np.column_stack([X[rows], signs]), data.y[rows])[:-1]


def huber_loss(data, answer):
    sizes = np.abs(residuals(data, answer))
    return np.where(sizes <= DELTA, sizes**2 / 2, DELTA * (sizes - DELTA / 2)).sum()


def scipy_huber(data):
    from scipy.optimize import least_squares

    X = with_ones(data)
    start = np.linalg.solve(X.T @ X, X.T @ data.y)
    return least_squares(
        lambda x: X @ x - data.y, start, lambda x: X.copy(), loss="huber", f_scale=DELTA, x_scale="jac"
    ).x


def statsmodels_huber(data):
    from statsmodels.api import RLM

    return RLM(data.y, with_ones(data)).fit().params


def support_vectors(data):
    from sklearn.svm import LinearSVR

    return LinearSVR(epsilon=0.5, C=1.0, fit_intercept=False, tol=1e-7, max_iter=10**6).fit(data.A, data.y)


def support_vector_data(rng):
    A = rng.standard_normal((5000, 20))
    return {"A": A, "y": A @ rng.standard_normal(20) + rng.standard_t(3, 5000)}


def word_counts(rng):
    A, signal = documents(rng, 1500, 3000, words=15)
    A.sum_duplicates()
    return {"A": A, "y": signal + rng.standard_t(3, 1500)}


def support_vector_job(shape, make):
    return Job(
        "dead zone with a Gaussian prior",
        shape,
        make,
        Call(lambda data: cd.fit_linear(data.A, data.y, cd.Deadzone(0.5, 1.0), prior=cd.Gaussian(1.0)), ours),
        [peer("scikit-learn LinearSVR", "sklearn.svm", support_vectors, of_estimator)],
        lambda data, x: np.maximum(np.abs(residuals(data, x)) - 0.5, 0).sum() + x @ x / 2,
    )


def smooth_function(rng):
    t = np.linspace(-1, 1, 20_000)
    return {
        "A": np.polynomial.chebyshev.chebvander(t, 29)[:, 1:].copy(),
        "y": np.abs(t - rng.random()) ** 1.5,
    }


def multipliers_as_fit(result, data):
    return np.array(result.y[:-1])


def quantile(tau, rows, columns):
    peers = [quantreg(method, tau) for method in (("pfn", "fnb", "br") if rows > 1000 else ("br", "fnb"))]
    make, shape = heavy_tailed(rows, columns), f"{rows:,}×{columns}"
    return Job(f"quantile {tau}", shape, make, fit(cd.Quantile(tau)), peers, check_loss(tau))


JOBS = [
    Job(
        "least absolute deviations",
        "235×2",
        heavy_tailed(235, 2),
        fit(cd.Laplace()),
        [quantreg("br")],
        check_loss(0.5),
        goal=2,
        headline=True,
    ),
    Job(
        "least absolute deviations",
        "100,000×20",
        heavy_tailed(100_000, 20),
        fit(cd.Laplace()),
        [quantreg("pfn"), quantreg("fnb")],
        check_loss(0.5),
        goal=5,
        headline=True,
        sizes=[1000, 3000, 10_000, 30_000, 100_000, 300_000],
    ),
    Job(
        "Chebyshev fit",
        "50,000×20",
        bounded(50_000, 20),
        fit(cd.Uniform()),
        [piqp(chebyshev_dual, on_extreme_rows), highs(chebyshev_dual, on_extreme_rows)],
        lambda data, answer: np.abs(residuals(data, answer)).max(),
        goal=100,
        headline=True,
    ),
    Job(
        "Huber fit, scale given",
        "100,000×20",
        heavy_tailed(100_000, 20),
        fit(cd.Huber(DELTA, 1.0)),
        [peer("SciPy least_squares", "scipy.optimize", scipy_huber)],
        huber_loss,
        goal=10,
        headline=True,
    ),
    Job(
        "Huber fit, scale estimated",
        "20,000×20",
        heavy_tailed(20_000, 20),
        fit(cd.Huber()),
        [peer("statsmodels", "statsmodels.api", statsmodels_huber)],
        lambda data, answer: np.round(np.median(np.abs(residuals(data, answer))), 3),
    ),
    Job(
        "least absolute deviations with leverage points",
        "100,000×20",
        contaminated,
        fit(cd.Laplace()),
        [quantreg("pfn")],
        check_loss(0.5),
    ),
    quantile(0.9, 5000, 10),
    support_vector_job("5,000×20", support_vector_data),
    support_vector_job("1,500×3,000, sparse", word_counts),
    Job(
        "dead zone",
        "20,000×20",
        heavy_tailed(20_000, 20),
        fit(cd.Deadzone(0.5)),
        [piqp_on_dual(cd.Deadzone(0.5, 1.0), None)],
        lambda data, answer: np.maximum(np.abs(residuals(data, answer)) - 0.5, 0).sum(),
    ),
    Job(
        "Chebyshev approximation",
        "20,000×30",
        smooth_function,
        fit(cd.Uniform()),
        [piqp(chebyshev_dual, multipliers_as_fit, duals=True)],
        lambda data, answer: np.abs(residuals(data, answer)).max(),
    ),
    quantile(0.5, 3000, 20),
    quantile(0.5, 200, 50),
    quantile(0.01, 30_000, 8),
]
