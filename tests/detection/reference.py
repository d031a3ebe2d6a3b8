"""Each design as a linear program written from its definition, for SciPy's HiGHS."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
# HiGHS may pass a bound by 1e-9. Between nearly identical hypotheses, a unit of such slack buys about this
# much of the off-diagonal sum (found in 90-digit arithmetic), so a rival detector is charged for it.
PRICE_OF_SLACK = 1e10
ROUNDING = 1e-14  # a smaller excess is that of the sum which measures it
LECTURE_P = np.array([[0.7, 0.1], [0.2, 0.1], [0.05, 0.7], [0.05, 0.1]])


def losses_of(kind, m, values=None):
    """The matrices L such that hypothesis j's risk is the largest of L[:, j] @ D[:, j]."""
    if not isinstance(kind, str):
        return [np.asarray(kind, float)]
    if kind == "error":
        return [1 - np.eye(m)]
    deviation = np.subtract.outer(values, values).astype(float)
    return {"mse": [deviation**2], "mae": [abs(deviation)], "bias": [deviation, -deviation]}[kind]


def limit_rows(m, values=None, **limits):
    """Triples (j, loss, bound), each of which asks that loss @ D[:, j] <= bound."""
    rows = []
    for keyword, given in limits.items():
        if keyword == "max_error":
            bound = np.broadcast_to(given, (m, m))
            rows += [(j, np.eye(m)[i], bound[i, j]) for i in range(m) for j in range(m) if i != j]
        elif keyword == "min_detection":
            rows += [(j, 1 - np.eye(m)[j], 1 - least) for j, least in enumerate(np.broadcast_to(given, m))]
        else:
            for loss in losses_of(keyword.removeprefix("max_"), m, values):
                rows += [(j, loss[:, j], most) for j, most in enumerate(np.broadcast_to(given, m))]
    return [row for row in rows if row[2] < np.inf]


def objective_of(T, models, loss="error", prior=None, values=None, **_):
    risks = np.max(
        [(L * (T @ np.asarray(models))).sum(axis=1) for L in losses_of(loss, len(T), values)], axis=0
    )
    return (risks if prior is None else risks @ prior / np.sum(prior)).max()


def solve_rows(m, n, cost, rows, bounds):
    """The cheapest (T, extra variables) with rows <= bounds, or None if there is no such T."""
    extra = len(cost) - m * n
    sums = sparse.hstack([sparse.eye(n)] * m + [sparse.csr_array((n, extra))])
    limits = [(0, None)] * (m * n) + [(None, None)] * extra
    result = linprog(cost, np.array(rows), bounds, sums, np.ones(n), limits, options=TIGHT)
    return result.x if result.status == 0 else None


def design_rows(models, loss="error", prior=None, values=None, **limits):
    """Rows on T, then a risk for each scenario and hypothesis, then the objective."""
    count, _, m = np.shape(models)
    risk = np.eye(count * m + 1)
    rows, bounds = [], []
    for s, P in enumerate(np.asarray(models)):
        for j, weights, bound in limit_rows(m, values, **limits):
            rows.append(np.append(np.outer(weights, P[:, j]), 0 * risk[0]))
            bounds.append(bound)
        own = risk[s * m : (s + 1) * m]
        more = [
            np.append(np.outer(L[:, j], P[:, j]), -own[j])
            for L in losses_of(loss, m, values)
            for j in range(m)
        ]
        for combined in own if prior is None else [prior @ own / np.sum(prior)]:
            more.append(np.append(np.zeros(P.size), combined - risk[-1]))
        rows, bounds = rows + more, bounds + [0] * len(more)
    return np.array(rows), bounds


def best_objective(models, **wishes):
    rows, bounds = design_rows(models, **wishes)
    best = solve_rows(*np.shape(models)[:0:-1], np.arange(rows.shape[1]) == rows.shape[1] - 1, rows, bounds)
    return None if best is None else best[-1]


def possible_gain(detector, models, **wishes):
    """By how much an equally good detector can lower the off-diagonal sum of D while raising no entry."""
    m, n = detector.T.shape
    rows, bounds = design_rows(models, **wishes)
    pairs = [(i, j) for i in range(m) for j in range(m) if i != j]
    width = rows.shape[1] + len(pairs)
    rows = [*np.pad(rows, [(0, 0), (0, len(pairs))]), np.arange(width) == rows.shape[1] - 1]
    bounds = [*bounds, detector.objective]
    for k, (i, j) in enumerate(pairs):
        worst = 1.0 * (np.arange(width) == width - len(pairs) + k)
        rows += [worst] + [
            np.pad(np.outer(np.eye(m)[i], P[:, j]).ravel(), (0, width - m * n)) - worst for P in models
        ]
        bounds += [detector.D[i, j]] + [0] * len(models)
    rival = solve_rows(m, n, np.arange(width) >= width - len(pairs), rows, bounds)
    if rival is None:
        return 0.0
    slack = max((np.array(rows) @ rival - bounds).max() - ROUNDING, 0.0)
    return sum(detector.D[pair] for pair in pairs) - rival[-len(pairs) :].sum() - PRICE_OF_SLACK * slack


def bayes_error(P, prior):
    """Summed from the losing hypotheses, so that it keeps its digits."""
    return np.sort(np.asarray(P) * prior, axis=1)[:, :-1].sum()
