"""Kinked noise with a smooth prior, as a smooth fit with the roles swapped.

The prior is the noise of the identity matrix, and each row of the data is a hinge. Newton's active-set method
then ends exactly on the kinks, but takes a step for each row.
"""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._core.base.arrays import extent
from convexdet._core.fits.solve import SmoothFit
from convexdet.estimation._matrices import dense, mean
from convexdet.estimation._model import Estimate, Model

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.estimation._density import Density

_ROUNDING = 1e-10  # of a predictor or a sum of slopes, relative to its terms


def solve_swapped(model: Model, noise: Density, target: FloatArray, monitor: Monitor) -> Estimate | None:
    """None if it fails. The intercept, about the first row and the median target, is the last variable."""
    A, (n, p), limits = dense(model.A), model.A.shape, model.all_limits
    term, _, mode = model.knowledge()
    assert term is not None
    width, height = p + model.intercept, n + len(limits.row_lower)
    center, level = A[0] * model.intercept, float(np.sort(target)[n // 2]) * model.intercept
    normals, columns, rows = np.zeros((height, width)), np.zeros((3, width)), np.empty((2, height))
    normals[:n, :p], normals[:n, p:] = A - center, 1.0
    columns[0, :p], columns[1, :p], columns[2, :p] = limits.lower, limits.upper, mode
    columns[0, p:], columns[1, p:] = -inf, inf
    target = target - level
    data = noise._part(n, target, -1.0, model.row_weights)
    rows[0, :n], rows[1, :n] = data.lower, data.upper
    if height > n:
        normals[n:, :p], rows[0, n:], rows[1, n:] = dense(limits.C), *limits[3:]
    hinges = (), columns[0], columns[1], normals, rows[0], rows[1], *data.kinks
    newton = SmoothFit(np.eye(p, width), False, None, None, hinges, p, columns[2])
    found = newton.solve(term, None, None, None, None, False, monitor)
    if found is None:
        return None
    status, x = found[:2]
    predictor = normals[:n] @ x
    if model.intercept and not status and not _is_balanced(data.kinks, predictor, abs(normals[:n]) @ abs(x)):
        return None
    intercept = float(x[p] + level - center @ x[:p]) if model.intercept else 0.0
    return Estimate(status, x[:p], intercept, target - predictor, ())


def _is_balanced(kinks: Any, predictor: FloatArray, terms: FloatArray) -> bool:
    """Whether the intercept is optimal. Having no prior it moves against a spring, which may hold it."""
    reach, below, above, slack = _ROUNDING * extent(terms)[1], 0.0, 0.0, 0.0
    for position, left, right in kinks:
        below += extent(np.where(predictor - reach > position, right, left))[2]
        above += extent(np.where(predictor + reach < position, left, right))[2]
        slack += _ROUNDING * len(predictor) * mean(right - left)
    return bool(below <= slack and above >= -slack)
