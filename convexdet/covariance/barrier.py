"""Any knowledge at all, by the barrier method."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from convexdet._core.base.monitor import Monitor
from convexdet._core.logdet.barrier import Likelihood
from convexdet._core.logdet.cone import Cone, Magnitudes
from convexdet._core.logdet.inverse import log_det
from convexdet._errors import Status
from convexdet._inputs import FloatArray
from convexdet.covariance.conflict import contradiction, feasible_start
from convexdet.covariance.estimate import Estimate, UndecidedError, checked
from convexdet.covariance.existence import free_direction, no_maximizer
from convexdet.covariance.knowledge import Knowledge
from convexdet.covariance.matrices import EPSILON, is_definite, rescaled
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
    reached, gap = _objective(Y, knowledge, estimate.precision), monitor.gap
    with suppress(UndecidedError):
        for sparser in _with_zeros(Y, knowledge, estimate.precision, vanishing, monitor):
            loss = _objective(Y, knowledge, sparser.precision) - reached
            if monitor.stop_reason or (sparser.converged and loss <= gap + monitor.tol + _rounding(estimate)):
                monitor.gap = max(gap + loss, 0.0)
                return sparser
    monitor.gap = gap  # the optimum needs those entries, small as they are
    return checked(estimate.precision, knowledge.limits, monitor)._replace(converged=not monitor.stop_reason)


def _with_zeros(
    Y: FloatArray, knowledge: Knowledge, S: FloatArray, vanishing: NDArray[np.bool_], monitor: Monitor
) -> Iterator[Estimate]:
    """S with those entries set to zero; and, in case that breaks a limit, a solve that holds them there."""
    rounded = np.where(vanishing, 0.0, S)
    if is_definite(rounded):
        yield checked(rounded, knowledge.limits, monitor)
    fewer = knowledge._replace(penalty=np.where(vanishing, np.inf, knowledge.penalty))
    if found := feasible_start(Y, fewer, monitor):
        yield maximize(Y, fewer, *found, monitor)


def _follow_path(
    Y: FloatArray, knowledge: Knowledge, system: System, start: FloatArray, monitor: Monitor
) -> tuple[Estimate, NDArray[np.bool_]]:
    """The estimate, and a mask of its penalized entries that tend to zero with the barrier's weight."""
    cost = system.linear_form(rescaled(Y, 1 / system.scale))
    penalty = np.where(np.isfinite(knowledge.penalty), knowledge.penalty, 0.0)
    prices = system.linear_form(rescaled(penalty, 1 / system.scale))
    penalized = np.flatnonzero(prices).astype(np.intc)
    cones = [*system.cones(), Magnitudes(penalized, prices[penalized], system.size)]
    equations = system.equations([system.unit(ONE), system.unit(SHIFT)])
    path = Likelihood(system.structure, cones, len(system.blocks), equations, cost)
    weight = max(float(cost @ start + prices @ np.abs(start)), len(Y)) / sum(cone.degree for cone in cones)
    status, x = path.run(start, weight, _AIM * monitor.tol, monitor.tol, monitor)

    monitor.gap = path.best_gap
    monitor.dual_residual = float(np.abs(rescaled(system.gradient(path.residual), system.scale)).max())
    S = system.matrix(x)
    estimate = checked(rescaled(S, 1 / system.scale), knowledge.limits, monitor)
    allowed = monitor.tol * max(float(cost @ x), abs(log_det(S)), 1.0) + _rounding(estimate)
    if status == Status.LIMIT or path.best_gap > allowed:
        estimate = estimate._replace(converged=False)
    return estimate, _vanishing(system, S, cones[-1], prices, monitor.tol)


def _vanishing(
    system: System, S: FloatArray, magnitudes: Cone, prices: FloatArray, tol: float
) -> NDArray[np.bool_]:
    """Where an entry's relative size is below both what the gap can tell and its multiplier's slack."""
    penalized, root = prices > 0, np.sqrt(S.diagonal())
    slack, dual = (entries.reshape(-1, 2) for entries in magnitudes.slack_and_dual())
    sizes = slack.max(axis=1) / system.linear_form(np.outer(root, root))[penalized]
    marks = np.zeros(system.size)
    marks[penalized] = sizes < np.minimum(dual.min(axis=1) / prices[penalized], tol**0.5)
    return np.not_equal(system.matrix(marks), 0)


def _rounding(estimate: Estimate) -> float:
    """What the last few bits of S's entries are worth in log det S. No smaller gap can be proved."""
    return 32 * EPSILON * float(np.abs(estimate.precision * estimate.covariance).sum())


def _objective(Y: FloatArray, knowledge: Knowledge, S: FloatArray) -> float:
    return float(np.vdot(S, Y)) - log_det(S) + knowledge.cost(S)
