"""The game on groups of neighbouring outcomes, for sets that bands and expectations limit.

In a group the detector decides alike, and a member fills the same share of each outcome's band. Groups are
split until that solution is optimal for each of their outcomes, with no other decision as good.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convexdet.detection.set_game import Game, Saddle, are_tied

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.detection.goals import Goal
    from convexdet.distributions._model import Model
    from convexdet.distributions._support import IndexArray

_FIRST_GROUPS = 48
_PIECES = 7  # into which a group is split
_FEW_OUTCOMES = 400  # on fewer, the whole game is as quick
_DOUBTFUL_SHARE = 0.4  # of the outcomes: if more lie in groups to be split, grouping saves too little
_BUDGET = 0.75  # groups in all the games together, for each outcome
_FLAT = 1e-13  # a smaller gain from moving mass to an outcome is the rounding of a zero


class Grouped(NamedTuple):
    """A saddle of the whole game, and a small game that has every optimal detector among its own."""

    saddle: Saddle
    game: Game
    starts: IndexArray  # the first outcome of each group


def play_on_groups(sets: list[Model], goal: Goal, monitor: Monitor) -> Grouped | None:
    """None where the method does not serve."""
    n = sets[0].dense.shape[1]
    if n < _FEW_OUTCOMES or any(model.blocks or model.curves or model.is_crossed for model in sets):
        return None
    starts, spent = np.arange(_FIRST_GROUPS) * n // _FIRST_GROUPS, 0
    while (spent := spent + len(starts)) <= _BUDGET * n:
        game = Game([_merged(model, starts) for model in sets], len(starts), goal, goal.limits)
        if not game.solve(monitor):
            break
        sizes = np.diff(starts, append=n)
        saddle, is_doubtful = _spread(game, sets, starts, sizes)
        split = np.flatnonzero(is_doubtful & (sizes > 1))
        if not len(split):
            return Grouped(saddle, game, starts)
        if sizes[split].sum() > _DOUBTFUL_SHARE * n:
            break
        starts = np.union1d(starts, starts[split, None] + sizes[split, None] * np.arange(_PIECES) // _PIECES)
    return None


def _room(model: Model) -> FloatArray:
    return np.maximum(np.minimum(model.upper, 1.0) - model.lower, 0.0)


def _merged(model: Model, starts: IndexArray) -> Model:
    """Each function is averaged with the band's widths as weights, and its limits allow for the floor."""
    merged, room = model.copy(), _room(model)
    merged.lower, merged.guess, total = np.add.reduceat([model.lower, model.guess, room], starts, axis=1)
    merged.upper = merged.lower + total
    merged.dense = np.add.reduceat(model.dense * room, starts, axis=1) / np.where(total, total, 1.0)
    shift = merged.dense @ merged.lower - model.dense @ model.lower
    merged.row_lower, merged.row_upper = model.row_lower + shift, model.row_upper + shift
    return merged


def _spread(
    game: Game, sets: list[Model], starts: IndexArray, sizes: IndexArray
) -> tuple[Saddle, NDArray[np.bool_]]:
    """The solution on every outcome, and the groups in which the detector or a member would differ."""
    saddle, x, multipliers = game.saddle(), game.solution.x, game.solution.row_duals
    T = saddle.T.repeat(sizes, axis=1)
    masses, costs, is_doubtful = np.zeros(T.shape), np.zeros(T.shape), np.zeros(len(starts), bool)
    for j, loss, cone in game.risks:
        room = _room(sets[j])
        total = np.add.reduceat(room, starts)
        filled = x[cone.columns] / np.where(total, total, 1.0)
        mass = x[cone.mass] * sets[j].lower + filled.repeat(sizes) * room
        masses[j] += mass
        costs += loss[:, None] * mass
        gain = (loss @ T + multipliers[cone.rows] @ sets[j].dense[cone.sources]) * (room > 0)
        is_doubtful |= np.logical_or.reduceat([gain > _FLAT, gain < -_FLAT], starts, axis=1).all(axis=0)
    least = costs.min(axis=0)
    is_doubtful |= np.logical_or.reduceat((are_tied(costs - least, least) != (T > 0)).any(axis=0), starts)
    return saddle._replace(T=T, masses=masses.T), is_doubtful
