"""The game on groups of outcomes, within each of which the detector decides alike.

The worst members' masses are then spread over each group. Groups are split until that solution is optimal for
each of their outcomes, with no other decision as good.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np

from convexdet.detection.set_game import Game, Saddle, are_tied
from convexdet.distributions._knowledge import CdfBand
from convexdet.distributions._region import Region

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.detection.goals import Goal
    from convexdet.distributions._model import Cone, Model
    from convexdet.distributions._support import IndexArray

_FLAT = 1e-13  # a smaller gain from moving mass to an outcome is the rounding of a zero
_BUDGET = 1.5  # times the outcomes: the groups of all rounds together
_WARM_SHARE = 0.2  # of its groups: what a round over bands counts for, since it can start from a basis
# Rounds over CDFs start afresh. On fewer outcomes, or a larger share of groups, the whole game is as quick.
_LEAST_FOR_CDFS, _MOST_GROUPS = 400, 0.4
_PIECES = 8  # into which a group of neighbours is split
_FIRST_GROUPS = 8  # of neighbours, for each hypothesis
_MARGIN = 0.9  # of a decision's excess cost in the middle of the solutions: what a vertex must keep
_DOUBTFUL_SHARE = 0.4  # of the outcomes: if more lie in groups to be split, neighbours are not alike


class Grouping:
    """Outcome k is in the group ``labels[k]``. No group is empty."""

    labels: IndexArray
    game: Game  # once that is solved, it has every optimal detector among its own
    # Whether the groups' sets give every worst case of a detector that decides alike within them.
    is_exact: ClassVar[bool] = True

    def solve(self, goal: Goal, monitor: Monitor) -> Saddle | None:
        """A saddle of the whole game, or None once solving that would have been quicker."""
        budget, share, labels = _BUDGET * len(self.labels), 1.0, None
        while budget >= share * (count := self.labels.max() + 1):
            game = self.new_game(goal, monitor)
            share = _WARM_SHARE if game.is_over_bands else 1.0
            budget -= share * count
            if labels is not None and game.is_over_bands and self.game.is_over_bands:
                parents = np.empty(count, np.intp)
                parents[self.labels] = labels
                game.start_from(self.game, parents)
            labels, self.game = self.labels, game
            if not self.game.solve(monitor):
                break
            saddle = self.game.saddle()
            if (masses := self.spread(saddle)) is not None:
                return saddle._replace(T=saddle.T[:, self.labels], masses=masses.T)
            if np.array_equal(labels, self.labels):
                break
        return None

    def new_game(self, goal: Goal, monitor: Monitor) -> Game:
        return Game(self.models(), self.labels.max() + 1, goal, goal.limits)

    def models(self) -> list[Model]:
        """Each hypothesis's set, on the groups."""
        raise NotImplementedError

    def spread(self, saddle: Saddle) -> FloatArray | None:
        """Masses, hypotheses by outcomes, that prove the game's saddle. If there are none, split groups."""
        raise NotImplementedError


