"""The simplex method on its own: no scaling, no presolve, and no other route to fall back on."""

from itertools import product

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebvander
from scipy import sparse

import convexdet as cd
from convexdet._core.base.monitor import Monitor
from convexdet._core.simplex.solver import Simplex
from convexdet.lp._solution import translate
from tests.lp.checks import assert_proved
from tests.lp.problems import FAMILIES, Problem, draw, optimal

both_bases = pytest.mark.parametrize("as_sparse", [False, True], ids=["dense", "sparse"])


def pivot(problem, as_sparse, start=None, tol=1e-9):
    simplex, monitor = Simplex(problem.model(as_sparse)._program), Monitor()
    simplex.feasibility_tol = simplex.optimality_tol = tol
    return translate(simplex.run(monitor, start), 1.0, monitor)


def vertex_of(problem, as_sparse):
    return Simplex(problem.model(as_sparse)._program).run(Monitor())


def standard_form(c, A, b, upper=np.inf):
    return Problem(c, A, b, b, np.zeros(len(c)), np.full(len(c), upper))


@both_bases
@pytest.mark.parametrize("family", FAMILIES)
def test_every_status(family, as_sparse):
    for seed in range(60):
        problem = draw(family, seed, largest=80)
        result = pivot(problem, as_sparse)
        assert result.status in FAMILIES[family][1]
        if result.success:
            assert_proved(problem, result)


@both_bases
def test_beales_example_does_not_cycle(as_sparse):
    A = np.array([[0.25, -60, -0.04, 9], [0.5, -90, -0.02, 3], [0, 0, 1, 0]])
    problem = standard_form(np.array([-0.75, 150, -0.02, 6]), A, np.array([0.0, 0, 1]))
    result = pivot(problem._replace(row_lower=np.full(3, -np.inf)), as_sparse)
    assert result.fun == pytest.approx(-0.05)
    assert result.report.iterations <= 10


@both_bases
def test_a_cone_whose_every_pivot_is_degenerate(as_sparse):
    rng = np.random.default_rng(0)
    A = rng.integers(-2, 3, (120, 80)).astype(float)
    c = A.T @ rng.integers(0, 2, 120) + rng.integers(0, 2, 80)
    problem = standard_form(c, A, np.zeros(120))._replace(row_upper=np.full(120, np.inf))
    result = pivot(problem, as_sparse)
    assert_proved(problem, result)
    assert result.report.iterations <= 600


@both_bases
def test_a_basis_of_another_matrix_is_repaired(as_sparse):
    """The second matrix has repeated lines, so most of these bases are singular for it."""
    for seed, size in product(range(20), (8, 50)):
        rng = np.random.default_rng(seed)
        A = rng.normal(size=(size, 2 * size))
        start = vertex_of(standard_form(rng.random(2 * size), A, A.sum(axis=1)), as_sparse)
        problem, x = optimal(rng, size, 2 * size)
        result = pivot(problem, as_sparse, start)
        assert_proved(problem, result)
        assert result.fun == pytest.approx(problem.c @ x)


@both_bases
@pytest.mark.parametrize("far", [1e7, 1e12, 1e30, 1e300])
def test_huge_bounds_cost_no_accuracy(far, as_sparse):
    for seed in range(30):
        problem, x = optimal(np.random.default_rng(seed), 12, 15)
        closed = Problem(*(np.clip(part, -far, far) for part in problem))
        assert pivot(closed, as_sparse).fun == pytest.approx(problem.c @ x, abs=1e-9)


@both_bases
def test_long_steps_flip_many_bounds(as_sparse):
    """The dual of a least-absolute-deviation fit, in which about half of the columns change sides."""
    rng = np.random.default_rng(0)
    A = np.vstack([np.ones(3000), rng.normal(size=(4, 3000))])
    y = rng.normal(size=5) @ A + rng.standard_t(2, 3000)
    problem = standard_form(-y, A, A.sum(axis=1) / 2, upper=1.0)
    result = pivot(problem, as_sparse)
    assert_proved(problem, result)
    assert result.report.iterations <= 35


@both_bases
def test_moments_on_a_fine_grid(as_sparse):
    """Neighbouring columns are nearly parallel, and the optimal basis holds pairs of them."""
    grid = np.linspace(-1, 1, 2000)
    A = chebvander(grid, 16).T.copy()
    problem = standard_form((grid <= 0.3) + 0.0, A, A.mean(axis=1))
    assert_proved(problem, pivot(problem, as_sparse))


@both_bases
@pytest.mark.parametrize("spread", [1e-5, 1e-7, 1e-8])
def test_nearly_dependent_rows_and_their_dual(spread, as_sparse):
    """Both programs have an optimum, though every basis has a condition number near 100 / spread."""
    for seed in range(10):
        rng = np.random.default_rng(seed)
        A = rng.normal(size=(15, 2)) @ rng.normal(size=(2, 100)) + spread * rng.normal(size=(15, 100))
        c, b = rng.random(100), A @ rng.random(100)
        primal = pivot(standard_form(c, A, b), as_sparse, tol=1e-4 * spread)
        dual = pivot(Problem(-b, A.T.copy(), -np.inf, c, -np.inf, np.inf), as_sparse, tol=1e-4 * spread)
        assert primal.success and dual.success
        assert primal.fun == pytest.approx(-dual.fun, rel=1e-12 / spread)


def test_the_two_bases_take_the_same_path():
    """Long enough for many updates and fresh factors, and dense enough for the dense remainder."""
    rng = np.random.default_rng(0)
    A = sparse.random(150, 300, 0.08, random_state=0, data_rvs=lambda size: rng.normal(size=size)).toarray()
    problem = standard_form(rng.random(300), A, A @ rng.random(300))
    dense, factored = pivot(problem, False), pivot(problem, True)
    assert_proved(problem, factored)
    assert dense.report.iterations == factored.report.iterations <= 450
    assert 2 <= factored.report.factorizations <= 30


def test_a_chain_with_full_columns():
    """The basis has no singletons, and the work of factoring it must not grow with the square of its size."""
    size, rng = 3000, np.random.default_rng(0)
    chain = sparse.diags([1.0, -1.0], [0, -1], (size, size - 3))
    A = sparse.hstack([chain, rng.random((size, 3))], format="csc")
    x = rng.normal(size=size)
    simplex = Simplex(cd.LinearProgram(np.zeros(size), A, A @ x, A @ x, None, None)._program)
    start = simplex.run(Monitor())
    fresh = Simplex(simplex.program)
    np.testing.assert_allclose(fresh.run(Monitor(), start).x, x, atol=1e-8)
    assert fresh.work <= 50 * A.nnz


def test_a_budget_ends_the_call_and_the_next_goes_on():
    problem, x = optimal(np.random.default_rng(0), 60, 90)
    simplex = Simplex(problem.model(as_sparse=True)._program)
    simplex.run(Monitor())
    simplex.max_work = simplex.work / 3
    stopped = simplex.run(Monitor())
    assert stopped.code == cd.Status.NUMERICAL
    simplex.max_work = np.inf
    assert simplex.run(Monitor(), stopped).objective == pytest.approx(problem.c @ x)
