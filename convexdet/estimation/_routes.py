"""Which solver takes a fit. The choice follows the kinds of its terms and the shape of its data.

=================  ==================================  =============================================
noise              prior                               solver
=================  ==================================  =============================================
smooth             any                                 proximal Newton, on a factor or by coordinates
piecewise linear   none or piecewise linear; tall      the polyhedral fit
anything else, or a failure of those                   the general program
=================  ==================================  =============================================
"""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convexdet._core.fits.hinges import hinge_rows
from convexdet._core.fits.solve import SmoothFit
from convexdet._core.polyhedral.fit import fit_polyhedral
from convexdet._errors import Status
from convexdet.estimation._density import Density, Numbers, Part
from convexdet.estimation._dependence import dependent_columns
from convexdet.estimation._matrices import is_dense
from convexdet.estimation._model import Estimate, Model
from convexdet.estimation._reduction import reduction_of

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._core.terms.term import Term
    from convexdet._inputs import FloatArray

_FEW_COLUMNS = 100  # up to here a factor of the Hessian costs little more than a pass over the data
_LEAST_SWEEPS = 300  # over the data, that the method of coordinates may always take
_MOST_FACTORED_COLUMNS = 2000  # past it a dense Hessian, and each change of the active set, is too slow
_MOST_DENSE_CONSTRAINTS = 2e7  # entries
_OUTLYING = 1e3  # typical distances from the middle of the target
_WITHIN = ((-1.0, -inf, 0.0), (1.0, 0.0, inf))  # the hinges of a residual that may not pass one
UNPROVED = (int(Status.NUMERICAL), int(Status.INFEASIBLE))
_new = tuple.__new__


class Likelihood(NamedTuple):
    """Smooth noise, as a function of the predictors less the target. See `SmoothFit.solve` for the rest."""

    part: Part
    target: FloatArray | None = None
    start: FloatArray | None = None
    pilot: Term | None = None
    counts: FloatArray | None = None
    may_diverge: bool = False
    has_wall: bool = False


class SmoothSolver:
    """Fits one model under smooth noise, and keeps what does not depend on the observations."""

    def __init__(self, model: Model) -> None:
        self.reduction = None if model.prior is None and not model.is_wide else reduction_of(model)
        self.model = model if self.reduction is None else self.reduction.model
        self.newtons = _newtons(self.model)

    def solve(self, likelihood: Likelihood, monitor: Monitor) -> Estimate:
        """UNBOUNDED is a suspicion, and comes only if the likelihood ``may_diverge``."""
        if self.reduction is None:
            return self._solve(likelihood, monitor)
        start = self.reduction.contract(likelihood.start)
        return self.reduction.expand(self._solve(likelihood._replace(start=start), monitor))

    def _solve(self, likelihood: Likelihood, monitor: Monitor) -> Estimate:
        model, (part, target, start, pilot, counts, may_diverge, has_wall) = self.model, likelihood
        assert part.term is not None
        if start is None and (model.prior is not None or model.limits is not None):
            start = np.concatenate(([0.0], model.origin())) if model.intercept else model.origin()
        newtons = [] if has_wall else self.newtons
        for newton in newtons:
            found = newton.solve(part.term, target, start, pilot, counts, may_diverge, monitor)
            if found[0] not in UNPROVED:
                return _new(Estimate, found)
        if may_diverge:
            return Estimate(Status.UNBOUNDED, model.origin(), 0.0, np.zeros(model.A.shape[0]), ())
        estimate = solve_general(model, part, target, monitor, likelihood.start)
        if not newtons or estimate.status in (Status.LIMIT, Status.INFEASIBLE):
            return estimate
        found = newtons[-1].solve(part.term, target, stacked(estimate, model), None, counts, False, monitor)
        return _new(Estimate, found) if found[0] == Status.OPTIMAL else estimate


def stacked(estimate: Estimate, model: Model) -> FloatArray:
    """An estimate as a start: the intercept, if there is one, and then the coefficients."""
    return np.append(np.full(int(model.intercept), estimate.intercept), estimate.coef)


