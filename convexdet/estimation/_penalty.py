"""A density made from the caller's own convex function."""

from __future__ import annotations

from collections.abc import Callable
from math import inf, log
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from convexdet._core.terms.term import Callback, Term
from convexdet._inputs import FloatArray, as_limits
from convexdet._result import cached_property
from convexdet.estimation._density import Density, Numbers

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    Function = Callable[[FloatArray], ArrayLike]

_LADDER = 2.0 ** np.arange(-200, 201)  # distances that bracket the mode and the tails in any units
_SECTIONS, _ROUNDS = 65, 9  # each round narrows the mode's bracket 64 times
_TAIL = 45.0  # a rise of φ past which the rest of the mass is under rounding
_NODES = 16  # of the Gauss-Legendre rule on each panel
_QUADRATURE_TOL = 1e-13
_MOST_HALVINGS, _MOST_PANELS = 40, 4096
_CUSP = 1e6  # stands for an infinite curvature, such as that of |v|^1.5 at zero, in units of the spread
_SLOPE_SLACK = 1e-6  # relative; far more than rounding, far less than a slip in a formula


class _Outline(NamedTuple):
    mode: float
    least: float
    spread: float
    edges: FloatArray  # of panels that hold all the mass and are narrowest around the mode


class Penalty(Density):
    """The density exp(−φ(v)) / ∫exp(−φ) of any smooth convex penalty φ.

    Parameters
    ----------
    value, slope, curvature : callable
        φ, φ′ and φ″. Each takes an array of points inside ``domain``.
    domain : (float, float), default (-inf, inf)
        The density is zero outside it.
    loc : float or array_like, default 0

    Examples
    --------
    >>> logcosh = Penalty(lambda v: np.logaddexp(v, -v), np.tanh, lambda v: 1 - np.tanh(v) ** 2)
    >>> print(round(1 / logcosh.pdf(0.0), 8))
    3.14159265
    """

    value: Function
    slope: Function
    curvature: Function
    domain: tuple[float, float]
    _is_smooth = True
    _has_scale = False
    _shown = ("value", "slope", "curvature", "domain")

    def __init__(
        self,
        value: Function,
        slope: Function,
        curvature: Function,
        domain: tuple[float | None, float | None] = (-inf, inf),
        *,
        loc: ArrayLike = 0.0,
    ) -> None:
        super().__init__(loc=loc)
        functions = {"value": value, "slope": slope, "curvature": curvature}
        for name, function in functions.items():
            if not callable(function):
                raise ValueError(f"{name} must be a function of an array, not {function!r}")
        if not hasattr(domain, "__len__") or len(domain) != 2:
            raise ValueError(f"domain must be a pair (lower, upper), not {domain!r}")
        (lower,), (upper,) = as_limits(*domain, 1, ("domain's lower", "domain's upper"))
        if lower == upper:
            raise ValueError(f"domain must be more than the one point {lower}")
        self.__dict__.update(functions, domain=(float(lower), float(upper)))

    def __repr__(self) -> str:
        return f"Penalty({getattr(self.value, '__name__', 'value')}, domain={self.domain})"

    def _domain(self) -> tuple[Numbers, Numbers]:
        return self.domain

    def _spread(self) -> Numbers:
        return self._outline.spread

    @property
    def _mode(self) -> float:  # type: ignore[override]
        return self._outline.mode

    @cached_property
    def _has_wall(self) -> bool:  # type: ignore[override]
        ends = np.array([end for end in self.domain if abs(end) < inf])
        return len(ends) > 0 and bool(
            np.any(np.isfinite(self._call("value", ends)) & np.isfinite(self._call("slope", ends)))
        )

    @cached_property
    def _is_barrier(self) -> bool:  # type: ignore[override]
        return self.domain[1] - self.domain[0] < inf and not self._has_wall

    def _standard_form(self) -> tuple[Term, Numbers, float]:
        return Callback(self._derivatives), 1.0, 1.0

    def _penalty(self, v: FloatArray) -> FloatArray:
        inside = (v >= self.domain[0]) & (v <= self.domain[1]) & np.isfinite(v)
        value = np.full(v.shape, inf)
        value[inside] = self._call("value", v[inside])
        return np.where(np.isnan(value), inf, value)

    def _call(self, name: str, points: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):  # trial points may be far out, where overflow is the right answer
            result = np.asarray(getattr(self, name)(points.copy()), dtype=float)
        if result.ndim and result.shape != points.shape:
            raise ValueError(
                f"the Penalty's {name} gave shape {result.shape} for points of shape {points.shape}"
            )
        return np.broadcast_to(result, points.shape)

    def _derivatives(self, points: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """What the solvers see: φ less its least value, φ′ and φ″."""
        if self._has_wall:  # bounds keep the points inside, but for rounding
            points = np.clip(points, *self.domain)
        value = self._penalty(points) - self._outline.least
        inside = value < inf
        slope, curvature = np.zeros((2, len(points)))
        slope[inside] = self._call("slope", points[inside])
        curvature[inside] = self._call("curvature", points[inside])
        for k in np.flatnonzero(curvature < -_SLOPE_SLACK / self._outline.spread**2)[:1]:
            raise ValueError(f"a Penalty must be convex, but its curvature at {points[k]} is {curvature[k]}")
        value[~np.isfinite(slope)] = inf
        curvature[~np.isfinite(curvature)] = _CUSP / self._outline.spread**2
        return value, slope, np.maximum(curvature, 0.0)

    @cached_property
    def _outline(self) -> _Outline:
        mode = self._find_mode()
        least = float(self._penalty(np.array([mode]))[0])
        sides, spread = [], 0.0
        for direction in (-1.0, 1.0):
            points = np.clip(mode + direction * _LADDER, *self.domain)
            rise = self._penalty(points) - least
            ended = (rise > _TAIL) | np.isin(points, self.domain)
            if not ended.any():
                raise ValueError(
                    "a Penalty must rise on both sides of a least point, so that exp(-value) is a density"
                )
            last = int(np.argmax(ended))
            sides.append(points[max(last - 12, 0) : last + 1])
            spread = max(spread, abs(points[np.argmax(ended | (rise > 0.5))] - mode))
        edges = np.unique(np.concatenate([*sides, [mode]]))
        self._check_slopes(np.linspace(edges[0], edges[-1], _SECTIONS)[1:-1])
        return _Outline(mode, least, spread, edges)

    def _find_mode(self) -> float:
        origins = [0.0, *(end for end in self.domain if abs(end) < inf)]
        points = np.unique(np.add.outer(origins, np.concatenate([-_LADDER, [0.0], _LADDER])))
        points = points[(points > self.domain[0]) & (points < self.domain[1])]
        for _ in range(_ROUNDS):
            values = self._penalty(points)
            if not np.isfinite(values.min(initial=inf)):
                raise ValueError("a Penalty's value must be finite somewhere in its domain, and never -inf")
            ties = np.flatnonzero(values == values.min())
            best = ties[len(ties) // 2]
            mode = float(points[best])
            points = np.append(np.linspace(points[max(best - 1, 0)], points[best:][:2][-1], _SECTIONS), mode)
            points = np.unique(points)
        return mode

    def _check_slopes(self, points: FloatArray) -> None:
        """A convex function's chord has a slope between those at its ends."""
        values, slopes = self._penalty(points), self._call("slope", points)
        with np.errstate(invalid="ignore"):
            chords = np.diff(values) / np.diff(points)
            slack = _SLOPE_SLACK * (np.abs(values[1:]) / np.diff(points) + np.abs(chords))
            wrong = (chords < slopes[:-1] - slack) | (chords > slopes[1:] + slack)
        for k in np.flatnonzero(wrong & np.isfinite(chords))[:1]:
            raise ValueError(
                f"a Penalty must be convex, with slope the derivative of value, but from {points[k]:.6g} to "
                f"{points[k + 1]:.6g} its value changes at the rate {chords[k]:.6g} and its slope goes from "
                f"{slopes[k]:.6g} to {slopes[k + 1]:.6g}"
            )

    def _log_normalizer(self) -> Any:
        return self._log_mass

    @cached_property
    def _log_mass(self) -> float:
        """Gauss-Legendre quadrature, halving each panel until that changes nothing."""
        nodes, weights = np.polynomial.legendre.leggauss(_NODES)

        def masses(left: FloatArray, width: FloatArray) -> Any:
            points = left[:, None] + width[:, None] * (nodes + 1) / 2
            return np.exp(self._outline.least - self._penalty(points)) @ weights * width / 2

        left, width = self._outline.edges[:-1], np.diff(self._outline.edges)
        coarse, total = masses(left, width), 0.0
        allowed = _QUADRATURE_TOL * coarse.sum()
        for _ in range(_MOST_HALVINGS):
            left, width = np.concatenate([left, left + width / 2]), np.tile(width / 2, 2)
            fine = masses(left, width)
            unsettled = np.tile(np.abs(fine.reshape(2, -1).sum(axis=0) - coarse) > allowed, 2)
            total += fine[~unsettled].sum()
            left, width, coarse = left[unsettled], width[unsettled], fine[unsettled]
            if not 0 < len(left) <= _MOST_PANELS:
                break
        return log(total + coarse.sum()) - self._outline.least
