"""What the models of labels and of counts share."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import numpy as np

from convexdet._errors import Status
from convexdet.estimation._density import require_scale
from convexdet.estimation._routes import UNPROVED, check_limits, raise_conflict
from convexdet.estimation._smooth import Likelihood, SmoothSolver

if TYPE_CHECKING:
    from collections.abc import Callable

    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.estimation._model import Estimate, Model

_LEAST_RATE = 1e-6  # of the mean rate; a solve that failed cannot tell less from zero


def maximize(
    model: Model, likelihood: Likelihood, signs: Callable[[], FloatArray], cause: str, monitor: Monitor
) -> Estimate:
    """Solve, and settle any doubt that a maximizer exists; `find_divergence` explains the arguments."""
    if not model.is_free:
        require_scale(model.prior)
        check_limits(model)
    solver = SmoothSolver(model)
    estimate = solver.solve(likelihood, monitor)
    if estimate.status == Status.UNBOUNDED:
        from convexdet.estimation._existence import find_divergence

        if not model.is_free:
            raise_conflict(model, "link", -inf, inf)
        error = find_divergence(model, signs(), cause, monitor)
        if error is not None:
            raise error
        estimate = solver.solve(likelihood._replace(may_diverge=False), monitor)
    if estimate.status in UNPROVED:
        has_floor = np.isfinite(likelihood.part.lower)  # a positive count needs a mean that is above it
        least = _LEAST_RATE * likelihood.part.spread**2 * (signs() == 0) if has_floor else -inf
        raise_conflict(model, "link", least, inf)
    return estimate
