"""Huber's fit with an unknown scale, which must equal the normalized median residual of its own fit."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import numpy as np

from convexdet._errors import Status
from convexdet.estimation._densities import Laplace
from convexdet.estimation._kinked import solve_kinked
from convexdet.estimation._linear_fit import rounding
from convexdet.estimation._matrices import median
from convexdet.estimation._smooth import likelihood_of, stacked

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.estimation._density import Density
    from convexdet.estimation._model import Estimate, Model
    from convexdet.estimation._smooth import SmoothSolver

_MOST_ROUNDS = 200
_MOST_SHRINKING = 0.01  # a secant step stops at this share of the plain iteration's next scale
_VANISHED = 1e-7  # of the first scale or the target; under it, most points may lie on one plane


def fit_with_scale(
    solver: SmoothSolver,
    model: Model,
    noise: Density,
    target: FloatArray,
    estimate: Estimate,
    monitor: Monitor,
) -> tuple[Estimate, float]:
    """From the least-squares ``estimate``, find the fixed point of R's rlm by the secant method."""
    scale = noise._estimate_scale(estimate.residuals, model.weights)
    if estimate.status:
        return estimate, scale
    floor, low, high, previous = 0.0, 0.0, inf, None
    vanishing = _VANISHED * max(scale, median(np.abs(target)))
    for _ in range(_MOST_ROUNDS):
        if scale <= vanishing:
            estimate = solve_kinked(model, Laplace(), target, monitor)  # the limit of Huber's fit
            floor, vanishing = median(rounding(model, target, estimate)), -inf
            scale, high, previous = noise._estimate_scale(estimate.residuals, model.weights), inf, None
            if scale <= floor or estimate.status:
                return estimate, 0.0
        likelihood = likelihood_of(noise._with(scale=scale), model)
        estimate = solver.solve(
            likelihood._replace(start=stacked(estimate, model), pilot=None), target, monitor
        )
        change = noise._estimate_scale(estimate.residuals, model.weights) - scale
        if estimate.status or min(abs(change), high - low) <= monitor.tol * scale + floor:
            return estimate, scale
        low, high = (scale, high) if change > 0 else (low, scale)
        guess = scale + change
        if previous is not None and (change - previous[1]) * (scale - previous[0]) < 0:
            secant = scale - change * (scale - previous[0]) / (change - previous[1])
            guess = max(secant, _MOST_SHRINKING * guess)
        previous, scale = (scale, change), guess if low <= guess < high else (low + high) / 2
    return estimate._replace(status=Status.NUMERICAL), scale
