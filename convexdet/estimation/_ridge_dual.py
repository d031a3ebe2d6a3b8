"""Kinked noise with a Gaussian prior on sparse data, as a smooth fit of one slope to each row.

With B = A diag(scale) and t = y - A loc, the dual is to minimize |B'u|² / 2 - t'u + Σ φ*(uᵢ), where φ* has
only bounds and a kink, and then coef = loc + scale B'u. That takes passes over the data, and no factor.

An intercept asks that Σ u = 0. It gets a prior about its last value instead, until it stops moving.
"""

from __future__ import annotations

from math import sqrt
from typing import TYPE_CHECKING

import numpy as np

from convexdet._core.fits.solve import SmoothFit
from convexdet._core.linalg.matrix import as_core_matrix
from convexdet._core.sparse.plan import Plan
from convexdet._core.terms.term import Callback
from convexdet._errors import Status
from convexdet.estimation._densities import SQUARE, Gaussian
from convexdet.estimation._matrices import mean, median, scaled, stack
from convexdet.estimation._model import Estimate, Model

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.estimation._density import Density

_COSTLY = 600.0  # for each entry, in a plan's units: the dozen factors of the other route then take longer
_LEAST_SIDE = 300  # under it no factor is that costly
_GENTLE = 16.0  # typical targets; past this pull the passes cost more than the ordering that may spare them
_STRIDES = 100.0  # about the factor by which a round cuts the intercept's error
_MOST_ROUNDS = 12


def suits_ridge_dual(model: Model, noise: Density, target: FloatArray) -> bool:
    """Where it needs few passes, or a factor would fill in: a banded matrix, say, factors cheaply."""
    A, (n, p) = model.A, model.A.shape
    if not isinstance(model.prior, Gaussian) or model.limits is not None or noise._is_flat:
        return False
    if min(n, p) <= _LEAST_SIDE:
        return False
    # The passes grow with how far a row's slope can move its predictor, and with the rows to a column.
    entries = scaled(A, columns=model.prior._unit).data
    pull = mean(model.row_weights / noise._unit) * np.square(entries).sum() / n * max(n / p, 1.0) ** 2
    if pull <= _GENTLE * median(abs(target - median(target) * model.intercept)):
        return True
    return bool(Plan(as_core_matrix(A), True).factor_cost > _COSTLY * A.nnz)


def solve_ridge_dual(model: Model, noise: Density, target: FloatArray, monitor: Monitor) -> Estimate | None:
    """None unless the duality gap closes."""
    assert model.prior is not None
    n, p = model.A.shape
    unit, loc, rates = model.prior._unit, model.origin(), np.full(n, model.row_weights / noise._unit)
    B = scaled(model.A, columns=unit)
    (first, left, _), (last, _, right) = noise._kinks[0], noise._kinks[-1]
    hinges = ((0.0, first, last),) * (first < last), left * rates, right * rates, None, None, None
    gains, slopes = target - model.A @ loc, np.zeros(n)
    intercept = median(gains) * model.intercept
    # The intercept's scale is that of a row's predictor, or enough for the slopes to carry it past the noise.
    carrying = _STRIDES * median(abs(gains - intercept)) / (rates.sum() * min(-left, right))
    leeway = sqrt(max(np.square(B.data).sum() / n, carrying)) * model.intercept
    normals = stack([[B, np.full((n, 1), leeway)]]).T
    linear = Callback(lambda u: ((intercept - gains) * u, intercept - gains, np.zeros(n)))
    for _ in range(_MOST_ROUNDS):
        dual = SmoothFit(normals, False, None, linear, hinges, p)
        found = dual.solve(SQUARE, None, slopes, None, None, False, monitor)
        if found is None:
            return None
        status, slopes, standard, imbalance = found[0], found[1], -found[3][:p], float(found[1].sum())
        intercept += leeway**2 * imbalance
        residuals = gains - intercept - B @ standard
        penalty = rates @ np.maximum(np.maximum(left * (residuals - first), right * (residuals - last)), 0)
        monitor.gap = penalty - slopes @ residuals + np.maximum(first * slopes, last * slopes).sum()
        monitor.primal_residual, monitor.dual_residual = 0.0, abs(imbalance) * model.intercept
        is_balanced = monitor.dual_residual <= monitor.tol * abs(slopes).sum()
        if status == Status.LIMIT or (
            is_balanced and monitor.gap <= monitor.tol * (penalty + standard @ standard)
        ):
            return Estimate(status, loc + unit * standard, intercept, residuals, ())
    return None
