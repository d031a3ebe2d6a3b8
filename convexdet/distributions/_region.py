"""A set as the solvers see it: its model, and the least of a function over it."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, cast

import numpy as np

from convexdet._core.base.arrays import set_fields
from convexdet._core.entropy.bands import cheapest_in_band, cheapest_in_box, clipped_and_scaled
from convexdet._core.entropy.dual import close_forbidden
from convexdet._core.entropy.expectations import as_cost, expectations_hold, plain_program, state_expectations
from convexdet._core.entropy.extremes import cheapest_mixture, cheapest_of_all
from convexdet._errors import SolverError, Status, not_converged
from convexdet._inputs import FloatArray
from convexdet._result import cached_property
from convexdet.distributions import _emptiness as emptiness
from convexdet.distributions._knowledge import (
    Band,
    CdfBand,
    Contamination,
    Expectations,
    Knowledge,
    Row,
    TotalVariation,
)
from convexdet.distributions._model import Model
from convexdet.distributions._results import Distribution

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._core.model.program import Program
    from convexdet._core.model.term import SmoothTerm

_ROUNDING = 1e-14  # by which limits that were meant to meet, or to sum to 1, may miss
_ROOM = 1e-12  # relative, for nearly dependent equalities that a solve cannot meet exactly
# A mixture's rounds grow faster than its rows. With more of those, or fewer points, the whole program wins.
_MOST_MIXED_ROWS, _POINTS_PER_MIXED_ROW = 40, 2


class Region:
    """The distributions on ``support`` that comply with every piece of ``knowledge``."""

    def __init__(self, support: FloatArray, knowledge: tuple[Knowledge, ...]) -> None:
        self.support, self.knowledge = support, knowledge
        self.rows: list[Row] = []  # all the limits on expectations
        self._others: list[Knowledge] = []
        for piece in knowledge:
            if isinstance(piece, Expectations):
                self.rows += piece.rows
            else:
                self._others.append(piece)

    def knowing(self, *knowledge: Knowledge) -> Region:
        """Another region on this support."""
        return Region(self.support, knowledge)

    def contains(self, p: FloatArray, tol: float) -> bool:
        return expectations_hold(self.rows, p, tol) and all(piece.holds(p, tol) for piece in self._others)

    @property
    def model(self) -> Model:
        """Its first columns are p, and its first row is their sum. Copy it before changing it."""
        return self.statement[0]

    @cached_property
    def statement(self) -> tuple[Model, list[range]]:
        """The model, and its rows that each piece of knowledge put there."""
        model, n = Model(), len(self.support)
        model.dense, model.row_lower, model.row_upper, model.units, model.guess = state_expectations(
            self.rows, n
        )
        model.lower, model.upper = np.zeros(n), np.full(n, np.inf)
        spans, dense_rows = [], 1
        for piece in self.knowledge:
            before = len(model.row_lower)
            piece.state(model)
            first, last = (
                (dense_rows, dense_rows + len(piece.rows)) if piece.rows else (before, len(model.row_lower))
            )
            spans.append(range(first, last))
            dense_rows += len(piece.rows)
        if self._others and model.is_crossed:
            meeting = (model.upper < model.lower) & (model.lower - model.upper <= _ROUNDING * model.lower)
            model.upper[meeting] = model.lower[meeting]
        return model, spans

    @cached_property
    def tight_model(self) -> Model:
        """The model, with zero as the upper bound of each point to which an expectation leaves no mass."""
        model, n = self.model.copy(), len(self.support)
        model.upper = model.upper.copy()
        close_forbidden(self.rows, model.upper[:n])
        return model

    @property
    def is_crossed(self) -> bool:
        """Whether the limits on some one probability contradict each other."""
        return bool(self._others) and self.tight_model.is_crossed

    @cached_property
    def models(self) -> tuple[Model, ...]:
        """Forms to try in turn: separating equalities gains digits, but magnifies their limits' rounding."""
        separated = self.tight_model.separated()
        return (separated,) if separated is self.tight_model else (separated, self.tight_model)

    def minimize(self, cost: FloatArray, monitor: Monitor, term: SmoothTerm | None = None) -> FloatArray:
        """The member with the least cost' p + term(p), for costs of about 1."""
        if term is None and (cheapest := self._by_short_cut(cost, monitor)) is not None:
            return cheapest
        if self.is_crossed:
            raise emptiness.error(self, monitor)
        for model in self.models:
            solution = model.solve(cost, monitor, term)
            p = self.as_member(solution.x)
            if solution.code == Status.OPTIMAL:
                return p
        member = None if solution.code == Status.LIMIT else self._at_edge(cost, monitor, term)
        if member is None:
            raise not_converged(monitor.stop_reason, self.distribution(p, monitor))
        return member

    def _at_edge(self, cost: FloatArray, monitor: Monitor, term: SmoothTerm | None) -> FloatArray | None:
        """As `minimize`, where a solve may have failed for want of an interior. Raises for an empty set."""
        if (settled := emptiness.settle(self, monitor)) is not self:
            return settled.minimize(cost, monitor, term)
        if term is None and not self.model.curves:
            solution = self.tight_model.widened(_ROOM).solve(cost, monitor)
            return self.as_member(solution.x) if solution.code == Status.OPTIMAL else None
        if face := emptiness.on_reachable_points(self, monitor):
            with suppress(SolverError):  # the error for this region says more
                return face.minimize(cost, monitor, term)
        return None

    def extreme(self, values: FloatArray, monitor: Monitor) -> FloatArray:
        """The member with the least expectation of a function in any units."""
        cost, unit = as_cost(np.ascontiguousarray(values))
        p = self.minimize(cost, monitor)
        monitor.gap *= unit
        return p

    def pinned(self, monitor: Monitor) -> Region:
        """If the bounds leave one member, the region of that alone: it may miss other limits by rounding."""
        model, n = self.tight_model, len(self.support)
        if not self._others or min(1 - model.lower[:n].sum(), model.upper[:n].sum() - 1) > _ROUNDING:
            return self
        p = self.minimize(np.zeros(n), monitor)
        return self.knowing(Band("", p, p))

    def as_member(self, x: FloatArray) -> FloatArray:
        """The probabilities in a point of the model, without what it misses of their bounds and their sum."""
        model = self.model
        return clipped_and_scaled(x, model.lower, model.upper, len(self.support))

    def distribution(self, p: FloatArray, monitor: Monitor) -> Distribution:
        fields = {"support": self.support, "p": p, "report": monitor.report()}
        return set_fields(object.__new__(Distribution), fields)

    @property
    def only(self) -> Knowledge | None:
        """The one piece of knowledge, if there is just one."""
        return self.knowledge[0] if len(self.knowledge) == 1 else None

    @cached_property
    def box(self) -> tuple[FloatArray, FloatArray] | None:
        """The limits on each probability, if those are all that is known and some distribution meets them."""
        if not all(isinstance(piece, Band) for piece in self.knowledge):
            return None
        lower, upper = np.zeros(len(self.support)), np.ones(len(self.support))
        for band in cast("tuple[Band, ...]", self.knowledge):
            lower, upper = np.maximum(lower, band.lower), np.minimum(upper, band.upper)
        is_met = (
            not np.count_nonzero(lower > upper) and lower.sum() - _ROUNDING <= 1 <= upper.sum() + _ROUNDING
        )
        return (lower, upper) if is_met else None

    @cached_property
    def doubled(self) -> Region | None:
        """A total-variation ball with expectations, on two copies of the support whose masses add up to p.

        The first keeps at most the nominal mass, and the second gets what moves. No point needs a row then.
        The second is capped too, so that dual steps can pass over many points at once.
        """
        if len(self._others) != 1 or not isinstance(ball := self._others[0], TotalVariation):
            return None
        n = len(self.support)
        rows = [(np.tile(values, 2), lower, upper) for values, lower, upper in self.rows]
        rows.append((np.repeat([0.0, 1.0], n), -np.inf, ball.radius))
        kept = Band("", 0.0, np.append(ball.nominal, np.full(n, ball.radius)))
        return Region(np.zeros(2 * n), (Expectations("", tuple(rows)), kept))

    @cached_property
    def _plain(self) -> Program | None:
        return plain_program(self.rows, len(self.support))

    def _by_short_cut(self, cost: FloatArray, monitor: Monitor) -> FloatArray | None:
        """The cheapest member, where the set is of a kind that needs no general solver."""
        if self.knowledge and not self._others:
            return None if self._plain is None else cheapest_of_all(self._plain, cost, monitor)
        if (cheapest := self._without_solver(cost)) is not None:
            return cheapest
        if self.doubled:
            with suppress(SolverError):  # the general solver's errors speak of this region
                both = self.doubled.minimize(np.tile(cost, 2), monitor)
                return both[: len(cost)] + both[len(cost) :]
        if len(self._others) != 1 or not isinstance(band := self._others[0], CdfBand) or not self._plain:
            return None
        is_few = self._plain.rows <= min(_MOST_MIXED_ROWS, len(cost) / _POINTS_PER_MIXED_ROW)
        return cheapest_mixture(self._plain, band, cost, monitor) if is_few else None

    def _without_solver(self, cost: FloatArray) -> FloatArray | None:
        """The cheapest member of a band around the CDF, of a total-variation ball, or of a box."""
        if isinstance(only := self.only, CdfBand):
            return cheapest_in_band(cost, only)
        if isinstance(only, Contamination):
            p = np.array(only.lower)
            p[cost.argmin()] += only.epsilon
            return p
        if isinstance(only, TotalVariation):  # only the cheapest point gains
            upper = only.nominal.copy()
            upper[cost.argmin()] += only.radius
            return cheapest_in_box(cost, np.zeros(len(cost)), upper)
        return None if self.box is None else cheapest_in_box(cost, *self.box)
