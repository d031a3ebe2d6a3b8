"""Covariance: known zeros and ℓ₁ on several kinds of data, closed forms, and limits."""

from functools import partial

import numpy as np

import convexdet as cd
from benchmarks.job import Call, Job, RCall, peer

KNOWN_ZERO = 1e10  # glassoFast has no zeros but by a penalty that nothing outweighs
SLACK = 1e-6  # by which an answer may break a limit


def lags(n):
    return np.abs(np.subtract.outer(np.arange(n), np.arange(n)))


def factors(rng, n):
    loadings = rng.normal(size=(n, 5))
    return loadings @ loadings.T + np.diag(rng.uniform(1, 4, n))


# The true covariance, and the samples for each variable.
KINDS = {
    "factor model": (factors, 2),
    "banded": (lambda rng, n: 0.7 ** lags(n), 2),
    "strongly correlated": (lambda rng, n: 0.95 ** lags(n), 2),
    "fewer samples than variables": (factors, 0.25),
}


def correlation(rng, n, kind="factor model"):
    truth, samples = KINDS[kind]
    X = rng.normal(size=(int(samples * n), n)) @ np.linalg.cholesky(truth(rng, n)).T
    Y = np.corrcoef(X.T)
    return (Y + Y.T) / 2


def random_zeros(rng, n, share):
    zeros = np.triu(rng.random((n, n)) < share, 1)
    return zeros | zeros.T


def objective(data, S):
    S = np.reshape(S, data.Y.shape)
    S = (S + S.T) / 2
    if np.linalg.eigvalsh(S)[0] <= 0 or violation(vars(data).get("knowledge", {}), S) > SLACK:
        return np.inf
    penalty = (data.rho * np.abs(S)).sum() if hasattr(data, "rho") else 0.0
    return np.vdot(S, data.Y) - np.linalg.slogdet(S)[1] + penalty


def violation(knowledge, S):
    R = np.linalg.inv(S)
    ratios = [np.linalg.cond(S) / knowledge.get("max_condition", np.inf)]
    ratios += [c @ R @ c / most for c, most in knowledge.get("max_variance", [])]
    if "lower" in knowledge:
        ratios += [np.linalg.eigvals(S @ knowledge["lower"]).real.max()]
        ratios += [1 / np.linalg.eigvals(S @ knowledge["upper"]).real.min()]
    return max(max(ratios) - 1, np.abs(S[knowledge["zeros"]]).max() if "zeros" in knowledge else 0)


def graphical_lasso(data):
    from sklearn.covariance import graphical_lasso

    return graphical_lasso(data.Y, data.knowledge["l1"])[1]


def with_cvxpy(data, solver, **settings):
    import cvxpy as cp

    knowledge, identity = data.knowledge, np.eye(len(data.Y))
    S = cp.Variable(data.Y.shape, symmetric=True)
    cost = cp.trace(S @ data.Y) - cp.log_det(S)
    limits = [np.outer(c, c) / most << S for c, most in knowledge.get("max_variance", [])]
    if "l1" in knowledge:
        cost += cp.sum(cp.abs(cp.multiply(data.rho, S)))
    if "zeros" in knowledge:
        limits += [S[np.triu(knowledge["zeros"])] == 0]
    if "lower" in knowledge:
        limits += [np.linalg.inv(knowledge["upper"]) << S, np.linalg.inv(knowledge["lower"]) >> S]
    if "max_condition" in knowledge:
        level = cp.Variable()
        limits += [level * identity << S, knowledge["max_condition"] * level * identity >> S]
    cp.Problem(cp.Minimize(cost), limits).solve(solver, **settings)
    return S.value


OURS = Call(
    lambda data: cd.fit_covariance(sample_covariance=data.Y, **data.knowledge), lambda fit, _: fit.precision
)
# At its default threshold, the first, its answer is often not within 1e-6.
GLASSO_FAST = [
    RCall(f"R glassoFast, thr = {threshold}", "glassoFast", f"glassoFast(Y, rho, thr = {threshold})$wi")
    for threshold in ("1e-4", "1e-5", "1e-6")
]
CLARABEL = [peer("cvxpy, Clarabel", "cvxpy", partial(with_cvxpy, solver="CLARABEL"))]
# At a looser tolerance its answer breaks the limits by more than the slack.
SCS = [
    peer(f"cvxpy, SCS, eps = {eps}", "cvxpy", partial(with_cvxpy, solver="SCS", eps=float(eps)))
    for eps in ("1e-7", "1e-8")
]


