"""Any fit as one scaled `Program`, for the interior-point and simplex methods.

This route takes what the specialised ones do not: kinked noise with a smooth prior or with many sparse or
wide columns, most perfect measurements, and any fit in which Newton's method finds no start.
"""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._core.lp.solve import solve_convex, solve_linear
from convexdet._core.model.program import make_program
from convexdet._core.terms.term import Scaled
from convexdet._errors import Status
from convexdet.estimation._density import PERFECT, Numbers, Part
from convexdet.estimation._matrices import (
    is_dense,
    largest,
    mean,
    median,
    power_of_two,
    scaled,
    stack,
    unit_columns,
)
from convexdet.estimation._model import Estimate, Model

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._core.terms.term import Term
    from convexdet._inputs import FloatArray

# The interior-point method goes this much past `tol`, so that a coefficient which belongs on a kink or a
# bound is far nearer to it than any that does not.
_EXTRA_ACCURACY = 1e-4
_ON_HINGE = 1e-8  # in the scaled units, after the interior-point method
_MOST_STEPS = 1e150  # whose square is still a number
_ON_VERTEX = 1e-13  # the same, after the simplex method
_HARMLESS = 1e-9  # the most by which putting coefficients on their hinges may move a row that has limits


class Form:
    """A model in units where its entries, coefficients, residuals and slopes are all near one.

    The columns are (coef - origin) / unit, then the intercept's change. The rows are the changes in the
    predictors and in the constraints, each in a unit of its own. ``data`` is a function of the predictors
    less the target. A ``guess`` inside its domain gives the starting intercept or, without one, the origin.
    """

    def __init__(self, model: Model, data: Part, target: Numbers, guess: FloatArray | None = None) -> None:
        self.model, self.data, self.target = model, data, target
        self.origin = model.origin() if guess is None or model.intercept else guess
        (n, p), limits, prior = model.A.shape, model.all_limits, model.column_part
        A, self.center = model.centered()
        ones = np.ones(n) if model.ones is None else model.ones
        start = A @ self.origin - target
        self.level = 0.0
        if model.intercept:
            self.level = _starting_level(start, ones, data) if guess is None else float(guess[0])
        start += self.level * ones
        self._choose_units(A, data, start, ones, _row_sizes(model, A, data))
        self.columns = _rescaled(prior, p, self.origin, self.unit, self.weight)
        self.rows = _rescaled(data, n, start, self.row_unit, self.weight)

        C = scaled(limits.C, columns=self.unit)
        constraint_units, at_origin = power_of_two(largest(C, 1)), limits.C @ self.origin
        blocks = [[scaled(A, 1 / self.row_unit, self.unit)], [scaled(C, 1 / constraint_units)]]
        if model.intercept:
            blocks[0].append((ones * (self.level_unit / self.row_unit))[:, None])
            blocks[1].append(np.zeros((C.shape[0], 1)))
        self.matrix = stack(blocks)
        free = np.full(int(model.intercept), inf)
        self.lower, self.upper = np.append(self.columns.lower, -free), np.append(self.columns.upper, free)
        self.row_lower = np.append(self.rows.lower, (limits.row_lower - at_origin) / constraint_units)
        self.row_upper = np.append(self.rows.upper, (limits.row_upper - at_origin) / constraint_units)
        self.row_units = np.append(np.full(n, self.row_unit), constraint_units)

    def _choose_units(self, A: Any, data: Part, start: FloatArray, ones: FloatArray, rows: Numbers) -> None:
        """Of the residuals, the coefficients, the intercept and, as a ``weight``, the objective."""
        model, prior, spread = self.model, self.model.column_part, mean(data.spread / rows)
        if np.ndim(rows):
            A, start, ones = scaled(A, 1 / rows), start / rows, ones / rows
        has_slopes = data.term is not None or bool(data.kinks)
        typical = (data is not PERFECT and median(np.abs(start))) or abs(start).max() or spread
        common = float(power_of_two(max(typical, spread) if data.term else typical))
        sizes = largest(A, 0, blank=0.0)
        self.row_unit, self.unit = common * rows, common / power_of_two(sizes)
        if not sizes.all():
            self.unit = _lend_units(model, self.origin, np.where(sizes > 0, self.unit, 0.0))
        if model.prior is not None and (has_slopes or np.isfinite(prior.upper - prior.lower).all()):
            self.unit = np.minimum(self.unit, power_of_two(prior.spread))
        elif data is PERFECT and len(start) < len(sizes):  # the strongest columns, one to a row, do the work
            most = np.sort(self.unit / prior.spread)[len(start) - 1]
            self.unit = np.minimum(self.unit, power_of_two(most * prior.spread))
        self.level_unit = common / float(power_of_two(abs(ones).max()))
        if has_slopes and not (model.is_wide and model.has_traded_prior):
            self.weight = len(start) / (_rise(data, self.row_unit) * model.mass)
        else:  # the data can be met, and the prior is what remains
            self.weight = 1 / _rise(prior, self.unit)

    def solve(self, monitor: Monitor) -> Estimate:
        if self.columns.term is None and self.rows.term is None:
            solve = self._solve_dual if self.rows.kinks and not self.model.is_wide else self._solve_linear
            return self._estimate(*solve(monitor), _ON_VERTEX, monitor)
        estimate = self._estimate(*self._solve_convex(monitor), _ON_HINGE, monitor)
        if estimate.status == Status.NUMERICAL and self.data.tails is not None:
            return self._solve_by_tails(*self.data.tails, monitor)
        return estimate

    def _solve_by_tails(self, square: Term, rate: Numbers, monitor: Monitor) -> Estimate:
        """Beside residuals that dwarf it, Huber's middle is lost in rounding, and a kink may stand for it.

        Only the rows inside the middle add to the duality gap. If that is too much, the fit is still a start.
        """
        kinked, prior = Part(kinks=((0.0, -rate, rate),), spread=1 / rate), self.model.prior
        estimate = Form(self.model, kinked, self.target).solve(monitor)
        curvature, sizes = square.at(estimate.residuals)[2], np.abs(estimate.residuals)
        monitor.gap += 0.5 * float(curvature @ np.maximum(rate / curvature - sizes, 0.0) ** 2)
        objective = np.sum(rate * sizes) + (0.0 if prior is None else np.sum(prior.penalty(estimate.coef)))
        is_short = estimate.status == Status.OPTIMAL and not monitor.gap <= monitor.tol * objective
        return estimate._replace(status=Status.NUMERICAL) if is_short else estimate

    def solve_minimax(self, monitor: Monitor) -> Estimate:
        """Minimize the largest residual over its spread. The form's data must hold each row at its target."""
        n, middle, radii = self.model.A.shape[0], self.rows.lower, self.data.spread / self.row_unit
        widths = np.broadcast_to(radii / mean(radii), n)[:, None]
        data, C = self.matrix[:n], self.matrix[n:]
        program = make_program(
            np.append(np.zeros(len(self.lower)), 1.0),
            stack([[data, widths], [data, -widths], [C, np.zeros((C.shape[0], 1))]]),
            np.concatenate([np.ravel(middle), np.full(n, -inf), self.row_lower[n:]]),
            np.concatenate([np.full(n, inf), np.ravel(middle), self.row_upper[n:]]),
            np.append(self.lower, 0.0),
            np.append(self.upper, inf),
        )
        solution = solve_linear(program, monitor)
        self.data, self.weight = Part(), mean(radii)  # the objective is the width
        return self._estimate(solution.code, solution.x[:-1], _ON_VERTEX, monitor)

    def _solve_convex(self, monitor: Monitor) -> tuple[int, FloatArray]:
        """Huber's term has no curvature in its tails, where Newton steps go astray; so they get variables."""
        (n, p), (height, width) = self.model.A.shape, self.matrix.shape
        columns, rows, blocks = self.columns, self.rows, [self.matrix]
        groups = [(np.arange(p), *kink) for kink in columns.kinks]
        size = width
        for part, count in ((columns, p), (rows, n)):
            if part.tails is not None:
                blocks.append(
                    self.matrix[:, :p]
                    if part is columns
                    else -unit_columns(height, np.arange(n), self.matrix)
                )
                groups.append((np.arange(size, size + count), 0.0, -part.tails[1], part.tails[1]))
                size += count
        groups += [(np.arange(size, size + n), *kink) for kink in rows.kinks]
        matrix, row_lower, row_upper = stack([blocks]), self.row_lower, self.row_upper
        lower, upper = np.full(size, -inf), np.full(size, inf)
        bounded = np.flatnonzero(np.isfinite(self.lower) | np.isfinite(self.upper))
        if columns.tails is None:
            lower[:width], upper[:width] = self.lower, self.upper
        elif len(bounded):  # a bound is now on the sum of two variables
            sums = unit_columns(size, bounded, matrix) + unit_columns(size, width + bounded, matrix)
            matrix = stack([[matrix], [sums.T]])
            row_lower, row_upper = (
                np.append(row_lower, self.lower[bounded]),
                np.append(row_upper, self.upper[bounded]),
            )
        program = make_program(np.zeros(size), matrix, row_lower, row_upper, lower, upper)
        program.column_term, program.row_term = (
            part.term if part.tails is None else part.tails[0] for part in (columns, rows)
        )
        if groups:
            program.set_kinks(*_joined(groups))
        solution = solve_convex(program, monitor, None, _EXTRA_ACCURACY)
        monitor.gap *= max(abs(solution.objective), 1.0)  # the loop's is relative
        x = solution.x
        if columns.tails is not None:
            x[:p] += x[width : width + p]
        return solution.code, x[:width]

    def _solve_linear(self, monitor: Monitor) -> tuple[int, FloatArray]:
        """Write each kinked variable as its first kink plus a step along each of its linear pieces."""
        n, p = self.model.A.shape
        base, column_pieces = _pieces(self.columns)
        row_lower, row_upper = self.row_lower.copy(), self.row_upper.copy()
        blocks, pieces = [self.matrix[:, :p]] * len(column_pieces), column_pieces
        if self.model.intercept:
            blocks.append(self.matrix[:, p:])
            pieces = [*pieces, (np.zeros(1), self.lower[p:], self.upper[p:])]
        if self.rows.kinks:
            row_base, row_pieces = _pieces(self.rows)
            row_lower[:n] = row_upper[:n] = row_base
            blocks += [-unit_columns(len(row_lower), np.arange(n), self.matrix)] * len(row_pieces)
            pieces = pieces + row_pieces
        cost, lower, upper = map(np.concatenate, zip(*pieces, strict=True))
        shift = self.matrix[:, :p] @ base
        program = make_program(cost, stack([blocks]), row_lower - shift, row_upper - shift, lower, upper)
        solution = solve_linear(program, monitor)
        steps, rest = np.split(solution.x, [len(column_pieces) * p])
        coef = base + steps.reshape(len(column_pieces), p).sum(axis=0)
        return solution.code, np.append(coef, rest[: self.model.intercept])

    def _solve_dual(self, monitor: Monitor) -> tuple[int, FloatArray]:
        """A slope for each kink and limit, and an equation for each column, whose multiplier is its value."""
        (n, p), width = self.model.A.shape, len(self.lower)
        lower, upper = np.append(self.lower, self.row_lower), np.append(self.upper, self.row_upper)
        floors, ceilings = np.flatnonzero(lower > -inf), np.flatnonzero(upper < inf)
        groups = [(np.arange(p), *kink) for kink in self.columns.kinks]
        groups += [(np.arange(width, width + n), *kink) for kink in self.rows.kinks]
        groups += [(floors, lower[floors], -inf, 0.0), (ceilings, upper[ceilings], 0.0, inf)]
        variables, position, left, right = _joined(groups)
        normals = stack([[unit_columns(width, np.arange(width), self.matrix), self.matrix.T]])[:, variables]
        normals = np.ascontiguousarray(normals) if is_dense(normals) else normals
        program = make_program(position, normals, np.zeros(width), np.zeros(width), left, right)
        solution = solve_linear(program, monitor)
        monitor.dual_residual = monitor.primal_residual
        swapped: dict[int, int] = {Status.UNBOUNDED: Status.INFEASIBLE, Status.INFEASIBLE: Status.NUMERICAL}
        return swapped.get(solution.code, solution.code), solution.row_duals

    def _estimate(self, status: int, x: FloatArray, nearness: float, monitor: Monitor) -> Estimate:
        model, p = self.model, len(self.unit)
        coef = self._snapped(x, nearness)
        shifts = self.matrix @ np.append((coef - self.origin) / self.unit - x[:p], 0 * x[p:])
        if np.any(np.abs(shifts[(self.row_lower > -inf) | (self.row_upper < inf)]) > _HARMLESS):
            coef = self._snapped(x, _ON_VERTEX)
        intercept = (
            float(self.level + self.level_unit * x[p] - self.center @ coef) if model.intercept else 0.0
        )
        status = Status.NUMERICAL if status == Status.UNBOUNDED else status  # every term is bounded below
        residuals = self.target - model.predictor(coef, intercept)
        self._report(coef, residuals, monitor)
        return Estimate(status, coef, intercept, residuals, ())

    def _snapped(self, x: FloatArray, nearness: float) -> FloatArray:
        """The coefficients, each exactly on a kink or a bound that it is near."""
        prior, coef = self.model.column_part, self.origin + self.unit * x[: len(self.unit)]
        reach = nearness * abs(x).max(initial=1.0) * self.unit
        bounds = prior if prior.term is None else self.model.all_limits
        for position in (*(kink[0] for kink in prior.kinks), bounds.lower, bounds.upper):
            coef = np.where(np.abs(coef - position) <= reach, position, coef)
        return np.asarray(np.minimum(np.maximum(coef, prior.lower), prior.upper))

    def _report(self, coef: FloatArray, residuals: FloatArray, monitor: Monitor) -> None:
        """Put the monitor's figures in the caller's units. The dual residual becomes a bound."""
        limits, values = self.model.all_limits, self.model.all_limits.C @ coef
        breaches = [limits.row_lower - values, values - limits.row_upper]
        breaches += [self.data.lower + residuals, -residuals - self.data.upper]
        monitor.primal_residual = float(np.concatenate(breaches).max(initial=0.0))
        monitor.gap /= self.weight
        monitor.dual_residual /= self.weight * float(self.unit.min(initial=self.level_unit))


