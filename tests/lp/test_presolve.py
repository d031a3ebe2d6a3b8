"""Presolve on its own, where no check and retry on the original program can hide a fault."""

import numpy as np
import pytest
from scipy import sparse

import convexdet as cd
from benchmarks.lp_families import packing
from convexdet._core.base.monitor import Monitor
from convexdet._core.lp.solve import solve_linear
from convexdet._core.presolve.presolve import Presolved
from convexdet.lp._solution import translate
from tests.lp.checks import assert_proved, in_first_units
from tests.lp.problems import FAMILIES, draw
from tests.support import PUBLIC_DATA, needs_public_data


def through_presolve(lp, vertex=True):
    presolved, monitor = Presolved(lp._program), Monitor()
    return translate(presolved.restore(solve_linear(presolved.reduced, monitor, vertex)), 1.0, monitor)


def reduced_shape(lp):
    reduced = Presolved(lp._program).reduced
    return reduced.rows, reduced.columns


@pytest.mark.parametrize("family", FAMILIES)
def test_restored_points_bases_and_certificates(family):
    for seed in range(150):
        problem, rng, vertex = draw(family, seed), np.random.default_rng(seed), seed % 3 > 0
        units = [10.0 ** (seed % 2 * rng.uniform(-12, 12, size)) for size in (*problem.A.shape, None)]
        result = through_presolve(problem.in_units(*units).model(as_sparse=True), vertex)
        assert result.status in FAMILIES[family][1]
        assert_proved(problem, in_first_units(result, *units), vertex, tol=1e-6)


@pytest.mark.parametrize("unit", [1.0, 1e-9, 1e9])
@pytest.mark.parametrize("seed", range(6))
def test_bounds_that_rows_imply_in_turn_prove_infeasibility(seed, unit):
    """Each row caps its columns by a supply or by the row before, and the last asks for more than that."""
    rng = np.random.default_rng(seed)
    core = packing(rng, 300).expanded()
    chain = np.zeros((4, 600))
    groups = rng.permutation(600)[:20].reshape(4, 5)
    chain[0, groups[0]] = 1e3
    for row in range(1, 4):
        chain[row, groups[row - 1]] = -rng.uniform(0.1, 0.2, 5)
        chain[row, groups[row]] = rng.uniform(1, 2, 5)
    signs = rng.choice([-1, 1], 600)
    A = sparse.vstack([core.A, chain]) @ sparse.diags(signs / unit)
    row_upper = np.append(core.row_upper, [1, 0, 0, -2e-3])
    lp = cd.LinearProgram(core.c, A, None, row_upper, *np.sort([np.zeros(600), signs * np.inf], axis=0))
    result = lp.solve()
    assert (result.status, result.report.iterations) == (cd.Status.INFEASIBLE, 0)
    assert_proved(lp, result)


def beside_a_core(c, A, row_lower, row_upper, lower, upper):
    """A 2 by 3 program that no rule can touch, with more rows, and more columns where the rows are longer."""
    extra = len(c)
    core = np.pad([[2.0, 3, -1], [1, -2, 4]], [(0, 0), (0, extra)])
    rows = [-1, -1, *row_lower], [1, 1, *row_upper]
    matrix = sparse.csc_array(np.vstack([core, np.reshape(A, (-1, 3 + extra))]))
    return cd.LinearProgram([1, -2, 3, *c], matrix, *rows, [-1, -1, -1, *lower], [1, 1, 1, *upper])


RULES = {
    "empty row": ([], [0, 0, 0], [-1], [1], [], []),
    "singleton row": ([], [0, 2, 0], [None], [0.5], [], []),
    "redundant row": ([], [1, 1, 1], [-3], [4], [], []),
    "parallel row": ([], [-4, -6, 2], [-1], [5], [], []),
    "forcing row": ([-1, 2], [0, 0, 0, 1, -1], [None], [-1], [0, 0], [1, 1]),
    "empty columns": ([1, -1, 0], [], [], [], [2, None, None], [None, 3, None]),
    "fixed column": ([1], [1, 1, 1, 5], [None], [13], [2], [2]),
    "dominated column": ([1], [1, 1, 1, 1], [None], [3], [0], [None]),
    "slack column": ([0], [1, 1, 1, 1], [2], [2], [-2], [6]),
    "implied free column": ([1], [1, 1, 1, -1], [None], [2], [-5], [None]),
    "doubleton equation": ([1], [1, 0, 0, -2], [0], [0], [-0.25], [0.25]),
    "free column in two rows": ([1], [[1, 1, 1, 1], [1, 2, 1, 1]], [0, -1], [0, 1], [None], [None]),
}


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_leaves_only_the_core(rule):
    lp = beside_a_core(*RULES[rule])
    assert reduced_shape(lp) == (2, 3)
    assert_proved(lp, through_presolve(lp))


@pytest.mark.parametrize("unit", [1e-30, 1.0, 1e30])
def test_a_contradiction_at_the_end_of_a_chain(unit):
    A = sparse.csc_array(unit * np.array([[1.0, -1, 0], [0, 1, -2], [0, 0, 3]]))
    lp = cd.LinearProgram([1, 1, 1], A, [0, 0, 3 * unit], [0, 0, None], None, [2 - 1e-9, None, None])
    result = through_presolve(lp)
    assert (reduced_shape(lp), result.status) == ((0, 0), cd.Status.INFEASIBLE)
    assert_proved(lp, result)


def test_a_ray_behind_a_substitution_needs_no_iteration():
    A = sparse.csc_array([[1.0, -2, 0], [0, 1, -1]])
    lp = cd.LinearProgram([-1, 0, 1], A, [1, 0], [1, 0], 0, None)
    result = through_presolve(lp)
    assert (reduced_shape(lp), result.status) == ((0, 0), cd.Status.UNBOUNDED)
    assert_proved(lp, result)


def test_a_long_shuffled_chain_collapses():
    n, rng = 20_000, np.random.default_rng(0)
    chain = sparse.eye(n - 1, n) - sparse.eye(n - 1, n, k=1)
    A = sparse.vstack([chain, np.ones((1, n))]).tocsr()[:, rng.permutation(n)]
    lp = cd.LinearProgram(
        np.ones(n), A, np.append(np.zeros(n - 1), n), np.append(np.zeros(n - 1), np.inf), 0, None
    )
    assert reduced_shape(lp) == (0, 0)
    assert through_presolve(lp).fun == pytest.approx(n)


@needs_public_data
@pytest.mark.parametrize(
    ("name", "most_rows"), [("agg", 155), ("bore3d", 35), ("ganges", 420), ("scorpion", 65), ("seba", 5)]
)
def test_netlib_models_shrink_and_come_back(name, most_rows):
    lp = cd.read_mps(PUBLIC_DATA / "lp" / "netlib" / f"{name}.mps.gz")
    assert reduced_shape(lp)[0] <= most_rows
    assert_proved(lp, through_presolve(lp))
