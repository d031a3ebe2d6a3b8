"""What the models of labels and of counts share."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import numpy as np

from convexdet._core.terms.term import Stiffened
from convexdet._errors import Status
from convexdet.estimation._density import Part, require_scale
from convexdet.estimation._dependence import distinct_columns
from convexdet.estimation._matrices import scaled
from convexdet.estimation._routes import UNPROVED, check_limits, raise_conflict, solve_general, touches
from convexdet.estimation._smooth import Likelihood, SmoothSolver

if TYPE_CHECKING:
    from collections.abc import Callable

    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.estimation._model import Estimate, Model

_UNBOUNDED, _NUMERICAL = int(Status.UNBOUNDED), int(Status.NUMERICAL)
# Of the largest. Between separated classes most rows have none, and Newton's system would be rounding.
_LEAST_CURVATURE = 1e-13
_LEAST_RATE = 1e-6  # of the mean rate; a solve that failed cannot tell less from zero
# Of the mean rate, under the positive counts: the first that the limits allow.
_START_RATES = 0.5, 1e-3, _LEAST_RATE


def maximize(
    model: Model, likelihood: Likelihood, signs: Callable[[], FloatArray], cause: str, monitor: Monitor
) -> Estimate:
    """Solve, and settle any doubt that a maximizer exists; `refuse_divergence` explains the arguments."""
    if not model.is_free:
        require_scale(model.prior)
        check_limits(model)
    if model.has_traded_prior and likelihood.may_diverge:  # only the intercept can, if all pull one way
        is_one_sided = model.intercept and abs(signs().sum()) == model.A.shape[0]
        likelihood = likelihood._replace(may_diverge=bool(is_one_sided))
    has_floor = likelihood.part.lower == 0.0  # a positive count needs a mean that is above it
    if has_floor and likelihood.start is None:
        likelihood = likelihood._replace(start=_positive_vertex(model, likelihood, signs(), monitor))
    estimate = _solve(model, likelihood, signs, cause, monitor)
    if estimate[0] in UNPROVED or (model.prior is not None and touches(model.prior, estimate.coef)):
        raise_conflict(model, "link", _floor(likelihood, signs(), _LEAST_RATE) if has_floor else -inf, inf)
    if estimate[0] == _NUMERICAL and model.is_free:
        for kept in distinct_columns(model):
            start = likelihood.start if model.intercept else None
            fewer = model.but(A=scaled(model.A, columns=kept))
            estimate = _solve(fewer, likelihood._replace(start=start), signs, cause, monitor)
            if estimate.status != _NUMERICAL:
                return estimate._replace(coef=np.where(kept, estimate.coef, 0.0))
    return estimate


def _solve(
    model: Model, likelihood: Likelihood, signs: Callable[[], FloatArray], cause: str, monitor: Monitor
) -> Estimate:
    solver = SmoothSolver(model)
    estimate = solver.solve(likelihood, None, monitor)
    if estimate[0] != _UNBOUNDED:
        return estimate
    from convexdet.estimation._existence import refuse_divergence

    if not model.is_free:
        raise_conflict(model, "link", -inf, inf)
    status = refuse_divergence(model, signs(), cause, monitor)
    if status:
        return estimate._replace(status=status)
    assert likelihood.part.term is not None
    stiffened = likelihood.part._replace(term=Stiffened(likelihood.part.term, _LEAST_CURVATURE))
    for part in (stiffened, likelihood.part):  # the one is the surer, but now and then too slow
        estimate = solver.solve(likelihood._replace(part=part, may_diverge=False), None, monitor)
        if estimate.status not in UNPROVED:
            break
    return estimate


def _floor(likelihood: Likelihood, signs: FloatArray, share: float) -> FloatArray:
    """This share of the mean rate under each positive count, and zero under the others."""
    return np.where(signs == 0, share * likelihood.part.spread**2, 0.0)


def _positive_vertex(
    model: Model, likelihood: Likelihood, signs: FloatArray, monitor: Monitor
) -> FloatArray | None:
    """A start without an intercept. An interior point would drift in directions that change no rate."""
    limited = model.within_prior()
    for share in _START_RATES:
        estimate = solve_general(limited, Part(lower=0.0), _floor(likelihood, signs, share), monitor)
        if estimate.status != Status.INFEASIBLE:
            return estimate.coef if estimate.status == Status.OPTIMAL else None
    raise_conflict(model, "link", _floor(likelihood, signs, _LEAST_RATE), inf)
    return None


def level_start(model: Model, level: float) -> FloatArray:
    """The prior's own coefficients, with the intercept that makes this the least of the predictors."""
    start = np.zeros(1 + model.A.shape[1])
    if not model.is_free:
        start[1:] = origin = model.origin()
        level -= np.min(model.A @ origin) if origin.any() else 0.0
    start[0] = level
    return start
