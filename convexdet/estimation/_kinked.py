"""Fits under piecewise-linear noise: which solver takes them, with the general program as the last."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import numpy as np

from convexdet._core.base.arrays import extent
from convexdet._core.fits.hinges import are_plainly_met, hinge_rows
from convexdet._core.polyhedral.fit import fit_polyhedral
from convexdet._errors import Status
from convexdet.estimation._density import Density, Part
from convexdet.estimation._dependence import dependent_columns
from convexdet.estimation._matrices import compressed, is_dense, largest, median
from convexdet.estimation._model import Estimate, Model
from convexdet.estimation._reduction import reduction_of
from convexdet.estimation._routes import solve_general
from convexdet.estimation._swapped import solve_swapped

if TYPE_CHECKING:
    from collections.abc import Callable

    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray

_new = tuple.__new__  # makes a named tuple in a third of the time
_NUMERICAL = int(Status.NUMERICAL)
_FEW_COLUMNS = 60  # up to here the dense dual program is the quickest, whatever the data
_SPARSE = 0.1  # the share of nonzeros under which a sparse program is quicker, with more columns,
_VERY_TALL = 5  # unless the rows are this many times their square: the dense one then freezes nearly all
_WORTH_SCIPY = 3e7  # rows times columns squared; a smaller fit does not repay the import
_PROBED_ROWS = 32
# The swapped fit takes a step for each row. It is the first choice up to this count of rows and columns
# together. Few columns make the steps cheap, up to so many entries of hinges.
_SWAPPED_FIRST, _SWAPPED_ENTRIES = 150, 1200
_SWAPPED_WORK = 2000**3  # that count squared, times the columns: up to which it is the second choice
_OUTLYING = 1e3  # typical distances from the middle of the target
_UNLIKE_ROWS = 1e8  # scales so far apart suggest rows in different units, which only the general program has
_WITHIN = ((-1.0, -inf, 0.0), (1.0, 0.0, inf))  # the hinges of a residual that may not pass one


def solve_kinked(model: Model, noise: Density, target: FloatArray, monitor: Monitor) -> Estimate:
    """Fit under piecewise-linear noise, whose ``loc`` is already part of the target.

    Flat noise with nothing to choose among the fits that it allows gives the one of least width.
    """
    prior, is_wide = model.prior, model.is_wide
    reduction = reduction_of(model) if prior is not None or is_wide else None
    if reduction is not None:
        return reduction.expand(solve_kinked(reduction.model, noise, target, monitor))
    is_minimax = noise._is_flat and not model.has_traded_prior
    if prior is not None and prior._is_smooth:
        return _without_outliers(_solve_with_smooth_prior, model, noise, target, monitor)
    if _suits_dense_dual(model):
        estimate = _solve_polyhedral(model, noise, target, is_minimax, monitor)
        if estimate is not None and _is_settled(model, estimate, target, monitor):
            return estimate
    elif not is_wide and is_dense(model.A):
        model = model.but(A=compressed(model.A))
    if is_minimax:
        from convexdet.estimation._general import Form

        estimate = Form(model, Part(lower=0.0, upper=0.0, spread=noise._unit), target).solve_minimax(monitor)
    else:
        estimate = _without_outliers(_solve_program, model, noise, target, monitor)
    return estimate._replace(dependent=dependent_columns(model))


def _is_settled(model: Model, estimate: Estimate, target: FloatArray, monitor: Monitor) -> bool:
    """Whitening nearly dependent columns can cost the constraints digits that the general program keeps."""
    (status, coef), limits = estimate[:2], model.limits
    if status or limits is None or are_plainly_met(limits, coef):
        return status != _NUMERICAL
    sizes = largest(target[:, None], 0) / largest(model.A, 0, blank=inf)
    return limits.are_met(coef, sizes, monitor.tol)


def _suits_dense_dual(model: Model) -> bool:
    """That program has a row for each coefficient, and whitening fills it."""
    A, (rows, columns) = model.A, model.A.shape
    if columns <= _FEW_COLUMNS or rows >= _VERY_TALL * columns**2:
        return True
    if model.is_wide:
        return False
    if not is_dense(A):
        return bool(A.nnz > _SPARSE * rows * columns)
    return rows * columns**2 < _WORTH_SCIPY or bool(np.mean(A[:: rows // _PROBED_ROWS] != 0) > _SPARSE)


def _without_outliers(
    solve: Callable[..., Estimate], model: Model, noise: Density, target: FloatArray, monitor: Monitor
) -> Estimate:
    """Past the last kink a residual's size does not matter, but a huge one would swamp the objective."""
    middle = median(target) if model.intercept else 0.0
    distance = np.abs(target - middle)
    kinks = noise._kinks
    reach = _OUTLYING * (median(distance) + (max(-kinks[0][0], kinks[-1][0]) if kinks else inf))
    while 0 < reach < extent(distance)[1]:
        tamed = np.clip(target, middle - reach, middle + reach)
        estimate, excess = solve(model, noise, tamed, monitor), target - tamed
        if np.all((np.sign(excess) * estimate.residuals)[excess != 0] > reach / 2):
            return estimate._replace(residuals=estimate.residuals + excess)
        reach *= _OUTLYING  # a weak prior lets the fit follow an outlier some of the way
    return solve(model, noise, target, monitor)


