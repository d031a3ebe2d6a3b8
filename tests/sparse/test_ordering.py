import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import splu

from convexdet._core.ordering.degree import minimum_degree
from convexdet._core.ordering.dissection import nested_dissection
from convexdet._core.sparse.tree import analyse
from tests.sparse.graphs import eliminated_widths, graph_of, lattice, random_pattern

ORDERINGS = pytest.mark.parametrize("ordering", [minimum_degree, nested_dissection])


def cost(ordering, matrix):
    graph = graph_of(matrix)
    return analyse(graph, ordering(graph))


@ORDERINGS
def test_orders_are_permutations_and_their_counts_exact(ordering):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        pattern = random_pattern(rng, rng.choice([1, 2, 30, 250, 500]))
        graph = graph_of(pattern)
        order = ordering(graph)
        np.testing.assert_array_equal(np.sort(order), np.arange(len(pattern)))
        np.testing.assert_array_equal(analyse(graph, order).widths, eliminated_widths(pattern, order))
        np.testing.assert_array_equal(order, ordering(graph))


@pytest.mark.parametrize("size", [12_000, 40_000])
def test_a_graph_without_separators_is_ordered_to_the_end(size):
    ends = np.random.default_rng(0).integers(size, size=(2, 8 * size))
    edges = sparse.coo_array((np.ones(8 * size), tuple(ends)), shape=(size, size))
    graph = graph_of(edges + edges.T)
    assert (
        analyse(graph, minimum_degree(graph)).entries
        < 0.6 * analyse(graph, np.arange(size, dtype=np.intc)).entries
    )


def test_a_tree_has_no_fill():
    children = np.arange(1, 3000)
    parents = (children * np.random.default_rng(0).random(len(children)) ** 3).astype(int)
    edges = sparse.coo_array((np.ones(len(children)), (children, parents)), shape=(3000, 3000))
    assert cost(minimum_degree, edges + edges.T).entries == 3000 + len(children)


@ORDERINGS
def test_a_full_line_goes_last(ordering):
    arrow = sparse.lil_array(lattice(40, 2))
    arrow[7, :], arrow[:, 7] = 1, 1
    assert ordering(graph_of(arrow))[-1] == 7


def test_hubs_that_would_be_scanned_at_most_pivots_go_last():
    hubs, spokes = 20, 8000
    star = sparse.coo_array(
        (np.ones(spokes), (np.arange(spokes) % hubs, hubs + np.arange(spokes))), (8020, 8020)
    )
    ring = sparse.block_diag([np.zeros((hubs, hubs)), lattice(spokes, 1)])
    assert set(minimum_degree(graph_of(star + star.T + ring))[-hubs:]) == set(range(hubs))


def test_minimum_degree_fills_no_more_than_superlu():
    half = sparse.csc_array(np.random.default_rng(0).random((1000, 1000)) < 0.003, dtype=float)
    theirs = splu(sparse.csc_matrix(half + half.T + 100 * sparse.eye(1000)), "MMD_AT_PLUS_A").L.nnz
    assert cost(minimum_degree, half + half.T).entries <= theirs


def test_dissection_of_a_cube_costs_the_square_of_its_size():
    assert cost(nested_dissection, lattice(20, 3)).flops < 4.5 * 8000**2
