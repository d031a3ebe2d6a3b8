"""Each kind of fault that LP solvers are known for, on cases whose answers are known by construction."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import convexdet as cd
from tests.lp.checks import assert_farkas, assert_proved
from tests.lp.hostile import penalty_costs
from tests.lp.problems import Problem
from tests.lp.sweep import trial

inf = np.inf


@pytest.fixture(params=["dense", "sparse", "dense interior", "sparse interior", "prepared"])
def solve(request):
    def solved(c, A, row_lower, row_upper, lower=0, upper=None, **options):
        container = sparse.csr_array if "sparse" in request.param else np.array
        lp = cd.LinearProgram(c, container(np.array(A, float)), row_lower, row_upper, lower, upper)
        if request.param == "prepared":
            return lp.prepare().solve(**options)
        return lp.solve(vertex="interior" not in request.param, **options)

    return solved


def transport(side):
    return np.vstack([np.kron(np.eye(side), np.ones(side)), np.kron(np.ones(side), np.eye(side))])


@pytest.mark.parametrize("unit", [1e-150, 1e-13, 1e13, 1e150])
def test_extreme_units(solve, unit):
    A, b, c = np.array([[1, 1], [1, 3], [2, 1]]), np.array([4, 9, 7]), np.array([-3, -2])
    rows, columns = np.array([unit, 1, 1 / unit]), np.array([unit, 1 / unit])
    assert_allclose(solve(c, rows[:, None] * A, None, rows * b).x, [3, 1])
    assert_allclose(solve(c * columns, A * columns, None, b).x * columns, [3, 1])
    assert_allclose(solve(c * unit, A, None, b * unit).x / unit, [3, 1])


@pytest.mark.parametrize("entry", [1e-9, 1e-14, 1e-40])
def test_one_tiny_entry_stops_a_ray_or_allows_a_point(solve, entry):
    assert solve([0, -1], [[1, entry], [1, 0]], [None, 1], [3, 5]).fun == pytest.approx(-2 / entry)
    assert solve([0, 1], [[1, entry], [2, 0]], [3, None], [None, 2]).fun == pytest.approx(2 / entry)


@pytest.mark.parametrize("huge", [1e10, 1e20, 1e30, 1e300])
def test_a_huge_bound_is_finite_whether_or_not_it_binds(solve, huge):
    assert_allclose(solve([1, 1], [[1, 2], [3, 1]], [4, 7], huge, -huge, huge).x, [2, 1])
    assert solve([-1, 0], [[1, -2], [1, 1]], [None, 1], [0, None], 0, huge).fun == pytest.approx(-huge)


def test_a_second_counts_in_unix_time(solve):
    now, order = 1.7e9, [[-1, 1, 0], [0, -1, 1], [-1, 0, 1]]
    assert solve([0, 0, 1], order, [30, 30, None], [None, None, 60], now).fun == now + 60
    assert solve([0, 0, 1], order, [30, 30.1, None], [None, None, 60], now).status == cd.Status.INFEASIBLE
    assert solve([1, 1], [[1, 1], [1, 1]], [now + 0.1, None], [None, now]).status == cd.Status.INFEASIBLE


@pytest.mark.parametrize("side", [3, 60])
def test_totals_that_differ_by_rounding_meet_and_others_do_not(solve, side):
    rng = np.random.default_rng(side)
    c, masses = rng.random(side**2), rng.dirichlet(np.full(side, 5.0), 2)

    def with_surplus(surplus, **options):
        b = (masses * [[1 + surplus], [1]]).ravel()
        return solve(c, transport(side), b, b, **options)

    assert with_surplus(4e-9).fun == pytest.approx(with_surplus(0).fun, rel=1e-6)
    assert with_surplus(4e-9, tol=1e-10).status == with_surplus(1e-6).status == cd.Status.INFEASIBLE


def test_an_infeasible_program_says_how_far_it_is(solve):
    problem = Problem(np.ones(2), np.array([[2.0, 2], [1, 1]]), [9, -inf], [inf, 3], [0, 0], [inf, inf])
    result = solve(*problem)
    assert_farkas(problem, result.certificate)
    assert result.report.primal_residual == pytest.approx(1)


def test_infeasible_comes_before_unbounded(solve):
    cycle = [[1, -1, 0], [0, 1, -1], [-1, 0, 1]]
    assert solve([-1, -1, -1], cycle, None, [1, 1, -2.00001]).status == cd.Status.INFEASIBLE
    assert solve([-1, -1, -1], cycle, None, [1, 1, -2]).status == cd.Status.UNBOUNDED
    assert solve([0, 0, -1], [[1, 1, 0], [1, 1, 0]], [2, None], [None, 1]).status == cd.Status.INFEASIBLE


def test_a_tiny_cost_makes_a_ray(solve):
    assert solve([1, 1, -1e-12], [[1, 2, 0], [1, 0, 1]], 1, None).status == cd.Status.UNBOUNDED


def test_beales_example_does_not_cycle(solve):
    A = [[0.25, -60, -0.04, 9], [0.5, -90, -0.02, 3], [0, 0, 1, 0]]
    assert solve([-0.75, 150, -0.02, 6], A, None, [0, 0, 1]).fun == pytest.approx(-0.05)


def test_the_klee_minty_cube(solve):
    k = np.arange(20)
    A = np.eye(20) + np.tril(2.0 ** (k[:, None] - k + 1), -1)
    result = solve(-(2.0 ** k[::-1]), A, None, 5.0 ** (k + 1))
    assert result.fun == pytest.approx(-(5.0**20))
    assert result.report.iterations < 200


def test_free_columns_that_repeat_and_rows_that_add_up(solve):
    A = [[1, 1, 2, 1], [1, 1, 2, -1], [2, 2, 4, 0]]
    assert solve([1, 1, 2, 3], A, [5, 1, 6], [5, 1, 6], None).fun == pytest.approx(9)
    assert solve([1, 1, 2 + 1e-6, 3], A, [5, 1, 6], [5, 1, 6], None).status == cd.Status.UNBOUNDED


def test_a_grid_point_that_is_zero_but_for_rounding(solve):
    """The largest overlap of two distributions under limits on their moments, whatever stands for zero."""
    n = 41

    def overlap(zero):
        t = np.linspace(-1, 1, n)
        t[n // 2] = zero
        powers, one = t ** np.arange(5)[:, None], np.eye(n)
        A = np.vstack([np.kron([[0, 1, 0], [0, 0, 1]], powers), np.kron([[-1, 1, 0], [-1, 0, 1]], one)])
        moments = np.append(powers @ np.exp(-8 * t**2), powers @ np.exp(-8 * (t - 0.5) ** 2))
        limits = np.append(moments, np.zeros(2 * n)), np.append(moments, np.full(2 * n, inf))
        return solve(np.repeat([-1, 0, 0], n), A, *limits).fun

    assert [overlap(1e-17), overlap(1e-9)] == pytest.approx([overlap(0)] * 2)


@pytest.mark.parametrize("seed", [7, 33, 41, 88])
def test_unpaid_penalties_do_not_blur_the_other_costs(solve, seed):
    rng = np.random.default_rng(seed)
    problem = penalty_costs(rng, rng.integers(55, 130), rng.integers(55, 100))
    assert_proved(problem, solve(*problem), vertex=False, tol=1e-6)


@pytest.mark.parametrize(
    ("family", "seed"),
    [
        ("infeasible", 1130),  # the interior point runs off along a ray
        ("barely infeasible", 1249),
        ("optimal", 165),  # parallel columns whose sum is free
        ("penalty costs", 745),  # presolve substitutes a column with a huge cost
        ("big M", 449),  # a basic variable lies a hair past its bound
        ("tiny costs", 1735),  # arbitrary units happen to even out the costs
        ("moments", 5),  # geometric means blow up the column of a point near zero
        ("moments", 36),
    ],
)
def test_rare_paths(family, seed):
    assert trial(family, seed, largest=150)[1] == ""