class Neighbours(Grouping):
    """For any loss, over bands with expectations and over bands around a CDF."""

    is_exact = False

    def __init__(self, regions: list[Region]) -> None:
        n = len(regions[0].support)
        self.regions, self.order = regions, np.arange(n)  # a group is a stretch of this order
        self.is_rough = False
        self.has_cdfs = any(isinstance(region.only, CdfBand) for region in regions)
        self._begin_at(np.linspace(0, n, _FIRST_GROUPS * len(regions), endpoint=False).astype(np.intp))

    @staticmethod
    def suits(region: Region) -> bool:
        if isinstance(band := region.only, CdfBand):
            return len(band.order) >= _LEAST_FOR_CDFS and bool((np.diff(band.order) == 1).all())
        model = region.tight_model
        return not (model.blocks or model.curves or model.is_crossed)

    def new_game(self, goal: Goal, monitor: Monitor) -> Game:
        game = super().new_game(goal, monitor)
        if self.has_cdfs:  # a vertex has needless ties all over such a band
            game.keep_margins(np.where(self.sizes > 1, _MARGIN, 0.0), monitor)
        return game

    def models(self) -> list[Model]:
        self.sets = [
            _Cdf(region, self.starts)
            if isinstance(region.only, CdfBand)
            else _Box(region, self.order, self.starts, self.sizes)
            for region in self.regions
        ]
        return [each.model for each in self.sets]

    def spread(self, saddle: Saddle) -> FloatArray | None:
        T, x, multipliers = saddle.T.repeat(self.sizes, 1), self.game.solution.x, self.game.solution.row_duals
        masses, costs, is_doubtful = np.zeros(T.shape), np.zeros(T.shape), np.zeros(len(self.starts), bool)
        for j, loss, cone in self.game.risks:
            mass = self.sets[j].masses(cone, x)
            masses[j] += np.ptp(loss) * mass
            costs += loss[:, None] * mass
            is_doubtful |= self.sets[j].is_uneven(cone, multipliers, loss @ T)
        least = costs.min(axis=0)
        differs = (are_tied(costs - least, least) != (T > 0)).any(axis=0)
        is_mixed = np.logical_or.reduceat(differs, self.starts)
        is_split = (is_doubtful | is_mixed) & (self.sizes > 1)
        if not is_split.any():
            return masses[:, self.order.argsort()]
        self.is_rough |= self.sizes[is_split].sum() > _DOUBTFUL_SHARE * len(self.labels)
        if not self.is_rough:
            self._split(is_split, self.starts)
        elif not self.has_cdfs:  # their groups must be runs of neighbours
            self._split(is_split, self._sort_by_decision(is_mixed, costs))
        return None

    def _sort_by_decision(self, is_sorted: NDArray[np.bool_], costs: FloatArray) -> IndexArray:
        """Order these groups' outcomes by their cheapest decision, then its lead; say where it changes."""
        least, next_least = np.sort(costs, axis=0)[:2]
        lead = np.arctan2(next_least - least, abs(next_least) + abs(least))
        lead, cheapest = np.array([lead, costs.argmin(axis=0)]) * is_sorted.repeat(self.sizes)
        places = np.lexsort((lead, cheapest, self.labels[self.order]))
        self.order = self.order[places]
        return np.flatnonzero(np.diff(cheapest[places])) + 1

    def _split(self, is_split: NDArray[np.bool_], cuts: IndexArray) -> None:
        """Cut these groups into pieces, and at ``cuts``, unless that makes too many."""
        within = self.starts[is_split, None] + self.sizes[is_split, None] * np.arange(_PIECES) // _PIECES
        starts = np.unique(np.concatenate([self.starts, within.ravel(), cuts]))
        if not self.has_cdfs or len(starts) <= _MOST_GROUPS * len(self.order):
            self._begin_at(starts)

    def _begin_at(self, starts: IndexArray) -> None:
        self.starts, self.sizes = starts, np.diff(starts, append=len(self.order))
        self.labels = np.empty(len(self.order), np.intp)
        self.labels[self.order] = np.arange(len(starts)).repeat(self.sizes)


class _Box:
    """Bands and expectations. In a group, a member fills the same share of each outcome's band."""

    def __init__(self, region: Region, order: IndexArray, starts: IndexArray, sizes: IndexArray) -> None:
        self.whole = whole = region.tight_model.copy()
        whole.lower, whole.upper, whole.guess = whole.lower[order], whole.upper[order], whole.guess[order]
        whole.dense = whole.dense.take(order, 1)
        self.starts, self.sizes = starts, sizes
        room = np.maximum(np.minimum(whole.upper, 1.0) - whole.lower, 0.0)
        self.model = model = whole.copy()
        model.lower, model.guess, total = np.add.reduceat([whole.lower, whole.guess, room], starts, axis=1)
        model.upper, self.shares = model.lower + total, room / np.where(total, total, 1.0).repeat(sizes)
        model.dense = np.add.reduceat(whole.dense * self.shares, starts, axis=1)
        model.row_lower, model.row_upper = whole.room_in_rows() + model.dense @ model.lower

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

    def __init__(self, region: Region, starts: IndexArray) -> None:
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
