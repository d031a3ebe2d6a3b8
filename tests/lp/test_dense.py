"""The routes of a dense program that is too large for pivots alone."""

import numpy as np
import pytest

import convexdet as cd
from tests.lp.checks import assert_proved, in_first_units
from tests.lp.problems import FAMILIES, Problem


def with_equations(problem, count):
    """The same problem, its first rows made equations in new variables, and added to one another."""
    c, A, row_lower, row_upper, lower, upper = problem
    A = np.hstack([A, -np.eye(len(A), count)])
    A[:count] += np.triu(np.random.default_rng(0).integers(-1, 2, (count, count)), count // 3) @ A[:count]
    limits = [np.r_[np.zeros(count), side[count:]] for side in (row_lower, row_upper)]
    bounds = np.r_[lower, row_lower[:count]], np.r_[upper, row_upper[:count]]
    return Problem(np.r_[c, np.zeros(count)], A, *limits, *bounds)


def standard_form(m, n, shared=0.0):
    rng = np.random.default_rng(m)
    A = rng.normal(size=(m, n)) + shared * rng.normal(size=n)
    b = A @ rng.random(n)
    return Problem(A.T @ rng.normal(size=m) + rng.random(n), A, b, b, np.zeros(n), np.full(n, np.inf))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("shape", "count"), [((20, 15), 16), ((110, 90), 100)])
@pytest.mark.parametrize("vertex", [True, False])
def test_every_status_is_proved_through_substitution(family, shape, count, vertex):
    problem = with_equations(FAMILIES[family][0](np.random.default_rng(2), *shape), count)
    result = problem.model().solve(vertex)
    assert result.status in FAMILIES[family][1]
    assert_proved(problem, result, vertex, tol=1e-6)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("shape", [(100, 200), (100, 400)])
@pytest.mark.parametrize("shared", [0.0, 1e3])
def test_single_precision_costs_no_accuracy(shape, shared, unit):
    """Rows that share nearly everything are beyond it, unless they are substituted."""
    problem, units = standard_form(*shape, shared), (np.full(shape[0], unit), np.full(shape[1], 1 / unit))
    result = problem.in_units(*units).model().solve()
    assert_proved(problem, in_first_units(result, *units), tol=1e-9)
    assert result.report.factorizations <= 16


def test_dependent_equations_are_kept():
    problem = standard_form(30, 60)
    problem = problem.with_row(problem.A[:2].sum(axis=0), *[problem.row_lower[:2].sum()] * 2)
    assert_proved(problem, problem.model().solve())


def test_the_log_shows_the_callers_objective():
    problem, seen = standard_form(100, 200), []
    result = problem.model(offset=1e3).solve(False, callback=seen.append)
    assert seen[-1].objective == pytest.approx(result.fun, rel=1e-4)


@pytest.mark.parametrize("status", [cd.Status.INFEASIBLE, cd.Status.UNBOUNDED])
def test_a_diverging_loop_hands_over_early(status):
    problem = standard_form(100, 300)
    if status is cd.Status.INFEASIBLE:
        problem = problem.with_row(np.ones(300), -np.inf, 1.0)
    else:
        problem.A[:, -1], problem.c[-1] = -problem.A[:, :-1].mean(axis=1), -problem.c[:-1].mean() - 1
    result = problem.model().solve()
    assert result.status is status
    assert_proved(problem, result)
    assert result.report.factorizations <= 14


def test_a_small_kernel_needs_no_interior_point():
    rng = np.random.default_rng(0)
    lp = cd.LinearProgram(-rng.random(200), rng.random((200, 200)), None, 1 + rng.random(200), 0, None)
    result = lp.solve()
    assert_proved(lp, result)
    assert result.report.factorizations <= 2


def test_free_variables_take_few_pivots():
    rng = np.random.default_rng(0)
    A = rng.normal(size=(200, 30))
    lp = cd.LinearProgram(-A.T @ rng.random(200), A, None, A @ rng.normal(size=30) + 1, None, None)
    result = lp.solve()
    assert_proved(lp, result)
    assert result.report.iterations <= 3 * 30


@pytest.mark.parametrize("as_sparse", [False, True])
def test_infeasibility_is_proved_in_a_few_iterations(as_sparse):
    """The columns are free, so that A' y must vanish."""
    rng = np.random.default_rng(0)
    A = rng.normal(size=(400, 120)) * (rng.random((400, 120)) < (0.05 if as_sparse else 1))
    free = np.full(120, np.inf)
    problem = Problem(-A.T @ rng.random(400), A, np.full(400, -np.inf), rng.random(400), -free, free)
    problem = problem.with_row(problem.c, -np.inf, 1.1 * problem.model().solve().fun)
    result = problem.model(as_sparse).solve()
    assert result.status is cd.Status.INFEASIBLE
    assert_proved(problem, result)
    assert result.report.factorizations <= 14
