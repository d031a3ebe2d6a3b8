"""Why a solve found no answer: the set is empty, or has no interior."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convexdet._core.lp.solve import find_feasible
from convexdet._errors import InfeasibleError, Status, not_converged
from convexdet._inputs import FloatArray
from convexdet.distributions._knowledge import Band, Curved, Knowledge

if TYPE_CHECKING:
    from collections.abc import Callable

    from convexdet._core.base.monitor import Monitor
    from convexdet.distributions._region import Region

# Curved limits that are missed by less than this were meant to be met. The unit is a nat, or the square of
# half the support's width.
_FORGIVEN = 1e-10
_TOUCHING = 1e-11  # a curved limit that leaves less room than this leaves none that a solve could use
_MARGIN_TOL = 1e-10
_ROUNDING = 1e-12  # a probability this far below every limit is what rounding has left of a zero
_LIMIT_ROUNDING = 1e-15  # relative, of a moment that the caller has summed
_MOST_NOISE = 0.1  # more mass than this is never put down to that rounding
_MOST_VERTICES = 40  # a face that more of them span is no handful of points
_USED = 1e-6  # the least multiplier, of a total of 1, by which a curved limit counts as binding


class _Margin(NamedTuple):
    """The least amount by which the curved limits must be raised to be met; inf if the flat ones conflict."""

    excess: float
    multipliers: FloatArray  # of the model's rows
    p: FloatArray


def settle(region: Region, monitor: Monitor) -> Region:
    """Raise if the region is empty. Otherwise return it, or an equal one with fewer curved limits."""
    margin = _margin(region, monitor)
    if margin.excess > _FORGIVEN:
        raise error(region, monitor)
    if margin.excess < -_TOUCHING:
        return region
    knowledge = list(region.knowledge)
    for k, (piece, rows) in enumerate(zip(region.knowledge, region.statement[1], strict=True)):
        if isinstance(piece, Curved) and abs(margin.multipliers[rows[-1]]) > _USED:
            knowledge[k] = flat = piece.pinned(margin.p)
            if isinstance(flat, Band):
                return region.knowing(flat)
    return settle(region.knowing(*knowledge), monitor)


def error(region: Region, monitor: Monitor) -> InfeasibleError:
    """The error for an empty region. It names knowledge that conflicts, of which no piece is spare."""
    model, spans = region.statement
    multipliers = _margin(region, monitor).multipliers
    used = [
        piece
        for piece, rows in zip(region.knowledge, spans, strict=True)
        if not piece.rows or multipliers[rows].any() or not multipliers.any()
    ]
    needed = _fewest(region.knowing(*used), lambda part: _margin(part, monitor).excess > _FORGIVEN)
    certificate = np.zeros(len(model.row_lower))
    multipliers = _margin(needed, monitor).multipliers
    for piece, rows in zip(needed.knowledge, needed.statement[1], strict=True):
        certificate[spans[region.knowledge.index(piece)]] = multipliers[rows]
    message = f"no distribution on this support complies with {_listed(needed.knowledge)}"
    return InfeasibleError(message, (certificate / model.units)[1:], _names(needed.knowledge))


def flattened(region: Region, monitor: Monitor) -> Region:
    """A region without curved limits that allows the same points. One with room inside forbids none."""
    if not region.model.curves:
        return region
    region = settle(region, monitor)
    flat = (piece for piece in region.knowledge if not isinstance(piece, Curved))
    return region.knowing(*flat, Band("", 0.0, region.model.upper[: len(region.support)]))


def on_reachable_points(region: Region, monitor: Monitor) -> Region | None:
    """The region with the zeros that its flat limits force only in combination, or None if it finds none.

    Those leave a smooth solve neither multipliers nor an interior. Members are sought that use ever new
    points, until the mass on those is no more than the rounding of the limits explains.
    """
    flat = region.knowing(*(piece for piece in region.knowledge if not isinstance(piece, Curved)))
    unseen = np.where(region.tight_model.upper[: len(region.support)] > 0, 1.0, 0.0)
    for _ in range(_MOST_VERTICES):
        solution = flat.tight_model.widened(_LIMIT_ROUNDING).solve(-unseen, monitor)
        if solution.code != Status.OPTIMAL or not unseen.any():
            break
        # The limits may be off by that much, and have been widened by as much again.
        noise = 2 * _LIMIT_ROUNDING * abs(solution.row_duals * solution.row_values).sum()
        if -solution.objective <= max(monitor.tol, min(noise, _MOST_NOISE)):
            return region.knowing(*region.knowledge, Band("", 0.0, np.where(unseen, 0.0, np.inf)))
        unseen[solution.x[: len(unseen)] > 0] = 0.0
    return None


def require_possible(region: Region, event: FloatArray, keyword: str, reason: str, monitor: Monitor) -> None:
    """Raise if a query's argument ``keyword`` needs an event that no member allows."""

    def rules_out(part: Region) -> bool:
        flat = flattened(part, monitor)
        model = flat.model
        limits = abs(np.concatenate([model.lower, model.upper, model.row_lower, model.row_upper]))
        return bool((flat.minimize(-event, monitor) * event).sum() <= _ROUNDING * limits[limits > 0].min())

    if rules_out(region):
        needed = _fewest(region, rules_out).knowledge
        message = f"{reason} in every distribution that complies with {_listed(needed)}"
        raise InfeasibleError(message, event, [*_names(needed), keyword]) from None


def _fewest(region: Region, fails: Callable[[Region], bool]) -> Region:
    """Drop each piece of knowledge without which the region still fails."""
    for piece in region.knowledge:
        rest = region.knowing(*(other for other in region.knowledge if other is not piece))
        if rest.knowledge and fails(rest):
            region = rest
    return region


def _margin(region: Region, monitor: Monitor) -> _Margin:
    model, nothing = region.model, np.empty(0)
    crossed = _Margin(np.inf, np.zeros(len(model.row_lower)), nothing)
    if model.is_crossed:
        return crossed
    flat = find_feasible(model.program(nothing), monitor)
    if flat.certificate is not None:
        return _Margin(np.inf, flat.certificate, nothing)
    if flat.code != Status.OPTIMAL:
        raise not_converged(monitor.stop_reason, None)
    if region.tight_model.is_crossed:  # by less than a solver's tolerance
        return crossed
    if not model.curves:
        return _Margin(-np.inf, nothing, nothing)
    elastic = model.copy()
    excess = elastic.add_columns(1.0, lower=-1.0)[0]
    elastic.put([curve.row for curve in model.curves], excess, -1.0)
    tol, monitor.tol = monitor.tol, _MARGIN_TOL
    solution = elastic.solve(np.append(np.zeros(excess), 1.0), monitor)
    monitor.tol = tol
    if solution.code == Status.LIMIT or not monitor.gap + monitor.primal_residual <= _FORGIVEN * (
        1 + abs(solution.objective)
    ):
        raise not_converged(monitor.stop_reason, None)
    return _Margin(
        solution.objective, solution.row_duals[: len(model.row_lower)], region.as_member(solution.x)
    )


def _names(knowledge: tuple[Knowledge, ...]) -> list[str]:
    return [piece.name for piece in knowledge]


def _listed(knowledge: tuple[Knowledge, ...]) -> str:
    *others, last = _names(knowledge)
    return f"{', '.join(others)} and {last}" if others else last
