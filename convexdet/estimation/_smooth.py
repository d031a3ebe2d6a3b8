"""Fits under smooth noise: Newton's method, and the general program where that fails."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from convexdet._core.fits.solve import SmoothFit
from convexdet._core.terms.term import Scaled
from convexdet._errors import Status
from convexdet._result import cached_property
from convexdet.estimation._densities import SQUARE, Uniform
from convexdet.estimation._density import Density, Part, new_tuple
from convexdet.estimation._dependence import dependent_columns
from convexdet.estimation._kinked import solve_kinked
from convexdet.estimation._matrices import dense, largest
from convexdet.estimation._model import Estimate, Model
from convexdet.estimation._reduction import Reduction, reduction_of
from convexdet.estimation._routes import solve_general

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._core.terms.term import Term
    from convexdet._inputs import FloatArray

_FULLEST = 0.25  # past this share of nonzeros dense products are quicker, in little more room
_NEARLY_SQUARE = 1.4  # columns for each row, up to which a prior's own factor is cheaper than the row space
_DRIFTED = 1e5  # a term this many times the largest predictor costs the sums too many digits


class Likelihood(NamedTuple):
    """Smooth noise, as a function of the predictors less the target. See `SmoothFit.solve` for the rest."""

    part: Part
    start: FloatArray | None = None
    pilot: Term | None = None
    counts: FloatArray | None = None
    may_diverge: bool = False
    has_wall: bool = False


def likelihood_of(noise: Density, model: Model) -> Likelihood:
    """For the noise of a linear model. Least squares gives any other noise its start."""
    rows, weights = model.A.shape[0], model.row_weights
    part = noise._part(rows, 0.0, -1.0, weights)
    assert part.term is not None
    pilot = None if part.term.is_quadratic else Scaled(SQUARE, rows, -noise._mode, 1 / part.spread, weights)
    return new_tuple(Likelihood, (part, None, pilot, None, False, noise._has_wall))


class SmoothSolver:
    """Fits one model under smooth noise, and keeps what does not depend on the observations."""

    reduction: Reduction | None = None

    def __init__(self, model: Model, is_repeated: bool = False, reduces: bool = False) -> None:
        rows, columns = model.A.shape
        prior = model.prior
        if type(model.A) is not np.ndarray and model.A.size > _FULLEST * rows * columns:
            model = model.but(A=dense(model.A))
        if reduces or columns > (rows if prior is None else _NEARLY_SQUARE * rows):
            self.reduction = reduction = reduction_of(model)
            model = model if reduction is None else reduction.model
        term, hinges, mode = model.knowledge()
        self.model = model
        self.newton = SmoothFit(
            model.A, model.intercept, model.ones, term, hinges, model.mass, mode, is_repeated
        )

    def solve(self, likelihood: Likelihood, target: FloatArray | None, monitor: Monitor) -> Estimate:
        """UNBOUNDED is a suspicion, and comes only if the likelihood ``may_diverge``."""
        part, start, pilot, counts, may_diverge, has_wall = likelihood
        reduction, prior = self.reduction, self.model.prior
        if reduction is not None:
            start = reduction.contract(start)
        assert part.term is not None
        if has_wall or (prior is not None and prior._has_wall):
            found = self._solve_general(likelihood._replace(start=start, has_wall=True), target, monitor)
        else:
            found = self.newton.solve(part.term, target, start, pilot, counts, may_diverge, monitor)
            found = found or self._solve_general(likelihood._replace(start=start), target, monitor)
        estimate = new_tuple(Estimate, found if found[4] is not None else (*found[:4], self.dependent))
        return estimate if reduction is None else reduction.expand(estimate)

    def _solve_general(self, likelihood: Likelihood, target: FloatArray | None, monitor: Monitor) -> Any:
        model, (part, start, _, counts, may_diverge, has_wall) = self.model, likelihood
        assert part.term is not None
        if model.prior is not None and model.prior.cov is not None:
            return self.decorrelated.solve(likelihood, target, monitor)
        if may_diverge:
            return Status.UNBOUNDED, model.origin(), 0.0, np.zeros(model.A.shape[0]), ()
        found: Any = None if has_wall or target is None else self._solve_from_middle(part, target, monitor)
        nearest = np.clip(0.0, model.all_limits.lower, model.all_limits.upper)
        if found is None and not has_wall and model.has_traded_prior and np.any(model.origin() != nearest):
            # At the prior's mode an exponential may be huge, and Newton's steps descend one slowly.
            plain = np.append(np.zeros(int(model.intercept)), nearest)
            found = self.newton.solve(part.term, target, plain, None, counts, False, monitor)
        if found is not None:
            return found
        found = solve_general(model, part, target, monitor, start)
        if not has_wall and found.status not in (Status.LIMIT, Status.INFEASIBLE):
            figures, near = (
                (monitor.gap, monitor.primal_residual, monitor.dual_residual),
                stacked(found, model),
            )
            better = self.newton.solve(part.term, target, near, None, counts, False, monitor, True)
            is_polished = better is not None and better[0] == Status.OPTIMAL
            if not is_polished and (found.status == Status.NUMERICAL or _has_drifted(model, found, target)):
                better = self.newton.solve_by_factor(part.term, target, start, counts, monitor)
            if better is not None and better[0] == Status.OPTIMAL:
                found = better
            else:
                monitor.gap, monitor.primal_residual, monitor.dual_residual = figures
        return *found[:4], None

    def _solve_from_middle(self, part: Part, target: FloatArray, monitor: Monitor) -> Any:
        """If any fit has its residuals inside a bounded domain, Chebyshev's has."""
        model, width = self.model, np.subtract(part.upper, part.lower)
        if part.term is None or model.ones is not None or not np.all(width < np.inf):
            return None
        middle = solve_kinked(model.but(prior=None), Uniform(), target + part.lower + width / 2, monitor)
        return self.newton.solve(part.term, target, stacked(middle, model), None, None, False, monitor)

    @cached_property
    def decorrelated(self) -> SmoothSolver:
        """Multiplying the columns by the prior's root costs more than the fit, but bears any condition."""
        return SmoothSolver(self.model, reduces=True)

    @cached_property
    def dependent(self) -> tuple[int, ...]:
        return dependent_columns(self.model)


def _has_drifted(model: Model, found: Estimate, target: FloatArray | None) -> bool:
    """Without a prior, an interior point can run far in directions that change no predictor."""
    if model.prior is not None:
        return False
    predictor = found.residuals if target is None else target - found.residuals
    sizes = largest(model.A, 0, blank=0.0)  # an empty column, which constraints see, counts as the largest
    terms = np.where(sizes > 0, sizes, sizes.max(initial=0.0)) * np.abs(found.coef)
    return bool(terms.max(initial=0.0) > _DRIFTED * np.abs(predictor).max())


def stacked(estimate: Estimate, model: Model) -> FloatArray:
    """An estimate as a start: the intercept, if there is one, and then the coefficients."""
    return np.append(np.full(int(model.intercept), estimate.intercept), estimate.coef)
