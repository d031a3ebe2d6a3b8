"""The game on groups of neighbouring outcomes, for bands with expectations, and for bands around a CDF.

The detector decides alike within a group, and the members' masses are spread over it. Groups are split until
that solution is optimal for each of their outcomes, with no other decision as good.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from convexdet.detection.set_game import Game, Saddle, are_tied
from convexdet.distributions._knowledge import CdfBand
from convexdet.distributions._region import Region

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.detection.goals import Goal
    from convexdet.distributions._model import Cone
    from convexdet.distributions._support import IndexArray

_FIRST_GROUPS = 8  # for each hypothesis
_PIECES = 8  # into which a group is split
_FEW_OUTCOMES = 400  # on fewer, the whole game is as quick
_DOUBTFUL_SHARE = 0.4  # of the outcomes: if more lie in groups to be split, grouping saves too little
_MARGIN = 0.9  # of a decision's excess cost in the middle of the solutions: what a vertex must keep
_FLAT = 1e-13  # a smaller gain from moving mass to an outcome is the rounding of a zero


class Grouped(NamedTuple):
    """A saddle of the whole game, and a small game that has every optimal detector among its own."""

    saddle: Saddle
    game: Game
    starts: IndexArray  # the first outcome of each group


class _Box:
    """Bands and expectations. In a group, a member fills the same share of each outcome's band."""

    def __init__(self, region: Region, starts: IndexArray, sizes: IndexArray) -> None:
        self.whole = whole = region.tight_model
        self.starts, self.sizes = starts, sizes
        room = np.maximum(np.minimum(whole.upper, 1.0) - whole.lower, 0.0)
        self.model = model = whole.copy()
        model.lower, model.guess, total = np.add.reduceat([whole.lower, whole.guess, room], starts, axis=1)
        model.upper, self.shares = model.lower + total, room / np.where(total, total, 1.0).repeat(sizes)
        model.dense = np.add.reduceat(whole.dense * self.shares, starts, axis=1)
        shift = model.dense @ model.lower - whole.dense @ whole.lower
        model.row_lower, model.row_upper = whole.row_lower + shift, whole.row_upper + shift

    def masses(self, cone: Cone, x: FloatArray) -> FloatArray:
        return np.asarray(x[cone.mass] * self.whole.lower + x[cone.columns].repeat(self.sizes) * self.shares)

    def is_uneven(self, cone: Cone, multipliers: FloatArray, losses: FloatArray) -> NDArray[np.bool_]:
        """The groups in which a member would gain by moving mass from some outcomes to others."""
        gain = (losses + multipliers[cone.rows] @ self.whole.dense[cone.sources]) * (self.shares > 0)
        return np.asarray(
            np.logical_or.reduceat([gain > _FLAT, gain < -_FLAT], self.starts, axis=1).all(axis=0)
        )


class _Cdf:
    """A band around the CDF. In a group, a member's CDF is as straight as the band allows."""

    def __init__(self, region: Region, starts: IndexArray, sizes: IndexArray) -> None:
        self.band, self.ends = cast("CdfBand", region.only), np.append(starts, len(region.support))
        groups, last = np.arange(len(starts)), starts[1:] - 1
        band = CdfBand("", groups, self.band.lower[last], self.band.upper[last])
        self.model = Region(region.support[starts], (band,)).model

    def masses(self, cone: Cone, x: FloatArray) -> FloatArray:
        weight, sums = x[cone.mass], np.append(0.0, x[cone.columns[: len(self.ends) - 1]].cumsum())
        straight = np.interp(np.arange(1, self.ends[-1]), self.ends, sums)
        cdf = straight.clip(weight * self.band.lower, weight * self.band.upper)
        return np.asarray(np.diff(cdf, prepend=0.0, append=weight))

    def is_uneven(self, cone: Cone, multipliers: FloatArray, losses: FloatArray) -> NDArray[np.bool_]:
        """None: where the loss is constant, only the limits at a group's ends matter."""
        return np.zeros(len(self.ends) - 1, bool)


def play_on_groups(regions: list[Region], goal: Goal, monitor: Monitor) -> Grouped | None:
    """None where the method does not serve."""
    n, kinds = len(regions[0].support), [kind for kind in map(_kind, regions) if kind]
    if n < _FEW_OUTCOMES or len(kinds) < len(regions):
        return None
    starts, spent = np.linspace(0, n, _FIRST_GROUPS * len(regions), endpoint=False).astype(np.intp), 0
    while (spent := spent + len(starts)) <= n:  # past that, the whole game would have been quicker
        sizes = np.diff(starts, append=n)
        sets = [kind(region, starts, sizes) for kind, region in zip(kinds, regions, strict=True)]
        game = Game([grouped.model for grouped in sets], len(starts), goal, goal.limits)
        if _Cdf in kinds:  # a vertex has ties that nothing calls for, all over such a band
            game.keep_margins(np.where(sizes > 1, _MARGIN, 0.0), monitor)
        if not game.solve(monitor):
            break
        saddle, is_doubtful = _spread(game, sets, starts, sizes)
        split = np.flatnonzero(is_doubtful & (sizes > 1))
        if not len(split):
            return Grouped(saddle, game, starts)
        if sizes[split].sum() > _DOUBTFUL_SHARE * n:
            break
        starts = np.union1d(starts, starts[split, None] + sizes[split, None] * np.arange(_PIECES) // _PIECES)
    return None


def _kind(region: Region) -> type[_Box | _Cdf] | None:
    if isinstance(band := region.only, CdfBand):
        return _Cdf if (np.diff(band.order) == 1).all() else None
    model = region.tight_model
    return None if model.blocks or model.curves or model.is_crossed else _Box


def _spread(
    game: Game, sets: list[_Box | _Cdf], starts: IndexArray, sizes: IndexArray
) -> tuple[Saddle, NDArray[np.bool_]]:
    """The solution on every outcome, and the groups in which the detector or a member would differ."""
    saddle, x, multipliers = game.saddle(), game.solution.x, game.solution.row_duals
    T = saddle.T.repeat(sizes, axis=1)
    masses, costs, is_doubtful = np.zeros(T.shape), np.zeros(T.shape), np.zeros(len(starts), bool)
    for j, loss, cone in game.risks:
        mass = sets[j].masses(cone, x)
        masses[j] += mass
        costs += loss[:, None] * mass
        is_doubtful |= sets[j].is_uneven(cone, multipliers, loss @ T)
    least = costs.min(axis=0)
    is_doubtful |= np.logical_or.reduceat((are_tied(costs - least, least) != (T > 0)).any(axis=0), starts)
    return saddle._replace(T=T, masses=masses.T), is_doubtful
