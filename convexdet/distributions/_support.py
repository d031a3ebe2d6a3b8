"""The points of a distribution, and the checks of what callers define on them."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from convexdet._core.base.arrays import is_clean
from convexdet._inputs import FloatArray, as_array, as_number, as_vector, as_weights, require

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    IndexArray: TypeAlias = NDArray[np.intp]
    Function: TypeAlias = Callable[[FloatArray], ArrayLike] | ArrayLike
else:
    IndexArray, Function = np.ndarray, Callable

_PMF_ROUNDING = 1e-6  # how far from 1 probabilities may sum: enough for float32


def as_support(support: ArrayLike) -> FloatArray:
    """Our own copy of n values, or of n points with d coordinates."""
    points: Any = support
    if not is_clean(points, 1):
        points = as_array(support, "support")
        if points.ndim not in (1, 2):
            raise ValueError(f"support must be n values or n×d points, but has shape {points.shape}")
    if not points.size:
        raise ValueError("support must hold at least one point")
    own: FloatArray = points.copy()
    return own


def on_line(support: FloatArray, purpose: str) -> FloatArray:
    """The support as n values, for what needs an order or a mean."""
    if support.ndim == 1:
        return support
    if support.shape[1] == 1:
        return support[:, 0]
    raise ValueError(f"{purpose} needs a support of n values, but this one has shape {support.shape}")


def ranking(values: FloatArray) -> tuple[IndexArray, IndexArray]:
    """The order that sorts the values, and for each value the last place in that order that ties with it."""
    order = values.argsort(kind="stable")
    return order, values[order].searchsorted(values, "right") - 1


def as_function(f: Function, support: FloatArray, name: str) -> FloatArray:
    """Our own array of a function's values on the support."""
    values = f(support) if callable(f) else f
    checked = as_vector(values, name, len(support))
    return checked.copy()


def as_event(event: Function, support: FloatArray, name: str) -> FloatArray:
    """The indicator of an event."""
    values: Any = event(support) if callable(event) else event
    if type(values) is np.ndarray and values.dtype.kind == "b" and values.shape == (len(support),):
        return values.astype(np.float64)
    indicator = as_function(values, support, name)
    require((indicator == 0) | (indicator == 1), indicator, name, "be true or false at each point")
    return indicator


def as_pmf(values: ArrayLike, name: str, size: int) -> FloatArray:
    """Our own copy of probabilities, with the rounding of their sum taken out."""
    pmf = as_weights(values, name, size)
    total = float(pmf.sum())
    if abs(total - 1) > _PMF_ROUNDING:
        raise ValueError(f"{name} must sum to 1, but sums to {total:.10g}")
    return pmf / total


def as_interval(lower: float | None, upper: float | None) -> tuple[float, float]:
    """Two limits, of which ``None`` is open."""
    low = -inf if lower is None else as_number(lower, "lower", infinite=True)
    high = inf if upper is None else as_number(upper, "upper", infinite=True)
    if low > high:
        raise ValueError(f"lower = {low} is above upper = {high}")
    if low == inf or high == -inf:
        raise ValueError(f"no number lies between lower = {low} and upper = {high}")
    return low, high


def as_probability_interval(lower: float | None, upper: float | None) -> tuple[float, float]:
    """Two limits that some probability meets."""
    low, high = as_interval(lower, upper)
    if low > 1 or high < 0:
        raise ValueError(f"no probability lies between lower = {low} and upper = {high}")
    return low, high


def as_amount(value: float, name: str, most: float = inf) -> float:
    """A number from 0 to ``most``."""
    number = as_number(value, name)
    if not 0 <= number <= most:
        rule = "be nonnegative" if most == inf else f"lie between 0 and {most:g}"
        raise ValueError(f"{name} must {rule}, but it is {number}")
    return number
