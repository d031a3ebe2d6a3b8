"""The cheapest member of a simple set that also meets a few limits on expectations.

It is a mixture of the simple set's vertices. A small program weighs those found so far, and the cheapest
vertex at its prices joins them. This is Dantzig and Wolfe's decomposition.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from convexdet._core.entropy.expectations import expectation
from convexdet._core.model.program import make_program
from convexdet._core.simplex.solver import Simplex
from convexdet._errors import Status

if TYPE_CHECKING:
    from collections.abc import Callable

    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.distributions._model import Model

_MOST_ROWS = 13  # with the sum
_POINTS_PER_SQUARED_ROW = 4  # the rounds grow as that square, and on fewer points the whole program wins
_MOST_ROUNDS = 250
_PENALTY = 1e3  # for missing a limit; a set whose multipliers are larger is left to the whole program
_TOL = 1e-13  # costs and rows have entries of at most 1, so this is near the rounding of their sums
_GAP = 10 * _TOL  # so that the simplex method takes up every vertex that joins


def cheapest_mixture(
    cheapest: Callable[[FloatArray], FloatArray], model: Model, cost: FloatArray, monitor: Monitor
) -> FloatArray | None:
    """The answer within the dense rows of ``model``, or None where the method does not serve."""
    if not _suits(model):
        return None
    F, k = model.dense, len(model.dense)
    A, costs = np.zeros((k, _MOST_ROUNDS + 2 * k)), np.zeros(_MOST_ROUNDS + 2 * k)
    A[:, _MOST_ROUNDS:], costs[_MOST_ROUNDS:] = np.hstack([np.eye(k), -np.eye(k)]), _PENALTY
    limits = model.row_lower[:k], model.row_upper[:k], np.zeros(len(costs)), np.full(len(costs), np.inf)

    def prices(multipliers: FloatArray) -> FloatArray:
        return np.asarray(cost - np.einsum("r,rk", multipliers, F))

    # A vertex is remembered by the multipliers that find it, which take less memory.
    vertex, tried, solution = cheapest(cost), [np.zeros(k)], None
    for column in range(_MOST_ROUNDS):
        A[:, column], costs[column] = np.einsum("rk,k", F, vertex), expectation(cost, vertex)
        simplex = Simplex(make_program(costs, A, *limits))
        simplex.feasibility_tol = simplex.optimality_tol = _TOL
        solution = simplex.run(monitor, solution)
        if solution.code != Status.OPTIMAL:
            break
        tried.append(solution.row_duals)
        vertex = cheapest(reduced := prices(tried[-1]))
        if (gap := -expectation(reduced, vertex)) <= _GAP:
            if (weights := solution.x)[_MOST_ROUNDS:].max() > _TOL:
                break
            monitor.gap, used = max(gap, 0.0), np.flatnonzero(weights[: column + 1] > _TOL)
            return np.asarray(sum(weights[j] * cheapest(prices(tried[j])) for j in used))
    return None


def _suits(model: Model) -> bool:
    """Not if some points can hold little mass or none, which the whole program resolves better."""
    k, n = model.dense.shape
    is_few = k <= _MOST_ROWS and n >= _POINTS_PER_SQUARED_ROW * k**2
    return is_few and bool(abs(model.dense).max() <= 1 and model.upper[:n].all())
