"""Seeded linear programs. Their data are small integers, so ties and degeneracy are exact."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

import convexdet as cd


class Problem(NamedTuple):
    c: np.ndarray
    A: np.ndarray
    row_lower: np.ndarray
    row_upper: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    def model(self, as_sparse=False, **keywords):
        return cd.LinearProgram(
            self.c, sparse.csc_array(self.A) if as_sparse else self.A, *self[2:], **keywords
        )

    def in_units(self, row, column, cost=1.0):
        """Rows multiplied by ``row``, costs by ``cost``, and variables measured in units of ``column``."""
        limits = self.row_lower * row, self.row_upper * row, self.lower / column, self.upper / column
        return Problem(cost * self.c * column, row[:, None] * self.A * column, *limits)

    def shifted(self, origin):
        """The problem in x + origin."""
        moved = self.A @ origin
        limits = self.row_lower + moved, self.row_upper + moved, self.lower + origin, self.upper + origin
        return Problem(self.c, self.A, *limits)

    def select(self, rows, columns):
        limits = self.row_lower[rows], self.row_upper[rows], self.lower[columns], self.upper[columns]
        return Problem(self.c[columns], self.A[np.ix_(rows, columns)], *limits)

    def with_row(self, row, lower, upper):
        limits = np.append(self.row_lower, lower), np.append(self.row_upper, upper)
        return self._replace(A=np.vstack([self.A, row]), row_lower=limits[0], row_upper=limits[1])


def integer_matrix(rng, m, n):
    """Dense, or so sparse that short and repeated rows and columns abound."""
    density = rng.choice([1.0, 0.5, 4 / max(m, n, 4), 2.5 / max(m, n, 3)])
    A = rng.integers(-5, 6, (m, n)) * (rng.random((m, n)) < density)
    for lines in (A, A.T):
        for _ in range(rng.integers(3) * (len(lines) > 1)):
            lines[rng.integers(len(lines))] = rng.choice([-2, -1, 1, 3]) * lines[rng.integers(len(lines))]
    return A.astype(float)


def limits_around(rng, point, tight):
    """Limits of every kind that hold ``point``; the share ``tight`` of the finite ones touch it."""
    gaps = rng.integers(1, 6, (2, len(point))) * (rng.random((2, len(point))) >= tight)
    gaps = np.where(rng.random(gaps.shape) < rng.uniform(0.1, 0.7, (2, 1)), np.inf, gaps)
    return point - gaps[0], point + gaps[1]


def multipliers(rng, point, lower, upper, zeros):
    """Integers that are positive only where ``point`` is on its lower limit, negative only on its upper."""
    sizes = rng.integers(1, 5, (2, len(point))) * (rng.random((2, len(point))) >= zeros)
    return sizes[0] * (point == lower) - sizes[1] * (point == upper)


def feasible(rng, m, n, tight=0.4):
    """A problem with random costs, so optimal or unbounded, and a point that it allows."""
    A, x = integer_matrix(rng, m, n), rng.integers(-4, 5, n).astype(float)
    rows, bounds = limits_around(rng, A @ x, tight), limits_around(rng, x, tight)
    equations = rng.random(m) < rng.choice([0.0, 0.3, 0.7])
    rows[0][equations] = rows[1][equations] = (A @ x)[equations]
    return Problem(rng.integers(-5, 6, n) * (rng.random(n) < 0.8) + 0.0, A, *rows, *bounds), x


def optimal(rng, m, n, tight=0.4, zeros=0.0):
    """Built from its optimality conditions; with a point that is optimal."""
    problem, x = feasible(rng, m, n, tight)
    y = multipliers(rng, problem.A @ x, problem.row_lower, problem.row_upper, zeros)
    return problem._replace(c=problem.A.T @ y + multipliers(rng, x, problem.lower, problem.upper, zeros)), x


def cut_off(rng, m, n, depth):
    """With a row that asks for an objective better than the best, by the share ``depth`` of its size."""
    problem, x = optimal(rng, m, n)
    best, size = problem.c @ x, abs(problem.c) @ abs(x) + 1
    return problem.with_row(problem.c, -np.inf, best - depth * size)._replace(c=rng.integers(-3, 4, n) + 0.0)


def unbounded(rng, m, n):
    problem, _ = feasible(rng, m, n)
    ray = rng.integers(-2, 3, n) * (rng.random(n) < 0.5)
    ray[0] = 1
    problem.c[0] -= max(problem.c @ ray + rng.integers(1, 4), 0)
    for direction, lower, upper in [(ray, *problem[4:]), (problem.A @ ray, *problem[2:4])]:
        lower[direction < 0], upper[direction > 0] = -np.inf, np.inf
    return problem


def arbitrary(rng, m, n):
    problem, _ = feasible(rng, m, n)
    moved = rng.integers(-3, 4, m) * (rng.random(m) < 2 / max(m, 2))
    return problem._replace(row_lower=problem.row_lower + moved, row_upper=problem.row_upper + moved)


OPTIMAL, INFEASIBLE, UNBOUNDED = cd.Status.OPTIMAL, cd.Status.INFEASIBLE, cd.Status.UNBOUNDED
# Each family's maker, and the statuses that it can have.
FAMILIES = {
    "optimal": (lambda *size: optimal(*size)[0], {OPTIMAL}),
    "degenerate": (lambda *size: optimal(*size, tight=0.85, zeros=0.5)[0], {OPTIMAL}),
    "no interior": (lambda *size: cut_off(*size, depth=0.0), {OPTIMAL, UNBOUNDED}),
    "barely infeasible": (lambda *size: cut_off(*size, depth=2.0**-17), {INFEASIBLE}),
    "infeasible": (lambda *size: cut_off(*size, depth=0.25), {INFEASIBLE}),
    "unbounded": (unbounded, {UNBOUNDED}),
    "arbitrary": (arbitrary, {OPTIMAL, INFEASIBLE, UNBOUNDED}),
}


def draw(family, seed, largest=30):
    rng = np.random.default_rng([seed, list(FAMILIES).index(family)])
    m, n = np.exp(rng.uniform(0.3, np.log(largest + 1), 2)).astype(int)
    return FAMILIES[family][0](rng, m, n)
