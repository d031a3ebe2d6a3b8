"""The choice of method: the cheapest whose answer meets all the knowledge."""

from collections.abc import Iterator

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._core.logdet.inverse import inverse
from convexdet._core.logdet.symmetric import unit_diagonal
from convexdet._errors import UnboundedError
from convexdet._inputs import FloatArray
from convexdet.covariance.barrier import fit_by_barrier
from convexdet.covariance.estimate import Estimate
from convexdet.covariance.formulation import require_few_unknowns
from convexdet.covariance.graphical import fit_graph
from convexdet.covariance.knowledge import Knowledge
from convexdet.covariance.limits import Floor, Limit, Lower, MaxCondition, Upper
from convexdet.covariance.matrices import is_singular, rescaled, symmetric_part
from convexdet.covariance.sample import Sample
from convexdet.covariance.spectral import clip_spectrum
from convexdet.covariance.splitting import fit_by_splitting
from convexdet.covariance.variance_caps import capped

_MET = 1e-12  # a violation that is only rounding


def solve(sample: Sample, knowledge: Knowledge, monitor: Monitor) -> Estimate:
    if knowledge.basis is None:
        if not knowledge.limits:
            return fit_graph(sample, knowledge.penalty, monitor)
        for estimate, enforced in _relaxations(sample, knowledge, monitor):
            if monitor.stop_reason:
                return estimate._replace(converged=False)
            S, R, converged = estimate
            others = (limit for limit in knowledge.limits if limit not in enforced)
            if converged and all(limit.violation(S, R) <= _MET for limit in others):
                return estimate
            monitor.gap = monitor.primal_residual = monitor.dual_residual = 0.0
        if split := fit_by_splitting(sample.Y, knowledge, monitor):
            return split
    return fit_by_barrier(sample, knowledge, monitor)


def _relaxations(
    sample: Sample, knowledge: Knowledge, monitor: Monitor
) -> Iterator[tuple[Estimate, list[Limit]]]:
    """The best estimates under parts of the knowledge. One that happens to meet the rest is the answer."""
    bounds = [limit for limit in knowledge.limits if isinstance(limit, Lower | Upper)]
    if len(bounds) == 2 and (pinned := _pinned(bounds[0].matrix, bounds[1].matrix, knowledge.penalty)):
        yield pinned, [*bounds]
    only_floors = all(isinstance(limit, Floor) for limit in knowledge.limits)
    if has_penalty := knowledge.penalty.any():
        require_few_unknowns(knowledge)  # at once, and not only if the limits turn out to matter
    else:
        yield from _clipped(sample, knowledge.limits)
    all_penalized = np.count_nonzero(knowledge.penalty == 0) == sample.n
    if only_floors or all_penalized or not sample.is_singular:  # otherwise it may cost much and prove nothing
        try:
            unlimited = fit_graph(sample, knowledge.penalty, monitor)
        except UnboundedError:
            if only_floors:
                raise  # floors on S neither stop its growth nor contradict each other
        else:
            yield unlimited, []
            if unlimited.converged and not has_penalty:
                yield from capped(sample, unlimited.precision, knowledge.limits, monitor)
    if has_penalty:
        return
    monitor.gap = monitor.dual_residual = 0.0
    for bound in bounds:
        if bound.level is None and not is_singular(bound.matrix):
            yield from _clipped_against(sample, bound.matrix, bounds)


def _pinned(lower: FloatArray, upper: FloatArray, penalty: FloatArray) -> Estimate | None:
    """The only feasible point, where lower is upper and has the known zeros."""
    if _multiple(lower, upper) is None or lower[0, 0] < (1 - _MET) * upper[0, 0]:
        return None
    precision = inverse(upper)
    assert precision is not None
    negligible = np.abs(unit_diagonal(precision)[0]) <= _MET
    if not negligible[np.isinf(penalty)].all():
        return None
    return Estimate(np.where(negligible, 0.0, precision), upper.copy())


def _clipped(sample: Sample, limits: tuple[Limit, ...]) -> Iterator[tuple[Estimate, list[Limit]]]:
    """Under the bounds that are numbers, and the condition limit."""
    levels: dict[Limit, float] = {limit: limit.ratio for limit in limits if isinstance(limit, MaxCondition)}
    levels |= {limit: limit.level for limit in limits if isinstance(limit, Lower | Upper) and limit.level}
    given = {limit.keyword: level for limit, level in levels.items()}
    if given and (not sample.is_singular or given.keys() != {"upper"}):
        pair = clip_spectrum(
            sample.Y, given.get("lower", 0), given.get("upper", np.inf), given.get("max_condition", np.inf)
        )
        if pair:
            yield Estimate(*pair), list(levels)


def _clipped_against(
    sample: Sample, metric: FloatArray, bounds: list[Lower | Upper]
) -> Iterator[tuple[Estimate, list[Limit]]]:
    """Under the bounds that are multiples of one matrix, which become numbers where it is the identity."""
    levels = {bound: level for bound in bounds if (level := _multiple(bound.matrix, metric))}
    given = {bound.keyword: level for bound, level in levels.items()}
    if sample.is_singular and "lower" not in given:
        return
    unit, scale = unit_diagonal(metric)
    # A triangle that mixes into each variable only smaller ones, so that none is lost in another's rounding.
    order = np.argsort(sample.Y.diagonal() / metric.diagonal())
    triangle, back = np.linalg.cholesky(unit[np.ix_(order, order)]), np.argsort(order)
    root, whitener = triangle[back], np.tril(np.linalg.inv(triangle))[:, back]
    white = symmetric_part(whitener @ rescaled(sample.Y, 1 / scale) @ whitener.T)
    if pair := clip_spectrum(white, given.get("lower", 0), given.get("upper", np.inf)):
        precision = rescaled(symmetric_part(whitener.T @ pair[0] @ whitener), 1 / scale)
        yield Estimate(precision, rescaled(symmetric_part(root @ pair[1] @ root.T), scale)), list(levels)


def _multiple(matrix: FloatArray, metric: FloatArray) -> float | None:
    """The number that turns the metric into the matrix, if one does."""
    unit, scale = unit_diagonal(metric)
    factor = float(matrix[0, 0] / metric[0, 0])
    return factor if np.abs(rescaled(matrix, 1 / scale) - factor * unit).max() <= _MET * factor else None
