"""From continuous measurements to outcomes. Bin k holds edges[k - 1] < x <= edges[k]."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from convexdet._core.base.arrays import extent
from convexdet._core.detectors.bins import count_bins, first_descent
from convexdet._inputs import FloatArray, as_vector

if TYPE_CHECKING:
    from collections.abc import Iterable

    from numpy.typing import ArrayLike, NDArray

# How far a numerically integrated cdf or sf may stray from being monotone, or the two from summing to 1.
_MODEL_SLACK = 1e-7


class Model(Protocol):
    """A distribution on the line, such as a frozen one of ``scipy.stats``."""

    def cdf(self, x: FloatArray, /) -> Any: ...
    def sf(self, x: FloatArray, /) -> Any: ...


def discretize(models: Iterable[Model], edges: ArrayLike) -> FloatArray:
    """The matrix P of a continuous measurement that is sorted into bins.

    Bins above a model's median are measured with ``sf``, so both tails keep their digits.

    Parameters
    ----------
    models : sequence of m objects with ``cdf`` and ``sf`` (or ``ccdf``)
        The distribution of the measurement under each hypothesis.
    edges : array_like
        Ascending. Bin k holds ``edges[k - 1] < x <= edges[k]``; the first and last bins are unbounded.

    Returns
    -------
    ndarray of shape (len(edges) + 1, m)

    Examples
    --------
    >>> from scipy.stats import norm
    >>> discretize([norm(0), norm(1)], [0, 1]).round(3)
    array([[0.5  , 0.159],
           [0.341, 0.341],
           [0.159, 0.5  ]])
    """
    points = as_edges(edges)
    if hasattr(models, "cdf"):
        raise ValueError("models must be a list with a model for each hypothesis, but is one model")
    columns = [_bin_probabilities(model, points, f"models[{j}]") for j, model in enumerate(models)]
    if not columns:
        raise ValueError("models must not be empty")
    return np.array(columns).T.copy()


def bin_counts(samples: ArrayLike, edges: ArrayLike) -> NDArray[np.intp]:
    """How many samples fall in each of the ``len(edges) + 1`` bins of `discretize`.

    Examples
    --------
    >>> bin_counts([-3.0, 0.0, 0.5, 7.0], [0, 1])
    array([2, 1, 1])
    """
    values = as_vector(samples, "samples", infinite=True)
    return count_bins(as_edges(edges), values)


def as_edges(edges: Any) -> FloatArray:
    """Ascending edges. Repeated and infinite ones make empty bins."""
    points = as_vector(edges, "edges", infinite=True)
    if k := first_descent(points):
        raise ValueError(f"edges must be ascending, but edges[{k}] is {points[k]}")
    return points


def upper_tail(model: Any) -> Any:
    """The model's ``sf``, which SciPy's newer distributions call ``ccdf``, or None."""
    return getattr(model, "sf", None) or getattr(model, "ccdf", None)


def _bin_probabilities(model: Model, edges: FloatArray, name: str) -> FloatArray:
    sf = upper_tail(model)
    if not (callable(getattr(model, "cdf", None)) and callable(sf)):
        raise ValueError(f"{name} must have the methods cdf and sf, but is a {type(model).__name__}")
    below = as_vector(model.cdf(edges), f"{name}.cdf(edges)", len(edges))
    middle = int(np.count_nonzero(below < 0.5))
    first = max(min(middle, len(edges) - 1), 0)  # sf is checked at one edge at least
    above = as_vector(sf(edges[first:]), f"{name}.sf(edges)", len(edges) - first)
    levels = np.concatenate(
        [[0.0], below[:middle], -above[middle - first :], [0.0]]
    )  # less 1 past the middle
    mass = levels[1:] - levels[:-1]
    mass[middle] += 1
    least, most, _ = extent(below[first:] + above) if len(edges) else (1.0, 1.0, 1.0)
    if max(-extent(mass)[0], 1 - least, most - 1) > _MODEL_SLACK:
        raise ValueError(f"{name} is no distribution: its cdf must rise from 0 to 1, and sf must be 1 - cdf")
    return np.where(mass > 0, mass, 0.0)