def _starting_level(start: FloatArray, ones: FloatArray, data: Part) -> float:
    """An intercept that puts the rows around zero or, if their domain is open on one side, inside it."""
    has_floor, has_ceiling = np.isfinite(data.lower).any(), np.isfinite(data.upper).any()
    if has_floor and not has_ceiling:
        return float(np.max(data.lower - start + data.spread))
    if has_ceiling and not has_floor:
        return float(np.min(data.upper - start - data.spread))
    return -median(start * ones) / mean(ones * ones)


def _row_sizes(model: Model, A: Any, data: Part) -> Numbers:
    """Rows may each have a unit of their own where they are equations, or each has a scale."""
    if data is not PERFECT and (model.intercept or not np.ndim(data.spread)):
        return 1.0
    if data is not PERFECT and data.term is None and not data.kinks:  # limits, whose widths are the units
        return np.asarray(power_of_two(data.spread))
    columns = 1 / largest(A, 0) if model.prior is None else model.column_part.spread
    sizes: FloatArray = power_of_two(largest(scaled(A, columns=columns), 1))
    return sizes


def _lend_units(model: Model, origin: FloatArray, unit: FloatArray) -> FloatArray:
    """Columns that the data do not see have unit zero. Take it from their constraints, prior or bounds."""
    limits = model.all_limits
    at_origin = np.asarray(limits.C @ origin)
    shortfall = np.abs(np.clip(at_origin, limits.row_lower, limits.row_upper) - at_origin)
    reach = np.maximum(largest(scaled(limits.C, columns=unit), 1, blank=0.0), shortfall)
    shares = largest(scaled(limits.C, 1 / np.where(reach > 0, reach, inf)), 0, blank=0.0)
    room = np.nan_to_num(np.array([limits.lower, limits.upper]) - origin, posinf=0.0, neginf=0.0)
    own = largest(room, 0) if model.prior is None else model.column_part.spread
    return np.where(unit > 0, unit, power_of_two(np.where(shares > 0, 1 / power_of_two(shares), own)))


