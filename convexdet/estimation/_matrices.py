"""The few operations that the fits need on a matrix that may be dense or sparse. Sparse ones stay sparse."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexdet._core.base.arrays import extent
from convexdet._core.base.memory import require_memory
from convexdet._inputs import AnyMatrix, FloatArray


def is_dense(A: AnyMatrix) -> bool:
    return type(A) is np.ndarray


def dense(A: Any) -> FloatArray:
    if not is_dense(A):
        require_memory(8.0 * A.shape[0] * A.shape[1], "a dense copy of a sparse matrix")
    return np.ascontiguousarray(A if is_dense(A) else A.toarray())


def compressed(A: FloatArray) -> Any:
    """SciPy's own conversion takes several times as long."""
    from scipy.sparse import csr_array

    (n, p), places = A.shape, np.flatnonzero(A != 0)
    return csr_array((A.ravel()[places], places % p, np.searchsorted(places, p * np.arange(n + 1))), (n, p))


def stack(blocks: list[list[Any]]) -> Any:
    """A new matrix of blocks, which is sparse if any of them is."""
    if {type(block) for row in blocks for block in row} == {np.ndarray}:
        rows = [np.concatenate(row, axis=1) if len(row) > 1 else row[0] for row in blocks]
        return np.ascontiguousarray(np.concatenate(rows))
    from scipy.sparse import csc_array, hstack, vstack

    stored: Any = [[_by_columns(block) for block in row] for row in blocks if row[0].shape[0]]
    if not stored:
        return csc_array((0, sum(block.shape[1] for block in blocks[0])))
    lines: Any = [hstack(row, format="csc") for row in stored]
    return csc_array(vstack(lines, format="csc") if len(lines) > 1 else lines[0])


def _by_columns(A: Any) -> Any:
    return compressed(np.ascontiguousarray(A.T)).T if is_dense(A) else A.tocsc()


def unit_columns(size: int, rows: Any, like: AnyMatrix) -> Any:
    """These columns of the identity matrix, stored as ``like`` is unless that would dwarf it."""
    count = len(rows)
    if is_dense(like) and count <= 2 * like.shape[1]:
        columns = np.zeros((size, count))
        columns[rows, np.arange(count)] = 1.0
        return columns
    from scipy.sparse import csc_array

    return csc_array((np.ones(count), rows, np.arange(count + 1)), shape=(size, count))


def scaled(A: Any, rows: Any = 1.0, columns: Any = 1.0) -> Any:
    """diag(rows) A diag(columns), as a new matrix."""
    if is_dense(A):
        result = A * columns
        if type(rows) is not float or rows != 1.0:
            result *= rows[:, None] if type(rows) is np.ndarray and rows.ndim else rows
        return result
    rows, columns = np.broadcast_to(rows, A.shape[0]), np.broadcast_to(columns, A.shape[1])
    result = A.tocsc(copy=True)
    result.data *= rows[result.indices] * np.repeat(columns, np.diff(result.indptr))
    return result


def centered(A: Any) -> tuple[Any, FloatArray]:
    """A less a typical entry of each column, and those entries. A sparse column with zeros is left alone."""
    probes = np.arange(9) * (A.shape[0] - 1) // 8
    if is_dense(A):
        center = np.sort(A[probes], axis=0)[4]
        return A - center, center
    result = A.tocsc(copy=True)
    lengths, center = np.diff(result.indptr), np.zeros(A.shape[1])
    full = np.flatnonzero(lengths == A.shape[0])
    center[full] = np.median(result.data[result.indptr[full] + probes[:, None]], axis=0)
    result.data -= np.repeat(center, lengths)
    return result, center


def largest(A: Any, axis: int, blank: float = 1.0) -> FloatArray:
    """The largest magnitude in each column (axis 0) or row (axis 1), or ``blank`` where all are zero."""
    if is_dense(A):
        sizes = np.maximum(A.max(axis, initial=0.0), -A.min(axis, initial=0.0))
    else:
        lines, sizes = A.tocsr() if axis else A.tocsc(), np.zeros(A.shape[1 - axis])
        filled = np.flatnonzero(np.diff(lines.indptr))
        sizes[filled] = np.maximum.reduceat(abs(lines.data), lines.indptr[filled])
    return np.where(sizes > 0, sizes, blank)


def power_of_two(size: Any) -> Any:
    """A power of two near each positive size: a unit whose use rounds nothing."""
    return np.ldexp(0.5, np.frexp(size)[1])


def median(values: FloatArray) -> float:
    """NumPy's own takes ten times as long on a short vector, as does its mean."""
    half, ordered = len(values) // 2, values.copy()
    ordered.partition(half)
    upper = float(ordered[half])
    return upper if len(values) % 2 else 0.5 * extent(ordered[:half])[1] + 0.5 * upper


def mean(values: Any) -> float:
    """Of a vector, or of one number."""
    return float(values.sum() / values.size if type(values) is np.ndarray else values)
