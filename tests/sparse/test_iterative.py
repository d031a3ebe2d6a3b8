"""Conjugate gradients with a thinned factor: as a Newton system, and within whole solves."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import lsqr
from threadpoolctl import threadpool_limits

import convexdet as cd
from benchmarks.lp_families import packing, scattered, set_cover
from convexdet._core.linalg.matrix import as_core_matrix
from convexdet._core.sparse.plan import Plan
from convexdet._core.systems.iterative import IterativeSystem
from tests.lp.checks import assert_proved


def steps_to_solve(A, diagonal, rounds):
    """The steps of each round, whose residual is checked unless the system gave up."""
    matrix = as_core_matrix(sparse.csc_array(A))
    system, right_side = (
        IterativeSystem(matrix, Plan(matrix)),
        np.random.default_rng(1).normal(size=sum(A.shape)),
    )
    signs = np.repeat([1, -1], A.shape[::-1])
    whole = sparse.bmat([[None, A.T], [A, None]]) + sparse.diags(signs * diagonal)
    solutions, steps = zip(
        *(system.solve_once(diagonal, right_side, 1e-6) for _ in range(rounds)), strict=True
    )
    assert abs(whole @ solutions[-1] - right_side).max() <= 1e-6
    return steps


@pytest.mark.parametrize("transposed", [False, True])
def test_near_a_vertex_a_thinned_factor_leaves_few_steps(transposed):
    rng = np.random.default_rng(0)
    A = scattered(rng, 800, 4000, 6)
    columns, rows = np.repeat([1e-3, 1e3], [300, 3700]), np.repeat([1e-3, 1e3], [300, 500])
    parts = (rows, columns) if transposed else (columns, rows)
    diagonal = np.concatenate(parts) * rng.lognormal(0, 1, 4800)
    by_diagonal, *_, by_thinned = steps_to_solve(A.T if transposed else A, diagonal, 4)
    assert by_diagonal > 150
    assert 0 < by_thinned < 40


def test_the_whole_factor_takes_over_where_it_is_cheaper():
    rng = np.random.default_rng(0)
    chain = sparse.eye(500, 501) - sparse.eye(500, 501, 1)
    steps = steps_to_solve(chain, np.append(rng.lognormal(0, 1, 501), np.full(500, 1e-9)), 4)
    assert steps[0] > 0
    assert steps[-1] == 0


@pytest.mark.parametrize(("family", "vertex"), [(packing, False), (packing, True), (set_cover, False)])
def test_unstructured_programs(family, vertex):
    model = cd.LinearProgram(*family(np.random.default_rng(3), 900).expanded())
    with threadpool_limits(1):
        result = model.solve(vertex)
    assert result.status == cd.Status.OPTIMAL
    assert result.report.factorizations <= 25
    assert_proved(model, result, vertex, tol=1e-6)
    with threadpool_limits(2):
        np.testing.assert_array_equal(model.solve(vertex).x, result.x)


def test_a_sparse_fit_with_kinks_agrees_with_its_dual():
    """For |y - A x| + x'x / 2, the residuals' slopes v give x = A' v and the bound y'v - x'x / 2."""
    rng = np.random.default_rng(0)
    A = scattered(rng, 3000, 900, 12).T
    y = 5 * rng.standard_t(2, 900)
    x = cd.fit_linear(A, y, cd.Laplace(1.0), prior=cd.Gaussian(1.0)).coef
    slopes = np.clip(lsqr(A.T, x, atol=1e-12, btol=1e-12)[0], -1, 1)
    bound = y @ slopes - np.sum((A.T @ slopes) ** 2) / 2
    assert abs(y - A @ x).sum() + x @ x / 2 == pytest.approx(bound, rel=1e-7)


def test_dear_iterations_are_refused_if_the_whole_factor_would_not_fit(monkeypatch):
    model = cd.LinearProgram(*packing(np.random.default_rng(0), 8000))
    monkeypatch.setattr("convexdet._core.base.memory.available_bytes", lambda: 1e8)
    with pytest.raises(MemoryError, match="the sparse factor needs"):
        model.solve(max_iter=100)


def test_a_start_that_falls_short_is_made_again():
    """Nearly as many equations as columns are too ill-conditioned for the diagonal."""
    rng = np.random.default_rng(1)
    A = sparse.random(560, 600, density=0.01, random_state=rng, data_rvs=rng.standard_normal)
    b = A @ rng.random(600)
    model = cd.LinearProgram(rng.normal(size=600), A, b, b, 0, 1)
    result = model.solve(vertex=False)
    assert_proved(model, result, False)
    assert result.report.factorizations <= 15
