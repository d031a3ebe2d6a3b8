"""A set as the solvers see it: its model, and the least of a function over it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from convexdet._core.entropy.cdf_band import cheapest_in_band
from convexdet._core.entropy.dual import forbidden_points
from convexdet._errors import Status, not_converged
from convexdet._inputs import FloatArray
from convexdet.distributions import _emptiness as emptiness
from convexdet.distributions._knowledge import (
    Band,
    CdfBand,
    Contamination,
    Knowledge,
    Row,
    TotalVariation,
    nearest_to_zero,
    power_of_two,
)
from convexdet.distributions._model import Model
from convexdet.distributions._results import Distribution
from convexdet.distributions._support import IndexArray

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._core.model.term import SmoothTerm

_ROUNDING = 1e-14  # by which limits that were meant to meet, or to sum to 1, may miss
_LOOSE = 64.0  # a limit within this factor of its function's range is no reason to rescale
_TINIEST = 1e-15  # a limit that is a smaller share of the range would make the other rows vanish beside it


class Region:
    """The distributions on ``support`` that comply with every piece of ``knowledge``."""

    def __init__(self, support: FloatArray, knowledge: tuple[Knowledge, ...]) -> None:
        self.support, self.knowledge = support, knowledge

    def knowing(self, *knowledge: Knowledge) -> Region:
        """Another region on this support."""
        return Region(self.support, knowledge)

    def rows(self) -> list[Row]:
        """All the limits on expectations."""
        return [row for piece in self.knowledge for row in piece.rows]

    def contains(self, p: FloatArray, tol: float) -> bool:
        return all(piece.holds(p, tol) for piece in self.knowledge)

    @property
    def model(self) -> Model:
        """Its first columns are p, and its first row is their sum. Copy it before changing it."""
        return self.statement[0]

    @cached_property
    def statement(self) -> tuple[Model, list[IndexArray]]:
        """The model, and its rows that each piece of knowledge put there."""
        model, n = Model(), len(self.support)
        model.add_columns(np.full(n, 1 / n))
        _state_expectations(model, self.rows(), n)
        spans, dense_rows = [], 1
        for piece in self.knowledge:
            before = len(model.row_lower)
            piece.state(model)
            first, last = (
                (dense_rows, dense_rows + len(piece.rows)) if piece.rows else (before, len(model.row_lower))
            )
            spans.append(np.arange(first, last))
            dense_rows += len(piece.rows)
        model.guess[:n] /= abs(model.dense).max(axis=0)
        meeting = (model.upper < model.lower) & (model.lower - model.upper <= _ROUNDING * model.lower)
        model.upper[meeting] = model.lower[meeting]
        return model, spans

    @cached_property
    def tight_model(self) -> Model:
        """The model, with zero as the upper bound of each point to which an expectation leaves no mass."""
        model, n = self.model.copy(), len(self.support)
        logit = np.where(model.upper[:n] > 0, 0.0, -np.inf)
        forbidden_points(self.rows(), logit)
        model.upper = model.upper.copy()
        model.upper[:n][logit < 0] = 0.0
        return model

    @cached_property
    def models(self) -> tuple[Model, ...]:
        """Forms to try in turn: separating equalities gains digits, but magnifies their limits' rounding."""
        separated = self.tight_model.separated()
        return (separated,) if separated is self.tight_model else (separated, self.tight_model)

    def minimize(self, cost: FloatArray, monitor: Monitor, term: SmoothTerm | None = None) -> FloatArray:
        """The member with the least cost' p + term(p), for costs of about 1."""
        if term is None and (cheapest := self._without_solver(cost)) is not None:
            return cheapest
        if self.tight_model.is_crossed:
            raise emptiness.error(self, monitor)
        for model in self.models:
            solution = model.solve(cost, monitor, term)
            p = self.as_member(solution.x)
            if solution.code == Status.OPTIMAL:
                return p
        if solution.code != Status.LIMIT and (settled := emptiness.settle(self, monitor)) is not self:
            return settled.minimize(cost, monitor, term)
        raise not_converged(monitor.stop_reason, self.distribution(p, monitor))

    def extreme(self, values: FloatArray, monitor: Monitor) -> FloatArray:
        """The member with the least expectation of a function in any units."""
        moved = values - nearest_to_zero(values)
        unit = float(power_of_two(abs(moved).max()))
        p = self.minimize(moved / unit, monitor)
        monitor.gap *= unit
        return p

    def as_member(self, x: FloatArray) -> FloatArray:
        """The probabilities in a point of the model, without what it misses of their bounds and their sum."""
        n = len(self.support)
        p = np.clip(x[:n], self.model.lower[:n], self.model.upper[:n])
        total = p.sum()
        return p / total if total > 0 else np.full(n, 1 / n)

    def distribution(self, p: FloatArray, monitor: Monitor) -> Distribution:
        return Distribution(support=self.support, p=p, report=monitor.report())

    @property
    def only(self) -> Knowledge | None:
        """The one piece of knowledge, if there is just one."""
        return self.knowledge[0] if len(self.knowledge) == 1 else None

    @cached_property
    def box(self) -> tuple[FloatArray, FloatArray] | None:
        """The limits on each probability, if those are all that is known and some distribution meets them."""
        lower, upper = np.zeros(len(self.support)), np.ones(len(self.support))
        for piece in self.knowledge:
            if not isinstance(piece, Band):
                return None
            lower, upper = np.maximum(lower, piece.lower), np.minimum(upper, piece.upper)
        is_met = (lower <= upper).all() and lower.sum() - _ROUNDING <= 1 <= upper.sum() + _ROUNDING
        return (lower, upper) if is_met else None

    def _without_solver(self, cost: FloatArray) -> FloatArray | None:
        """The cheapest member of a band around the CDF, of a total-variation ball, or of a box."""
        if isinstance(only := self.only, CdfBand):
            p = np.empty(len(cost))
            p[only.order] = cheapest_in_band(
                cost[only.order], np.append(only.lower, 1), np.append(only.upper, 1)
            )
            return p
        if isinstance(only, Contamination):
            p = np.array(only.lower)
            p[cost.argmin()] += only.epsilon
            return p
        if isinstance(only, TotalVariation):  # only the cheapest point gains
            upper = only.nominal.copy()
            upper[cost.argmin()] += only.radius
            return _cheapest_in_box(cost, np.zeros(len(cost)), upper)
        return None if self.box is None else _cheapest_in_box(cost, *self.box)


