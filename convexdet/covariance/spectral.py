"""The closed form under limits on eigenvalues alone: keep Y's eigenvectors and clip its eigenvalues."""

import numpy as np

from convexdet._core.linalg.lapack import graded_eigenpairs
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
    return np.clip(values, low, high)


def _best_floor(values: FloatArray, ratio: float) -> float:
    """The root v of  sum (v - values)+ = sum (values / ratio - v)+, which is piecewise linear in v."""
    corners = np.sort(np.concatenate([values, values / ratio]))[:, None]
    raised = np.maximum(corners - values, 0).sum(axis=1)
    lowered = np.maximum(values / ratio - corners, 0).sum(axis=1)
    root = corners[np.argmax(raised >= lowered), 0]  # the corner at or above it
    moved = np.concatenate([values[values < root], values[values / ratio >= root] / ratio])
    return float(moved.mean() if moved.size else root)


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
    return _compose(vectors, 1 / variances), _compose(vectors, variances)


def _compose(vectors: FloatArray, values: FloatArray) -> FloatArray:
    """V diag(values) V', exactly diagonal if the values are equal."""
    least = values.min()
    root = vectors * np.sqrt(values - least)
    return symmetric_part(root @ root.T + least * np.eye(len(values)))
