"""Detector design, against general LP solvers."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import ndtr

import convexdet as cd
from benchmarks.job import Call, Job, peer
from benchmarks.lp_peers import LP, highs, piqp

LIMIT_SLACK = 1e-6


def normalized(table):
    return table / table.sum(axis=-2, keepdims=True)


def overlapping(rng, n, m, scenarios=1):
    """Rough bumps that overlap, and that shift and stretch from one scenario to the next."""
    centres = np.linspace(0.3, 0.7, m) + rng.normal(0, 0.01, (scenarios, 1, m))
    widths = rng.uniform(0.1, 0.2, m) * rng.uniform(0.9, 1.1, (scenarios, 1, m))
    bumps = np.exp(-0.5 * ((np.linspace(0, 1, n)[:, None] - centres) / widths) ** 2) + 0.01
    models = normalized(bumps * rng.gamma(4, size=(n, m)) * rng.lognormal(0, 0.1, (scenarios, n, m)))
    return {"models": list(models), "P": models[0]}


def uniform_families(rng, n, m, scenarios):
    """Binned uniform densities, under which most outcomes tell the same as their neighbours."""
    starts = np.arange(m) / 2 + rng.normal(0, 0.1, (scenarios, 1, m))
    cdfs = np.clip((np.linspace(-1, m, n + 1)[:, None] - starts) / rng.uniform(1.8, 2.2, starts.shape), 0, 1)
    models = normalized(np.diff(cdfs, axis=1))
    return {"models": list(models), "P": models[0]}


def lecture(rng, order="C"):
    P = np.array([[0.7, 0.1], [0.2, 0.1], [0.05, 0.7], [0.05, 0.1]], order=order)
    return {"models": [P], "P": P}


def unknown_noise(rng):
    """The paper's appendix B in 1,400 bins."""
    sigma, edges = np.linspace(0.5, 3, 251)[:, None, None], np.r_[-np.inf, np.linspace(-15, 20, 1399), np.inf]
    z = (edges[:, None] - [0, 5]) / np.sqrt(sigma**2 + [0, 8])
    models = np.maximum(np.diff(ndtr(z), axis=1), 0)
    return {"models": list(models), "bayes": models.min(axis=2).sum(axis=1) / 2}


def worst_row_lp(rows, bounds, levels, m):
    """Minimize t over (T, t) with rows @ T - levels t <= bounds. A binary test keeps only T's second row."""
    n, t = rows.shape[1] // m, -np.asarray(levels, float)[:, None]
    if m == 2:
        rows = sparse.csr_array(rows).toarray()
        A, upper = np.hstack([rows[:, n:] - rows[:, :n], t]), bounds - rows[:, :n].sum(axis=1)
        return LP(np.arange(n + 1) == n, A, -np.inf, upper)._replace(upper=np.append(np.ones(n), np.inf))
    A = sparse.bmat([[sparse.csr_array(rows), t], [sparse.hstack([sparse.eye(n)] * m), None]])
    lower = np.append(np.full(len(bounds), -np.inf), np.ones(n))
    return LP(np.arange(m * n + 1) == m * n, A, lower, np.append(bounds, np.ones(n)))


def detection_rows(data):
    """Minus each scenario's D[j, j], which is the sparsest way to state an error."""
    return -sparse.vstack([sparse.block_diag([column[None] for column in P.T]) for P in data.models])


def minimax_lp(data):
    rows = detection_rows(data)
    return worst_row_lp(rows, np.full(rows.shape[0], -1.0), np.ones(rows.shape[0]), data.P.shape[1])


def squared_errors(m):
    return np.subtract.outer(np.arange(m), np.arange(m)) ** 2.0


def limited_lp(data):
    """The least worst mean-square error that detects hypothesis 0 nine times in ten."""
    m = data.P.shape[1]
    risks = [np.outer(squared_errors(m)[j], data.P[:, j]).ravel() for j in range(m)]
    rows = sparse.vstack([np.array(risks), detection_rows(data).tocsr()[[0]]])
    return worst_row_lp(rows, np.append(np.zeros(m), -0.9), np.arange(m + 1) < m, m)


def false_alarm_lp(data):
    rows = detection_rows(data)
    is_miss = np.arange(rows.shape[0]) % 2
    return worst_row_lp(rows, np.where(is_miss, -1.0, -0.95), is_miss, 2)


def regret_lp(data):
    rows = np.array([P[:, ::-1].T.ravel() / 2 for P in data.models])
    return worst_row_lp(rows, data.bayes, np.ones(len(rows)), 2)


def rule_from_lp(x, data):
    n, m = data.models[0].shape
    T = np.clip([1 - x[:n], x[:n]] if m == 2 else x[:-1].reshape(m, n), 0, 1)
    return T / T.sum(axis=0)


