"""Functions on an interval as piecewise polynomials: adaptive quadrature, and interpolation."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from convexdet._errors import ConvergenceError
from convexdet._inputs import FloatArray
from convexdet.regret.criteria import as_heights, shares_of

# Clenshaw-Curtis nodes include a panel's ends, so that no jump can hide between two panels.
_DEGREE = 8
_NODES = -np.cos(np.pi * np.arange(_DEGREE + 1) / _DEGREE)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, _DEGREE)).T
_WEIGHTS = _TO_COEFFICIENTS[:, ::2] @ (1 / (1 - np.arange(0, _DEGREE + 1, 2) ** 2))
_FIRST_PANELS = 64
_MOST_PANELS = 20_000
_PARTS = 4  # of a panel that is split
_ACCURACY = 1e-12  # of each panel's integral, relative to the whole
_HIDDEN_MASS = 1e-7  # above the error of a CDF that is itself a quadrature


class Panels(NamedTuple):
    """An interval, cut at ``edges``."""

    edges: FloatArray

    @classmethod
    def between(cls, lower: float, upper: float) -> "Panels":
        return cls(np.unique(np.linspace(lower, upper, _FIRST_PANELS + 1)))

    def nodes(self) -> FloatArray:
        return _nodes(self.edges[:-1], self.edges[1:]).ravel()

    def probabilities(self, weights: Any) -> FloatArray:
        """Each node's share of a distribution with a ``pdf``, or of the uniform one for ``None``."""
        return shares_of(np.outer(np.diff(self.edges), _WEIGHTS).ravel() * density(weights, self.nodes()))

    def resolving(self, weights: Any) -> "Panels":
        """Refined for a density. Its ``cdf``, if it has one, gives away peaks that lie between the nodes."""
        return self.refined(partial(density, weights), cdf=getattr(weights, "cdf", None))

    def refined(
        self, function: Callable[[FloatArray], FloatArray], noise: float = 0.0, cdf: Any = None
    ) -> "Panels":
        """Split panels until on each a polynomial matches the function, or is within ``noise`` of it."""
        edges, left, right, total = self.edges, self.edges[:-1], self.edges[1:], 0.0
        while len(left):
            values = function(_nodes(left, right).ravel()).reshape(len(left), -1)
            values = np.where(np.isfinite(values), values, 0.0)
            integrals = np.abs(values) @ _WEIGHTS * (right - left)
            misfit = np.abs(values @ _TO_COEFFICIENTS[:, -2:]).sum(axis=1)
            # Far from zero the nodes are rounded, which roughens a function in proportion to its slope.
            blur = _DEGREE * np.spacing(np.maximum(np.abs(left), np.abs(right)))
            jitter = blur / (right - left) * np.ptp(values, axis=1)
            rough = (misfit * (right - left) > _ACCURACY * (total + integrals.sum())) & (
                misfit > noise + jitter
            )
            if cdf is not None:
                rough |= np.abs(cdf(right) - cdf(left) - integrals) > _HIDDEN_MASS + jitter * (right - left)
            rough &= right - left > _PARTS * blur
            total += integrals[~rough].sum()
            cuts = np.linspace(left[rough], right[rough], _PARTS + 1, axis=1)
            edges, left, right = np.union1d(edges, cuts), cuts[:, :-1].ravel(), cuts[:, 1:].ravel()
            if len(edges) > _MOST_PANELS:
                raise ConvergenceError("the cost or the density is too rough to integrate; give a grid")
        return Panels(edges)

    def interpolate(self, values: FloatArray, x: FloatArray) -> FloatArray:
        """At ``x``, the function that has these values at the nodes; inf on a panel where one of them is."""
        panel = np.clip(np.searchsorted(self.edges, x) - 1, 0, len(self.edges) - 2)
        left, right, local = self.edges[panel], self.edges[panel + 1], values.reshape(-1, _DEGREE + 1)[panel]
        finite = np.all(np.isfinite(local), axis=1)
        coefficients = np.where(finite[:, None], local, 0.0) @ _TO_COEFFICIENTS
        smooth = chebyshev.chebval(2 * (x - left) / (right - left) - 1, coefficients.T, tensor=False)
        return np.where(finite, smooth, np.inf)


def density(weights: Any, x: FloatArray) -> FloatArray:
    """The caller's density. A pole counts as 0, and refinement closes in on it."""
    if weights is None:
        return np.ones(len(x))
    if not hasattr(weights, "pdf"):
        raise ValueError("with bounds, weights must be an object with a pdf; an array needs a grid")
    values = as_heights(weights.pdf(x), "weights.pdf(θ)", len(x), infinite=True)
    return np.where(values < np.inf, values, 0.0)


def _nodes(left: FloatArray, right: FloatArray) -> FloatArray:
    nodes: FloatArray = left[:, None] + np.outer(right - left, (_NODES + 1) / 2)
    return np.minimum(nodes, right[:, None], out=nodes)
