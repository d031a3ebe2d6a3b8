"""Data and knowledge for the tests."""

import numpy as np

KEYWORDS = ["zeros", "l1", "lower", "upper", "max_condition", "max_variance", "constraints", "basis"]


def lags(n):
    return np.abs(np.subtract.outer(np.arange(n), np.arange(n)))


def entry(n, i, j):
    """The M with tr(MS) = S[i, j]."""
    return np.outer(np.eye(n)[i], np.eye(n)[j])


def toeplitz_basis(n):
    return [1.0 * (lags(n) == lag) for lag in range(n)]


def correlation(n, count=None, truth=None, seed=0):
    """Of ``count`` samples; the truth has three factors unless given."""
    rng = np.random.default_rng(seed)
    if truth is None:
        loadings = rng.normal(size=(n, 3))
        truth = loadings @ loadings.T + np.eye(n)
    Y = np.corrcoef(np.linalg.cholesky(truth) @ rng.normal(size=(n, count or 3 * n)))
    return (Y + Y.T) / 2


def random_zeros(n, share, seed=0):
    zeros = np.triu(np.random.default_rng(seed).random((n, n)) < share, 1)
    return zeros | zeros.T


def each_kind(n):
    """Knowledge of every kind, which is consistent, and which the data of `correlation` do not meet."""
    rng = np.random.default_rng(1)
    M = correlation(n, seed=2)
    return {
        "zeros": random_zeros(n, 0.5) & (lags(n) > 1),
        "l1": 0.05,
        "lower": 0.4 * 0.2 ** lags(n),
        "upper": 0.9 * np.eye(n) + 0.3 * correlation(n, seed=3),
        "max_condition": 3.0,
        "max_variance": [(c, 0.6 * c @ c) for c in [np.ones(n), *rng.normal(size=(2, n))]],
        "constraints": [(M, None, 1.8 * n), (entry(n, 0, 1), 0.1, 0.1)],
        "basis": toeplitz_basis(n)[:3],
    }


def in_units(Y, knowledge, scale):
    """The same problem after each variable is multiplied by its ``scale``."""
    both = np.outer(scale, scale)
    change = {
        "zeros": lambda zeros: zeros,
        **dict.fromkeys(["l1", "lower", "upper"], lambda matrix: matrix * both),
        "max_variance": lambda limits: [(c / scale, most) for c, most in limits],
        "constraints": lambda limits: [(M * both, low, high) for M, low, high in limits],
        "basis": lambda basis: [B / both for B in basis],
    }
    return Y * both, {keyword: change[keyword](value) for keyword, value in knowledge.items()}


def around_a_point(seed):
    """Y, random knowledge, and a precision that meets it, often with no slack. Y is often singular."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, 9))
    identity, count = np.eye(n), rng.choice([2, max(n - 1, 2), n + 2, 50])
    X = rng.normal(size=(count, n)) @ (identity + rng.choice([0, 0.5, 3]) * rng.normal(size=(n, n)))
    zeros = random_zeros(n, rng.choice([0, 0, 0.3, 0.7]), seed)

    def symmetric():
        A = rng.normal(size=(n, n))
        return A + A.T

    def slack():
        return rng.choice([0, 1e-3, 0.3, 0.3, 2])

    def semidefinite():
        root = rng.normal(size=(n, rng.integers(1, n + 3)))
        return root @ root.T / n

    def linear():
        M = [semidefinite(), symmetric(), entry(n, *rng.integers(n, size=2))][rng.integers(3)]
        return M, *(np.vdot(M, S) + side * slack() if rng.random() < 0.7 else None for side in (-1, 1))

    S = symmetric() * ~zeros
    S += (rng.choice([0.1, 1, 3]) - np.linalg.eigvalsh(S)[0]) * identity
    R = np.linalg.inv(S)
    offered = {
        "l1": rng.choice([1e-3, 0.05, 0.5]),
        "lower": np.linalg.inv(S + slack() * semidefinite()),
        "upper": R + slack() * semidefinite(),
        "max_condition": np.linalg.cond(S) * (1 + slack()),
        "max_variance": [(c, c @ R @ c * (1 + slack())) for c in rng.normal(size=(rng.integers(1, 4), n))],
        "constraints": [linear() for _ in range(rng.integers(1, 4))],
    }
    knowledge = {keyword: value for keyword, value in offered.items() if rng.random() < 0.3}
    if "l1" not in knowledge and rng.random() < 0.3:
        knowledge["basis"] = [S, *(symmetric() for _ in range(rng.integers(2 * n)))]
    else:
        knowledge["zeros"] = zeros
    return X.T @ X / count * rng.choice([0.01, 1, 1, 100]), knowledge, S
