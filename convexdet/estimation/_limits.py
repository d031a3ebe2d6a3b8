"""Bounds and linear constraints on the coefficients, as callers write them."""

from __future__ import annotations

from functools import lru_cache
from math import inf
from typing import Any, NamedTuple

import numpy as np

from convexdet._core.base.arrays import is_clean
from convexdet._inputs import (
    AnyMatrix,
    FloatArray,
    as_limits,
    as_matrix,
    as_vector,
    is_sparse,
    require_same_order,
)
from convexdet._result import read_only
from convexdet.estimation._density import new_tuple
from convexdet.estimation._matrices import largest, scaled, stack

_NUMBERS, _SEQUENCES = (int, float), (list, tuple)
_NO_ROWS = np.empty(0)
_ACTIVE = 1e-9  # a constraint this near its limit, relative to the terms that it sums, is on it
_ON_BOUND = 1e-12  # the same, for a coefficient that a change of variable has rounded
_SPARE = 3.0  # the solvers judge a constraint in units that they round to powers of two


class Limits(NamedTuple):
    """lower <= coef <= upper and row_lower <= C coef <= row_upper."""

    lower: FloatArray
    upper: FloatArray
    C: AnyMatrix
    row_lower: FloatArray
    row_upper: FloatArray

    def with_rows(self, C: AnyMatrix, lower: FloatArray, upper: FloatArray) -> Limits:
        """These limits, after further constraints, whose sides must be our own."""
        if type(C) is np.ndarray and not len(self.row_lower):
            return new_tuple(Limits, (self.lower, self.upper, C.copy(), lower, upper))
        lower, upper = np.concatenate([lower, self.row_lower]), np.concatenate([upper, self.row_upper])
        return Limits(self.lower, self.upper, stack([[C], [self.C]]), lower, upper)

    def snapped(self, coef: FloatArray, terms: Any) -> FloatArray:
        """With each coefficient on a bound that it passes, or misses by the rounding of its ``terms``."""
        reach = _ON_BOUND * terms
        coef = np.where(coef >= self.upper - reach, self.upper, coef)
        return np.where(coef <= self.lower + reach, self.lower, coef)

    def are_met(self, coef: FloatArray, sizes: FloatArray, tol: float) -> bool:
        """To within ``tol`` of the limits, or of the terms that coefficients of these ``sizes`` give."""
        C: Any = self.C
        values = C @ coef
        nearest = np.clip(values, self.row_lower, self.row_upper)
        asked = np.abs(np.clip(0.0, self.row_lower, self.row_upper)) / len(coef)
        sizes = sizes + 1 / largest(scaled(C, 1 / np.where(asked > 0, asked, inf)), 0, blank=inf)
        sizes = np.where(sizes > 0, sizes, max(sizes.max(), np.abs(coef).max()))  # nothing tells their units
        return bool(
            np.all(np.abs(values - nearest) <= _SPARE * tol * (np.abs(nearest) + abs(C) @ sizes))
            and np.all(np.abs(coef - np.clip(coef, self.lower, self.upper)) <= tol * sizes)
        )

    def first_active(self, coef: FloatArray) -> tuple[str, int] | None:
        """The keyword and index of a limit that ``coef`` is on."""
        for j in np.flatnonzero((coef <= self.lower) | (coef >= self.upper))[:1]:
            return "bounds", int(j)
        values, slack = self.C @ coef, _ACTIVE * (abs(self.C) @ np.abs(coef))
        for k in np.flatnonzero((values <= self.row_lower + slack) | (values >= self.row_upper - slack))[:1]:
            return "constraints", int(k)
        return None


def no_limits(size: int) -> Limits:
    return _even_box(-inf, inf, size)


@lru_cache(maxsize=4)
def _even_box(lower: float, upper: float, size: int) -> Limits:
    """Making its arrays would take a tenth of a small fit."""
    sides = read_only(np.full(size, lower + 0.0)), read_only(np.full(size, upper + 0.0))
    return Limits(*sides, np.empty((0, size)), _NO_ROWS, _NO_ROWS)


