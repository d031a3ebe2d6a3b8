"""Known zeros and the ℓ₁ penalty: for each connected component a closed form, or sweeps and Newton."""

import numpy as np
from numpy.typing import NDArray

from convexdet._core.base.arrays import extent
from convexdet._core.base.monitor import Monitor
from convexdet._core.logdet.components import Components
from convexdet._core.logdet.gap import Judge, dual_residual
from convexdet._core.logdet.graph import fit_decomposable, perfect_order
from convexdet._core.logdet.inverse import inverse
from convexdet._core.logdet.sweeps import Sweeps
from convexdet._core.logdet.symmetric import diagonal_range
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
# The part of a variable's unexplained variance that a sweep must leave. Taking most of it is quick, but with
# very few samples it can jam although a maximizer exists.
_BOLD, _GENTLE = 0.25, 0.97
_SUSPECT = 1e9  # a variable that the others explain to one part in this may be explained exactly


def fit_graph(sample: Sample, given_penalty: FloatArray, monitor: Monitor) -> Estimate:
    if sample.least_variance == 0:
        raise no_maximizer(sample, np.diag(np.eye(1, sample.n, int(sample.Y.diagonal().argmin()))[0]))
    if extent(given_penalty.ravel())[1] == 0:
        S = inverse(sample.Y)
        if S is not None and extent(S.diagonal() * sample.Y.diagonal())[1] <= _SUSPECT:
            monitor.factorizations += 1
            return Estimate(S, sample.Y.copy())
    whole = Components(sample.correlation, sample.scale, given_penalty)
    converged, gap = True, 0.0
    for block in whole.blocks:
        C, penalty = whole.problem(block)
        estimate = _fit_quickly(C, penalty, monitor)
        if not monitor.stop_reason:
            if (
                not estimate.converged or diagonal_range(estimate.precision)[1] > _SUSPECT
            ) and sample.is_singular:
                _require_maximizer(sample, block, C, penalty, monitor)
            if not estimate.converged:
                estimate = _finish(C, penalty, estimate, monitor)
        whole.place(block, estimate.precision, estimate.covariance)
        converged &= estimate.converged
        gap += monitor.gap
    precision, covariance = whole.precision, whole.covariance
    monitor.gap, monitor.dual_residual = gap, dual_residual(precision, covariance, sample.Y, given_penalty)
    return Estimate(precision, covariance, converged)


def _fit_quickly(C: FloatArray, penalty: FloatArray, monitor: Monitor) -> Estimate:
    """By the closed form if there is one, and otherwise by sweeps for as long as they pay."""
    judge = Judge(C, penalty)
    if (order := perfect_order(penalty)) is not None:
        exact = fit_decomposable(C, penalty, order)
        solved = exact is not None and judge.is_optimal(exact, monitor)
    else:
        residual = monitor.tol * min(len(C) / 3, _LOOSEST)
        status = Sweeps(judge, _BOLD).run(monitor, residual, _FINISH_UNKNOWNS)
        if status == Status.NUMERICAL and np.count_nonzero(judge.precision) > 2 * _FINISH_UNKNOWNS:
            if monitor.gap <= monitor.tol:  # Newton's method is not to be had, and only polish is lacking
                return Estimate(judge.precision, judge.covariance)
            status = Sweeps(judge, _GENTLE).run(monitor, residual, _FINISH_UNKNOWNS)
        solved = status == Status.OPTIMAL
    return Estimate(judge.precision, judge.covariance) if solved else _partial(judge.precision)


def _require_maximizer(
    sample: Sample, block: NDArray[np.intc], C: FloatArray, penalty: FloatArray, monitor: Monitor
) -> None:
    unpenalized = Knowledge(np.where(penalty > 0, np.inf, 0.0))
    if count_unknowns(unpenalized) > MOST_UNKNOWNS:
        found = singular_clique(C, unpenalized.penalty == 0)
    else:
        found = free_direction(C, unpenalized, monitor)
    if found is not None:
        direction = np.zeros_like(sample.Y)
        direction[np.ix_(block, block)] = found
        raise no_maximizer(sample, rescaled(direction, 1 / sample.scale))


def _partial(precision: FloatArray) -> Estimate:
    """The sweeps' last matrix, with its diagonal raised if that is needed to make it positive definite."""
    covariance = inverse(precision)
    if covariance is None:
        precision = precision + np.diag(np.abs(precision).sum(axis=1))
        covariance = inverse(precision)
    if covariance is None:
        raise UndecidedError
    return Estimate(precision, covariance, False)


def _finish(C: FloatArray, penalty: FloatArray, estimate: Estimate, monitor: Monitor) -> Estimate:
    """Newton's method on the entries that the sweeps found, widened until no other entry would help."""
    working = (estimate.precision != 0) | (penalty == 0)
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
