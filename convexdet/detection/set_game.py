"""The game between a detector and the worst members of its sets, as one program.

Each risk or limit c is a loss vector l_c and a set. Weighting its worst member p_c by a multiplier λ_c gives
a point q_c = λ_c p_c of the cone over the set, and the design is the dual of

    maximize  Σ_k u_k − Σ_limits λ_c bound_c    subject to  u_k ≤ Σ_c l_c[i] q_c[k]  for each decision i,

where the λ of the objective's risks sum to 1, or to the prior. T holds the multipliers of those rows.
"""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from convexdet._core.linalg.vectors import power_of_two
from convexdet._core.lp.solve import solve_linear
from convexdet._errors import Status, not_converged
from convexdet._inputs import FloatArray
from convexdet.distributions._model import Cone, Model

if TYPE_CHECKING:
    from collections.abc import Iterable

    from numpy.typing import NDArray

    from convexdet._core.base.monitor import Monitor
    from convexdet._core.model.program import Solution
    from convexdet.detection.goals import Goal, Limit
    from convexdet.distributions._support import IndexArray

_SPECK = 1e-12  # an entry of T, or a multiplier, that is smaller than this is the rounding of a zero
TIE = 1e-9  # the relative difference within which two decisions, or two detectors, cost the same
_SLACK = 1e-13  # a mass that is no farther from its limit differs from it by rounding
_CLEAR = 1e-3  # a smaller relative difference between decisions may be the residue of a barrier
_ROUNDING = 1e-16  # of an objective of zero
_MOST_PIVOTING = 8000  # new outcomes times squared hypotheses: past this, an interior point is quicker
_BASIC, _AT_LOWER, _AT_UPPER = range(3)  # as in `Solution.basis`


class Saddle(NamedTuple):
    """A best detector, and the worst members against it."""

    T: FloatArray
    weights: FloatArray  # of the hypotheses: each risk's λ times the range of its loss
    masses: FloatArray  # in columns, the worst members times their weights
    value: float | None = None  # the least objective that they allow, where a solver has claimed it


class Risk(NamedTuple):
    """The worst of ``loss @ D[:, hypothesis]``."""

    hypothesis: int
    loss: FloatArray
    cone: Cone


