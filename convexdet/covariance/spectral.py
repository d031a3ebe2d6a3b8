"""Limits on eigenvalues alone: the best matrix, like the nearest, differs only in clipped ones."""

import numpy as np

from convexdet._core.linalg.lapack import graded_eigenpairs
from convexdet._core.logdet.inverse import inverse
from convexdet._inputs import FloatArray
from convexdet.covariance.matrices import square_root, symmetric_part

# eigh errs by 1e-16 of the largest eigenvalue, which spoils those that are below this fraction of it ...
_SMALL = 1e-5
# ... and Jacobi's method does better only where they are small because the variances differ this much.
_GRADED = 1e3


def clip_variances(values: FloatArray, low: float, high: float, ratio: float) -> FloatArray:
    """The r that minimizes  sum(values / r + log r)  with  low <= r <= high  and  max r <= ratio min r."""
    if ratio < np.inf and high > ratio * low:
        low = min(max(_best_floor(values, ratio), low), high / ratio)
        high = ratio * low
    return np.minimum(np.maximum(values, low), high)


def _best_floor(values: FloatArray, ratio: float, weight: float = 1.0) -> float:
    """The root v of  sum (v - values)+ = weight sum (values / ratio - v)+, which is piecewise linear in v."""
    shrunk = values / ratio
    corners = np.sort(np.concatenate([values, shrunk]))[:, None]
    raised = np.maximum(corners - values, 0).sum(axis=1)
    lowered = np.maximum(shrunk - corners, 0).sum(axis=1)
    root = corners[np.argmax(raised >= weight * lowered), 0]  # the corner at or above it
    below, above = values[values < root], shrunk[shrunk >= root]
    mass = len(below) + weight * len(above)
    return float((below.sum() + weight * above.sum()) / mass if mass else root)


def beyond_condition(Z: FloatArray, ratio: float) -> FloatArray:
    """Z less the nearest semidefinite matrix whose condition number is at most ``ratio``."""
    values, vectors = np.linalg.eigh(Z)
    floor = max(_best_floor(values, ratio, ratio**2), 0.0)
    beyond: FloatArray = vectors * (values - values.clip(floor, ratio * floor)) @ vectors.T
    return beyond


def positive_part(Z: FloatArray) -> FloatArray:
    values, vectors = np.linalg.eigh(Z)
    first = values.searchsorted(0.0)
    root: FloatArray = vectors[:, first:] * np.sqrt(values[first:])
    return root @ root.T


def clip_spectrum(
    Y: FloatArray, low: float, high: float, ratio: float = np.inf
) -> tuple[FloatArray, FloatArray] | None:
    """The precision and the covariance, or None if nothing keeps an eigenvalue from zero."""
    values, vectors = np.linalg.eigh(Y)
    variances = clip_variances(np.maximum(values, 0), low, high, ratio)
    if variances[0] < _SMALL * values[-1] and Y.diagonal().max() > _GRADED * Y.diagonal().min():
        values, vectors = graded_eigenpairs(square_root(Y))
        variances = clip_variances(values, low, high, ratio)
    if variances[0] == 0:
        return None
    if (variances == values).all() and (precision := inverse(Y)) is not None:
        return precision, Y.copy()
    return _compose(vectors, 1 / variances), _compose(vectors, variances)


def _compose(vectors: FloatArray, values: FloatArray) -> FloatArray:
    """V diag(values) V', exactly diagonal if the values are equal."""
    least = values.min()
    root = vectors * np.sqrt(values - least)
    matrix = symmetric_part(root @ root.T)
    matrix.flat[:: len(values) + 1] += least
    return matrix
