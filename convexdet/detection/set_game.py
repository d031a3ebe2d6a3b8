"""The game between a detector and the worst members of its sets, as one program.

Each risk or limit c is a loss vector l_c and a set. Weighting its worst member p_c by a multiplier λ_c gives
a point q_c = λ_c p_c of the cone over the set, and the design is the dual of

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
    from collections.abc import Iterable

    from numpy.typing import NDArray

    from convexdet._core.base.monitor import Monitor
    from convexdet._core.model.program import Solution
    from convexdet.distributions._region import Region

_SPECK = 1e-12  # an entry of T, or a multiplier, that is smaller than this is the rounding of a zero
_ROUNDING = 1e-16  # of an objective of zero
_OBJECTIVE_WEIGHTS = (1e6, 1e9)  # against the total error; past these, rounding would hide that
_TIE = 1e-9  # the relative difference within which two decisions cost the same


class Saddle(NamedTuple):
    """A best detector, and the worst members against it."""

    T: FloatArray
    weights: FloatArray  # of the hypotheses
    masses: FloatArray  # in columns, the worst members times their weights
    value: float | None = None  # the least objective that they allow, where a solver has claimed it


class _Risk(NamedTuple):
    hypothesis: int
    loss: FloatArray
    cone: Cone


class _Game:
    """The program, built a risk at a time. Its first columns are u, and its first rows are T's."""

    def __init__(self, regions: list[Region], allowed: NDArray[np.bool_] | None = None) -> None:
        """T is zero wherever it is not ``allowed``."""
        self.regions, self.model = regions, Model()
        m, n = len(regions), len(regions[0].support)
        self.allowed = np.ones((m, n), bool) if allowed is None else allowed
        self.outcomes = self.model.add_columns(np.zeros(n), -np.inf)
        self.decisions = self.model.add_rows(m * n, np.where(self.allowed, 0.0, -np.inf).ravel()).reshape(
            m, n
        )
        self.model.put(self.decisions, self.outcomes, -1.0)
        self.risks: list[_Risk] = []
        self.bounds: dict[int, float] = {}  # by the column of their multiplier

    def add_risk(self, hypothesis: int, loss: FloatArray) -> int:
        """Add the cone of the worst of ``loss @ D[:, hypothesis]``, and return the column of its λ."""
        cone = self.model.add_cone(self.regions[hypothesis].tight_model, 1 / len(loss))
        i, k = np.nonzero(self.allowed & (loss != 0)[:, None])
        self.model.put(self.decisions[i, k], cone.columns[k], loss[i])
        self.model.put(self.decisions[i, k], cone.mass, loss[i] * cone.floor[k])
        self.risks.append(_Risk(hypothesis, loss, cone))
        return cone.mass

    def add_objective(self, goal: Goal, weight: float = 1.0) -> None:
        unit, shares = (
            power_of_two(np.abs(goal.losses).max()),
            np.ones(1) if goal.prior is None else goal.prior,
        )
        sums = self.model.add_rows(len(shares), weight * shares, weight * shares)
        self.levels, self.unit = (sums, shares), float(unit)
        for j in range(len(self.regions)):
            for loss in goal.losses if shares[j % len(shares)] else ():
                self.model.put(sums[j % len(shares)], self.add_risk(j, loss[:, j] / unit), 1.0)

    def add_limits(self, limits: Iterable[Limit]) -> None:
        for limit in limits:
            unit = float(power_of_two(abs(limit.loss).max()))
            self.bounds[self.add_risk(limit.hypothesis, limit.loss / unit)] = limit.bound / unit

    def add_total_error(self) -> None:
        """As the objective, the sum of the worst case's off-diagonal entries."""
        decisions = np.eye(len(self.regions))
        for i, j in np.argwhere(decisions == 0).tolist():
            mass = self.add_risk(j, decisions[i])
            self.model.lower[mass] = self.model.upper[mass] = 1.0

    def solve(self, monitor: Monitor) -> Solution:
        cost = np.zeros(len(self.model.lower))
        cost[self.outcomes], cost[list(self.bounds)] = -1.0, list(self.bounds.values())
        return self.model.solve(cost, monitor)

    def objective(self, solution: Solution) -> float:
        """The goal's objective, with its losses scaled."""
        rows, shares = self.levels
        return -float((solution.row_duals[rows] * shares).sum())

    def rule(self, solution: Solution) -> FloatArray:
        T: FloatArray = solution.row_duals[self.decisions]
        T[T < _SPECK] = 0.0
        return np.asarray(T / T.sum(axis=0))

    def saddle(self, solution: Solution) -> Saddle:
        x, T = solution.x, self.rule(solution)
        weights, masses = np.zeros(len(T)), np.zeros(T.shape[::-1])
        for j, _, (mass, columns, floor) in self.risks:
            weights[j] += max(x[mass], 0.0)
            masses[:, j] += (x[mass] * floor + x[columns])[: len(masses)]
        return Saddle(T, weights, masses, -solution.objective * self.unit)

    def pins_both_errors(self, solution: Solution) -> bool:
        """Whether there are two hypotheses, and a smaller error of either would lower the optimum."""
        x = solution.x
        weighted = [risk for risk in self.risks if x[risk.cone.mass] > _SPECK]
        raised = {j for j, loss, _ in weighted if loss.argmax() != j and loss.argmin() == j}
        return len(self.regions) == len(raised) == 2 and all(loss[j] == loss.min() for j, loss, _ in weighted)

    def ties(self, solution: Solution) -> NDArray[np.bool_]:
        """The decisions that an optimal detector may take."""
        excess, least = solution.row_values[self.decisions], solution.x[self.outcomes]
        is_tied = excess <= _TIE * abs(least) + _SPECK * abs(least).mean()
        return np.asarray(is_tied | (self.rule(solution) > 0))