def _rise(part: Part, unit: Numbers) -> float:
    """About how much one of the functions rises over one unit."""
    steps = min(mean(unit / part.spread), _MOST_STEPS) if np.size(unit) else 1.0
    return steps**2 if part.term is not None and (part.term.is_quadratic or steps < 1) else steps


def _rescaled(part: Part, count: int, origin: FloatArray, unit: Numbers, weight: float) -> Part:
    """``weight`` times the part, as a function of (v - origin) / unit."""
    center, rate = -origin / unit, weight * unit
    term = None if part.term is None else Scaled(part.term, count, center, unit, weight)
    tails = (
        None
        if part.tails is None
        else (Scaled(part.tails[0], count, center, unit, weight), rate * part.tails[1])
    )
    kinks = tuple(((at - origin) / unit, rate * left, rate * right) for at, left, right in part.kinks)
    return Part(term, kinks, (part.lower - origin) / unit, (part.upper - origin) / unit, 1.0, tails)


def _pieces(part: Part) -> tuple[Any, list[tuple[Any, ...]]]:
    """A point within the limits, and (slope, least, most) for the step from it along each linear piece."""
    zero = np.zeros(np.size(part.lower))
    if not part.kinks:
        return zero, [(zero, part.lower, part.upper)]
    edges = [*(np.clip(kink[0], part.lower, part.upper) for kink in part.kinks), part.upper]
    slope = zero + sum(kink[1] for kink in part.kinks)
    pieces: list[tuple[Any, ...]] = [(slope, part.lower - edges[0], zero)]
    for k, (_, left, right) in enumerate(part.kinks):
        slope = slope + (right - left)
        pieces.append((slope, zero, edges[k + 1] - edges[k]))
    return edges[0], pieces


def _joined(groups: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    """Four arrays from groups (variables, position, left, right), whose last three may be single numbers."""
    fields = [(variables, *(np.full(len(variables), each) for each in rest)) for variables, *rest in groups]
    return tuple(map(np.concatenate, zip(*fields, strict=True)))
