"""The game without its rows for outcomes, for sets that only expectations limit.

The multipliers of a risk's cone combine the set's functions into a ceiling t, and any T with
``loss @ T <= t`` on every outcome has that risk at most what the game found. Where the ceilings leave an
outcome no column of T, some weights w have Σ_c w_c t_c < min_i Σ_c w_c l_c[i]. The move that puts the mass
w_c there for each risk c then joins the game. This is the exchange method of semi-infinite programming.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from convexdet._core.entropy.assembly import sparse_from_entries
from convexdet._core.model.program import make_program
from convexdet._core.simplex.solver import Simplex
from convexdet._errors import Status
from convexdet.detection.set_game import Game, Saddle

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._core.linalg.matrix import Matrix
    from convexdet._core.model.program import Solution
    from convexdet._inputs import FloatArray
    from convexdet.detection.goals import Goal
    from convexdet.distributions._region import Region
    from convexdet.distributions._support import IndexArray

_FEW_OUTCOMES = 70  # on fewer, the whole game is as quick
_MOST_ROWS = 1000  # of the sets, counted once for each decision: the moves are held densely
_MOST_DENSE_ROWS = 150  # a move touches the rows of few risks, so past this sparse pivots are quicker
_MOST_ROUNDS = 100
_MOVES_PER_ROW = 3  # one in the basis, one new, and one that may return
_PER_RUN = 4  # moves that join for each run of overdrawn outcomes
_OVERDRAWN = 1e-11  # by which the ceilings may miss leaving a column, as a probability


def play_by_exchange(regions: list[Region], goal: Goal, monitor: Monitor) -> Saddle | None:
    """An undominated detector and its saddle, or None where the method does not serve."""
    n, sets = len(regions[0].support), [region.tight_model for region in regions]
    if n < _FEW_OUTCOMES or not all(model.has_only_expectations for model in sets):
        return None
    if len(sets) * sum(len(model.dense) for model in sets) > _MOST_ROWS:
        return None
    game = Game([model.without_columns() for model in sets], 0, goal, goal.limits)
    if any(len(_apart(risk.loss)) != 1 for risk in game.risks):
        return None
    seeds = [np.flatnonzero(region.minimize(np.zeros(n), monitor)) for region in regions]
    first = _Exchange(game, regions, seeds)
    if not first.solve(monitor):
        return None
    if game.pins_both_errors():
        return first.saddle()
    face = game.face()
    face.add_total_error()
    second = _Exchange(face, regions, seeds)
    if second.solve(monitor) and face.is_as_good_as(game):
        return first.saddle()._replace(T=second.rule())
    return None


def _apart(loss: FloatArray) -> IndexArray:
    """The decisions whose loss is not the usual one."""
    return np.flatnonzero(loss != np.sort(loss)[len(loss) // 2])


class _Exchange:
    """A game with a fixed number of places for moves, so that each basis serves the next round.

    Each risk sets one decision apart, so its ceiling is a limit on one row of T.
    """

    def __init__(self, game: Game, regions: list[Region], seeds: list[IndexArray]) -> None:
        self.game, self.sets = game, [region.tight_model for region in regions]
        self.losses = np.array([risk.loss for risk in game.risks])
        self.decisions = np.concatenate([_apart(loss) for loss in self.losses])
        risks = np.arange(len(self.losses))
        self.usual = self.losses[risks, self.decisions - 1]
        self.extra = self.losses[risks, self.decisions] - self.usual
        self.functions = [self.sets[j].dense[cone.sources] for j, _, cone in game.risks]

        model, starts = game.model, [seeds[risk.hypothesis] for risk in game.risks]
        self.fixed, owners = len(model.lower), risks.repeat([len(start) for start in starts])
        places = _MOVES_PER_ROW * len(model.row_lower) + len(owners)
        model.add_columns(np.zeros(places))
        self.A = model.as_array()
        self.cost = np.append(game.cost, np.zeros(len(model.lower) - len(game.cost)))
        self.outcomes, self.weights = np.zeros(places, np.intp), np.zeros((len(risks), places))
        self._put(np.arange(len(owners)), np.concatenate(starts), 1.0 * (risks[:, None] == owners))

    def solve(self, monitor: Monitor) -> bool:
        """Whether the game has a saddle that leaves every outcome a column of T. It then keeps its moves."""
        model, solution = self.game.model, None
        for _ in range(_MOST_ROUNDS):
            program = make_program(
                self.cost, self._matrix(), model.row_lower, model.row_upper, model.lower, model.upper
            )
            simplex = Simplex(program)
            simplex.optimality_tol, simplex.feasibility_tol = 0.1 * _OVERDRAWN, 10 * _OVERDRAWN
            self.game.solution = solution = simplex.run(monitor, solution)
            if solution.code != Status.OPTIMAL:
                return False
            outcomes, weights = self._best_moves(solution.row_duals)
            if not len(outcomes):
                model.dense = np.pad(self.A[:, self.fixed :], ((0, 0), (self.fixed, 0)))
                self.game.cost = self.cost
                return True
            self._put(self._spare_places(solution)[: len(outcomes)], outcomes, weights)
        return False

    def saddle(self) -> Saddle:
        saddle, amounts = self.game.saddle(), self.weights * self.game.solution.x[self.fixed :]
        masses = np.zeros(self.least.shape[::-1])
        for risk, amount in zip(self.game.risks, amounts, strict=True):
            masses[:, risk.hypothesis] += np.bincount(self.outcomes, np.ptp(risk.loss) * amount, len(masses))
        return saddle._replace(T=self.rule(), masses=masses)

    def rule(self) -> FloatArray:
        """What the least entries of T leave goes to the largest of them first."""
        T, k = self.least.copy(), np.arange(self.least.shape[1])
        for i in np.argsort(-T, axis=0, kind="stable"):
            T[i, k] += np.maximum(np.minimum(1 - T.sum(axis=0), self.most[i, k] - T[i, k]), 0.0)
        T[T < _OVERDRAWN] = 0.0
        return np.asarray(T / T.sum(axis=0))

    def _matrix(self) -> FloatArray | Matrix:
        rows, columns = self.A.shape
        if rows <= _MOST_DENSE_ROWS:
            return self.A
        places = np.flatnonzero(self.A != 0)
        i, j = np.divmod(places, columns)
        return sparse_from_entries(rows, columns, i, j, self.A.take(places))

    def _spare_places(self, solution: Solution) -> IndexArray:
        """The empty places first, then the moves that lose most, and those in the basis last."""
        loss = np.where(self.weights.any(axis=0), solution.reduced_costs[self.fixed :], np.inf)
        loss[np.asarray(solution.basis)[self.fixed : len(self.cost)] == 0] = -np.inf
        return np.argsort(-loss, kind="stable")

    def _put(self, places: IndexArray, outcomes: IndexArray, weights: FloatArray) -> None:
        self.outcomes[places], self.weights[:, places] = outcomes, weights
        columns = self.fixed + places
        self.cost[columns] = -(self.losses.T @ weights).min(axis=0)
        for risk, functions, weight in zip(self.game.risks, self.functions, weights, strict=True):
            self.A[risk.cone.rows[:, None], columns] = functions[:, outcomes] * weight

    def _limits_on_rule(self, multipliers: FloatArray) -> FloatArray:
        """Each risk's limit on its row of T. The tightest are kept as ``least`` and ``most``."""
        limits = np.empty((len(self.losses), len(self.sets[0].lower)))
        self.least = np.zeros((len(self.sets), limits.shape[1]))
        self.most = self.least + 1
        for c, (j, _, cone) in enumerate(self.game.risks):
            ceiling = -multipliers[cone.rows] @ self.functions[c]
            ceiling[self.sets[j].upper == 0] = np.inf
            limits[c] = (ceiling - self.usual[c]) / self.extra[c]
            tighter, side = (np.minimum, self.most) if self.extra[c] > 0 else (np.maximum, self.least)
            tighter(side[self.decisions[c]], limits[c], out=side[self.decisions[c]])
        return limits

    def _best_moves(self, multipliers: FloatArray) -> tuple[IndexArray, FloatArray]:
        """Outcomes and weights. The limits fail if one entry's cross, or if either side's sum is past 1."""
        limits, m = self._limits_on_rule(multipliers), len(self.sets)
        overdrafts = np.vstack(
            [self.least - self.most, self.least.sum(axis=0) - 1, 1 - self.most.sum(axis=0)]
        )
        faults, outcomes = np.divmod(_newcomers(overdrafts.ravel(), len(self.A)), limits.shape[1])
        # Of the risks that a fault involves, the first that sets each limit gets the weight.
        groups = 2 * self.decisions + (self.extra > 0)
        tightest = np.stack([self.least[:, outcomes], self.most[:, outcomes]], axis=1).reshape(2 * m, -1)
        involved = (self.decisions[:, None] == faults) | (m + (self.extra > 0)[:, None] == faults)
        binds = involved & (limits[:, outcomes] == tightest[groups])
        binds &= ~(np.tril(groups[:, None] == groups, -1) @ binds)
        return outcomes, binds / abs(self.extra)[:, None]


def _newcomers(overdraft: FloatArray, most: int) -> IndexArray:
    """Neighbouring outcomes are usually alike, so a few evenly spaced ones of each overdrawn run will do."""
    edges = np.flatnonzero(np.diff(overdraft > _OVERDRAWN, prepend=False, append=False))
    first, after = edges.reshape(-1, 2).T
    worst = np.argsort(-np.maximum.reduceat(overdraft, first), kind="stable")[: most // _PER_RUN + 1, None]
    spaced = first[worst] + (after - first)[worst] * (np.arange(_PER_RUN) + 0.5) / _PER_RUN
    return np.unique(spaced.astype(np.intp))