def _as_even_box(lower: Any, upper: Any, size: int) -> Limits | None:
    """None unless the limits are plain numbers in order, which need no further checks."""
    lower, upper = -inf if lower is None else lower, inf if upper is None else upper
    is_even = isinstance(lower, _NUMBERS) and isinstance(upper, _NUMBERS) and lower < upper
    return _even_box(lower, upper, size) if is_even else None


def read_limits(bounds: Any, constraints: Any, size: int, names: tuple[str, ...] | None) -> Limits:
    limits = _even_box(-inf, inf, size) if bounds is None else _read_bounds(bounds, size, names)
    if constraints is not None:
        for constraint in constraints[::-1] if _is_list(constraints) else (constraints,):
            limits = limits.with_rows(*_read_constraint(constraint, size, names))
    return limits


def _as_pair(bounds: Any, size: int) -> Any:
    if hasattr(bounds, "lb"):
        bounds = [side.item() if side.size == 1 else side for side in map(np.asarray, (bounds.lb, bounds.ub))]
    if isinstance(bounds, dict) or not hasattr(bounds, "__len__") or len(bounds) != 2:
        raise ValueError("bounds must be (lower, upper), each None, a number or one for each coefficient")
    if size == 2 and isinstance(bounds, list) and all(isinstance(side, tuple) for side in bounds):
        raise ValueError(
            "bounds as a list of pairs is ambiguous: write the tuple (lower limits, upper limits)"
        )
    return bounds


def _read_bounds(bounds: Any, size: int, names: tuple[str, ...] | None) -> Limits:
    lower, upper = bounds if type(bounds) is tuple and len(bounds) == 2 else _as_pair(bounds, size)
    box = _as_even_box(lower, upper, size)
    if box is not None:
        return box
    require_same_order(names, lower, "bounds: lower")
    require_same_order(names, upper, "bounds: upper")
    lower, upper = as_limits(lower, upper, size, ("bounds: lower", "bounds: upper"))
    return Limits(lower.copy(), upper.copy(), *no_limits(size)[2:])


def _is_list(value: Any) -> bool:
    """Whether its entries are constraints, and not the three parts of one."""
    return (
        isinstance(value, _SEQUENCES)
        and not (value and type(value[0]) is np.ndarray)
        and all(map(_is_constraint, value))
    )


def _is_constraint(value: Any) -> bool:
    """A LinearConstraint, or a triple that starts with coefficients."""
    if hasattr(value, "lb"):
        return True
    return isinstance(value, tuple) and len(value) == 3 and (is_sparse(value[0]) or np.ndim(value[0]) > 0)


def _read_constraint(
    constraint: Any, size: int, names: tuple[str, ...] | None
) -> tuple[AnyMatrix, FloatArray, FloatArray]:
    if hasattr(constraint, "lb") and hasattr(constraint, "A"):
        constraint = constraint.A, constraint.lb, constraint.ub
    if not isinstance(constraint, _SEQUENCES) or len(constraint) != 3:
        raise ValueError("constraints must be (C, lower, upper), a LinearConstraint, or a list of those")
    C, lower, upper = constraint
    if not is_clean(C, 2):
        require_same_order(names, C, "constraints: C")
        C = as_matrix(as_vector(C, "constraints: C")[None] if np.ndim(C) == 1 else C, "constraints: C")
    rows, columns = C.shape
    if columns != size:
        raise ValueError(
            f"constraints: C must have {size} columns, one for each coefficient, but has {columns}"
        )
    box = _as_even_box(lower, upper, rows)
    if box is not None:
        return C, box.lower, box.upper
    lower, upper = as_limits(lower, upper, rows, ("constraints: lower", "constraints: upper"))
    return C, lower.copy(), upper.copy()