class Game:
    """The program for the sets' models on n outcomes. Without a goal, it only tests the limits.

    A limit's λ is measured in units of its relative bound to the power ``-rarity``.
    """

    solution: Solution

    def __init__(
        self, sets: list[Model], n: int, goal: Goal | None, limits: Iterable[Limit], rarity: float = 0.0
    ) -> None:
        m, self.sets, self.model = len(sets), sets, Model()
        self._outcomes = self.model.add_columns(np.zeros(n), -np.inf)
        self._decisions = self.model.add_rows(m * n, 0.0).reshape(m, n)
        self.model.put(self._decisions, self._outcomes, -1.0)
        self.risks: list[Risk] = []
        if goal is not None:
            self._add_objective(goal)
        bounds = dict(self._add_limit(limit, rarity) for limit in limits)
        self.limit_columns, self.cost = list(bounds), np.zeros(len(self.model.lower))
        self.cost[self._outcomes], self.cost[self.limit_columns] = -1.0, list(bounds.values())

    def solve(self, monitor: Monitor) -> bool:
        """Whether there is a saddle."""
        self.solution = self.model.solve(self.cost, monitor)
        if self.solution.code == Status.LIMIT:
            raise not_converged(monitor.stop_reason, self.rule_so_far())
        return self.solution.code == Status.OPTIMAL

    @property
    def is_over_bands(self) -> bool:
        """Whether the sets have no columns but their probabilities."""
        return all(len(model.lower) == len(self._outcomes) for model in self.sets)

    def start_from(self, coarser: Game, parents: IndexArray) -> None:
        """Guess the basis from a solved game over bands, whose outcome ``parents[k]`` holds outcome k.

        One part of each keeps its states. The others take its likeliest decision, and fill the same bands.
        """
        newcomers = len(parents) - len(coarser._outcomes)
        if (known := coarser.solution.basis) is None or newcomers * len(self.sets) ** 2 > _MOST_PIVOTING:
            return
        (places, is_shared), (old_places, was_shared) = self._layout(), coarser._layout()
        if is_shared.sum() != was_shared.sum():  # rounding has made two limits meet in one of them
            return
        m, old = len(self.sets), np.append(known, _BASIC)
        inherited, firsts = old[old_places[:, parents]], np.unique(parents, return_index=True)[1]
        is_above_floor, has_room = np.split(inherited[1 + m :] == _BASIC, 2)
        is_full, likeliest = is_above_floor & ~has_room, coarser.rule_so_far().argmax(axis=0)[parents]
        states = np.vstack(
            [
                np.full(len(parents), _BASIC),
                np.where(np.arange(m)[:, None] == likeliest, _AT_LOWER, _BASIC),
                np.where(is_full, _BASIC, _AT_LOWER),
                np.where(is_full, _AT_UPPER, _BASIC),
            ]
        )
        states[:, firsts], basis = inherited[:, firsts], np.empty(len(is_shared), np.int8)
        basis[places], basis[is_shared] = states, old[was_shared]
        self.model.basis = basis[:-1]

    def rule_so_far(self) -> FloatArray:
        """The T of an unfinished solve. It guesses on the outcomes whose multipliers say nothing yet."""
        T = self.solution.row_duals[self._decisions]
        T[~(np.isfinite(T) & (T > _SPECK))] = 0.0
        T[:, ~T.any(axis=0)] = 1.0
        return np.asarray(T / T.sum(axis=0))

    def keep_margins(self, share: FloatArray, monitor: Monitor) -> None:
        """Keep a share of what each decision loses by in the middle of the solutions, unlike at a vertex."""
        middle = solve_linear(self.model.program(self.cost), monitor, vertex=False, geometric=False)
        if middle.code == Status.OPTIMAL:
            excess = middle.row_values[self._decisions]
            self.charge(-share * excess * (excess > _CLEAR * abs(middle.x[self._outcomes])))

    def among_ties(self, weight: float) -> Self:
        """The game with only the decisions that an optimal detector may take, and its objective weighted."""
        other = copy(self)
        other.model, other.risks = self.model.copy(), list(self.risks)
        other.model.row_lower, other.model.row_upper = (
            weight * self.model.row_lower,
            weight * self.model.row_upper,
        )
        other.model.row_lower[self._decisions[~self.ties()]] = -np.inf
        return other

    def face(self, weight: float = 1.0) -> Self:
        """The game with only the optimal detectors, whose multipliers are complementary to the solution.

        Every limit with slack is dropped, so that presolve removes most of the program. Tiny masses hide
        some slack, which lets in worse detectors unless the objective has enough ``weight``.
        """
        face = self.among_ties(weight)
        model, has_slack = face.model, self.is_felt(self.solution.row_values) & (self.solution.row_duals == 0)
        has_slack &= model.row_lower < model.row_upper
        model.row_lower[has_slack], model.row_upper[has_slack] = -np.inf, np.inf
        model.lower = np.where(self.is_felt(self.solution.x[: len(model.lower)]), -np.inf, model.lower)
        return face

    def is_felt(self, masses: FloatArray) -> NDArray[np.bool_]:
        """Which of the solution's masses differ from zero by more than rounding."""
        return np.asarray(abs(masses) > TIE * abs(self.solution.objective) + _SLACK)

    def charge(self, prices: FloatArray) -> None:
        """Add Σ prices[i, k] T[i, k] to the objective."""
        self.model.row_lower[self._decisions] -= prices

    def add_total_error(self) -> None:
        """Add the sum of the worst case's off-diagonal entries to the objective."""
        decisions = np.eye(len(self.sets))
        for i, j in np.argwhere(decisions == 0).tolist():
            mass = self._add_risk(j, decisions[i])
            self.model.lower[mass] = self.model.upper[mass] = 1.0

    def is_as_good_as(self, other: Game) -> bool:
        """Whether the goal's objective is the same here."""
        own, best = (-(game.solution.row_duals[self._sums] * self._shares).sum() for game in (self, other))
        return bool(abs(own - best) <= TIE * abs(best) + _ROUNDING)

    def saddle(self) -> Saddle:
        x, T = self.solution.x, self.solution.row_duals[self._decisions]
        T[T < _SPECK] = 0.0
        weights, masses = np.zeros(len(T)), np.zeros(T.shape[::-1])
        for j, loss, cone in self.risks:
            stake = loss.max() - loss.min()
            weights[j] += stake * max(x[cone.mass], 0.0)
            masses[:, j] += stake * (x[cone.mass] * cone.floor + x[cone.columns])[: len(masses)]
        return Saddle(T / T.sum(axis=0), weights, masses, self.value)

    @property
    def value(self) -> float:
        """The least objective that the solution's members allow."""
        return self._common - self._unit * self.solution.objective

    def pins_both_errors(self) -> bool:
        """Whether there are two hypotheses, and a smaller error of either would lower the optimum."""
        x = self.solution.x
        weighted = [risk for risk in self.risks if x[risk.cone.mass] > _SPECK]
        raised = {j for j, loss, _ in weighted if loss.max() > loss[j]}
        return len(self.sets) == len(raised) == 2 and all(loss[j] == loss.min() for j, loss, _ in weighted)

    def ties(self) -> NDArray[np.bool_]:
        """The decisions that an optimal detector may take."""
        is_taken = self.solution.row_duals[self._decisions] > 0
        return is_taken | are_tied(self.solution.row_values[self._decisions], self.solution.x[self._outcomes])

    def _layout(self) -> tuple[IndexArray, NDArray[np.bool_]]:
        """The variables of each outcome, and which are no outcome's. One more stands for absent caps."""
        first_row, cones = len(self.model.lower), [risk.cone for risk in self.risks]
        caps = [np.where(cone.caps < 0, -1, first_row + cone.caps) for cone in cones]
        places = np.vstack(
            [self._outcomes, first_row + self._decisions, *(cone.columns for cone in cones), *caps]
        )
        is_shared = np.ones(first_row + len(self.model.row_lower) + 1, bool)
        is_shared[places] = is_shared[-1] = False
        return places, is_shared

    def _add_risk(self, hypothesis: int, loss: FloatArray) -> int:
        """Returns the column of its λ."""
        cone = self.model.add_cone(self.sets[hypothesis], 1 / len(loss))
        i, k = np.nonzero((self.model.row_lower[self._decisions] == 0) & (loss != 0)[:, None])
        self.model.put(self._decisions[i, k], cone.columns[k], loss[i])
        self.model.put(self._decisions[i, k], cone.mass, loss[i] * cone.floor[k])
        self.risks.append(Risk(hypothesis, loss, cone))
        return cone.mass

    def _add_objective(self, goal: Goal) -> None:
        # What every decision pays would swamp the differences. Under a prior it may differ by hypothesis.
        self._shares = np.ones(1) if goal.prior is None else goal.prior
        losses, self._common = np.array(goal.losses), 0.0
        if len(losses) == 1:
            common = losses.min(axis=None if goal.prior is None else 1, keepdims=True)
            losses, self._common = losses - common, float((common * self._shares).sum())
        self._unit = power_of_two(abs(losses).max())
        self._sums = self.model.add_rows(len(self._shares), self._shares, self._shares)
        for j in range(len(self.sets)):
            share = 0 if goal.prior is None else j
            for loss in losses if self._shares[share] else ():
                self.model.put(self._sums[share], self._add_risk(j, loss[:, j] / self._unit), 1.0)

    def _add_limit(self, limit: Limit, rarity: float) -> tuple[int, float]:
        """Returns the column of its λ, and that column's cost."""
        unit = power_of_two(abs(limit.loss).max())
        unit *= power_of_two(max(limit.bound / unit, _SPECK) ** rarity)
        return self._add_risk(limit.hypothesis, limit.loss / unit), limit.bound / unit


def are_tied(excess: FloatArray, least: FloatArray) -> NDArray[np.bool_]:
    """Which decisions cost no more than each outcome's least, but for rounding."""
    return np.asarray(excess <= TIE * abs(least) + _SPECK * abs(least).sum() / max(len(least), 1))
