"""The game between a detector and the worst members of its sets, as one program.

Each risk or limit c is a loss vector l_c and a set. Weighting its worst member p_c by a multiplier λ_c gives a
point q_c = λ_c p_c of the cone over the set, and the design is the dual of

    maximize  Σ_k u_k − Σ_limits λ_c bound_c    subject to  u_k ≤ Σ_c l_c[i] q_c[k]  for each decision i,

where the λ of the objective's risks sum to 1, or to the prior. T holds the multipliers of those rows.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convexdet._errors import InfeasibleError, Status, not_converged
from convexdet._inputs import FloatArray
from convexdet.detection.goals import Goal, Limit, limits_conflict
from convexdet.distributions._emptiness import settle
from convexdet.distributions._knowledge import power_of_two
from convexdet.distributions._model import Cone, Model

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._core.model.program import Solution
    from convexdet.distributions._region import Region

_SPECK = 1e-12  # an entry of T, or a multiplier, that is smaller than this is the rounding of a zero


class Saddle(NamedTuple):
    """A best detector; the weight of each hypothesis; and in columns, their worst members times the weights."""

    T: FloatArray
    weights: FloatArray
    masses: FloatArray


class _Game:
    """The program, built a risk at a time. Its first columns are u, and its first rows are T's."""

    def __init__(self, regions: list[Region]) -> None:
        self.regions, self.model = regions, Model()
        m, n = len(regions), len(regions[0].support)
        self.outcomes = self.model.add_columns(np.zeros(n), -np.inf)
        self.decisions = self.model.add_rows(m * n, lower=0.0).reshape(m, n)
        self.model.put(self.decisions, self.outcomes, -1.0)
        self.cones: list[tuple[int, Cone]] = []
        self.limits: list[tuple[Limit, int, float]] = []  # each with its λ and that column's cost

    def add_risk(self, hypothesis: int, loss: FloatArray) -> int:
        """Add the cone of the worst of ``loss @ D[:, hypothesis]``, and return the column of its λ."""
        cone = self.model.add_cone(self.regions[hypothesis].tight_model, 1 / len(loss))
        n, costly = len(self.outcomes), np.flatnonzero(loss)
        self.model.put(self.decisions[costly], cone.columns[:n], loss[costly, None])
        self.model.put(self.decisions[costly], cone.mass, loss[costly, None] * cone.floor[:n])
        self.cones.append((hypothesis, cone))
        return cone.mass

    def add_objective(self, goal: Goal) -> None:
        m, unit = len(self.regions), power_of_two(np.abs(goal.losses).max())
        totals = np.ones(1) if goal.prior is None else goal.prior
        sums = self.model.add_rows(len(totals), totals, totals)
        for j in range(m):
            if goal.prior is None or goal.prior[j]:
                for loss in goal.losses:
                    self.model.put(sums[j % len(sums)], self.add_risk(j, loss[:, j] / unit), 1.0)

    def add_limit(self, limit: Limit) -> None:
        unit = float(power_of_two(abs(limit.loss).max()))
        self.limits.append((limit, self.add_risk(limit.hypothesis, limit.loss / unit), limit.bound / unit))

    def solve(self, monitor: Monitor) -> Solution:
        cost = np.zeros(len(self.model.lower))
        cost[self.outcomes] = -1.0
        for _, mass, bound in self.limits:
            cost[mass] = bound
        return self.model.solve(cost, monitor)

    def saddle(self, solution: Solution) -> Saddle:
        x, T = solution.x, solution.row_duals[self.decisions]
        T[T < _SPECK] = 0.0
        weights, masses = np.zeros(len(T)), np.zeros(T.shape[::-1])
        for j, (mass, columns, floor) in self.cones:
            weights[j] += max(x[mass], 0.0)
            masses[:, j] += (x[mass] * floor + x[columns])[: len(masses)]
        return Saddle(T / T.sum(axis=0), weights, masses)


def find_saddle(regions: list[Region], goal: Goal, monitor: Monitor) -> Saddle:
    """Solve the design. The cone over an empty set is a point, which only a later query of that set may notice."""
    game = _Game(regions)
    game.add_objective(goal)
    for limit in goal.limits:
        game.add_limit(limit)
    solution = game.solve(monitor)
    if solution.code == Status.OPTIMAL:
        return game.saddle(solution)
    if (
        solution.code != Status.LIMIT
        and (settled := [settle(region, monitor) for region in regions]) != regions
    ):
        return find_saddle(settled, goal, monitor)
    if solution.code == Status.UNBOUNDED:
        raise _conflict(regions, goal.limits, monitor)
    raise not_converged(monitor.stop_reason, None)


def _conflict(regions: list[Region], limits: tuple[Limit, ...], monitor: Monitor) -> InfeasibleError:
    """Drop each limit without which the others still conflict. The certificate has a λ for each limit."""

    def multipliers(chosen: list[Limit]) -> FloatArray | None:
        game = _Game(regions)
        for limit in chosen:
            game.add_limit(limit)
        ray = game.solve(monitor).certificate
        return None if ray is None else ray[[mass for _, mass, _ in game.limits]]

    needed = list(range(len(limits)))
    for k in range(len(limits)):
        rest = [other for other in needed if other != k]
        if rest and multipliers([limits[other] for other in rest]) is not None:
            needed = rest
    certificate, used = np.zeros(len(limits)), [limits[k] for k in needed]
    certificate[needed] = multipliers(used)
    return limits_conflict(used, certificate)
