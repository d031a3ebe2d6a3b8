"""Fits under smooth noise: Newton's method, and the general program where that fails."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from convexdet._core.fits.solve import COORDINATES, GATHERED, SmoothFit
from convexdet._core.terms.term import Scaled
from convexdet._errors import Status
from convexdet.estimation._densities import SQUARE
from convexdet.estimation._density import Density, Part
from convexdet.estimation._dependence import dependent_columns
from convexdet.estimation._matrices import is_dense
from convexdet.estimation._model import Estimate, Model
from convexdet.estimation._reduction import reduction_of
from convexdet.estimation._routes import UNPROVED, solve_general

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._core.terms.term import Term
    from convexdet._inputs import FloatArray

_new = tuple.__new__  # makes a named tuple in a third of the time
_FEW_COLUMNS = 100  # up to here a factor of the Hessian costs little more than a pass over the data
_LEAST_SWEEPS = 300  # over the data, that the method of coordinates may always take
_USUAL_PASSES = 30  # over sparse data, that a step by conjugate gradients takes
_MOST_FACTORED_COLUMNS = 2000  # past it a dense Hessian, and each change of the active set, is too slow
_MOST_DENSE_CONSTRAINTS = 2e7  # entries


class Likelihood(NamedTuple):
    """Smooth noise, as a function of the predictors less the target. See `SmoothFit.solve` for the rest."""

    part: Part
    target: FloatArray | None = None
    start: FloatArray | None = None
    pilot: Term | None = None
    counts: FloatArray | None = None
    may_diverge: bool = False
    has_wall: bool = False


def likelihood_of(noise: Density, model: Model) -> Likelihood:
    """For the noise of a linear model, with no target yet. Least squares gives any other noise its start."""
    rows, weights = model.A.shape[0], model.row_weights
    part = noise._part(rows, 0.0, -1.0, weights)
    assert part.term is not None
    pilot = None if part.term.is_quadratic else Scaled(SQUARE, rows, -noise._mode, 1 / part.spread, weights)
    return Likelihood(part, None, None, pilot, None, False, noise._has_wall)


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
            found = _new(
                Estimate, newton.solve(part.term, target, start, pilot, counts, may_diverge, monitor)
            )
            if found[0] not in UNPROVED:
                return found if newton.finds_dependence else found._replace(dependent=self.dependent)
        if may_diverge:
            return Estimate(Status.UNBOUNDED, model.origin(), 0.0, np.zeros(model.A.shape[0]), ())
        estimate = solve_general(model, part, target, monitor, likelihood.start)
        if not newtons or estimate.status in (Status.LIMIT, Status.INFEASIBLE):
            return estimate._replace(dependent=self.dependent)
        polished = newtons[-1].solve(
            part.term, target, stacked(estimate, model), None, counts, False, monitor
        )
        best = Estimate(*polished) if polished[0] == Status.OPTIMAL else estimate
        return best._replace(dependent=self.dependent)

    @cached_property
    def dependent(self) -> tuple[int, ...]:
        return dependent_columns(self.model)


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
    if constraints or columns <= _FEW_COLUMNS:
        return newtons
    if not (can_factor and (is_dense(A) or model.is_free or _has_cheap_factor(A))):
        # Give up at about the cost of the next method, whose products run some ten times faster.
        short = min(rows, columns)
        most_work = _LEAST_SWEEPS * (A.size + rows + columns) + short * (A.size + short**2)
        newtons.insert(0, SmoothFit(*arguments, COORDINATES, most_work))
    if is_dense(A) and not (can_factor and (model.is_free or part.term is not None)):
        newtons.insert(0, SmoothFit(*arguments, GATHERED))
    return newtons


def _has_cheap_factor(A: Any) -> bool:
    """In entries of a sparse pass: the Gram matrix, its storage, and a factorization at the dense rate."""
    rows, columns = A.shape
    return bool(A.nnz**2 / (2 * rows) + 10 * columns**2 + columns**3 / 100 <= _USUAL_PASSES * A.nnz)
