"""Generated programs of each structure, with their statuses proved in NumPy."""

import numpy as np
import pytest
from scipy import sparse

import convexdet as cd
from benchmarks.lp_families import (
    FAMILIES,
    facility_location,
    packing,
    random_flow,
    scattered,
    shifts,
    staircase,
)
from tests.lp.checks import assert_proved

EACH_FAMILY = pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)


def small(family):
    return family(np.random.default_rng(1), max(FAMILIES[family] // 15, 150)).expanded()


@EACH_FAMILY
@pytest.mark.parametrize("vertex", [False, True])
def test_optimal(family, vertex):
    model = cd.LinearProgram(*small(family))
    result = model.solve(vertex)
    assert result.status == cd.Status.OPTIMAL
    assert result.report.factorizations <= 40
    assert_proved(model, result, vertex, tol=1e-6)


@EACH_FAMILY
def test_a_cost_below_the_optimum_is_infeasible(family):
    lp = small(family)
    best = cd.LinearProgram(*lp).solve(vertex=False).fun
    limits = np.append(lp.row_lower, -np.inf), np.append(lp.row_upper, best - 1e-3 * abs(best))
    model = cd.LinearProgram(lp.c, sparse.vstack([lp.A, lp.c[None]]), *limits, lp.lower, lp.upper)
    result = model.solve(vertex=False)
    assert result.status == cd.Status.INFEASIBLE
    assert_proved(model, result)


@EACH_FAMILY
def test_a_gainful_way_to_undo_some_columns_is_unbounded(family):
    lp, rng = small(family), np.random.default_rng(2)
    mix = np.zeros(len(lp.c))
    mix[rng.choice(len(mix), 40, replace=False)] = rng.uniform(1, 2, 40)
    costs = np.append(lp.c, -lp.c @ mix - 1e-2 * abs(lp.c) @ mix)
    A = sparse.hstack([lp.A, -(lp.A @ mix)[:, None]])
    upper = np.append(np.where(mix > 0, np.inf, lp.upper), np.inf)
    model = cd.LinearProgram(costs, A, lp.row_lower, lp.row_upper, np.append(lp.lower, 0), upper)
    result = model.solve(vertex=False)
    assert result.status == cd.Status.UNBOUNDED
    assert_proved(model, result, tol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_a_ray_is_sought_before_the_loop_stalls(seed):
    rng = np.random.default_rng(seed)
    A = scattered(rng, 400, 800, 5)
    A.data = rng.normal(size=A.nnz)
    model = cd.LinearProgram(rng.normal(size=800), A, None, A @ rng.random(800) + 1, 0, None)
    result = model.solve()
    assert result.status == cd.Status.UNBOUNDED
    assert result.report.factorizations <= 40
    assert_proved(model, result, tol=1e-6)


def test_crossover_spares_the_last_iterations():
    model = cd.LinearProgram(*packing(np.random.default_rng(0), 400).expanded())
    result = model.solve()
    assert result.report.factorizations < model.solve(vertex=False).report.factorizations
    assert_proved(model, result)


@pytest.mark.parametrize("seed", [279, 545, 661])
def test_a_vertex_that_cannot_be_sharpened_is_kept(seed):
    rng = np.random.default_rng(seed)
    A = scattered(rng, 90, 150, 5).T
    A.data = rng.normal(size=A.nnz) * 10 ** rng.uniform(-3, 3, A.nnz)
    x, binds = rng.integers(0, 3, 90), rng.random(150) < 0.5
    model = cd.LinearProgram(A.T @ (-1.0 * binds) + (x == 0), A, None, A @ x + ~binds, 0, None)
    result = model.solve()
    assert result.basis is not None
    assert result.fun == pytest.approx(model.c @ x, rel=1e-7)


def test_a_tangled_network_is_left_to_the_simplex_method():
    model = cd.LinearProgram(*random_flow(np.random.default_rng(0), 1500))
    assert model.solve(vertex=False).basis is not None
    limited = model.solve(vertex=False, max_iter=30)
    assert (limited.status, limited.basis) == (cd.Status.OPTIMAL, None)


@pytest.mark.parametrize(("family", "rows"), [(facility_location, 20_000), (shifts, 1000)])
def test_programs_with_easy_bases_are_pivoted_to_the_end(family, rows):
    model = cd.LinearProgram(*family(np.random.default_rng(3), rows))
    assert model.solve(vertex=False).basis is not None


def test_the_log_shows_the_callers_objective_after_presolve():
    lp, seen = staircase(np.random.default_rng(0), 400).expanded(), []
    lp.lower[::7] = lp.upper[::7] = 0.5
    A = sparse.block_diag([lp.A, [[1.0]]])
    vectors = [np.append(vector, last) for vector, last in zip(lp[2:], [3, 9, 0, 9], strict=True)]
    result = cd.LinearProgram(np.append(lp.c, 1e5), A, *vectors, offset=1e4).solve(
        False, callback=seen.append
    )
    assert seen[-1].objective == pytest.approx(result.fun, rel=1e-4)
