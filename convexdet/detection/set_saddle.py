"""From the games over sets to an undominated detector, or to the reason why there is none."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from convexdet._errors import InfeasibleError, Status, not_converged
from convexdet.detection.goals import Goal, Limit, limits_conflict
from convexdet.detection.set_exchange import play_on_few_outcomes
from convexdet.detection.set_game import Game, Saddle, Stakes
from convexdet.distributions._emptiness import settle

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.distributions._region import Region

_OBJECTIVE_WEIGHTS = (1e6, 1e9)  # against the total error; past these, rounding would hide that
_SAME = 1e-9  # the relative difference within which two objectives are equal
_ROUNDING = 1e-16  # of an objective of zero


def find_saddle(regions: list[Region], goal: Goal, monitor: Monitor) -> Saddle:
    """Solve the design. The cone over an empty set is a point, which only a later query of it may notice."""
    game, saddle = _play(regions, Stakes(goal, goal.limits), monitor)
    if saddle is not None:
        if game.model.curves or game.pins_both_errors():
            return saddle
        return saddle._replace(T=_undominated(regions, goal, game, saddle.T, monitor))
    if (settled := [settle(region, monitor) for region in regions]) != regions:
        return find_saddle(settled, goal, monitor)
    if game.solution.code == Status.UNBOUNDED:
        raise _conflict(regions, goal.limits, monitor)
    raise not_converged(monitor.stop_reason, None)


def _play(regions: list[Region], stakes: Stakes, monitor: Monitor) -> tuple[Game, Saddle | None]:
    """The solved game, and its saddle if it has one."""
    if stakes.allowed is None and (quick := play_on_few_outcomes(regions, stakes, monitor)):
        return quick
    game = _whole_game(regions, stakes, monitor)
    return game, game.saddle() if game.solution.code == Status.OPTIMAL else None


def _whole_game(regions: list[Region], stakes: Stakes, monitor: Monitor) -> Game:
    game = Game([region.tight_model for region in regions], len(regions[0].support), stakes, monitor)
    if game.solution.code == Status.LIMIT:
        raise not_converged(monitor.stop_reason, None)
    return game


def _undominated(
    regions: list[Region], goal: Goal, game: Game, T: FloatArray, monitor: Monitor
) -> FloatArray:
    """Of the optimal detectors, one with the least total of the worst case's off-diagonal entries.

    A limit on the objective would leave the program no interior. In a linear program, a large enough weight
    on it does the same exactly.
    """
    ties = game.ties()
    allowed = ties if ties.shape == T.shape else None
    if allowed is not None and allowed.sum() == T.shape[1]:
        return T
    optimum = game.objective()
    optimum += _SAME * abs(optimum) + _ROUNDING
    for weight in _OBJECTIVE_WEIGHTS:
        face, best = _play(regions, Stakes(goal, goal.limits, weight, allowed), monitor)
        if best is not None and face.objective() <= optimum:
            return best.T
    return T


def _conflict(regions: list[Region], limits: tuple[Limit, ...], monitor: Monitor) -> InfeasibleError:
    """Drop each limit without which the others still conflict. The certificate has a λ for each limit."""

    def multipliers(chosen: list[int]) -> FloatArray | None:
        game = _whole_game(regions, Stakes(None, tuple(limits[k] for k in chosen)), monitor)
        ray = game.solution.certificate
        return None if ray is None else ray[game.limit_columns]

    needed = list(range(len(limits)))
    for k in range(len(limits)):
        rest = [other for other in needed if other != k]
        if rest and multipliers(rest) is not None:
            needed = rest
    certificate = np.zeros(len(limits))
    certificate[needed] = multipliers(needed)
    return limits_conflict([limits[k] for k in needed], certificate)
