"""Triangular roots and solves with them, for correlated noise and priors and for wide data."""

from libc.float cimport DBL_EPSILON

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.linalg.blas cimport gemm
from convexdet._core.linalg.cholesky cimport (
    factor_rows,
    solve_upper,
    solve_upper_transposed,
    solve_upper_transposed_block,
)

import numpy as np

cdef double LOST_PIVOT = 16 * DBL_EPSILON  # of its diagonal entry


def cholesky_root(cov):
    """The upper triangular U with cov = U' U."""
    root = factor(cov.copy(), LOST_PIVOT)
    for order in np.flatnonzero(np.isinf(np.diag(root)))[:1] + 1:
        raise ValueError(f"cov must be positive definite, but cov[:{order}, :{order}] is not")
    return root


def row_root(A, double least_pivot):
    """The U with A A' = U' U, or None if some pivot is under this share of its diagonal entry."""
    cdef Py_ssize_t n = A.shape[0], p = A.shape[1]
    gram = np.zeros((n, n))
    cdef const double* rows = read_doubles(A, n * p)
    cdef double* entries = write_doubles(gram, n * n)
    with nogil:
        gemm(False, True, n, n, p, 1.0, rows, p, NULL, rows, p, entries, n, True)
    root = factor(gram, least_pivot)
    return root if np.isfinite(np.diag(root)).all() else None


cdef object factor(object matrix, double least_pivot):
    cdef Py_ssize_t n = len(matrix)
    floor = least_pivot * np.abs(np.diag(matrix))
    cdef double* entries = write_doubles(matrix, n * n)
    cdef const double* floors = read_doubles(floor, n)
    with nogil:
        factor_rows(n, n, entries, n, NULL, floors)
    return np.triu(matrix)


def back_substitute(root, vector):
    """inv(root) vector."""
    result = vector.copy()
    solve_upper(len(root), read_doubles(root, len(root) ** 2), len(root), write_doubles(result, len(root)))
    return result


def whiten(root, values):
    """inv(root') values, for a vector or a matrix."""
    result = np.array(values, dtype=float, order="C")
    cdef Py_ssize_t n = len(root), width = result.size // max(n, 1)
    cdef const double* U = read_doubles(root, n * n)
    cdef double* entries = write_doubles(result, n * width)
    with nogil:
        if width == 1:
            solve_upper_transposed(n, U, n, entries)
        else:
            solve_upper_transposed_block(n, width, U, n, entries, width)
    return result
