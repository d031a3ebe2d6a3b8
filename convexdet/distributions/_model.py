"""A convex program under construction: columns, rows, and the smooth terms of its curved rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convexdet._core.base.arrays import extent
from convexdet._core.entropy.assembly import sparse_from_entries
from convexdet._core.entropy.barrier import solve_curved
from convexdet._core.lp.solve import solve_from_basis, solve_linear
from convexdet._core.model.program import Program, Solution, make_program
from convexdet._inputs import FloatArray
from convexdet.distributions._support import IndexArray

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from convexdet._core.base.monitor import Monitor
    from convexdet._core.linalg.matrix import Matrix
    from convexdet._core.model.term import SmoothTerm

_SUM_ROUNDING = 1e-14  # of a sum of probabilities
_DENSE_EXCESS = 4  # a matrix with at most this many places for each entry is quicker to use densely
# Shares of a row that the rows before it leave unexplained: one that spoils normal equations, and rounding.
_NEARLY_DEPENDENT, _DEPENDENT = 1e-2, 1e-13
_INSET = 0.1  # the least distance of a start from a lower bound, as a share of the guess
_NOTHING, _NO_ROWS = np.empty(0), np.empty((0, 0))


class Curve(NamedTuple):
    """Adds Σ term(x[first + i]), which is not negative, to a row that has an upper limit only.

    In a cone it adds λ Σ term(shift[i] + x[first + i] / λ), and the row's limit is multiplied by λ.
    """

    row: int
    first: int
    term: SmoothTerm
    mass: int = -1  # the column of λ
    shift: FloatArray | None = None


class Cone(NamedTuple):
    """Where a model holds λ x, for x in another: as λ ``floor`` + the ``columns``."""

    mass: int
    columns: IndexArray
    floor: FloatArray
    rows: IndexArray  # those that state the other's flat rows,
    sources: IndexArray  # and which row each states
    caps: IndexArray  # for each column, the row that holds its upper bound, or -1


class Model:
    """row_lower ≤ A x + curves(x) ≤ row_upper and lower ≤ x ≤ upper.

    A starts with the block ``dense``, on the first rows and columns. The rest is a list of entries, of which
    no two share a place. ``guess`` is a point of the right magnitude, for a solver that needs a start.
    ``units`` holds what each row of the caller's was divided by.
    """

    def __init__(self) -> None:
        self.lower = self.upper = self.guess = self.row_lower = self.row_upper = self.units = _NOTHING
        self.dense = _NO_ROWS
        self.blocks: list[tuple[IndexArray, IndexArray, FloatArray]] = []
        self.curves: list[Curve] = []
        self.basis: NDArray[np.int8] | None = None  # a guess at the optimal one
        self._matrix: FloatArray | Matrix | None = None

    def add_columns(self, guess: ArrayLike, lower: ArrayLike = 0.0, upper: ArrayLike = np.inf) -> IndexArray:
        """Append a column for each entry of ``guess``, and return their indices."""
        first, count = len(self.lower), np.size(guess)
        self.guess = _extended(self.guess, guess, count)
        self.lower, self.upper = _extended(self.lower, lower, count), _extended(self.upper, upper, count)
        return np.arange(first, first + count)

    def add_rows(
        self, count: int, lower: ArrayLike = -np.inf, upper: ArrayLike = np.inf, units: ArrayLike = 1.0
    ) -> IndexArray:
        """Append empty rows, and return their indices."""
        first = len(self.row_lower)
        self.row_lower = _extended(self.row_lower, lower, count)
        self.row_upper = _extended(self.row_upper, upper, count)
        self.units = _extended(self.units, units, count)
        return np.arange(first, first + count)

    def put(self, rows: ArrayLike, columns: ArrayLike, values: ArrayLike) -> None:
        """Set A[rows, columns] = values; the three broadcast."""
        shape = np.broadcast(rows, columns, values).shape
        i, j, entries = np.empty(shape, np.intp), np.empty(shape, np.intp), np.empty(shape)
        i[...], j[...], entries[...] = rows, columns, values
        self.blocks.append((i.ravel(), j.ravel(), entries.ravel()))
        self._matrix = None

    @property
    def is_crossed(self) -> bool:
        """Whether some lower bound is above its upper one, which no solver takes."""
        return bool(np.count_nonzero(self.lower > self.upper))

    def entries(self) -> tuple[IndexArray, IndexArray, FloatArray]:
        """The rows, columns and values of all of A."""
        i, j = self.dense.nonzero()
        rows, columns, values = map(np.concatenate, zip((i, j, self.dense[i, j]), *self.blocks, strict=True))
        return rows, columns, values

    def as_array(self) -> FloatArray:
        """All of A, in a new array."""
        A = np.zeros((len(self.row_lower), len(self.lower)))
        A[: len(self.dense), : self.dense.shape[1]] = self.dense
        for i, j, values in self.blocks:
            A[i, j] = values
        return A

    def copy(self) -> Model:
        """A model that can be extended apart from this one. They share arrays, so rebind and never write."""
        other = Model.__new__(Model)
        other.__dict__ = self.__dict__.copy()
        other.blocks, other.curves = self.blocks.copy(), self.curves.copy()
        other._matrix = other.basis = None
        return other

    @property
    def has_only_expectations(self) -> bool:
        """Whether the dense block is all, and each column is either nonnegative or zero."""
        is_capped = (self.upper > 0) & (self.upper < np.inf)
        return not (self.blocks or self.curves or self.lower.any() or is_capped.any())

    def sides(self) -> tuple[IndexArray, FloatArray, FloatArray, FloatArray]:
        """A row for each limit of a flat row: which that is, its limit, and the range of their difference."""
        limits, is_range = np.array([self.row_lower, self.row_upper]), self.row_lower < self.row_upper
        is_stated = np.isfinite(limits)
        is_stated[1] &= is_range
        for curve in self.curves:
            is_stated[1, curve.row] = False
        is_upper, rows = is_stated.nonzero()
        is_floor = is_range[rows] & (is_upper == 0)
        return rows, limits[is_stated], np.where(is_upper, -np.inf, 0.0), np.where(is_floor, np.inf, 0.0)

    def room_in_rows(self) -> FloatArray:
        """The dense rows' lower and upper limits, less their values at the lower bounds."""
        terms, limits = self._dense_terms(), np.array([self.row_lower, self.row_upper])
        return -_difference(terms.sum(axis=1), limits, abs(terms).sum(axis=1))

    def separated(self) -> Model:
        """With each dense equality that earlier ones nearly explain, as powers do, replaced by the rest."""
        count, n = self.dense.shape
        equalities = (self.row_lower[:count] == self.row_upper[:count]).nonzero()[0]
        if len(equalities) < 3:
            return self
        rows = np.column_stack([self.dense[equalities], self.row_lower[equalities]])
        if not _separate(rows, np.append(self.guess[:n] * (self.upper[:n] > 0), 0.0)):
            return self
        other = self.copy()
        other.dense, other.row_lower, other.row_upper = map(
            np.copy, (self.dense, self.row_lower, self.row_upper)
        )
        other.dense[equalities] = rows[:, :n]
        other.row_lower[equalities] = other.row_upper[equalities] = rows[:, n]
        return other

    def widened(self, share: float) -> Model:
        """With room of this share of its limit on either side of each equality but the first."""
        other = self.copy()
        room = share * abs(np.where(self.row_lower == self.row_upper, self.row_lower, 0.0))
        room[0] = 0.0
        other.row_lower, other.row_upper = self.row_lower - room, self.row_upper + room
        return other

    def caps(self) -> FloatArray:
        """The most that its bound, and each dense row of one sign, allow a probability."""
        caps = np.minimum(self.upper[: self.dense.shape[1]], 1.0)
        for row, lower, upper in zip(self.dense, self.row_lower, self.row_upper, strict=False):
            least, most, _ = extent(row)
            limit = upper if least >= 0 else -lower if most <= 0 else np.inf
            if limit < max(most, -least):
                np.divide(limit, abs(row), out=caps, where=limit < caps * abs(row))
        return caps

    def magnified(self, columns: IndexArray, units: FloatArray) -> Model:
        """With these columns held at zero, and new ones that stand for them in these units.

        Rows that this leaves with only small entries are scaled up.
        """
        other, (i, j, values) = self.copy(), self.entries()
        places, scales = np.arange(len(self.lower)), np.where(self.upper == 0, 0.0, 1.0)
        places[columns] = other.add_columns(
            np.full(len(units), 0.5), self.lower[columns] / units, self.upper[columns] / units
        )
        other.lower[columns], other.upper[columns], scales[columns] = 0.0, 0.0, units
        values, sizes = values * scales[j], np.zeros(len(self.row_lower))
        np.maximum.at(sizes, i, abs(values))
        sizes[[curve.row for curve in self.curves]] = sizes[(sizes == 0) | (sizes > 1)] = 1.0
        other.dense, other.blocks = _NO_ROWS, [(i, places[j], values / sizes[i])]
        other.row_lower, other.row_upper = self.row_lower / sizes, self.row_upper / sizes
        return other

    def program(self, cost: FloatArray) -> Program:
        """The linear part. Columns past the end of ``cost`` cost nothing."""
        if self._matrix is None:
            self._matrix = self._assemble()
        free = len(self.lower) - len(cost)
        costs = _extended(cost, 0.0, free) if free else cost
        return make_program(costs, self._matrix, self.row_lower, self.row_upper, self.lower, self.upper)

    def solve(self, cost: FloatArray, monitor: Monitor, term: SmoothTerm | None = None) -> Solution:
        """Minimize cost' x + term(x). Without a term or curves, the answer is a vertex."""
        if self.basis is not None:
            return solve_from_basis(self.program(cost), self.basis, monitor)
        if term is None and not self.curves:
            return solve_linear(self.program(cost), monitor, geometric=False)
        tangents = self.copy()
        curves = [tangents._make_room(curve) for curve in self.curves]
        program = tangents.program(cost)
        program.column_term = term
        return solve_curved(program, curves, tangents._start(), monitor)

    def add_cone(self, base: Model, mass_guess: float) -> Cone:
        """Add λ ≥ 0 and the points λ x for x in ``base``, which is bounded and has finite lower bounds.

        Measuring x from its lower bounds turns those into signs, where they would otherwise each be a row.
        """
        floor, room = base.lower, base.upper - base.lower
        mass = int(self.add_columns(mass_guess)[0])
        columns = self.add_columns(mass_guess * (base._start() - floor), 0.0, np.where(room, np.inf, 0))
        capped = np.flatnonzero((room > 0) & (room < np.inf))
        caps = np.full(len(columns), -1)
        caps[capped] = self.add_rows(len(capped), upper=0.0)
        self.put(caps[capped], columns[capped], 1.0)
        self.put(caps[capped], mass, -room[capped])

        i, j, values = base.entries()
        terms, count = values * floor[j], len(base.row_lower)
        at_floor, sizes = np.array([np.bincount(i, terms, count), np.bincount(i, abs(terms), count)], float)
        at_floor[: len(base.dense)] = base._dense_terms().sum(axis=1)
        for row, first, term, _, _ in base.curves:
            place = int(self.add_rows(1, upper=base.row_upper[row] - at_floor[row])[0])
            self.put(place, columns[j[i == row]], values[i == row])
            self.curves.append(Curve(place, int(columns[first]), term, mass, floor[first:]))
        sources, limits, lower, upper = base.sides()
        rows = self.add_rows(len(sources), lower, upper)
        self.put(rows, mass, _difference(at_floor[sources], limits, sizes[sources]))
        for is_side in (lower == 0, lower < 0):  # each states a row at most once
            places = np.full(count, -1)
            places[sources[is_side]] = rows[is_side]
            chosen = places[i] >= 0
            self.put(places[i[chosen]], columns[j[chosen]], values[chosen])
        return Cone(mass, columns, floor, rows, sources, caps)

    def _dense_terms(self) -> FloatArray:
        """At the lower bounds. NumPy sums a row in pairs; a running sum's rounding grows with its length."""
        return np.multiply(self.dense, self.lower[: self.dense.shape[1]], order="C")

    def _assemble(self) -> FloatArray | Matrix:
        shape = len(self.row_lower), len(self.lower)
        if shape == self.dense.shape and not self.blocks:
            return self.dense
        listed = sum(len(values) for _, _, values in self.blocks)
        if shape[0] * shape[1] > _DENSE_EXCESS * (self.dense.size + listed):
            i, j, values = self.entries()
            return sparse_from_entries(*shape, i, j, values)
        return self.as_array()

    def _make_room(self, curve: Curve) -> tuple[object, ...]:
        """Reserve the entries of a curve's tangent, and state it as the compiled code takes it."""
        row, first, term, mass, shift = curve
        columns, limit, first_bend = np.arange(first, first + term.count), self.row_upper[row], -1
        if shift is None:
            mass, shift = int(self.add_columns(1.0, 1.0, 1.0)[0]), np.zeros(term.count)
        else:
            bends = self.add_rows(term.count)
            self.put(bends, columns, 1.0)
            self.put(bends, mass, 1.0)
            first_bend = bends[0]
        self.put(row, np.append(columns, mass), 1.0)
        self.row_upper = self.row_upper.copy()
        self.row_upper[row] = 0.0
        return row, first, term, mass, shift[: term.count], limit, first_bend

    def _start(self) -> FloatArray:
        """The guess, moved clear of the lower bounds. It may lie above an upper one that is very near."""
        least = self.lower + _INSET * np.maximum(self.guess, _INSET * self.lower)
        return np.where(
            self.lower < self.upper, np.maximum(np.minimum(self.guess, self.upper), least), self.lower
        )


def _separate(rows: FloatArray, weights: FloatArray) -> bool:
    """Gram and Schmidt's process, written back to the nearly dependent rows only. Says if there were any."""
    basis, rank, changed = np.empty_like(rows), 0, False
    for row in rows:
        rest = row.copy()
        for _ in range(2):  # the second pass removes the rounding of the first
            rest -= basis[:rank] @ (weights * rest) @ basis[:rank]
        whole, left = np.sqrt(weights @ row**2), np.sqrt(weights @ rest**2)
        if left > _DEPENDENT * whole:
            basis[rank], rank = rest / left, rank + 1
            if left < _NEARLY_DEPENDENT * whole:
                row[:], changed = rest * (whole / left), True
    return changed


def _extended(array: FloatArray, tail: ArrayLike, count: int) -> FloatArray:
    longer = np.empty(len(array) + count)
    longer[: len(array)], longer[len(array) :] = array, tail
    return longer


def _difference(sums: FloatArray, limits: FloatArray, sizes: FloatArray) -> FloatArray:
    """sums − limits, without the rounding of terms of these sizes, which would empty a set of one point."""
    difference = sums - limits
    difference[abs(difference) <= _SUM_ROUNDING * sizes] = 0.0
    return difference
