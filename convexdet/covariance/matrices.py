"""Symmetric matrices, judged at a unit diagonal so that the variables' units do not matter."""

import math
from typing import Any

import numpy as np

from convexdet._core.logdet.inverse import log_det
from convexdet._core.logdet.symmetric import is_symmetric, unit_diagonal
from convexdet._inputs import FloatArray, as_dense_matrix, is_pandas

EPSILON = float(np.finfo(float).eps)
# What a caller's matrix may be off by, relative to its diagonal. An inverse or a one-pass covariance formula
# loses several digits; single precision has few to begin with.
_DOUBLE_ROUNDING = 1e-9
_SINGLE_ROUNDING = 1e-5


def rounding_of(value: Any) -> float:
    """How far a matrix of this type may be from symmetric or semidefinite through rounding alone."""
    types = value.dtypes if is_pandas(value) and value.ndim == 2 else [np.asarray(value).dtype]
    is_single = any(dtype.kind == "f" and getattr(dtype, "itemsize", 8) < 8 for dtype in types)
    return _SINGLE_ROUNDING if is_single else _DOUBLE_ROUNDING


def as_square(value: Any, name: str, n: int | None = None) -> FloatArray:
    matrix = as_dense_matrix(value, name)
    order = len(matrix) if n is None else n
    if matrix.shape != (order, order):
        shape = "be square" if n is None else f"have shape {(n, n)}"
        raise ValueError(f"{name} must {shape}, but has shape {matrix.shape}")
    return matrix


def as_symmetric(value: Any, name: str, n: int | None = None) -> FloatArray:
    """An exactly symmetric matrix, from one that is symmetric to rounding."""
    matrix = as_square(value, name, n)
    if is_symmetric(matrix):
        return matrix
    scale = np.sqrt(np.abs(matrix.diagonal()))
    allowed = rounding_of(value) * (np.outer(scale, scale) + np.abs(matrix))
    uneven = np.abs(matrix - matrix.T) > allowed
    if uneven.any():
        i, j = np.argwhere(uneven)[0]
        raise ValueError(
            f"{name} must be symmetric, but {name}[{i}, {j}] is {matrix[i, j]} "
            f"and {name}[{j}, {i}] is {matrix[j, i]}"
        )
    return symmetric_part(matrix)


def symmetric_part(matrix: FloatArray) -> FloatArray:
    half = 0.5 * matrix
    return np.add(half, half.T, order="C")


def rescaled(matrix: FloatArray, scale: FloatArray) -> FloatArray:
    """diag(scale) matrix diag(scale), as symmetric as the matrix."""
    return matrix * (scale[:, None] * scale)


def is_definite(unit: FloatArray, shift: float = 0.0) -> bool:
    """Whether the least eigenvalue is above ``-shift``."""
    return not math.isnan(log_det(unit, shift))


def rank_threshold(n: int) -> float:
    """The eigenvalue that rounding alone can give a singular matrix of order n with a unit diagonal."""
    return 4 * (n + 4) * EPSILON


def is_singular(matrix: FloatArray) -> bool:
    return not is_definite(unit_diagonal(matrix)[0], -rank_threshold(len(matrix)))


def square_root(matrix: FloatArray) -> FloatArray:
    """A square G with G G' = matrix, whose columns beyond the rank are exactly zero."""
    unit, scale = unit_diagonal(matrix)
    values, vectors = np.linalg.eigh(unit)
    values[values <= rank_threshold(len(matrix))] = 0.0
    root: FloatArray = scale[:, None] * vectors * np.sqrt(values)
    return root


def largest_eigenvalue(matrix: FloatArray) -> float:
    return float(np.linalg.eigvalsh(matrix)[-1])