def find_saddle(regions: list[Region], goal: Goal, monitor: Monitor) -> Saddle:
    """Solve the design. The cone over an empty set is a point, which only a later query of it may notice."""
    game = _Game(regions)
    game.add_objective(goal)
    game.add_limits(goal.limits)
    solution = game.solve(monitor)
    if solution.code == Status.OPTIMAL:
        saddle = game.saddle(solution)
        if game.model.curves or game.pins_both_errors(solution):
            return saddle
        return saddle._replace(T=_undominated(game, solution, goal, monitor))
    if solution.code != Status.LIMIT and (settled := [settle(part, monitor) for part in regions]) != regions:
        return find_saddle(settled, goal, monitor)
    if solution.code == Status.UNBOUNDED:
        raise _conflict(regions, goal.limits, monitor)
    raise not_converged(monitor.stop_reason, None)


def _undominated(game: _Game, solution: Solution, goal: Goal, monitor: Monitor) -> FloatArray:
    """Of the optimal detectors, one with the least total of the worst case's off-diagonal entries.

    A limit on the objective would leave the program no interior. In a linear program, a large enough weight
    on it does the same exactly.
    """
    ties, optimum = game.ties(solution), game.objective(solution)
    figures = monitor.gap, monitor.primal_residual, monitor.dual_residual
    for weight in _OBJECTIVE_WEIGHTS if ties.sum() > len(game.outcomes) else ():
        face = _Game(game.regions, ties)
        face.add_objective(goal, weight)
        face.add_limits(goal.limits)
        face.add_total_error()
        best = face.solve(monitor)
        if best.code == Status.LIMIT:
            raise not_converged(monitor.stop_reason, None)
        monitor.gap, monitor.primal_residual, monitor.dual_residual = figures
        if best.code == Status.OPTIMAL and face.objective(best) <= optimum + _TIE * abs(optimum) + _ROUNDING:
            return face.rule(best)
    return game.rule(solution)


def _conflict(regions: list[Region], limits: tuple[Limit, ...], monitor: Monitor) -> InfeasibleError:
    """Drop each limit without which the others still conflict. The certificate has a λ for each limit."""

    def multipliers(chosen: list[Limit]) -> FloatArray | None:
        game = _Game(regions)
        game.add_limits(chosen)
        ray = game.solve(monitor).certificate
        return None if ray is None else ray[list(game.bounds)]

    needed = list(range(len(limits)))
    for k in range(len(limits)):
        rest = [other for other in needed if other != k]
        if rest and multipliers([limits[other] for other in rest]) is not None:
            needed = rest
    certificate, used = np.zeros(len(limits)), [limits[k] for k in needed]
    certificate[needed] = multipliers(used)
    return limits_conflict(used, certificate)
