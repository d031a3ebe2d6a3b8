"""What every density is: a convex penalty, described once for use as noise and as prior."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from convexdet._core.base.arrays import extent
from convexdet._core.terms.term import Scaled, Term
from convexdet._inputs import FloatArray, as_array, as_number, as_vector, first_breach, is_pandas
from convexdet._result import Result, read_only

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Numbers: TypeAlias = float | FloatArray  # one number for all the variables, or one for each

new_tuple = tuple.__new__  # makes a named tuple in a third of the time


class Part(NamedTuple):
    """A sum of convex functions of one variable each: a smooth term or kinks, between limits.

    A kink (position, left, right) is max(left (v - position), right (v - position)). They are in rising
    order. ``spread`` is how far a variable moves before its function has risen by about one. With ``tails``,
    a pair (square, rate), the term is the least over s of square(v - s) + rate |s|, as Huber's is.
    """

    term: Term | None = None
    kinks: tuple[tuple[Numbers, Numbers, Numbers], ...] = ()
    lower: Numbers = -inf
    upper: Numbers = inf
    spread: Numbers = 1.0
    tails: tuple[Term, Numbers] | None = None


PERFECT = Part(lower=0.0, upper=0.0)  # the noise of measurements that have none


class Density(Result):
    """A log-concave density p(v) = exp(-φ(v - loc)) / Z, which serves as noise and as prior.

    As noise v is y minus the fit, and as a prior it is a coefficient. ``loc`` and ``scale`` are numbers, or
    have an entry for each row or coefficient. Densities are immutable.
    """

    loc: Numbers = 0.0
    scale: Numbers | None = None
    cov: FloatArray | None = None

    _has_scale: ClassVar[bool] = True
    _is_smooth: ClassVar[bool] = False
    _is_flat: ClassVar[bool] = False  # constant on its domain, so that nothing is traded against it
    _scale_is_factor: ClassVar[bool] = True  # the scale only multiplies φ, and leaves its minimizer alone
    _kinks: tuple[tuple[float, float, float], ...] = ()  # of φ times the scale
    _mode = 0.0
    _labelled: tuple[tuple[str, Any], ...] = ()  # the parameters that came as pandas objects, by name
    _has_wall = False  # whether a smooth φ is finite at an end of its domain
    _is_barrier = False  # whether the domain has two ends, at which φ is infinite

    def __init__(self, scale: ArrayLike | None = None, *, loc: ArrayLike = 0.0) -> None:
        if scale is not None:
            self.__dict__["scale"] = numbers = as_positive(as_numbers(scale, "scale"), "scale")
            if numbers is not scale:
                self._keep_labels("scale", scale)
        if type(loc) is not float or loc:
            self.__dict__["loc"] = as_numbers(loc, "loc")
            self._keep_labels("loc", loc)

    def penalty(self, v: ArrayLike) -> Any:
        """φ(v - loc), entry by entry; infinite outside the domain."""
        return self._penalty(self._centered(v))[()]

    def logpdf(self, v: ArrayLike) -> Any:
        """The logarithm of the normalized density, entry by entry."""
        return -self.penalty(v) - self._log_normalizer()

    def pdf(self, v: ArrayLike) -> Any:
        """The normalized density, entry by entry."""
        return np.exp(self.logpdf(v))

    def __repr__(self) -> str:
        with np.printoptions(precision=6, threshold=8, edgeitems=2):
            shown = [
                f"{name}={value:.10g}" if isinstance(value, float) else f"{name}={value}"
                for name, value in self._parameters().items()
                if value is not None and (name != "loc" or np.any(value))
            ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Density) or type(other) is not type(self):
            return NotImplemented
        return all(map(np.array_equal, self._parameters().values(), other._parameters().values()))

    def __hash__(self) -> int:
        return hash(type(self))

    def _keep_labels(self, name: str, value: Any) -> None:
        """So that a fit can refuse entries that are labelled in another order than its data."""
        if is_pandas(value):
            self.__dict__["_labelled"] = (*self._labelled, (name, value.copy()))

    def _parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*self._shown, "scale", "loc")}

    @property
    def _lacks_scale(self) -> bool:
        return self.scale is None and self._has_scale and self.cov is None

    @property
    def _unit(self) -> Numbers:
        """The scale, or one where the caller has made sure that it does not matter."""
        return 1.0 if self.scale is None else self.scale

    def _with(self, **parameters: Any) -> Self:
        """A copy with other parameters, which are not checked."""
        other = object.__new__(type(self))
        other.__setstate__(self.__dict__ | parameters)
        return other

    def _centered(self, v: ArrayLike) -> FloatArray:
        if self._lacks_scale:
            raise ValueError(f"{self!r} has no scale; give it one, or use the `noise` of a fit")
        if np.any(self._unit == 0):
            raise ValueError(f"{self!r} has scale 0, from a perfect fit, and so no density")
        return np.asarray(as_array(v, "v", infinite=True) - self.loc)

    def _check_size(self, size: int, role: str) -> None:
        for name, value in self.__dict__.items():
            if type(value) is np.ndarray and len(value) != size and name in ("scale", "loc", "cov"):
                each = "row" if role == "noise" else "coefficient"
                raise ValueError(
                    f"the {role}'s {name} must have {size} entries, one for each {each}, but has {len(value)}"
                )

    def _penalty(self, v: FloatArray) -> FloatArray:
        """φ(v), from the same description that the solvers get."""
        v, unit = np.broadcast_arrays(v, self._unit)
        flat = np.nan_to_num(v.ravel(), posinf=0.0, neginf=0.0)
        part = self._with(scale=unit.ravel() if self._has_scale else None)._part(v.size, 0.0, 1.0, 1.0)
        value = np.zeros(v.size) if part.term is None else part.term.at(flat)[0]
        for position, left, right in part.kinks:
            value += np.maximum(left * (flat - position), right * (flat - position))
        value[(flat < part.lower) | (flat > part.upper) | np.isinf(v.ravel())] = inf
        return value.reshape(v.shape)

    def _part(self, count: int, center: Numbers, sign: float, weights: Numbers) -> Part:
        """The functions weights · φ(sign · (v - center)) of ``count`` variables v."""
        lower, upper = self._domain()
        limits = (center + lower, center + upper) if sign > 0 else (center - upper, center - lower)
        if self._is_smooth:
            term, factor, height = self._standard_form()
            scaled = Scaled(term, count, center, sign * factor, height * weights)
            return new_tuple(Part, (scaled, (), *limits, self._spread(), None))
        rate = weights / self._unit
        kinks = self._kinks if sign > 0 else [(-at, -right, -left) for at, left, right in self._kinks[::-1]]
        placed = tuple([(center + at, left * rate, right * rate) for at, left, right in kinks])
        return new_tuple(Part, (None, placed, *limits, self._spread(), None))

    def _total_log_density(self, v: FloatArray, weights: FloatArray | None) -> float:
        """Of residuals or coefficients from a solve, which lie in the domain but for rounding."""
        if np.any(self._unit == 0):
            return inf
        values = -self._penalty(np.clip(v - self.loc, *self._domain())) - self._log_normalizer()
        return float(np.sum(values if weights is None else weights * values))

    def _domain(self) -> tuple[Numbers, Numbers]:
        return -inf, inf

    def _spread(self) -> Numbers:
        return self._unit

    def _standard_form(self) -> tuple[Term, Numbers, float]:
        """For a smooth density: (term, factor, height) such that φ(v) = height · term(factor · v)."""
        raise NotImplementedError

    def _log_normalizer(self) -> Numbers:
        """log Z."""
        raise NotImplementedError

    def _estimate_scale(self, v: FloatArray, weights: FloatArray | None) -> float:
        """From centred values. This is the ML scale where it divides φ and multiplies Z."""
        return float(np.average(self._with(scale=1.0)._penalty(v), weights=weights))


def as_numbers(value: Any, name: str) -> Numbers:
    """A float, or a read-only vector of our own."""
    if type(value) is float or np.ndim(value) == 0:
        return as_number(value, name)
    return read_only(as_vector(value, name).copy())


def as_positive(value: Any, name: str) -> Any:
    if (value if type(value) is float else extent(value)[0]) <= 0:
        raise first_breach(np.asarray(value) > 0, np.asarray(value), name, "be positive")
    return value


def as_density(value: Any, role: str, size: int) -> Density:
    if not isinstance(value, Density):
        hint = f"{value.__name__}()" if isinstance(value, type) else "convexdet.Laplace(1.0)"
        raise ValueError(f"{role} must be a density, such as {hint}, not {value!r}")
    if value.__dict__:
        value._check_size(size, role)
    return value


def require_scale(prior: Density | None) -> None:
    if prior is not None and prior._lacks_scale:
        raise ValueError(f"the prior {prior!r} needs a scale, in the units of the coefficients")
