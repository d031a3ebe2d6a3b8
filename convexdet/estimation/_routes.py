"""What the routes for smooth and kinked noise share. The general program is imported only when needed."""

from __future__ import annotations

from math import inf, prod
from typing import TYPE_CHECKING

from convexdet._errors import Status
from convexdet.estimation._densities import Uniform
from convexdet.estimation._density import Density, Numbers, Part
from convexdet.estimation._matrices import dense, is_dense
from convexdet.estimation._model import Estimate, Model

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray

UNPROVED = (int(Status.NUMERICAL), int(Status.INFEASIBLE))
INSIDE = 1e-6  # of a barrier's half width: far enough in for a linear program to tell from its end
_AT_END = 1 - 1e-9  # of the same: the accuracy to which the solvers hold a limit
_MOST_FILLED = 1e6  # entries of a sparse matrix that is tried again dense, whose factor keeps more digits


def solve_general(
    model: Model, data: Part, target: FloatArray | None, monitor: Monitor, start: FloatArray | None = None
) -> Estimate:
    from convexdet.estimation._general import Form

    form = Form(model, data, 0.0, start) if target is None else Form(model, data, target)
    estimate = form.solve(monitor)
    if estimate.status == Status.NUMERICAL and not is_dense(model.A) and prod(model.A.shape) <= _MOST_FILLED:
        return solve_general(model.but(A=dense(model.A)), data, target, monitor, start)
    return estimate


def check_limits(model: Model) -> None:
    """The solvers take it that no coefficient's own limits cross."""
    if model.prior is None or model.limits is None or model.prior.cov is not None:
        return
    if len(model.columns_without_room()):
        raise_conflict(model, "", -inf, inf)


def touches(density: Density, v: FloatArray) -> bool:
    """Whether some entry is all but at an end of a barrier, which a solver may have met only by rounding."""
    if not density._is_barrier:
        return False
    lower, upper = density._domain()
    return bool(abs(v - density.loc - (lower + upper) / 2).max(initial=0.0) >= _AT_END * (upper - lower) / 2)


def raise_conflict(model: Model, keyword: str, lower: Numbers, upper: Numbers) -> None:
    """After INFEASIBLE, or a fit that `touches` its prior, name the cause if a certificate bears it out."""
    from convexdet.estimation._failures import find_conflict

    error, prior = find_conflict(model, keyword, lower, upper), model.prior
    if error is None and prior is not None and prior._is_barrier:
        low, high = prior._domain()
        inside = Uniform((1 - INSIDE) * (high - low) / 2, loc=prior.loc + (low + high) / 2)
        advice = "Every fit touches the ends of the prior's domain, where the density is zero"
        error = find_conflict(model.but(prior=inside), keyword, lower, upper, None, advice)
    if error is not None:
        raise error
