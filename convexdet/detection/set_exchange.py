"""The game without its rows for outcomes, for sets that only expectations limit.

The multipliers of a risk's cone combine the set's functions into a ceiling t, and any T with
``loss @ T <= t`` on every outcome has that risk at most what the game found. Where the ceilings leave an
outcome no column of T, some weights w have Σ_c w_c t_c < min_i Σ_c w_c l_c[i]. The move that puts the mass
w_c there for each risk c then joins the game. This is the exchange method of semi-infinite programming.
"""

from __future__ import annotations

from itertools import permutations
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from convexdet._core.detectors.exchange import exchange_moves
from convexdet._errors import Status
from convexdet.detection.set_game import Game, Risk, Saddle
from convexdet.distributions._model import Cone

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.detection.goals import Goal
    from convexdet.distributions._model import Model
    from convexdet.distributions._region import Region

_FEW_OUTCOMES = 20  # on fewer, the whole game is as quick
_MOST_ROWS = 2500  # of the sets, counted once for each decision: past this the rounds take too many pivots
_MOVES_PER_ROW = 1.6  # one in the basis, and room for a round's newcomers
_SPECK = 1e-11  # a smaller entry of T is within what the ceilings may miss by


class _Ceiling(NamedTuple):
    """A risk whose loss is ``usual``, plus ``extra`` for one decision. It limits that one row of T."""

    decision: int
    usual: float
    extra: float
    first_row: int  # of the game's rows for its set,
    functions: FloatArray  # which hold the expectations of these
    upper: FloatArray  # zero for the outcomes that the set rules out


def play_by_exchange(regions: list[Region], goal: Goal, monitor: Monitor) -> Saddle | None:
    """An undominated detector and its saddle, or None where the method does not serve."""
    n, sets = len(regions[0].support), [region.tight_model for region in regions]
    if n < _FEW_OUTCOMES or not all(model.has_only_expectations for model in sets):
        return None
    shifted = goal.loss - goal.loss.min()  # as the game may state it, with other rounding
    if any(
        len(_apart(loss)) != 1 for loss in (*goal.loss.T, *shifted.T, *(each.loss for each in goal.limits))
    ):
        return None
    if len(sets) * sum(len(model.dense) for model in sets) > _MOST_ROWS:
        return None
    seeds = [region.minimize(np.zeros(n), monitor).nonzero()[0].tolist() for region in regions]
    first = _Exchange(sets, goal, seeds)
    if not first.solve(monitor):
        return None
    if first.pins_both_errors():
        return first.saddle()
    second = first.face()
    second.add_total_error()
    return first.saddle(second) if second.solve(monitor) and second.is_as_good_as(first) else None


def _apart(loss: FloatArray) -> list[int]:
    """The decisions whose loss is not the usual one."""
    losses = loss.tolist()
    usual = sorted(losses)[len(losses) // 2]
    return [i for i, each in enumerate(losses) if each != usual]


class _Exchange(Game):
    """A game on no outcomes, with moves as its last columns.

    A move is its outcome and then the numbers of its ceilings, filled up to m with -1. The first moves of a
    risk are its ``seeds``: the points of a member of its set.
    """

    def __init__(self, sets: list[Model], goal: Goal, seeds: list[list[int]]) -> None:
        self.seeds, self.free = seeds, 0  # the number of first moves whose amounts may be negative
        self.ceilings: list[_Ceiling] = []
        self.first_moves: list[list[int]] = []
        super().__init__(sets, 0, goal, goal.limits)

    def solve(self, monitor: Monitor) -> bool:
        """Whether there is a saddle that leaves every outcome a column of T."""
        m, given = len(self.sets), len(self.first_moves)
        self.moves = np.full((given + int(_MOVES_PER_ROW * len(self.model.row_lower)), 1 + m), -1)
        self.moves[:given], self.limits = self.first_moves, np.empty((2, m, len(self.sets[0].lower)))
        program = self.model.program(self.cost)
        self.solution = exchange_moves(program, self.ceilings, self.moves, self.free, self.limits, monitor)
        return self.solution.code == Status.OPTIMAL

    def face(self, weight: float = 1.0) -> Self:
        face, is_used = super().face(weight), self.is_felt(self.solution.x[-len(self.moves) :])
        used, idle = self.moves[is_used].tolist(), self.moves[~is_used & (self.moves[:, 0] >= 0)].tolist()
        face.first_moves, face.free, face.ceilings = used + idle, len(used), self.ceilings.copy()
        return face

    def add_total_error(self) -> None:
        """These risks weigh 1, so one row holds both limits of an expectation."""
        row, sets = len(self.model.row_lower), []
        for i, j in permutations(range(len(self.sets)), 2):
            sets.append(base := self.sets[j])
            self._add_ceiling(j, _Ceiling(i, 0.0, 1.0, row, base.dense, base.upper))
            row += len(base.dense)
        lower, upper = np.concatenate([(base.row_lower, base.row_upper) for base in sets], axis=1)
        self.model.add_rows(len(lower), lower, upper)

    def saddle(self, tie_break: Self | None = None) -> Saddle:
        """With the detector of ``tie_break``, if given."""
        x, (_, m, n) = self.solution.x, self.limits.shape
        weights, masses = np.zeros(m), np.zeros((n, m))
        for c, (j, _, cone) in enumerate(self.risks):
            weights[j] += abs(self.ceilings[c].extra) * max(x[cone.mass], 0.0)
            own = (self.moves[:, 1:] == c).nonzero()[0]
            masses[:, j] += np.bincount(self.moves[own, 0], x[own - len(self.moves)], n)
        return Saddle((tie_break or self)._rule(), weights, masses, self.value)

    def _rule(self) -> FloatArray:
        """What the least entries of T leave goes to the largest of them first."""
        T = self.limits[0].copy()
        by_size = np.argsort(-T, axis=0, kind="stable"), np.arange(T.shape[1])
        room = np.maximum(-self.limits[1] - T, 0.0)[by_size]
        T[by_size] += np.minimum(np.maximum(1 - T.sum(axis=0) - (room.cumsum(axis=0) - room), 0.0), room)
        T[T < _SPECK] = 0.0
        return np.asarray(T / T.sum(axis=0))

    def _add_risk(self, hypothesis: int, loss: FloatArray) -> int:
        base, (decision,) = self.sets[hypothesis], _apart(loss)
        sources, limits, lower, upper = base.sides()
        mass, rows = int(self.model.add_columns(0.0)[0]), self.model.add_rows(len(sources), lower, upper)
        self.model.put(rows, mass, -limits)
        usual, extra = loss[decision - 1], loss[decision] - loss[decision - 1]
        self._add_ceiling(
            hypothesis, _Ceiling(decision, usual, extra, rows[0], base.dense[sources], base.upper)
        )
        none = self._outcomes
        self.risks.append(Risk(hypothesis, loss, Cone(mass, none, base.lower, rows, sources, none)))
        return mass

    def _add_ceiling(self, hypothesis: int, ceiling: _Ceiling) -> None:
        members = [len(self.ceilings)] + [-1] * (len(self.sets) - 1)
        self.first_moves += [[k, *members] for k in self.seeds[hypothesis]]
        self.ceilings.append(ceiling)
