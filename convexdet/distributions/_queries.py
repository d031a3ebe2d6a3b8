"""The questions that a set answers, each stated as a minimization over its region."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from convexdet._core.entropy.dual import nearest_distribution
from convexdet._core.entropy.envelope import sweep_costs
from convexdet._core.entropy.expectations import as_cost, expectation
from convexdet._core.entropy.terms import Divergence, Surprise
from convexdet._errors import ConvergenceError, Status, not_converged
from convexdet._inputs import FloatArray
from convexdet.distributions import _emptiness as emptiness
from convexdet.distributions._knowledge import Band, CdfBand, TotalVariation
from convexdet.distributions._results import Bounds, CdfBounds, Distribution
from convexdet.distributions._support import IndexArray, ranking

if TYPE_CHECKING:
    from collections.abc import Callable

    from convexdet._core.base.monitor import Monitor
    from convexdet.distributions._region import Region

_EXACT = 1e-14  # a candidate answer that complies to within this needs no solve
_MOST_DUAL_ROWS = 300  # past this, the dual's active-set steps cost more than an interior-point solve
_SUSPECT = 1e-6  # a largest probability below this may be a solver's zero
_RARE = 1e-8  # a smaller probability is lost in the tolerances of a solve, and moves no curved limit
_STEEPEST = 1e5  # entries that are more times larger than what counts cost a solve too many digits
_NOISE = 1e-12  # a share of an event's largest probability that a solve cannot tell from zero


def nearest(region: Region, q: FloatArray | None, monitor: Monitor) -> Distribution:
    """The member nearest to q, or to the uniform distribution, in KL divergence.

    The dual takes the limits on expectations. Where other knowledge then binds, the primal takes over.
    """
    n, rows = len(region.support), region.rows
    if len(rows) <= _MOST_DUAL_ROWS:
        code, p = nearest_distribution(rows, q, n, monitor)
        if code == Status.OPTIMAL and all(piece.rows or piece.holds(p, _EXACT) for piece in region.knowledge):
            return region.distribution(p, monitor)
        if code == Status.LIMIT:
            raise not_converged(monitor.stop_reason, region.distribution(p, monitor))
    if q is None:
        q = np.full(n, 1 / n)
    elif not q.all():
        region = region.knowing(*region.knowledge, Band("q", 0.0, np.where(q > 0, np.inf, 0.0)))
    return region.distribution(region.minimize(np.zeros(n), monitor, Divergence(q)), monitor)


def most_likely(region: Region, shares: FloatArray, monitor: Monitor) -> Distribution:
    """The member under which the observed shares are likeliest."""
    if region.contains(shares, _EXACT):
        return region.distribution(shares, monitor)
    seen = np.flatnonzero(shares)
    for point in seen[region.tight_model.upper[seen] == 0][:1]:
        _require_possible(region, point, monitor)
    if (p := _likeliest_with_rare_points(region, shares, monitor)) is not None:
        return region.distribution(p, monitor)
    try:
        return region.distribution(region.minimize(np.zeros(len(shares)), monitor, Surprise(shares)), monitor)
    except ConvergenceError as stall:
        if stall.partial is not None and monitor.stop_reason is None:
            _require_possible(region, seen[(stall.partial.p[seen] / shares[seen]).argmin()], monitor)
        raise


def _likeliest_with_rare_points(region: Region, shares: FloatArray, monitor: Monitor) -> FloatArray | None:
    """A point that can hold very little gets its own unit, which only adds a constant to the objective."""
    model, caps, n = region.models[0], region.tight_model.caps(), len(shares)
    rare = np.flatnonzero((caps > 0) & (caps < _RARE))
    if not shares[rare].any() or region.is_crossed:
        return None
    weights = np.concatenate([shares, np.zeros(len(model.lower) - n), shares[rare]])
    weights[rare] = 0.0
    cost = np.where(np.arange(len(weights)) < n, 0.0, -1.0)  # takes out the term's own linear part
    solution = model.magnified(rare, caps[rare]).solve(cost, monitor, Surprise(weights))
    x = solution.x
    x[rare] = caps[rare] * x[len(model.lower) : len(weights)]
    return region.as_member(x) if solution.code == Status.OPTIMAL else None


def bound(region: Region, values: FloatArray, monitor: Monitor) -> Bounds:
    cost, unit = as_cost(values)
    least, most = _least_mean(region, cost, monitor), _least_mean(region, -cost, monitor)
    monitor.gap *= unit
    return _bounds(region, least, most, partial(expectation, values), monitor)


def conditional_bound(region: Region, both: FloatArray, given: FloatArray, monitor: Monitor) -> Bounds:
    """The extremes of P(both) / P(given)."""
    likeliest = region.minimize(-given, monitor)
    if expectation(given, likeliest) < _SUSPECT:
        emptiness.require_possible(region, given, "given", "given has probability 0", monitor)
    least = _least_ratio(region, both, given, likeliest, monitor)
    most = _least_ratio(region, given - both, given, likeliest, monitor)
    return _bounds(region, least, most, lambda p: expectation(both, p) / expectation(given, p), monitor)


def cdf_bounds(region: Region, values: FloatArray, monitor: Monitor) -> CdfBounds:
    """Lower bounds make ever more points dear, from the left. Upper bounds make ever fewer cheap."""
    n, (order, last) = len(values), ranking(values)
    lower, upper = np.ones(n), np.ones(n)
    if isinstance(only := region.only, CdfBand):
        lower[:-1], upper[:-1] = only.lower, only.upper
    elif isinstance(only, TotalVariation):
        sums = only.nominal[order[:-1]].cumsum()
        lower[:-1], upper[:-1] = sums - only.radius, sums + only.radius
    elif region.box is not None:
        least, most = (side[order] for side in region.box)
        lower[:-1] = np.maximum(least[:-1].cumsum(), 1 - most[:0:-1].cumsum()[::-1])
        upper[:-1] = np.minimum(most[:-1].cumsum(), 1 - least[:0:-1].cumsum()[::-1])
    else:
        if region.model.curves or n == 1 or region.tight_model.is_crossed:
            region = emptiness.settle(region, monitor)
        lower[:-1] = _sweep(region, np.zeros(n), order, monitor)
        upper[-2::-1] = -_sweep(region, np.full(n, -1.0), order[::-1].copy(), monitor)
    lower = np.minimum(np.maximum.accumulate(np.maximum(lower, 0.0)), 1.0)
    upper = np.minimum(np.maximum.accumulate(np.maximum(upper, lower)), 1.0)
    return CdfBounds(lower[last], upper[last], {"support": region.support, "report": monitor.report()})


def _sweep(region: Region, cost: FloatArray, order: IndexArray, monitor: Monitor) -> FloatArray:
    """The least of cost' p, as each point of ``order`` but the last gets 1 added to its cost in turn."""
    if region.doubled:
        region.minimize(cost, monitor)  # an empty set is reported in its own terms
        copies = np.column_stack([order, order + len(order)]).ravel()
        return _sweep(region.doubled, np.tile(cost, 2), copies, monitor)[1::2]
    least = np.empty(len(order) - 1)
    model, solved = region.models[0], 0
    if not model.curves and abs(model.dense).max() <= _STEEPEST:
        solved = sweep_costs(model.program(cost), order, least, monitor)
    cost[order[:solved]] += 1
    for k in range(solved, len(least)):
        cost[order[k]] += 1
        least[k] = (region.minimize(cost, monitor) * cost).sum()
    return least


