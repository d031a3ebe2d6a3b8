"""The scikit-learn estimators against scikit-learn's own, on data frames."""

from importlib import import_module

import numpy as np

from benchmarks.job import Call, Job, peer

FEATURES = 20


def with_frame(data):
    import pandas as pd

    return pd.DataFrame(data.X, columns=[f"x{j}" for j in range(FEATURES)]), pd.Series(data.y)


def contestant(module, name, **settings):
    """What `Call` takes: fit a new estimator, and predict for the same rows."""

    def solve(table):
        model = getattr(import_module(module), name)(**settings).fit(*table)
        return getattr(model, "predict_proba", model.predict)(table[0])

    return {"solve": solve, "setup": with_frame}


def job(name, draw, rows, ours, rival):
    def make(rng):
        Z = rng.normal(size=(rows, FEATURES)) + rng.normal(size=(rows, 1))
        X = (Z + rng.normal(0, 3, FEATURES)) * np.logspace(-1, 1, FEATURES)
        return {"X": X, "y": draw(rng, Z @ rng.normal(0, 0.1, FEATURES))}

    return Job(
        f"{name}, fit and predict",
        f"{rows:,}×{FEATURES} data frame",
        make,
        Call(**contestant("convexdet.sklearn", name, **ours), needs="sklearn"),
        [peer("scikit-learn", "sklearn", **rival)],
        lambda data, predictions: predictions,
    )


NEWTON = {"solver": "newton-cholesky", "tol": 1e-8}
MODELS = [
    (
        "LinearRegressor",
        lambda rng, signal: signal + rng.normal(size=len(signal)),
        {},
        contestant("sklearn.linear_model", "LinearRegression"),
    ),
    (
        "LogisticClassifier",
        lambda rng, signal: 1 * (signal > rng.logistic(size=len(signal))),
        {},
        contestant("sklearn.linear_model", "LogisticRegression", C=np.inf, **NEWTON),
    ),
    (
        "PoissonRegressor",
        lambda rng, signal: rng.poisson(np.exp(signal)),
        {"link": "log"},
        contestant("sklearn.linear_model", "PoissonRegressor", alpha=0, **NEWTON),
    ),
]
JOBS = [job(name, draw, rows, ours, rival) for name, draw, ours, rival in MODELS for rows in (300, 100_000)]
