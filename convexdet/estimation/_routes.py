"""What the routes for smooth and kinked noise share. The general program is imported only when needed."""

from __future__ import annotations

from math import inf, prod
from typing import TYPE_CHECKING

from convexdet._errors import Status
from convexdet.estimation._density import Numbers, Part
from convexdet.estimation._matrices import dense, is_dense
from convexdet.estimation._model import Estimate, Model

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray

UNPROVED = (int(Status.NUMERICAL), int(Status.INFEASIBLE))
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


def raise_conflict(model: Model, keyword: str, lower: Numbers, upper: Numbers) -> None:
    """After a solver's INFEASIBLE, raise the error that names the cause, if a certificate bears it out."""
    from convexdet.estimation._failures import find_conflict

    error = find_conflict(model, keyword, lower, upper)
    if error is not None:
        raise error
