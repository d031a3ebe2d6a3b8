"""Any knowledge at all, by the barrier method."""

import numpy as np
from numpy.typing import NDArray

from convexdet._core.base.monitor import Monitor
from convexdet._core.logdet.barrier import Likelihood
from convexdet._core.logdet.cone import Magnitudes
from convexdet._core.logdet.inverse import inverse, log_det
from convexdet._errors import Status
from convexdet._inputs import FloatArray
from convexdet.covariance.conflict import contradiction, feasible_start
from convexdet.covariance.estimate import Estimate, UndecidedError
from convexdet.covariance.existence import free_direction, no_maximizer
from convexdet.covariance.knowledge import Knowledge
from convexdet.covariance.matrices import EPSILON, rescaled, symmetric_part
from convexdet.covariance.sample import Sample
from convexdet.covariance.system import ONE, SHIFT, System

_AIM = 0.01  # the gap sought, as a fraction of tol: one more step, which parts zero entries from small ones


def fit_by_barrier(sample: Sample, knowledge: Knowledge, monitor: Monitor) -> Estimate:
    found = feasible_start(sample.Y, knowledge, monitor)
    if found is None:
        raise contradiction(sample.Y, knowledge, monitor)
    if sample.is_singular and (direction := free_direction(sample.Y, knowledge, monitor)) is not None:
        raise no_maximizer(sample, direction)
    return maximize(sample.Y, knowledge, *found, monitor)


def maximize(
    Y: FloatArray, knowledge: Knowledge, system: System, start: FloatArray, monitor: Monitor
) -> Estimate:
    """Follow the central path, and then make exact the zeros that the penalty calls for."""
    estimate, vanishing = _follow_path(Y, knowledge, system, start, monitor)
    if not estimate.converged or not vanishing.any():
        return estimate
    allowed = _objective(Y, knowledge, estimate.precision) + monitor.tol - monitor.gap
    rounded = _checked(np.where(vanishing, 0.0, estimate.precision), knowledge, monitor)
    if rounded.converged and _objective(Y, knowledge, rounded.precision) <= allowed:
        return rounded
    fewer = knowledge._replace(penalty=np.where(vanishing, np.inf, knowledge.penalty))
    found = feasible_start(Y, fewer, monitor)
    if found is not None:
        return maximize(Y, fewer, *found, monitor)
    return _checked(
        estimate.precision, knowledge, monitor
    )  # the limits need those entries, small as they are


def _follow_path(
    Y: FloatArray, knowledge: Knowledge, system: System, start: FloatArray, monitor: Monitor
) -> tuple[Estimate, NDArray[np.bool_]]:
    """The estimate, and a mask of its penalized entries that tend to zero with the barrier's weight."""
    cost = system.linear_form(rescaled(Y, 1 / system.scale))
    penalty = np.where(np.isfinite(knowledge.penalty), knowledge.penalty, 0.0)
    prices = system.linear_form(rescaled(penalty, 1 / system.scale))
    penalized = np.flatnonzero(prices).astype(np.intc)
    magnitudes = Magnitudes(penalized, prices[penalized], system.size)
    cones = [*system.cones(), magnitudes]
    equations = system.equations([system.unit(ONE), system.unit(SHIFT)])
    path = Likelihood(system.structure, cones, len(system.blocks), equations, cost)
    degree = sum(cone.degree for cone in cones)
    status, x = path.run(
        start,
        max(cost @ start + prices @ np.abs(start), len(Y)) / degree,
        _AIM * monitor.tol,
        monitor.tol,
        monitor,
    )
    monitor.gap, monitor.dual_residual = path.best_gap, path.best_residual
    estimate = _checked(rescaled(system.matrix(x), 1 / system.scale), knowledge, monitor)
    size = max(cost @ x, abs(log_det(system.matrix(x))), 1.0)
    accurate = status != Status.LIMIT and path.best_gap <= monitor.tol * size + _rounding(estimate)

    slack, dual = (entries.reshape(-1, 2) for entries in magnitudes.slack_and_dual())
    sizes = system.linear_form(np.outer(*2 * [np.sqrt(system.matrix(x).diagonal())]))[penalized]
    marks = np.zeros(system.size)
    marks[penalized] = slack.max(axis=1) / sizes < dual.min(axis=1) / prices[penalized]
    return estimate._replace(converged=estimate.converged and accurate), system.matrix(marks) != 0


def _rounding(estimate: Estimate) -> float:
    """What the last few bits of S's entries are worth in log det S. No smaller gap can be proved."""
    return 32 * EPSILON * float(np.abs(estimate.precision * estimate.covariance).sum())


def _checked(precision: FloatArray, knowledge: Knowledge, monitor: Monitor) -> Estimate:
    """An estimate that counts as converged only if it meets the limits in the caller's own terms."""
    precision = symmetric_part(precision)
    covariance = inverse(precision)
    if covariance is None:
        raise UndecidedError
    monitor.primal_residual = max(
        [0.0, *(limit.violation(precision, covariance) for limit in knowledge.limits)]
    )
    return Estimate(precision, covariance, monitor.primal_residual <= monitor.tol)


def _objective(Y: FloatArray, knowledge: Knowledge, S: FloatArray) -> float:
    return float(np.vdot(S, Y)) - log_det(S) + knowledge.cost(S)