def _cheapest_in_box(cost: FloatArray, lower: FloatArray, upper: FloatArray) -> FloatArray:
    """The mass that the lower limits leave goes to the cheapest points that have room."""
    p, order = lower.copy(), cost.argsort(kind="stable")
    room = (upper - lower)[order]
    p[order] += np.clip(1 - p.sum() - np.append(0.0, room[:-1].cumsum()), 0.0, room)
    return p


def _state_expectations(model: Model, rows: list[Row], n: int) -> None:
    """The dense block: the sum, then each function without its offset, scaled to entries of at most 1.

    A function of one sign whose limit is far smaller, such as a high power, is scaled by that limit instead.
    Its large entries then mark points that can hold little mass.
    """
    A = np.array([np.ones(n), *(values for values, _, _ in rows)])
    limits = np.array([(1.0, 1.0), *(row[1:] for row in rows)]).T
    least, most = A.min(axis=1), A.max(axis=1)
    origin = np.minimum(np.maximum(least, 0.0), most)
    origin[0] = 0.0
    size = np.maximum(most - origin, origin - least)
    reach = np.where(least >= 0, limits[1] - origin, np.where(most <= 0, origin - limits[0], np.inf))
    units = power_of_two(np.where(reach > _TINIEST * size, np.minimum(size / _LOOSE, reach) * _LOOSE, size))
    A -= origin[:, None]
    A /= units[:, None]
    lower, upper = (limits - origin) / units
    idle_lower, idle_upper = (limits[0] <= least) & (lower < upper), (limits[1] >= most) & (lower < upper)
    model.dense = A
    model.add_rows(len(A), np.where(idle_lower, -np.inf, lower), np.where(idle_upper, np.inf, upper), units)
