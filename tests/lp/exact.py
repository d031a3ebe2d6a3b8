"""A two-phase tableau simplex in rational arithmetic, with Bland's rule: slow, and exactly right."""

from fractions import Fraction

import numpy as np

from convexdet import Status


def assert_exact(problem, result):
    """The status is the true one, and the objective is right to 1e-6 of itself or to its terms' rounding."""
    status, optimum = solve_exactly(problem)
    if status == Status.INFEASIBLE != result.status:  # as rounded limits can make a problem, by a hair
        sizes = 1e-13 * abs(problem.A) @ abs(result.x)
        widened = problem._replace(row_lower=problem.row_lower - sizes, row_upper=problem.row_upper + sizes)
        assert solve_exactly(widened)[0] != Status.INFEASIBLE, "it is infeasible"
        return
    assert result.status == status, f"the true status is {status.name}"
    if optimum is not None:
        allowed = 1e-6 * abs(optimum) + 1e-12 * abs(problem.c) @ abs(result.x) + 1e-9 * (optimum == 0)
        assert abs(problem.c @ result.x - optimum) <= allowed, "the objective is not the true one"


def solve_exactly(problem):
    """The status and the optimum."""
    n = len(problem.c)
    normals = np.vstack([np.eye(n), problem.A])
    G = np.vstack([normals, -normals])
    h = np.concatenate([problem.upper, problem.row_upper, -problem.lower, -problem.row_lower])
    G, h = G[np.isfinite(h)], h[np.isfinite(h)]
    # G (u - v) + s - t = h with u, v, s >= 0, and one artificial t >= 0 in the last column before h.
    m, artificial = len(h), 2 * n + len(h)
    rows = np.column_stack([G, -G, np.eye(m), -np.ones(m), h])
    costs = [np.concatenate([problem.c, -problem.c, np.zeros(m + 2)]), np.eye(artificial + 2)[artificial]]
    table = np.vectorize(Fraction, otypes=[object])(np.vstack([rows, *costs]))
    basis = list(range(2 * n, artificial))
    if m and h.min() < 0:
        pivot(table, basis, int(h.argmin()), artificial)
        minimize(table, basis, -1, artificial + 1)
        if table[-1, -1]:
            return Status.INFEASIBLE, None
        if artificial in basis:
            row = basis.index(artificial)
            pivot(table, basis, row, np.flatnonzero(table[row])[0])
    return (
        (Status.OPTIMAL, -table[-2, -1])
        if minimize(table, basis, -2, artificial)
        else (Status.UNBOUNDED, None)
    )


def minimize(table, basis, objective, columns):
    while entering := [j for j in range(columns) if table[objective, j] < 0]:
        j = entering[0]
        ratios = [(table[i, -1] / table[i, j], basis[i], i) for i in range(len(basis)) if table[i, j] > 0]
        if not ratios:
            return False
        pivot(table, basis, min(ratios)[2], j)
    return True


def pivot(table, basis, row, column):
    table[row] /= table[row, column]
    for i in np.flatnonzero(table[:, column]):
        if i != row:
            table[i] -= table[i, column] * table[row]
    basis[row] = column
