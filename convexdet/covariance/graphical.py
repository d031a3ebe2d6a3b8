"""Known zeros and the ℓ₁ penalty: a closed form or sweeps for each connected component, and a Newton finish."""

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._core.logdet.gap import Judge
from convexdet._core.logdet.graph import component_labels, fit_decomposable, perfect_order
from convexdet._core.logdet.inverse import inverse
from convexdet._core.logdet.sweeps import Sweeps
from convexdet._errors import Status
from convexdet._inputs import FloatArray
from convexdet.covariance.barrier import maximize
from convexdet.covariance.estimate import Estimate, UndecidedError
from convexdet.covariance.existence import free_direction, no_maximizer, singular_clique
from convexdet.covariance.formulation import MOST_UNKNOWNS, count_unknowns, formulate
from convexdet.covariance.knowledge import Knowledge
from convexdet.covariance.matrices import rescaled
from convexdet.covariance.sample import Sample
from convexdet.covariance.system import ONE

_NEARLY_ACTIVE = 0.9  # an entry whose multiplier is this part of its penalty may yet become an edge
# The gap is the square of the error in S, so the sweeps go on until R's correlations are right too: to tol
# where a sweep costs nothing, and to this multiple of it in a large problem.
_LOOSEST = 100
_FINISH_UNKNOWNS = 6000  # their Newton matrix is as large as nine matrices of order 2,000
_SUSPECT = 1e9  # a variable that the others explain to one part in this may be explained exactly


class _Unbounded(Exception):
    """Carries a component's direction, at a unit diagonal."""


def fit_graph(sample: Sample, penalty: FloatArray, monitor: Monitor) -> Estimate:
    C, n = sample.correlation, sample.n
    for constant in np.flatnonzero(C.diagonal() == 0)[:1]:
        raise no_maximizer(sample, np.diag(np.eye(1, n, constant)[0]))
    penalty = rescaled(penalty, 1 / sample.scale)
    # Variables that no correlation above its penalty connects are independent in the answer (Witten,
    # Friedman and Simon; Mazumder and Hastie).
    labels = component_labels(np.abs(C) > penalty)
    precision, covariance = np.eye(n), np.eye(n)
    converged, gap, residual = True, 0.0, 0.0
    for label in np.flatnonzero(np.bincount(labels) > 1):
        members = np.flatnonzero(labels == label)
        block = np.ix_(members, members) if len(members) < n else np.s_[:, :]
        try:
            precision[block], covariance[block], solved = _fit_component(
                sample, C[block], penalty[block], monitor
            )
        except _Unbounded as unbounded:
            direction = np.zeros((n, n))
            direction[block] = unbounded.args[0]
            raise no_maximizer(sample, rescaled(direction, 1 / sample.scale)) from None
        converged, gap, residual = (
            converged and solved,
            gap + monitor.gap,
            max(residual, monitor.dual_residual),
        )
    monitor.gap, monitor.dual_residual = gap, residual
    return Estimate(rescaled(precision, 1 / sample.scale), rescaled(covariance, sample.scale), converged)


def _fit_component(sample: Sample, C: FloatArray, penalty: FloatArray, monitor: Monitor) -> Estimate:
    judge = Judge(C, penalty)
    free = penalty == 0
    if (free | np.isinf(penalty)).all() and (order := perfect_order(free)) is not None:
        exact = fit_decomposable(C, free, order)
        solved = exact is not None and judge.is_optimal(exact, monitor)
    else:
        residual = monitor.tol * min(len(C) / 3, _LOOSEST)
        solved = Sweeps(judge).run(monitor, residual, _FINISH_UNKNOWNS) == Status.OPTIMAL
    if monitor.stop_reason:
        return _partial(judge.precision)
    if sample.is_singular and (not solved or judge.precision.max() > _SUSPECT):
        _require_maximizer(C, penalty, monitor)
    if solved:
        return Estimate(judge.precision, judge.covariance)
    return _finish(C, penalty, judge.precision, monitor)


def _require_maximizer(C: FloatArray, penalty: FloatArray, monitor: Monitor) -> None:
    if count_unknowns(Knowledge(np.where(penalty > 0, np.inf, 0.0))) > MOST_UNKNOWNS:
        direction = singular_clique(C, penalty == 0)
    else:
        direction = free_direction(C, Knowledge(penalty), monitor)
    if direction is not None:
        raise _Unbounded(direction)


def _partial(precision: FloatArray) -> Estimate:
    """The sweeps' last matrix, or the identity until that is positive definite."""
    covariance = inverse(precision)
    if covariance is None:
        return Estimate(np.eye(len(precision)), np.eye(len(precision)), False)
    return Estimate(precision, covariance, False)


def _finish(C: FloatArray, penalty: FloatArray, guess: FloatArray, monitor: Monitor) -> Estimate:
    """Newton's method on the entries that the sweeps found, widened until no other entry would help."""
    working, estimate = (guess != 0) | (penalty == 0), _partial(guess)
    while True:
        knowledge = Knowledge(np.where(working, penalty, np.inf))
        if count_unknowns(knowledge) > MOST_UNKNOWNS:
            return estimate._replace(converged=False)
        system = formulate(knowledge, np.ones(len(C)))
        identity = system.linear_form(np.eye(len(C)) / 4) + system.unit(ONE)
        estimate = maximize(C, knowledge, system, identity, monitor)
        pull = np.where(working, 0.0, np.abs(estimate.covariance - C))
        if not estimate.converged or (pull <= penalty).all():
            return estimate
        working |= pull > _NEARLY_ACTIVE * penalty