def _newtons(model: Model) -> list[SmoothFit]:
    """The kinds of Newton's method that suit the model, the likely faster first."""
    A, (rows, columns) = model.A, model.A.shape
    if model.is_free and columns <= _FEW_COLUMNS:
        return [SmoothFit(A, model.intercept, model.ones, None, None, model.mass)]
    constraints, part = model.all_limits.C.shape[0], model.column_part
    if (model.prior is not None and model.prior._has_wall) or constraints * columns > _MOST_DENSE_CONSTRAINTS:
        return []
    arguments = A, model.intercept, model.ones, part.term, model.hinges(), model.mass
    can_factor = columns <= min(_MOST_FACTORED_COLUMNS, _FEW_COLUMNS + 2 * (rows + constraints))
    newtons = [SmoothFit(*arguments)] if can_factor else []
    is_shrunk = bool(part.kinks) or (part.term is not None and not is_dense(A))
    if not constraints and (not can_factor or (is_shrunk and columns > _FEW_COLUMNS)):
        # Give up at about the cost of the next method, whose products run some ten times faster.
        short = min(rows, columns)
        newtons.insert(
            0, SmoothFit(*arguments, _LEAST_SWEEPS * (A.size + rows + columns) + short * (A.size + short**2))
        )
    return newtons


def solve_kinked(model: Model, noise: Density, target: FloatArray, monitor: Monitor) -> Estimate:
    """Fit under piecewise-linear noise, whose ``loc`` is already part of the target.

    Flat noise with nothing to choose among the fits that it allows gives the one of least width.
    """
    prior = model.prior
    reduction = None if prior is None and not model.is_wide else reduction_of(model)
    if reduction is not None:
        return reduction.expand(solve_kinked(reduction.model, noise, target, monitor))
    is_minimax = noise._is_flat and (prior is None or prior._is_flat)
    if type(model.A) is np.ndarray and not model.is_wide and (prior is None or not prior._is_smooth):
        estimate = _solve_polyhedral(model, noise, target, is_minimax, monitor)
        if estimate is not None and estimate.status != Status.NUMERICAL:
            return estimate
    if is_minimax:
        from convexdet.estimation._general import Form

        estimate = Form(model, Part(lower=0.0, upper=0.0), target).solve_minimax(noise._unit, monitor)
    else:
        estimate = _solve_without_outliers(model, noise, target, monitor)
    return estimate._replace(dependent=dependent_columns(model))


def _solve_without_outliers(model: Model, noise: Density, target: FloatArray, monitor: Monitor) -> Estimate:
    """Past the last kink a residual's size has no effect on the fit, but a huge one would swamp the objective."""
    part = noise._part(len(target), 0.0, -1.0, model.row_weights)
    middle = np.median(target) if model.intercept else 0.0
    reach = _OUTLYING * (
        np.median(np.abs(target - middle)) + max((abs(kink[0]) for kink in noise._kinks), default=inf)
    )
    excess = target - np.clip(target, middle - reach, middle + reach)
    if reach and excess.any():
        estimate = solve_general(model, part, np.clip(target, middle - reach, middle + reach), monitor)
        if np.all((np.sign(excess) * estimate.residuals)[excess != 0] > reach / 2):
            return estimate._replace(residuals=estimate.residuals + excess)
    return solve_general(model, part, target, monitor)


def _solve_polyhedral(
    model: Model, noise: Density, target: FloatArray, is_minimax: bool, monitor: Monitor
) -> Estimate | None:
    weights, scale, hinges = model.weights, noise.scale, noise._kinks
    if is_minimax:
        weights = 1.0 / scale if type(scale) is np.ndarray else None
    elif noise._is_flat:
        if type(scale) is not float:
            return None
        weights, hinges = None, tuple((at * scale, left, right) for at, left, right in _WITHIN)
    elif scale is not None and (model.prior is not None or type(scale) is np.ndarray):
        weights = np.broadcast_to(model.row_weights / scale, len(target)).copy()
    extra = None if model.is_free else hinge_rows(model.hinges(), model.A.shape[1])
    assert isinstance(model.A, np.ndarray)
    found = fit_polyhedral(
        model.A, target, model.intercept, weights, None if is_minimax else hinges, monitor, extra
    )
    return _new(Estimate, found)


def solve_general(
    model: Model, data: Part, target: FloatArray | None, monitor: Monitor, start: FloatArray | None = None
) -> Estimate:
    from convexdet.estimation._general import Form

    level = None if start is None or target is not None else float(start[0])
    return Form(model, data, 0.0 if target is None else target, level).solve(monitor)


def check_limits(model: Model) -> None:
    """The solvers take it that no coefficient's own limits cross."""
    if model.prior is not None and model.limits is not None and model.prior.cov is None:
        if np.any(model.column_part.lower > model.column_part.upper):
            raise_conflict(model, "", -inf, inf)


def raise_conflict(model: Model, keyword: str, lower: Numbers, upper: Numbers) -> None:
    """After a solver's INFEASIBLE, raise the error that names the cause, if a certificate bears it out."""
    from convexdet.estimation._failures import find_conflict

    error = find_conflict(model, keyword, lower, upper)
    if error is not None:
        raise error
