"""The game on groups of outcomes, within each of which the detector decides alike.

The worst members' masses are then spread over each group. Groups are split until that solution is optimal for
each of their outcomes, with no other decision as good.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from convexdet.detection.set_game import Game, Saddle, are_tied

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.detection.goals import Goal
    from convexdet.distributions._model import Cone, Model
    from convexdet.distributions._region import Region
    from convexdet.distributions._support import IndexArray

_FLAT = 1e-13  # a smaller gain from moving mass to an outcome is the rounding of a zero
_BUDGET = 1.0  # times the outcomes: the groups of all rounds together
_PIECES = 8  # into which a group of neighbours is split
_FIRST_GROUPS = 8  # of neighbours, for each hypothesis
_DOUBTFUL_SHARE = 0.4  # of the outcomes: if more lie in groups to be split, neighbours are not alike


class Grouping:
    """Outcome k is in the group ``labels[k]``. No group is empty."""

    labels: IndexArray
    game: Game  # once that is solved, it has every optimal detector among its own
    # Whether the groups' sets give every worst case of a detector that decides alike within them.
    is_exact: ClassVar[bool] = True

    def solve(self, goal: Goal, monitor: Monitor) -> Saddle | None:
        """A saddle of the whole game, or None once solving that would have been quicker."""
        budget = _BUDGET * len(self.labels)
        while (budget := budget - (count := self.labels.max() + 1)) >= 0:
            labels = self.labels
            self.game = Game(self.models(), count, goal, goal.limits)
            if not self.game.solve(monitor):
                break
            saddle = self.game.saddle()
            if (masses := self.spread(saddle)) is not None:
                return saddle._replace(T=saddle.T[:, self.labels], masses=masses.T)
            if np.array_equal(labels, self.labels):
                break
        return None

    def models(self) -> list[Model]:
        """Each hypothesis's set, on the groups."""
        raise NotImplementedError

    def spread(self, saddle: Saddle) -> FloatArray | None:
        """Masses, hypotheses by outcomes, that prove the game's saddle. If there are none, split groups."""
        raise NotImplementedError


class Neighbours(Grouping):
    """For bands with expectations. In a group, a member fills the same share of each outcome's band."""

    is_exact = False

    def __init__(self, regions: list[Region]) -> None:
        n = len(regions[0].support)
        self.wholes, self.labels = [region.tight_model for region in regions], np.zeros(n, np.intp)
        self._begin_at(np.linspace(0, n, _FIRST_GROUPS * len(regions), endpoint=False).astype(np.intp))

    @staticmethod
    def suits(region: Region) -> bool:
        model = region.tight_model
        return not (model.blocks or model.curves or model.is_crossed)

    def models(self) -> list[Model]:
        self.boxes = [_Box(whole, self.starts, self.sizes) for whole in self.wholes]
        return [box.model for box in self.boxes]

    def spread(self, saddle: Saddle) -> FloatArray | None:
        T, x, multipliers = saddle.T[:, self.labels], self.game.solution.x, self.game.solution.row_duals
        masses, costs, is_doubtful = np.zeros(T.shape), np.zeros(T.shape), np.zeros(len(self.starts), bool)
        for j, loss, cone in self.game.risks:
            mass = self.boxes[j].masses(cone, x)
            masses[j] += np.ptp(loss) * mass
            costs += loss[:, None] * mass
            is_doubtful |= self.boxes[j].is_uneven(cone, multipliers, loss @ T)
        least = costs.min(axis=0)
        differs = (are_tied(costs - least, least) != (T > 0)).any(axis=0)
        split = np.flatnonzero(
            (is_doubtful | np.logical_or.reduceat(differs, self.starts)) & (self.sizes > 1)
        )
        if not len(split):
            return masses
        if self.sizes[split].sum() <= _DOUBTFUL_SHARE * len(self.labels):
            within = self.starts[split, None] + self.sizes[split, None] * np.arange(_PIECES) // _PIECES
            self._begin_at(np.union1d(self.starts, within))
        return None

    def _begin_at(self, starts: IndexArray) -> None:
        self.starts, self.sizes = starts, np.diff(starts, append=len(self.labels))
        self.labels = np.arange(len(starts)).repeat(self.sizes)


class _Box:
    """One set, on groups of neighbours."""

    def __init__(self, whole: Model, starts: IndexArray, sizes: IndexArray) -> None:
        self.whole, self.starts, self.sizes = whole, starts, sizes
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