def penalized(kind, n, goal=3, l1=0.05, **settings):
    def make(rng, n=n):
        return {"Y": correlation(rng, n, kind), "rho": l1 * (lags(n) > 0), "knowledge": {"l1": l1}}

    peers = [*GLASSO_FAST, peer("scikit-learn", "sklearn", graphical_lasso)]
    return Job(
        f"covariance, ℓ₁ = {l1}", f"n = {n}, {kind}", make, OURS, peers, objective, goal=goal, **settings
    )


def with_zeros(kind, n, pattern=lambda rng, n: random_zeros(rng, n, 0.9), name="90% known zeros", **settings):
    def make(rng, n=n):
        zeros = pattern(rng, n)
        return {"Y": correlation(rng, n, kind), "rho": KNOWN_ZERO * zeros, "knowledge": {"zeros": zeros}}

    return Job(f"covariance, {name}", f"n = {n}, {kind}", make, OURS, GLASSO_FAST, objective, **settings)


def limited(name, knowledge, n, peers, goal):
    def make(rng):
        given = knowledge(rng, n)
        penalty = {"rho": given["l1"] * (lags(n) > 0)} if "l1" in given else {}
        return {"Y": correlation(rng, n), "knowledge": given, **penalty}

    return Job(f"covariance, {name}", f"n = {n}", make, OURS, peers, objective, goal=goal)


def from_samples(count, n):
    def make(rng):
        X = rng.normal(size=(count, n)) @ np.linalg.cholesky(factors(rng, n)).T + rng.normal(0, 10, n)
        return {"X": X, "Y": np.cov(X.T, bias=True)}

    def with_sklearn(data):
        from sklearn.covariance import EmpiricalCovariance

        return EmpiricalCovariance().fit(data.X).precision_

    ours = Call(lambda data: cd.fit_covariance(data.X), OURS.answer)
    peers = [
        peer("NumPy cov and inv", "numpy", lambda data: np.linalg.inv(np.cov(data.X.T, bias=True))),
        peer("scikit-learn", "sklearn", with_sklearn),
    ]
    return Job("covariance of samples", f"{count:,}×{n}", make, ours, peers, objective)


def matrix_bounds(rng, n):
    return {"lower": 0.2 * 0.5 ** lags(n), "upper": np.eye(n) + correlation(rng, n)}


def variance_limits(rng, n):
    return {"max_variance": [(c, 0.3 * c @ c) for c in rng.normal(size=(3, n))]}


LIMITS = {
    "condition limit": lambda rng, n: {"max_condition": 10},
    "matrix bounds": matrix_bounds,
    "variance limits": variance_limits,
    "ℓ₁ and a condition limit": lambda rng, n: {"l1": 0.05, "max_condition": 10},
    "zeros and matrix bounds": lambda rng, n: {"zeros": random_zeros(rng, n, 0.5), **matrix_bounds(rng, n)},
}
OTHER_KINDS = list(KINDS)[1:]
JOBS = [
    penalized("factor model", 300, headline=True, sizes=(30, 100, 300, 1000)),
    with_zeros("factor model", 200, headline=True, sizes=(30, 100, 300, 1000)),
    *(penalized(kind, 300) for kind in OTHER_KINDS),
    *(with_zeros(kind, 200) for kind in OTHER_KINDS),
    penalized("factor model", 20, goal=2),
    penalized("banded", 300, goal=2, l1=0.4),
    with_zeros("factor model", 30),
    with_zeros("banded", 200, lambda rng, n: lags(n) > 10, "zeros outside a band"),
    with_zeros("factor model", 200, lambda rng, n: random_zeros(rng, n, 0.1), "10% known zeros"),
    *(from_samples(count, n) for count, n in ((100, 5), (2000, 200), (100_000, 50))),
    *(limited(name, knowledge, 30, CLARABEL, goal=10) for name, knowledge in LIMITS.items()),
    *(limited(name, knowledge, 60, SCS, goal=2) for name, knowledge in LIMITS.items()),
]
