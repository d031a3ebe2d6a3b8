"""Symmetric patterns, and elimination done the slow way."""

import numpy as np
from scipy import sparse

from convexdet._core.linalg.matrix import as_core_matrix
from convexdet._core.ordering.graph import symmetric_graph


def graph_of(matrix):
    return symmetric_graph(as_core_matrix(sparse.csc_array(matrix, dtype=float)))


def lattice(side, dimensions):
    path = result = sparse.diags([1.0, 1.0], [-1, 1], (side, side))
    for _ in range(dimensions - 1):
        result = sparse.kronsum(result, path)
    return sparse.csc_array(result)


def random_pattern(rng, size):
    """Of any density, and often with a few full lines, empty ones and twins."""
    pattern = rng.random((size, size)) < rng.choice([0.5, 2, 5, size / 3]) / size
    pattern[rng.integers(size, size=rng.integers(3))] = True
    pattern |= pattern.T
    nodes = rng.integers(size, size=size) if rng.random() < 0.3 else np.arange(size)
    return pattern[np.ix_(nodes, nodes)]


def eliminated_widths(pattern, order):
    """The entries in each row of the factor."""
    filled = np.triu(pattern[np.ix_(order, order)], 1)
    for pivot, row in enumerate(filled):
        if row.any():
            parent = row.argmax()
            filled[parent, parent + 1 :] |= filled[pivot, parent + 1 :]
    return filled.sum(axis=1) + 1