def _solve_with_smooth_prior(model: Model, noise: Density, target: FloatArray, monitor: Monitor) -> Estimate:
    """The interior-point method can stall where the kinks are far steeper than the prior."""
    can_swap = model.prior is not None and not model.prior._has_wall and model.A.shape[1] > 0
    n, p = model.A.shape
    entries = n * (p + 1) * max(len(noise._kinks), 1)
    swaps_first = can_swap and (n + p <= _SWAPPED_FIRST or entries <= _SWAPPED_ENTRIES)
    estimate = solve_swapped(model, noise, target, monitor) if swaps_first else None
    if not swaps_first and not is_dense(model.A):
        from convexdet.estimation._ridge_dual import solve_ridge_dual, suits_ridge_dual

        if suits_ridge_dual(model, noise, target):
            estimate = solve_ridge_dual(model, noise, target, monitor)
    estimate = estimate or _solve_program(model, noise, target, monitor)
    if estimate.status == _NUMERICAL and can_swap and not swaps_first and (n + p) ** 2 * p <= _SWAPPED_WORK:
        return solve_swapped(model, noise, target, monitor) or estimate
    return estimate


def _solve_program(model: Model, noise: Density, target: FloatArray, monitor: Monitor) -> Estimate:
    return solve_general(model, noise._part(len(target), 0.0, -1.0, model.row_weights), target, monitor)


def _solve_polyhedral(
    model: Model, noise: Density, target: FloatArray, is_minimax: bool, monitor: Monitor
) -> Estimate | None:
    weights, scale, hinges = model.weights, noise.scale, noise._kinks
    if type(scale) is np.ndarray and not model.intercept and scale.max() > _UNLIKE_ROWS * scale.min():
        return None
    if is_minimax:
        weights = 1.0 / scale if type(scale) is np.ndarray else None
    elif noise._is_flat:
        if type(scale) is not float:
            return None
        weights, hinges = None, tuple((at * scale, left, right) for at, left, right in _WITHIN)
    elif scale is not None and (model.prior is not None or type(scale) is np.ndarray):
        weights = np.broadcast_to(model.row_weights / scale, len(target)).copy()
    extra = None if model.is_free else hinge_rows(model.hinges(), model.A.shape[1])
    found = fit_polyhedral(
        model.A, target, model.intercept, weights, None if is_minimax else hinges, monitor, extra
    )
    if type(scale) is float and model.prior is None and not is_minimax:
        monitor.gap /= scale  # which the weights left out
    return _new(Estimate, found)
