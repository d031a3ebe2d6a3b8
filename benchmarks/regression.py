"""Regression data as it comes, and the ways to read and judge a fit."""

import numpy as np
from scipy import sparse


def regressors(rng, rows, columns, offsets=True):
    """Correlated columns in units from 0.1 to 100, with offsets; and coefficients that weigh them alike."""
    latent = rng.standard_normal((rows, columns))
    for j in range(1, columns):
        latent[:, j] = 0.7 * latent[:, j - 1] + np.sqrt(1 - 0.7**2) * latent[:, j]
    units = 10 ** rng.uniform(-1, 2, columns)
    shift = rng.uniform(-5, 5, columns) if offsets else 0.0
    effects = rng.standard_normal(columns) / np.sqrt(columns)
    return (latent + shift) * units, latent @ effects


def standardized(rng, rows, columns, relevant=20):
    """Correlated columns of unit variance, as a penalty wants them, and a signal from a few."""
    A, _ = regressors(rng, rows, columns, offsets=False)
    A /= A.std(axis=0)
    chosen = rng.choice(columns, relevant, replace=False)
    return A, A[:, chosen] @ rng.standard_normal(relevant)


def documents(rng, rows, columns, words=30):
    """Counts of words whose frequencies follow Zipf's law, and a signal from them."""
    frequencies = 1 / (np.arange(columns) + 10)
    used = rng.choice(columns, rows * words, p=frequencies / frequencies.sum()).astype(np.int32)
    owners = np.repeat(np.arange(rows, dtype=np.int32), words)
    A = sparse.csr_matrix((np.ones(rows * words), (owners, used)), shape=(rows, columns))
    return A, A @ (rng.standard_normal(columns) * (rng.random(columns) < 0.1))


def with_ones(data):
    return np.column_stack([np.ones(len(data.y)), data.A])


def ours(fit, data):
    """Every answer is the intercept and then the coefficients."""
    return np.append(fit.intercept, fit.coef)


def of_estimator(estimator, data):
    return np.append(estimator.intercept_, estimator.coef_)


def predictor(data, answer):
    return answer[0] + data.A @ answer[1:]


def residuals(data, answer):
    return data.y - predictor(data, answer)
