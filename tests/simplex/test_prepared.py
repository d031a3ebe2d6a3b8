"""A prepared model answers as a fresh one would, in far fewer steps."""

import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import convexdet as cd
from tests.lp.checks import assert_proved
from tests.lp.problems import Problem, limits_around, multipliers, optimal


def changes(rng, problem, count):
    """Yield the vectors that change, and the problem that they make. Every few steps it is optimal again."""
    (m, n), A = problem.A.shape, problem.A
    for _ in range(count):
        kind = rng.integers(5)
        if kind == 0:
            change = {"c": problem.c + rng.integers(-2, 3, n) * (rng.random(n) < 3 / n)}
        elif kind == 1:
            moved = rng.integers(-4, 5, m) * (rng.random(m) < 3 / m)
            change = {"row_lower": problem.row_lower + moved, "row_upper": problem.row_upper + moved}
        elif kind == 2:
            change = {"upper": np.where(rng.random(n) < 0.2, np.inf, problem.upper)}
        elif kind == 3:
            change = {"lower": np.where(rng.random(n) < 0.1, np.minimum(problem.upper, 1), problem.lower)}
        else:
            x = rng.integers(-4, 5, n).astype(float)
            rows, bounds = limits_around(rng, A @ x, 0.5), limits_around(rng, x, 0.5)
            c = A.T @ multipliers(rng, A @ x, *rows, 0.3) + multipliers(rng, x, *bounds, 0.3)
            change = dict(zip(("c", *Problem._fields[2:]), (c, *rows, *bounds), strict=True))
        problem = problem._replace(**change)
        yield change, problem


def smooth_problem(m=20, n=40, density=1.0):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(m, n))
    A *= np.random.default_rng(1).random((m, n)) < density
    b = A @ rng.random(n)
    return Problem(rng.random(n), A, b, b, np.zeros(n), np.full(n, 10.0))


@pytest.mark.parametrize("as_sparse", [False, True])
@pytest.mark.parametrize(("m", "n", "count"), [(3, 4, 400), (20, 40, 400), (30, 12, 400), (70, 90, 100)])
def test_a_long_run_of_changes_agrees_with_fresh_solves(m, n, count, as_sparse):
    rng, seen = np.random.default_rng([m, as_sparse]), Counter()
    first, _ = optimal(rng, m, n)
    solver = first.model(as_sparse).prepare()
    for change, problem in changes(rng, first, count):
        warm, fresh = solver.solve(**change), problem.model().solve()
        assert_proved(problem, warm)
        assert (warm.status, warm.fun) == (fresh.status, pytest.approx(fresh.fun, abs=1e-7))
        seen[warm.status] += 1
    assert set(seen) == {cd.Status.OPTIMAL, cd.Status.INFEASIBLE, cd.Status.UNBOUNDED}


def test_the_units_may_change_between_solves():
    problem = smooth_problem()
    solver, expected = problem.model().prepare(), problem.model().solve()
    solver.solve()
    for cost, size in [(1e12, 1e-12), (1e-12, 1e-9), (1e-6, 1e12), (1.0, 1.0)]:
        result = solver.solve(cost * problem.c, *(size * side for side in problem[2:]))
        np.testing.assert_allclose(result.x / size, expected.x, atol=1e-10)
        assert result.report.iterations == 0


def test_small_changes_take_few_pivots_and_no_factorization():
    problem, rng = smooth_problem(), np.random.default_rng(1)
    solver = problem.model().prepare()
    solver.solve()
    reports = []
    for _ in range(100):
        b = problem.row_lower + 0.1 * rng.normal(size=20)
        reports.append(solver.solve(problem.c + 0.05 * rng.random(40), b, b).report)
    assert np.mean([report.iterations for report in reports]) <= 5
    assert sum(report.factorizations for report in reports) <= 5


@pytest.mark.parametrize("as_sparse", [False, True])
def test_a_large_change_gives_up_the_basis(as_sparse):
    problem, rng = smooth_problem(150, 400, 0.05 if as_sparse else 1.0), np.random.default_rng(1)
    solver = problem.model(as_sparse).prepare()
    solver.solve()
    problem = problem._replace(c=rng.normal(size=400))
    result = solver.solve(problem.c)
    assert_proved(problem, result)
    assert result.report.iterations <= 300
    assert solver.solve().report.iterations == 0


def test_maximizing_with_an_offset_and_input_of_any_kind():
    model = cd.LinearProgram([3, 2], sparse.csr_array([[1, 1], [1, 3]]), None, [4, 9], 0, 3, 10, True)
    solver = model.prepare()
    first = solver.solve()
    assert solver.solve(np.array([[1], [2]], np.float32)).fun == 16.5
    assert solver.solve(np.array([1.0, 0, 0.5, 0])[::2], upper=[None, 1]).fun == 14
    assert pickle.loads(pickle.dumps(solver)).solve().fun == 14
    assert solver.solve(lower=1, row_upper=np.inf).status is cd.Status.UNBOUNDED
    assert (first.fun, list(first.x), model.solve().fun) == (21, [3, 1], 21)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"c": np.ones(3)}, "c must have 40"),
        ({"c": 1.0}, "c must have 40"),
        ({"c": np.full(40, np.nan)}, "c must"),
        ({"c": np.ones(40), "lower": 11.0}, r"lower\[0\] = 11.0 is above upper"),
        ({"row_upper": np.full(20, np.nan)}, "row_upper"),
        ({"upper": np.ma.array(np.ones(40), mask=True)}, "upper"),
    ],
)
def test_a_refused_change_leaves_no_trace(change, message):
    solver = smooth_problem().model().prepare()
    before = solver.solve().fun
    with pytest.raises(ValueError, match=message):
        solver.solve(**change)
    assert solver.solve().fun == pytest.approx(before, rel=1e-14)


def test_an_interrupted_solve_can_be_resumed():
    problem = smooth_problem()
    solver = problem.model().prepare()
    assert solver.solve(time_limit=0).status is cd.Status.LIMIT
    assert solver.solve(max_iter=3).report.iterations == 3
    assert solver.solve(callback=lambda progress: progress.iteration == 2).status is cd.Status.LIMIT
    with pytest.raises(ZeroDivisionError):
        solver.solve(callback=lambda progress: 1 / (progress.iteration - 2) > 1)
    with pytest.raises(RuntimeError, match="callback"):
        solver.solve(callback=lambda progress: solver.solve())
    assert_proved(problem, solver.solve())


def test_threads_may_share_a_solver():
    problem, costs = smooth_problem(), np.random.default_rng(1).normal(size=(200, 40))
    solver = problem.model().prepare()
    with ThreadPoolExecutor(4) as pool:
        shared = [result.fun for result in pool.map(solver.solve, costs)]
    assert shared == pytest.approx([problem._replace(c=c).model().solve().fun for c in costs], rel=1e-10)
