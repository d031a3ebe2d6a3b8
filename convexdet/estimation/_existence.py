"""Whether a likelihood of labels or counts has a maximizer (Albert and Anderson, Biometrika 71, 1984)."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._core.lp.solve import solve_linear
from convexdet._core.model.program import make_program
from convexdet._errors import Status, UnboundedError
from convexdet.estimation._matrices import largest, power_of_two, scaled, stack

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.estimation._model import Model

_ROWS_PER_COLUMN = 10  # that join the linear program at a time; a vertex rests on one for each column
_ROUNDING = 1e-12  # of a row's margin, relative to the direction's largest entry
_CLEAR = 1e-6  # of the widest margin; along nearly dependent columns the margins may be all rounding


def refuse_divergence(model: Model, signs: FloatArray, cause: str, monitor: Monitor) -> Status:
    """Raise if the likelihood rises for ever along some direction. OPTIMAL means that it does not.

    A row's likelihood rises as its predictor goes the way of its sign, and falls both ways if that is zero.
    The direction has the least sum of magnitudes, so that it names few columns.
    """
    A, center = model.centered()
    unit = 1 / power_of_two(largest(A, 0))
    ones = np.ones((len(signs), int(model.intercept)))
    rows = scaled(stack([[scaled(A, columns=unit), ones]]), np.where(signs < 0, -1.0, 1.0))
    ray = _find_ray(model, rows, np.where(signs == 0, 0.0, inf), unit, monitor)
    if isinstance(ray, Status):
        return ray
    direction = ray[: len(unit)] * unit
    shift = ray[len(unit) :] - center @ direction
    columns = np.flatnonzero(direction)
    if len(columns):
        where = (
            f"along {model.listing(columns)}. A prior, such as prior=Gaussian(scale), gives a finite estimate"
        )
    else:
        where = "along the intercept alone, which no prior restrains. Use data with other outcomes too"
    whole = np.append(direction, shift)
    raise UnboundedError(f"the likelihood has no maximizer: {cause} {where}", whole / np.max(np.abs(whole)))


def _find_ray(
    model: Model, rows: Any, most: FloatArray, unit: FloatArray, monitor: Monitor
) -> FloatArray | Status:
    """A d with 0 <= rows @ d <= most and a positive sum. Rows join the program as they are violated."""
    (n, width), limits, p = rows.shape, model.all_limits, len(unit)
    C = scaled(limits.C, columns=unit)
    gains = rows.T @ (most > 0).astype(float)
    fixed = stack(
        [[gains[None, :] / (np.max(np.abs(gains)) or 1.0)], [stack([[C, np.zeros((C.shape[0], width - p))]])]]
    )
    fixed_lower = np.append(1.0, np.where(limits.row_lower > -inf, 0.0, -inf))
    fixed_upper = np.append(inf, np.where(limits.row_upper < inf, 0.0, inf))
    room = np.full((2, width), inf)  # upward and downward; every prior rises without end both ways
    room[:, :p] = np.where(np.isfinite([limits.upper, limits.lower]) | (model.prior is not None), 0.0, inf)
    cost = np.tile(np.arange(width) < p, 2).astype(float)
    batch = _ROWS_PER_COLUMN * width
    chosen = np.unique(np.linspace(0, n - 1, min(n, batch)).astype(int))
    while True:
        matrix = stack([[rows[chosen]], [fixed]])
        lower, upper = np.append(np.zeros(len(chosen)), fixed_lower), np.append(most[chosen], fixed_upper)
        program = make_program(
            cost, stack([[matrix, -matrix]]), lower, upper, np.zeros(2 * width), room.ravel()
        )
        solution = solve_linear(program, monitor)
        if solution.code == Status.INFEASIBLE:
            return Status.OPTIMAL
        if solution.code != Status.OPTIMAL:
            return Status.LIMIT if solution.code == Status.LIMIT else Status.NUMERICAL
        ray = solution.x[:width] - solution.x[width:]
        noise = _ROUNDING * np.max(np.abs(ray))
        ray[np.abs(ray) <= noise] = 0.0
        margins = rows @ ray
        violation = np.maximum(-margins, margins - most)
        if violation.max() <= noise * width:
            return ray if violation.max() <= _CLEAR * margins.max() else Status.NUMERICAL
        violation[chosen] = 0.0
        worst = np.argsort(-violation)[:batch]
        worst = worst[violation[worst] > noise * width]
        if not len(worst):
            return Status.OPTIMAL  # only the program's tolerance let it pass: the overlap is slight, but real
        chosen = np.union1d(chosen, worst)
