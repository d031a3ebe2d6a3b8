"""Seeded linear programs with real data, whose magnitudes no choice of units can even out."""

import numpy as np

from tests.lp.problems import Problem, limits_around


def generic(rng, m, n, spread=0.0):
    """Real data with a feasible point, each number multiplied by up to 10 ** ±spread."""

    def numbers(*shape):
        return rng.normal(size=shape) * 10.0 ** rng.uniform(-spread, spread, shape)

    A, x = numbers(m, n) * (rng.random((m, n)) < rng.uniform(0.4, 1.2)), numbers(n)
    gaps = [*limits_around(rng, np.zeros(m), tight=0), *limits_around(rng, np.zeros(n), tight=0)]
    sizes, points = [abs(A) @ abs(x) + ~A.any(axis=1)] * 2 + [abs(x)] * 2, [A @ x] * 2 + [x] * 2
    limits = [p + gap * size * rng.random(len(p)) for p, gap, size in zip(points, gaps, sizes, strict=True)]
    equations = rng.permutation(m)[: rng.integers(min(m, n) // 2 + 1)]
    limits[0][equations] = limits[1][equations] = (A @ x)[equations]
    return Problem(numbers(n), A, *limits)


def few(rng, array):
    """A mask of one to three places."""
    return np.isin(np.arange(array.size), rng.integers(array.size, size=rng.integers(1, 4))).reshape(
        array.shape
    )


def wide_range(rng, m, n):
    return generic(rng, m, n, spread=rng.uniform(2, 6))


def penalty_costs(rng, m, n):
    """A few columns, or most, repair a row at a price of up to 1e14."""
    problem, count = generic(rng, m, n), rng.choice([1, 3, 2 * n])
    repairs = np.eye(m)[:, rng.integers(m, size=count)] * rng.choice([-1, 1], count)
    c, A = np.append(problem.c, np.full(count, 10.0 ** rng.uniform(6, 14))), np.hstack([problem.A, repairs])
    bounds = np.append(problem.lower, np.zeros(count)), np.append(problem.upper, np.full(count, np.inf))
    return Problem(c, A, problem.row_lower, problem.row_upper, *bounds)


def tiny_costs(rng, m, n):
    problem = generic(rng, m, n)
    problem.c[few(rng, problem.c)] *= 10.0 ** rng.uniform(-13, -6)
    return problem


def big_m(rng, m, n):
    """Rows x <= M y, for a new variable y in [0, 1] that has a cost."""
    problem = generic(rng, m, n)
    c, A = np.append(problem.c, rng.uniform(1, 100)), np.pad(problem.A, [(0, 0), (0, 1)])
    problem = Problem(c, A, *problem[2:4], np.append(problem.lower, 0), np.append(problem.upper, 1))
    for j in rng.integers(n, size=rng.integers(1, 4)):
        problem = problem.with_row(np.append(np.eye(n)[j], -(10.0 ** rng.uniform(5, 12))), -np.inf, 0)
    return problem


def tiny_entries(rng, m, n):
    problem = generic(rng, m, n)
    zeros = (problem.A == 0) & (rng.random((m, n)) < 0.5)
    problem.A[zeros] = rng.normal(size=zeros.sum()) * 10.0 ** rng.uniform(-14, -7)
    return problem


def nearly_parallel(rng, m, n):
    problem = generic(rng, m, n)
    for i in rng.integers(m, size=rng.integers(1, 4)):
        tilted = problem.A[i] * (1 + 10.0 ** rng.uniform(-7, -3) * rng.normal(size=n))
        problem = problem.with_row(tilted, problem.row_lower[i], problem.row_upper[i])
    return problem


def huge_limits(rng, m, n):
    """Most open sides closed at 1e8 to 1e30, where the optimum may or may not go."""
    problem = generic(rng, m, n)
    for limits in problem[2:]:
        closed = np.isinf(limits) & (rng.random(len(limits)) < 0.8)
        limits[closed] = np.sign(limits[closed]) * 10.0 ** rng.choice([8, 10, 12, 15, 20, 30], closed.sum())
    return problem


def moments(rng, m, n):
    """A distribution under limits on its moments, on a grid with a point very near zero."""
    t = np.linspace(-1, 1, 2 * n + 1) + 10.0 ** rng.uniform(-17, -3)
    powers, q = t ** np.arange(1, min(m, 8) + 1)[:, None], rng.dirichlet(np.full(len(t), 5.0))
    widths = 0.01 * abs(powers) @ q * (rng.random(len(powers)) < 0.6)
    A = np.vstack([powers, np.ones(len(t))])
    limits = np.append(powers @ q - widths, 1), np.append(powers @ q + widths, 1)
    return Problem(np.sin(3 * t + rng.normal()), A, *limits, 0 * t, np.full(len(t), np.inf))


HOSTILE = {
    "wide range": wide_range,
    "penalty costs": penalty_costs,
    "tiny costs": tiny_costs,
    "big M": big_m,
    "tiny entries": tiny_entries,
    "nearly parallel": nearly_parallel,
    "huge limits": huge_limits,
    "moments": moments,
}


def draw_hostile(family, seed, largest=6):
    rng = np.random.default_rng([seed, list(HOSTILE).index(family)])
    return HOSTILE[family](rng, *np.exp(rng.uniform(np.log(2), np.log(largest + 1), 2)).astype(int))
