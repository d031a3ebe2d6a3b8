"""Kinked noise with a smooth prior, as a smooth fit with the roles swapped.

The prior is the noise of the identity matrix, and each row of the data is a hinge. Newton's active-set method
then ends exactly on the kinks, but takes a step for each row.
"""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._core.fits.hinges import are_balanced
from convexdet._core.fits.solve import SmoothFit
from convexdet.estimation._density import new_tuple
from convexdet.estimation._matrices import dense
from convexdet.estimation._model import Estimate, Model

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.estimation._density import Density


def solve_swapped(model: Model, noise: Density, target: FloatArray, monitor: Monitor) -> Estimate | None:
    """None if it fails. The intercept, about the first row and the median target, is the last variable."""
    A, (n, p), limits = dense(model.A), model.A.shape, model.limits
    term, _, mode = model.knowledge()
    assert term is not None
    first, level = A[0], 0.0
    if model.intercept:
        level = float(np.sort(target)[n // 2])
        A, target = _beside(A - first, 1.0), target - level
        mode = _beside(np.full(p, mode), 0.0) if type(mode) is not float or mode else mode
    data = noise._part(n, target, -1.0, model.row_weights)
    sides: tuple[Any, ...] = -inf, inf, A, data.lower, data.upper
    if limits is not None:
        lower, upper, C = limits.lower, limits.upper, dense(limits.C)
        if model.intercept:
            lower, upper, C = _beside(lower, -inf), _beside(upper, inf), _beside(C, 0.0)
        sides = lower, upper, *map(np.concatenate, zip(sides[2:], (C, *limits[3:]), strict=True))
    newton = SmoothFit(np.eye(p, A.shape[1]), False, None, None, ((), *sides, *data.kinks), p, mode)
    found = newton.solve(term, np.zeros(p), None, None, None, False, monitor)  # no target would mean rates
    # Having no prior, the intercept moves against a spring, which may hold it.
    if found is None or (model.intercept and not found[0] and not are_balanced(data.kinks, A, found[1])):
        return None
    status, x = found[:2]
    coef = x[:p]
    intercept = float(x[p] + level - first.dot(coef)) if model.intercept else 0.0
    return new_tuple(Estimate, (status, coef, intercept, target - A.dot(x), ()))


def _beside(values: FloatArray, last: float) -> FloatArray:
    """With one more entry in each row."""
    result = np.empty((*values.shape[:-1], values.shape[-1] + 1))
    result[..., :-1], result[..., -1] = values, last
    return result
