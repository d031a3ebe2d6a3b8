"""The solution of A coef = y whose largest entry is least, by a program with one row for each equation.

With coef = loc + scale w / s, that is the largest s for which some w within ±1 solves the equations and meets
the limits, all of which are linear in (w, s) (Charnes and Cooper's change of variable).
"""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import numpy as np

from convexdet._core.base.arrays import extent
from convexdet._core.lp.solve import solve_linear
from convexdet._core.model.program import make_program
from convexdet._errors import Status
from convexdet.estimation._matrices import scaled, stack, unit_columns
from convexdet.estimation._model import Estimate, Model

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.estimation._density import Density


def narrowest_solution(model: Model, prior: Density, y: FloatArray, monitor: Monitor) -> Estimate:
    """For a uniform prior, whose centre is no solution itself."""
    limits, (n, p) = model.all_limits, model.A.shape
    center, unit = np.zeros(p) + prior.loc, prior._unit
    blocks = [[scaled(model.A, columns=unit), (model.A.dot(center) - y)[:, None]]]
    cost = np.zeros(p + 1)
    lower, upper = cost - 1.0, cost + 1.0
    lower[p], upper[p], cost[p] = 0.0, inf, -1.0
    sides = (1, lower, limits.lower, limits.row_lower), (-1, upper, limits.upper, limits.row_upper)
    for sign, box, bound, limit in sides if model.limits is not None else ():
        box[:p][bound == center] = 0.0  # which needs no row
        j, k = np.flatnonzero(np.isfinite(bound) & (bound != center)), np.flatnonzero(np.isfinite(limit))
        for rows, values in ((unit_columns(p, j, model.A).T, bound[j]), (limits.C[k], limit[k])):
            blocks.append([scaled(rows, sign, unit), sign * (rows @ center - values)[:, None]])
    matrix = stack(blocks)
    least, most = np.zeros(matrix.shape[0]), np.zeros(matrix.shape[0])
    most[n:] = inf
    program = make_program(cost, matrix, least, most, lower, upper)
    solution = solve_linear(program, monitor)
    status, w, s = solution.code, solution.x[:p], float(solution.x[p])
    if status == Status.OPTIMAL and (s <= 0 or (prior.scale is not None and s < 1 - monitor.tol)):
        status = Status.INFEASIBLE
    width = 1 / s if s > 0 else 0.0
    coef = center + width * unit * w
    if status == Status.OPTIMAL and prior.scale is not None:
        limits = model.limits_with_prior
    if model.limits is not None or prior.scale is not None:
        coef = limits.snapped(coef, np.abs(center) + width * unit)
    residuals = y - model.A.dot(coef)
    monitor.gap, monitor.primal_residual = monitor.gap * width**2, extent(abs(residuals))[1]
    return Estimate(Status.NUMERICAL if status == Status.UNBOUNDED else status, coef, 0.0, residuals, ())
