"""From the games over sets to an undominated detector, or to the reason why there is none."""

from __future__ import annotations

from contextlib import contextmanager
from itertools import chain, permutations
from typing import TYPE_CHECKING

import numpy as np

from convexdet._errors import ConvergenceError, InfeasibleError, Status, not_converged
from convexdet.detection.goals import Goal, Limit, limits_conflict
from convexdet.detection.set_cdf_bands import Cuts
from convexdet.detection.set_exchange import play_by_exchange
from convexdet.detection.set_game import TIE, Game, Saddle
from convexdet.detection.set_groups import Grouping, Neighbours
from convexdet.detection.set_levels import Levels
from convexdet.distributions._emptiness import settle
from convexdet.distributions._knowledge import CdfBand

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.distributions._region import Region
    from convexdet.distributions._support import IndexArray

# On fewer outcomes, the whole game is as quick as these groups.
_LEAST_FOR_CUTS, _LEAST_FOR_LEVELS, _LEAST_FOR_NEIGHBOURS = 100, 250, 150
# A limit's λ lies anywhere from 1 to 1 / bound, and a barrier can stall where it is far from its unit.
_RARITIES = (0.5, 0.0, 0.25)
# The first is quicker. The second keeps a blurred face's worse detectors out, at a cost of three digits.
_FACE_WEIGHTS = (1.0, 2.0**10)
_OBJECTIVE_WEIGHTS = (1e6, 1e9)  # against the total error; past these, rounding would hide that


def find_saddle(regions: list[Region], goal: Goal, monitor: Monitor) -> Saddle:
    """Solve the design. The cone over an empty set is a point, which only a later query of it may notice."""
    regions = [region.pinned(monitor) for region in regions]
    if saddle := play_by_exchange(regions, goal, monitor):
        return saddle
    if (groups := _grouping(regions, goal)) and (saddle := groups.solve(goal, monitor)):
        with having_reached(saddle.T):
            if _has_least_total(regions, groups.game, saddle.T, groups.labels, monitor):
                return saddle
            if groups.is_exact:
                return saddle._replace(T=_least_total(groups.game, monitor)[:, groups.labels])
    is_curved = any(region.model.curves for region in regions)
    for rarity in _RARITIES if is_curved and goal.limits else (0.0,):
        game = _whole_game(regions, goal, goal.limits, rarity)
        if not game.solve(monitor):
            continue
        saddle = game.saddle()
        with having_reached(saddle.T):
            outcomes = np.arange(saddle.T.shape[1])
            if is_curved or _has_least_total(regions, game, saddle.T, outcomes, monitor):
                return saddle
            return saddle._replace(T=_least_total(game, monitor))
    if (settled := [settle(region, monitor) for region in regions]) != regions:
        return find_saddle(settled, goal, monitor)
    if game.solution.code == Status.UNBOUNDED:
        raise _conflict(regions, goal.limits, monitor)
    raise not_converged(monitor.stop_reason, game.rule_so_far())


@contextmanager
def having_reached(T: FloatArray) -> Iterator[None]:
    """If a solve stops within, T is the partial result, whatever that solve was for."""
    try:
        yield
    except ConvergenceError as stop:
        stop.partial = T
        raise


def _grouping(regions: list[Region], goal: Goal) -> Grouping | None:
    n = len(regions[0].support)
    if all(isinstance(region.only, CdfBand) for region in regions) and goal.counts_errors:
        return Cuts(regions) if n >= _LEAST_FOR_CUTS else None
    if all(map(Levels.suits, regions)) and goal.counts_errors:
        return Levels(regions) if n >= _LEAST_FOR_LEVELS else None
    if all(region.tight_model.has_only_expectations for region in regions):  # worst members are a few atoms
        return None
    return Neighbours(regions) if n >= _LEAST_FOR_NEIGHBOURS and all(map(Neighbours.suits, regions)) else None


def _whole_game(
    regions: list[Region], goal: Goal | None, limits: Iterable[Limit], rarity: float = 0.0
) -> Game:
    return Game([region.tight_model for region in regions], len(regions[0].support), goal, limits, rarity)


def _least_total(game: Game, monitor: Monitor) -> FloatArray:
    """Of the optimal detectors, one with the least total of the worst case's off-diagonal entries.

    Where rounding blurs the optimal face, a large enough weight on the objective singles it out exactly.
    """
    for second in chain(map(game.face, _FACE_WEIGHTS), map(game.among_ties, _OBJECTIVE_WEIGHTS)):
        second.add_total_error()
        if _has_detector(second, monitor) and second.is_as_good_as(game):
            return second.saddle().T
    return game.saddle().T


def _has_least_total(
    regions: list[Region], game: Game, T: FloatArray, labels: IndexArray, monitor: Monitor
) -> bool:
    """Whether no optimal detector has a smaller total even against the members that are worst for T.

    The game's outcomes are the groups that ``labels`` numbers.
    """
    if game.pins_both_errors() or game.ties().sum() == labels.max() + 1:
        return True
    prices = np.zeros(T.shape)
    for i, j in permutations(range(len(T)), 2):
        prices[i] += regions[j].extreme(-T[i], monitor)
    least, prices = (1 - TIE) * (prices * T).sum(), np.array([np.bincount(labels, row) for row in prices])
    for face in map(game.face, _FACE_WEIGHTS):
        face.charge(prices)
        if _has_detector(face, monitor):
            if (prices * face.saddle().T).sum() >= least:
                return True
            if face.is_as_good_as(game):  # so the smaller total is no effect of a blurred face
                break
    return False


def _has_detector(game: Game, monitor: Monitor) -> bool:
    """A face has no interior, which can leave its multipliers so large that they have no digits."""
    return game.solve(monitor) and monitor.dual_residual <= monitor.tol


def _conflict(regions: list[Region], limits: tuple[Limit, ...], monitor: Monitor) -> InfeasibleError:
    """Drop each limit without which the others still conflict. The certificate has a λ for each limit."""

    def multipliers(chosen: list[int]) -> FloatArray | None:
        game = _whole_game(regions, None, (limits[k] for k in chosen))
        game.solve(monitor)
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