def errors(data, T):
    """For each scenario and hypothesis."""
    return ((1 - np.eye(len(T))) * (T @ np.array(data.models))).sum(axis=1)


def limited_score(data, T):
    is_within = errors(data, T)[0, 0] <= 0.1 + LIMIT_SLACK
    return (squared_errors(len(T)) * (T @ data.P)).sum(axis=0).max() if is_within else np.inf


def false_alarm_score(data, T):
    false_alarm, miss = errors(data, T).max(axis=0)
    return miss if false_alarm <= 0.05 + LIMIT_SLACK else np.inf


def lp_job(name, shape, make, solve, formulate, score, simplex_first=False, dense=False, **settings):
    solvers = [partial(piqp, dense=dense), partial(highs, solver="ipx"), partial(highs, presolve="off")]
    peers = [solver(formulate, rule_from_lp) for solver in (solvers[::-1] if simplex_first else solvers)]
    return Job(name, shape, make, Call(solve, lambda detector, data: detector.T), peers, score, **settings)


def minimax_job(shape, make, **settings):
    return lp_job(
        "minimax detector",
        shape,
        make,
        lambda data: cd.minimax_detector(data.P),
        minimax_lp,
        lambda data, T: errors(data, T).max(),
        **settings,
    )


def false_alarm_job(n, scenarios):
    return lp_job(
        "Neyman-Pearson test",
        f"{n:,} outcomes, {scenarios} scenarios",
        partial(overlapping, n=n, m=2, scenarios=scenarios),
        lambda data: cd.neyman_pearson(data.models, 0.05),
        false_alarm_lp,
        false_alarm_score,
        dense=n < 10,
    )


def robust_job(n, m, scenarios, family=overlapping, note="", **settings):
    return lp_job(
        "robust detector",
        f"{n:,}×{m}, {scenarios} scenarios{note}",
        partial(family, n=n, m=m, scenarios=scenarios),
        lambda data: cd.robust_detector(data.models),
        minimax_lp,
        lambda data, T: errors(data, T).max(),
        **settings,
    )


def limited_job(n, m):
    limit = 0.9 * (np.arange(m) == 0)
    return lp_job(
        "detector with a limit, mean-square error",
        f"{n:,}×{m}",
        partial(overlapping, n=n, m=m),
        lambda data: cd.design_detector(data.P, loss="mse", values=np.arange(m), min_detection=limit),
        limited_lp,
        limited_score,
        simplex_first=n < 500,
        dense=n < 10,
    )


def sorted_roc_area(data):
    from sklearn.metrics import auc, roc_curve

    labels, ratio = np.tile([0, 1], len(data.P)), np.repeat(data.P[:, 1] / data.P[:, 0], 2)
    return auc(*roc_curve(labels, ratio, sample_weight=data.P.ravel())[:2])


def roc_job(n):
    ours, theirs = (
        Call(lambda data: cd.roc(data.P).auc),
        peer("scikit-learn", "sklearn.metrics", sorted_roc_area),
    )
    return Job(
        "ROC", f"{n:,} outcomes", partial(overlapping, n=n, m=2), ours, [theirs], lambda data, auc: -auc
    )


JOBS = [
    minimax_job("4×2", lecture, simplex_first=True, goal=4, headline=True),
    minimax_job(
        "10,000×8",
        lambda rng, size=10_000: overlapping(rng, size, 8),
        goal=20,
        headline=True,
        sizes=(10, 100, 1000, 10_000, 100_000),
    ),
    minimax_job("4×2, a transposed view", partial(lecture, order="F"), simplex_first=True, goal=4),
    robust_job(2000, 4, 20, goal=10, headline=True),
    minimax_job("6×3", partial(overlapping, n=6, m=3), simplex_first=True),
    minimax_job("100×4", partial(overlapping, n=100, m=4), simplex_first=True),
    minimax_job("1,000×30", partial(overlapping, n=1000, m=30)),
    minimax_job("20,000×2", partial(overlapping, n=20_000, m=2)),
    robust_job(4, 2, 3, dense=True),
    robust_job(8, 3, 3, dense=True),
    robust_job(30, 3, 5, simplex_first=True),
    robust_job(300, 3, 200),
    robust_job(2000, 4, 20, uniform_families, " of uniform densities"),
    robust_job(1000, 8, 10, uniform_families, " of uniform densities"),
    limited_job(4, 2),
    limited_job(20, 4),
    limited_job(5000, 5),
    false_alarm_job(4, 3),
    false_alarm_job(5000, 10),
    lp_job(
        "regret detector",
        "1,400×2, 251 scenarios",
        unknown_noise,
        lambda data: cd.regret_detector(data.models),
        regret_lp,
        lambda data, T: (errors(data, T).mean(axis=1) - data.bayes).max(),
        simplex_first=True,
        goal=5,
    ),
    roc_job(100),
    roc_job(1_000_000),
]
