import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.lp_families import scattered
from convexdet._core.linalg.matrix import as_core_matrix
from convexdet._core.ordering.degree import minimum_degree
from convexdet._core.sparse.factor import SparseFactor
from convexdet._core.sparse.plan import Plan
from convexdet._core.sparse.tree import analyse
from tests.sparse.graphs import graph_of, lattice, random_pattern


def residual(matrix, positive, diagonal, right_side, solution):
    signs = np.where(np.arange(len(diagonal)) < positive, 1, -1)
    return abs(matrix @ solution + signs * diagonal * solution - right_side).max()


def plan_for(A):
    plan = Plan(as_core_matrix(sparse.csc_array(A)))
    plan.dissect()
    return plan


def augmented(A):
    return sparse.bmat([[None, A.T], [A, None]])


@pytest.mark.parametrize("by_degree", [True, False])
def test_any_order_solves_a_quasi_definite_system(by_degree):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        size = rng.choice([1, 3, 20, 70, 450])
        matrix = np.triu(random_pattern(rng, size) * rng.normal(size=(size, size)), 1)
        matrix += matrix.T
        graph, positive = graph_of(matrix), rng.integers(size + 1)
        order = minimum_degree(graph) if by_degree else rng.permutation(size).astype(np.intc)
        factor = SparseFactor(analyse(graph, order), positive)
        for _ in range(2):
            diagonal, right_side = abs(matrix).sum(axis=0) + rng.uniform(1, 2, size), rng.normal(size=size)
            solution, dropped = factor.solve_once(diagonal, right_side)
            assert dropped == 0
            assert residual(matrix, positive, diagonal, right_side, solution) < 1e-12


@pytest.mark.parametrize("shape", [(300, 900, 3), (900, 300, 9), (60, 700, 30), (500, 600, 200)])
def test_planned_orders_solve_the_newton_system(shape):
    rng = np.random.default_rng(0)
    A = scattered(rng, *shape)
    diagonal, right_side = 10 ** rng.uniform(-1, 2, sum(A.shape)), rng.normal(size=sum(A.shape))
    solution, _ = SparseFactor(plan_for(A).tree, A.shape[1]).solve_once(diagonal, right_side)
    assert residual(augmented(A), A.shape[1], diagonal, right_side, solution) < 1e-9


def test_repeated_equations_that_agree_are_solved():
    rng = np.random.default_rng(0)
    A = sparse.vstack([scattered(rng, 80, 200, 4)] * 2)
    diagonal = np.repeat([1, 1e-30], [200, 160])
    right_side = np.append(rng.normal(size=200), A @ rng.normal(size=200))
    solution, _ = SparseFactor(plan_for(A).tree, 200).solve_once(diagonal, right_side)
    assert residual(augmented(A), 200, diagonal, right_side, solution) < 1e-9


@pytest.mark.parametrize("transposed", [False, True])
def test_full_lines_add_only_their_own_entries(transposed):
    A = sparse.hstack([lattice(2000, 1), sparse.eye(2000)])
    wider = sparse.hstack([A, np.ones((2000, 5))])
    entries = [plan_for(matrix.T if transposed else matrix).tree.entries for matrix in (A, wider)]
    assert entries[1] <= 1.2 * (entries[0] + 5 * 2000)


def test_threads_do_not_change_the_result():
    matrix, rng = lattice(17, 3), np.random.default_rng(0)
    graph, right_side = graph_of(matrix), rng.normal(size=17**3)
    factor, diagonal = SparseFactor(analyse(graph, minimum_degree(graph)), 2000), np.full(17**3, 7.0)
    with threadpool_limits(1):
        serial, _ = factor.solve_once(diagonal, right_side)
    with threadpool_limits(2):
        np.testing.assert_array_equal(factor.solve_once(diagonal, right_side)[0], serial)
    assert residual(matrix, 2000, diagonal, right_side, serial) < 1e-12


def test_a_factor_too_large_is_refused():
    """Eliminating the hub of a star first fills 180 billion entries."""
    size = 600_000
    spokes = sparse.coo_array((np.ones(size), (np.zeros(size, int), np.arange(size))), shape=(size, size))
    tree = analyse(graph_of(spokes + spokes.T), np.arange(size, dtype=np.intc))
    with pytest.raises(MemoryError, match="the sparse factor needs"):
        SparseFactor(tree, size)