def _least_mean(region: Region, cost: FloatArray, monitor: Monitor) -> FloatArray:
    """Costs far above those that the answer meets would hide their differences, so those are clipped."""
    p = region.minimize(cost, monitor)
    while 0 < abs(mean := expectation(cost, p)) * _STEEPEST < 1 and not region.model.curves:
        if (cap := _STEEPEST * expectation(abs(cost), p)) >= 1:
            break
        gap, other = monitor.gap, region.extreme(cost.clip(-cap, cap), monitor)
        if expectation(cost, other) >= mean - monitor.tol * cap / _STEEPEST:
            monitor.gap = gap
            break
        p = other
    return p


def _least_ratio(
    region: Region, part: FloatArray, whole: FloatArray, p: FloatArray, monitor: Monitor
) -> FloatArray:
    """Dinkelbach's method: a member with a smaller ratio than p's makes part - ratio * whole negative."""
    mass = expectation(whole, p)
    noise, ratio = _NOISE * mass, expectation(part, p) / mass
    while ratio:
        other = region.minimize(part - ratio * whole, monitor)
        mass, share = expectation(whole, other), expectation(part, other)
        if mass <= noise or share >= ratio * mass:
            break
        p, before, ratio = other, ratio, share / mass
        if before - ratio <= monitor.tol * max(before, monitor.tol):
            break
    return p


def _require_possible(region: Region, point: int, monitor: Monitor) -> None:
    event = np.zeros(len(region.support))
    event[point] = 1.0
    reason = f"counts[{point}] is positive, but that point has probability 0"
    emptiness.require_possible(region, event, "counts", reason, monitor)


def _bounds(
    region: Region,
    least: FloatArray,
    most: FloatArray,
    measure: Callable[[FloatArray], float],
    monitor: Monitor,
) -> Bounds:
    lower, upper = measure(least), measure(most)
    if lower > upper:  # by rounding, where the set allows one value only
        lower, upper, least, most = upper, lower, most, least
    argmin, argmax = region.distribution(least, monitor), region.distribution(most, monitor)
    return Bounds(lower, upper, {"argmin": argmin, "argmax": argmax, "report": argmax.report})
